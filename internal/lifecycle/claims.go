package lifecycle

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// claims resolves the races between the writes of one apply, which Terraform doesn't order.
//
// A create that finds an identical subscription acquires a retentionClaim on it. A delete or an edit acquires a removalClaim
// on its subscription. Only the first claim succeeds, so one of the two subscriptions always remains.
type claims struct {
	mu          sync.Mutex
	claimsByRef map[webhook.Ref]claimKind
	// writtenRefsByKey holds the subscriptions that this run has created or edited, which a listing may not include yet.
	writtenRefsByKey map[planrules.DuplicateKey][]webhook.Ref
	// allowDuplicateByRef is true for subscriptions that this run wrote with allow_duplicate, and false for its other
	// writes.
	allowDuplicateByRef map[webhook.Ref]bool
	// createLocks maps a planrules.DuplicateKey to its *semaphore.Weighted.
	createLocks sync.Map
}

type claimKind int

const (
	retentionClaim claimKind = iota + 1
	removalClaim
)

func (c *claims) claimForRetention(ref webhook.Ref) bool { return c.acquireClaim(ref, retentionClaim) }

func (c *claims) claimForRemoval(ref webhook.Ref) bool { return c.acquireClaim(ref, removalClaim) }

func (c *claims) acquireClaim(ref webhook.Ref, requestedClaim claimKind) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claimsByRef[ref] == 0 {
		setMapEntry(&c.claimsByRef, ref, requestedClaim)
	}
	return c.claimsByRef[ref] == requestedClaim
}

// releaseClaim deletes the removalClaim on ref, for a subscription that may still exist.
func (c *claims) releaseClaim(ref webhook.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claimsByRef[ref] == removalClaim {
		delete(c.claimsByRef, ref)
	}
}

func (c *claims) recordWrittenRef(ref webhook.Ref, key planrules.DuplicateKey, allowDuplicate bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	setMapEntry(&c.writtenRefsByKey, key, append(c.writtenRefsByKey[key], ref))
	setMapEntry(&c.allowDuplicateByRef, ref, allowDuplicate)
}

// recordDiscoveredRef records ref as a subscription that a create with an unknown outcome may have created.
func (c *claims) recordDiscoveredRef(ref webhook.Ref, key planrules.DuplicateKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	setMapEntry(&c.writtenRefsByKey, key, append(c.writtenRefsByKey[key], ref))
}

func (c *claims) listWrittenRefs(key planrules.DuplicateKey) []webhook.Ref {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writtenRefsByKey[key])
}

// wasWritten reports whether this run created or edited the subscription ref, and whether allow_duplicate was set.
func (c *claims) wasWritten(ref webhook.Ref) (isWritten, allowDuplicate bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	allowDuplicate, isWritten = c.allowDuplicateByRef[ref]
	return isWritten, allowDuplicate
}

// acquireCreateLock blocks until identical creates have finished. Only creates with allow_duplicate run concurrently.
func (c *claims) acquireCreateLock(ctx context.Context, creation *Creation) (releaseLock func(), err error) {
	const exclusiveWeight = math.MaxInt32
	weight := int64(exclusiveWeight)
	if creation.AllowDuplicate {
		weight = 1
	}
	storedLock, _ := c.createLocks.LoadOrStore(creation.DuplicateKey(), semaphore.NewWeighted(exclusiveWeight))
	createLock := storedLock.(*semaphore.Weighted)
	return func() { createLock.Release(weight) }, createLock.Acquire(ctx, weight)
}

func newClaimedByCreateError(ref webhook.Ref) error {
	err := fmt.Errorf("this apply refused to create a subscription identical to %s, so removing this one would leave the destination without a subscription", ref.ID)
	return diagnostic.WithNextStep(diagnostic.WithOutcome(err, "The subscription was left as it is."),
		"If you renamed the resource or changed its for_each key, add a moved block from the old address to the new one, which keeps the subscription. "+
			"To create it again on purpose, set allow_duplicate = true on the new resource.")
}

// setMapEntry sets (*m)[key] to value. It allocates a nil map, so that the zero value of the enclosing struct is usable.
func setMapEntry[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
