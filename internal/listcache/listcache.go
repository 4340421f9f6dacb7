// Package listcache is the provider's one cache of listings. The refresh, the duplicate check, the delete
// rule, health and redelivery share it, so a plan requests each of an Organization's two lists once.
package listcache

import (
	"context"
	"iter"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// AnyAge is a maxAge that exceeds the duration of a plan, even a large plan under a rate limit.
const AnyAge = 10 * time.Minute

// API is the part of client.Client that a Reader needs.
type API interface {
	GetSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error)
	ListSubscriptionPages(ctx context.Context, organizationID string) iter.Seq2[[]webhooksv1.Subscription, error]
	ListFailurePages(ctx context.Context, organizationID string) iter.Seq2[[]webhooksv1.FailedDelivery, error]
	GetWriteCount() uint64
	IsThrottled() bool
	RunConcurrently(taskCount int, runTask func(index int))
}

// Reader caches listings of subscriptions and failed deliveries, and is safe for concurrent use.
// Callers share its results, and must not modify them.
type Reader struct {
	api           API
	subscriptions *table[subscriptionList]
	failures      *table[FailureList]
}

// New returns a Reader that may prefetch the listings of organizationIDs. It sends no request.
func New(api API, organizationIDs []string) *Reader {
	r := &Reader{api: api}
	r.subscriptions = newTable(api, organizationIDs, subscriptionRefreshTimeout, r.loadSubscriptions)
	r.failures = newTable(api, organizationIDs, failureRefreshTimeout, r.loadFailures)
	return r
}
