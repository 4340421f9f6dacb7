package listcache

import (
	"context"
	"fmt"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	failureRefreshTimeout = 10 * time.Second
	// maxFailureCount bounds the memory of one Organization's listing.
	maxFailureCount = 200_000
)

// ErrTooManyFailures means that a FailureList holds only the newest of an Organization's failed deliveries.
var ErrTooManyFailures = fmt.Errorf("the Organization has more than %d failed deliveries, which is the most that the provider reads", maxFailureCount)

// FailureList holds an Organization's failed deliveries, newest first, including those that were redelivered.
type FailureList struct {
	Deliveries     []*webhooksv1.FailedDelivery
	bySubscription index[webhooksv1.FailedDelivery]
}

// NewFailureList indexes failures by subscription.
func NewFailureList(failures []*webhooksv1.FailedDelivery) FailureList {
	return FailureList{failures, newIndex(failures, func(f *webhooksv1.FailedDelivery) string { return f.SubscriptionID })}
}

// FindBySubscription returns one subscription's failed deliveries, newest first.
func (l FailureList) FindBySubscription(subscriptionID string) []*webhooksv1.FailedDelivery {
	return l.bySubscription.findRows(subscriptionID)
}

func (r *Reader) loadFailures(ctx context.Context, organizationID string, publishList func(FailureList)) error {
	var deliveries []*webhooksv1.FailedDelivery
	// Deduplicate by ID: a new failed delivery may shift an already listed row onto the next page.
	seenIDs := map[string]bool{}
	for page, err := range r.api.ListFailurePages(ctx, organizationID) {
		if err != nil {
			return err
		}
		if len(deliveries)+len(page) > maxFailureCount {
			return ErrTooManyFailures
		}
		for i := range page {
			if !seenIDs[page[i].ID] {
				deliveries, seenIDs[page[i].ID] = append(deliveries, &page[i]), true
			}
		}
		publishList(NewFailureList(deliveries))
	}
	return nil
}

// ListFailures returns an Organization's failed deliveries from a listing that started at most maxAge before
// the call. Age is measured from the start because a new failed delivery appears on the first page. If maxAge
// is 0, the listing starts after the call, and concurrent callers share that listing.
//
// On error the list is incomplete, and holds the rows read before the error. Each page has a
// separate timeout; ctx bounds only the wait.
func (r *Reader) ListFailures(ctx context.Context, organizationID string, maxAge time.Duration) (FailureList, error) {
	return r.failures.getList(ctx, organizationID, maxAge, newMaxAgePredicate[FailureList](maxAge))
}

// PrefetchFailures starts the listing that GetFailures waits for.
func (r *Reader) PrefetchFailures(ctx context.Context, organizationID string) {
	r.failures.startLoad(ctx, r.failures.getEntry(ctx, organizationID, AnyAge), newMaxAgePredicate[FailureList](AnyAge))
}

// GetFailures returns the failed deliveries of ref for a refresh. Unlike ListFailures, it waits only for the
// refresh timeout and doesn't retry a failed listing. On error the result is incomplete.
func (r *Reader) GetFailures(ctx context.Context, ref webhook.Ref) ([]*webhooksv1.FailedDelivery, error) {
	list, err := r.failures.waitForRefresh(ctx, r.failures.getEntry(ctx, ref.OrganizationID, AnyAge), func(FailureList) bool { return false })
	return list.FindBySubscription(ref.ID), err
}
