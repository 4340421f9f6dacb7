package access

import (
	"math"
	"time"

	"github.com/google/btree"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
)

const (
	failureRetention = 30 * 24 * time.Hour
	maxPosition      = math.MaxInt64
)

type failure struct {
	webhooksv1.FailedDelivery
	// position is FailedAt in Unix microseconds. It is unique, so both cursors and time filters are range bounds on position.
	position       int64
	organizationID string
	event          []byte
}

// listScopes returns the keys of the indexes that contain f: global, Organization and subscription.
func (f *failure) listScopes() [3]Key {
	return [3]Key{{}, {OrganizationID: f.organizationID}, {f.organizationID, f.SubscriptionID}}
}

type failureStore struct {
	failuresByID    map[string]*failure
	failuresByScope map[Key]*btree.BTreeG[*failure]
	lastPosition    int64
	quota           *quota.Quota
}

func newFailureStore(q *quota.Quota) failureStore {
	return failureStore{failuresByID: map[string]*failure{}, failuresByScope: map[Key]*btree.BTreeG[*failure]{}, quota: q}
}

func (s *failureStore) addFailure(f *failure, now time.Time) {
	s.lastPosition = max(s.lastPosition+1, now.UnixMicro())
	f.position = s.lastPosition
	f.FailedAt = time.UnixMicro(f.position).UTC()
	f.ExpiresAt = f.FailedAt.Add(failureRetention)
	s.failuresByID[f.ID] = f
	s.quota.AddEvent(len(f.event))
	for _, scope := range f.listScopes() {
		if s.failuresByScope[scope] == nil {
			s.failuresByScope[scope] = btree.NewG(32, func(a, b *failure) bool { return a.position < b.position })
		}
		s.failuresByScope[scope].ReplaceOrInsert(f)
	}
}

func (s *failureStore) removeFailuresBefore(scope Key, position int64) {
	for s.failuresByScope[scope] != nil {
		oldestFailure, _ := s.failuresByScope[scope].Min()
		if oldestFailure.position >= position {
			return
		}
		delete(s.failuresByID, oldestFailure.ID)
		s.quota.RemoveEvent(len(oldestFailure.event))
		for _, scope := range oldestFailure.listScopes() {
			if s.failuresByScope[scope].Delete(oldestFailure); s.failuresByScope[scope].Len() == 0 {
				delete(s.failuresByScope, scope)
			}
		}
	}
}

// scanFailuresDescending calls visitRow for each failure in [startPosition, endPosition) in descending order, until visitRow returns false.
func (s *failureStore) scanFailuresDescending(scope Key, startPosition, endPosition int64, visitRow func(*failure) bool) {
	if failureTree := s.failuresByScope[scope]; failureTree != nil {
		failureTree.DescendRange(&failure{position: endPosition - 1}, &failure{position: startPosition - 1}, visitRow)
	}
}

// computePosition returns the first position at or after t.
func computePosition(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }
