package listcache

import (
	"cmp"
	"context"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/memo"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	subscriptionRefreshTimeout = 3 * time.Second
	// For an Organization outside organization_ids, GetCachedSubscription doesn't wait for the listing
	// during its first minSingleReads calls, plus one call per rowsPerSingleRead listed rows. A small
	// state therefore never waits for a long list.
	minSingleReads    = 20
	rowsPerSingleRead = 28
	// incomparableKey groups the subscriptions whose destination or event types couldn't be read.
	incomparableKey = "incomparable"
)

// IncomparableRowError means that a listing is complete, but has a subscription whose settings can't be read.
type IncomparableRowError struct{ error }

func (e *IncomparableRowError) Unwrap() error { return e.error }

type subscriptionList struct {
	subscriptions       []*webhooksv1.Subscription
	byID, byDestination index[webhooksv1.Subscription]
}

func (r *Reader) loadSubscriptions(ctx context.Context, organizationID string, publishList func(subscriptionList)) error {
	var subscriptions []*webhooksv1.Subscription
	for page, err := range r.api.ListSubscriptionPages(ctx, organizationID) {
		if err != nil {
			return err
		}
		for i := range page {
			subscriptions = append(subscriptions, &page[i])
		}
		publishList(subscriptionList{subscriptions, newIndex(subscriptions, func(s *webhooksv1.Subscription) string { return s.ID }), newIndex(subscriptions, getDestinationKey)})
	}
	return nil
}

func getDestinationKey(subscription *webhooksv1.Subscription) string {
	settings := webhook.ExtractSettings(subscription)
	destination := settings.GetDestination()
	if subscription.ID == "" || len(settings.EventTypes) == 0 || (destination == "" && subscription.Kind.Valid()) {
		return incomparableKey
	}
	return destination
}

// GetCachedSubscription returns the subscription ref without its ETag, so the result can't be used for a write. A subscription that is absent
// from the listing is requested by ID, so a listing never confirms a deletion and listing errors are ignored.
func (r *Reader) GetCachedSubscription(ctx context.Context, ref webhook.Ref) (*webhooksv1.Subscription, error) {
	if listedSubscriptions := r.findListedSubscription(ctx, ref); len(listedSubscriptions) > 0 && client.GetUnreadableError(listedSubscriptions[0]) == nil {
		return listedSubscriptions[0], nil
	}
	currentSubscription, err := r.api.GetSubscription(ctx, ref)
	return currentSubscription.Subscription, err
}

func (r *Reader) findListedSubscription(ctx context.Context, ref webhook.Ref) []*webhooksv1.Subscription {
	if r.api.GetWriteCount() > 0 {
		return nil
	}
	cacheEntry := r.subscriptions.getEntry(ctx, ref.OrganizationID, AnyAge)
	getCount := int(cacheEntry.getCount.Add(1))
	if !cacheEntry.isHinted && getCount < prefetchThreshold {
		return nil
	}
	list, _ := r.subscriptions.waitForRefresh(ctx, cacheEntry, func(list subscriptionList) bool {
		prefersSingleRead := (!cacheEntry.isHinted || len(list.subscriptions) > 0) && getCount <= minSingleReads+len(list.subscriptions)/rowsPerSingleRead
		return prefersSingleRead || list.byID.findRows(ref.ID) != nil
	})
	return list.byID.findRows(ref.ID)
}

// ListCachedSubscriptions returns an Organization's subscriptions, oldest first, from a listing that is in progress or ended at most
// maxAge before the call. Age is measured from the end because a new subscription appears on the last page. If
// maxAge is 0, the listing starts after the call. Otherwise the result may omit this run's writes.
func (r *Reader) ListCachedSubscriptions(ctx context.Context, organizationID string, maxAge time.Duration) ([]*webhooksv1.Subscription, error) {
	list, err := r.listSubscriptions(ctx, organizationID, maxAge)
	return list.subscriptions, err
}

// ListByDestination is like ListCachedSubscriptions, but returns only subscriptions whose webhook.Settings.Destination equals
// destination. If the listing has a subscription that can't be compared, it returns the matches and an *IncomparableRowError.
func (r *Reader) ListByDestination(ctx context.Context, organizationID, destination string, maxAge time.Duration) ([]*webhooksv1.Subscription, error) {
	list, err := r.listSubscriptions(ctx, organizationID, maxAge)
	if incomparableRows := list.byDestination.findRows(incomparableKey); len(incomparableRows) > 0 {
		err = &IncomparableRowError{cmp.Or(client.GetUnreadableError(incomparableRows[0]), client.ErrInvalidResponse)}
	}
	return list.byDestination.findRows(destination), err
}

func (r *Reader) listSubscriptions(ctx context.Context, organizationID string, maxAge time.Duration) (subscriptionList, error) {
	list, err := r.subscriptions.getList(ctx, organizationID, maxAge, func(result memo.Result[subscriptionList]) bool {
		return !result.IsDone() || time.Since(result.EndTime) <= maxAge
	})
	if err != nil {
		return subscriptionList{}, err
	}
	return list, nil
}
