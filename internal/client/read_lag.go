package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Read lag handling: a read is retried if its response predates the latest known version of the
// subscription. The known version comes from Terraform state or from this client's last write.

const (
	// typicalReadLag is how long after a write a possibly stale response is retried: a 404, or different
	// content with an equal or missing updated_at.
	typicalReadLag = 5 * time.Second
	// maxReadLag is how long after a write a response with an older updated_at is retried. After
	// maxReadLag, the client assumes that the API was restored from a backup.
	maxReadLag = time.Hour
)

// Version identifies one state of a subscription.
type Version struct {
	UpdatedAt time.Time
	Settings  webhook.Settings
	Status    webhooksv1.Status
}

// knownVersion is the latest known Version of a subscription.
type knownVersion struct {
	Version
	recordedAt   time.Time
	isLocalWrite bool
	// isUnconfirmed is true from this client's create until a later response confirms that the subscription exists.
	isUnconfirmed bool
}

// knownVersions stores the knownVersion of each subscription. It is safe for concurrent use.
type knownVersions struct {
	mu    sync.Mutex
	byRef map[webhook.Ref]knownVersion
}

func (k *knownVersions) recordWrite(writtenSubscription *webhooksv1.Subscription, isCreate bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	version := Version{UpdatedAt: writtenSubscription.UpdatedAt, Settings: webhook.ExtractSettings(writtenSubscription), Status: writtenSubscription.Status}
	k.byRef[webhook.NewRef(writtenSubscription)] = knownVersion{Version: version, recordedAt: time.Now(), isLocalWrite: true, isUnconfirmed: isCreate}
}

func (k *knownVersions) markVersionConfirmed(ref webhook.Ref) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if latestVersion := k.byRef[ref]; latestVersion.isUnconfirmed {
		latestVersion.isUnconfirmed = false
		k.byRef[ref] = latestVersion
	}
}

func (k *knownVersions) recordDelete(ref webhook.Ref) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.byRef, ref)
}

// RecordVersion registers a version that an earlier run observed, so that the client can detect stale reads.
func (c *Client) RecordVersion(ref webhook.Ref, version Version) {
	c.versions.mu.Lock()
	defer c.versions.mu.Unlock()
	if version.UpdatedAt.After(c.versions.byRef[ref].UpdatedAt) {
		c.versions.byRef[ref] = knownVersion{Version: version, recordedAt: time.Now()}
	}
}

// getKnownVersion returns the latest known version of ref and the time since it was written. If no
// version is known, age is the maximum Duration.
func (c *Client) getKnownVersion(ref webhook.Ref) (latestVersion knownVersion, age time.Duration) {
	c.versions.mu.Lock()
	defer c.versions.mu.Unlock()
	latestVersion, isKnown := c.versions.byRef[ref]
	switch {
	case !isKnown:
		return latestVersion, math.MaxInt64
	case latestVersion.isLocalWrite:
		return latestVersion, time.Since(latestVersion.recordedAt)
	}
	return latestVersion, max(time.Since(latestVersion.recordedAt), c.GetServerTime().Sub(latestVersion.UpdatedAt))
}

// checkStaleness returns a *transport.RetryableError if subscription predates latestVersion, which was written age ago.
func checkStaleness(subscription *webhooksv1.Subscription, latestVersion knownVersion, age time.Duration) error {
	// Reads and writes may round updated_at differently.
	precision := time.Millisecond
	if subscription.UpdatedAt.Nanosecond() == 0 {
		precision = time.Second
	}
	hasTimes := !subscription.UpdatedAt.IsZero() && !latestVersion.UpdatedAt.IsZero()
	var remainingTime time.Duration
	switch lag := latestVersion.UpdatedAt.Sub(subscription.UpdatedAt); {
	case hasTimes && lag >= precision:
		remainingTime = maxReadLag - age
	case hasTimes && (lag < 0 || lag == 0 && precision < time.Second):
	case age < typicalReadLag && (subscription.Status != latestVersion.Status || len(latestVersion.Settings.ListDifferences(subscription)) > 0):
		remainingTime = typicalReadLag - age
	}
	if remainingTime <= 0 {
		return nil
	}
	return &transport.RetryableError{
		Cause:    fmt.Errorf("the API returned a version of subscription %s from before its last change, so its reads are lagging", subscription.ID),
		MaxDelay: remainingTime,
	}
}

// RefreshStaleSubscription returns listedSubscription, or the result of GetSubscription if listedSubscription is stale.
func (c *Client) RefreshStaleSubscription(ctx context.Context, listedSubscription *webhooksv1.Subscription) (*webhooksv1.Subscription, error) {
	latestVersion, age := c.getKnownVersion(webhook.NewRef(listedSubscription))
	if GetUnreadableError(listedSubscription) != nil || checkStaleness(listedSubscription, latestVersion, age) == nil {
		return listedSubscription, nil
	}
	rereadSubscription, err := c.GetSubscription(ctx, webhook.NewRef(listedSubscription))
	return rereadSubscription.Subscription, err
}

// replaceStaleRow calls RefreshStaleSubscription for a list row, but ignores ErrSubscriptionDeleted
// so that one deleted subscription doesn't fail the listing.
func (c *Client) replaceStaleRow(ctx context.Context, listedSubscription *webhooksv1.Subscription) (webhooksv1.Subscription, error) {
	currentSubscription, err := c.RefreshStaleSubscription(ctx, listedSubscription)
	switch {
	case errors.Is(err, ErrSubscriptionDeleted):
		return *listedSubscription, nil
	case err != nil:
		return webhooksv1.Subscription{}, err
	}
	return *currentSubscription, nil
}
