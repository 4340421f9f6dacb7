// Package redelivery recovers subscriptions from an outage in four steps: select the subscriptions and their
// failed deliveries, verify each receiver, queue the events, and watch for those that fail again.
package redelivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// maxConcurrentRequests bounds the challenges and redeliveries in flight, over all jobs.
const maxConcurrentRequests = 256

// API is the part of client.Client that a redelivery needs.
type API interface {
	GetSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error)
	ListEventTypes(ctx context.Context) (map[string]webhooksv1.EventType, error)
	RedeliverFailure(ctx context.Context, organizationID, failedDeliveryID string) error
	RunConcurrently(taskCount int, runTask func(index int))
	GetServerTime() time.Time
}

// Cache is the part of listcache.Reader that a redelivery needs.
type Cache interface {
	GetCachedSubscription(ctx context.Context, ref webhook.Ref) (*webhooksv1.Subscription, error)
	ListCachedSubscriptions(ctx context.Context, organizationID string, maxAge time.Duration) ([]*webhooksv1.Subscription, error)
	ListFailures(ctx context.Context, organizationID string, maxAge time.Duration) (listcache.FailureList, error)
}

// Lifecycle is the part of lifecycle.Manager that a redelivery needs.
type Lifecycle interface {
	ResumeSubscription(ctx context.Context, listedSubscription *webhooksv1.Subscription, rate ratelimit.Rate, retryTimeout time.Duration) (lifecycle.ResumeResult, error)
	VerifyReceiver(ctx context.Context, subscription *webhooksv1.Subscription) (*webhooksv1.Subscription, error)
	GetRateLimiter() *ratelimit.Limiter
	RecordActivity(ref webhook.Ref)
	ConfirmAccessRevoked(ctx context.Context, organizationID string, err error, blockOrganizationIDs ...string) error
}

// Options are the provider's settings that a Service uses.
type Options struct {
	IgnoredEventIDs webhook.EventIDs
	DrainTime       time.Duration
}

// Service runs the redelivery jobs of one plan, apply or command. It is safe for concurrent use.
type Service struct {
	api       API
	cache     Cache
	lifecycle Lifecycle
	options   Options

	requestSemaphore *semaphore.Weighted
	// requestsByKey maps a redeliveryKey to a function that sends its request once, even if several jobs select it.
	requestsByKey sync.Map
	// previewStartTime is the start time of the latest PreviewJob call, or nil.
	previewStartTime atomic.Pointer[time.Time]
}

// New returns a Service. It sends no request.
func New(api API, cache Cache, lifecycle Lifecycle, options Options) *Service {
	return &Service{api: api, cache: cache, lifecycle: lifecycle, options: options, requestSemaphore: semaphore.NewWeighted(maxConcurrentRequests)}
}

// jobRun holds the state of one executing Job.
type jobRun struct {
	*Service
	job      Job
	progress *progressReporter
	// abortRun cancels the run's context after an error that every other request would also return.
	abortRun context.CancelCauseFunc
}

// RunJob recovers the subscriptions that job selects. The error lists the subscriptions that didn't recover. Calls to
// reportProgress are serialized, and none occurs after RunJob returns.
func (s *Service) RunJob(ctx context.Context, job Job, reportProgress func(string)) (Result, error) {
	ctx, abortRun := context.WithCancelCause(ctx)
	defer abortRun(nil)
	r := &jobRun{Service: s, job: job.normalizeFields(), progress: startProgress(reportProgress), abortRun: abortRun}
	defer r.progress.stopReporting()

	// Each subscription gets a goroutine as soon as it is selected, so no subscription blocks another.
	var workers sync.WaitGroup
	selectedOrganizations := s.selectTargets(ctx, r.job, s.getMinListingTime(), func(o *organization) {
		for _, t := range o.targets {
			workers.Go(func() { r.recoverSubscription(ctx, t, r.job.Rate) })
		}
	})
	workers.Wait()
	watchSummary := r.watchForFailures(ctx, selectedOrganizations)
	return r.summarizeRun(ctx, selectedOrganizations, watchSummary)
}

// recoverSubscription verifies the receiver of t and queues its pending failed deliveries, for one round. It records the outcome
// in t.
func (r *jobRun) recoverSubscription(ctx context.Context, t *target, rate ratelimit.Rate) {
	err := r.verifyReceiver(ctx, t, rate)
	if err == nil && t.skipReason == nil {
		err = r.queueFailedDeliveries(ctx, t, rate)
	}
	if err != nil {
		r.recordError(ctx, t, err)
	}
}

// acquireRequestSlot waits for the rate limiter of t's host and then acquires requestSemaphore, so that a rate-limited host
// holds no slot. If the error is nil, the caller must release requestSemaphore.
func (r *jobRun) acquireRequestSlot(ctx context.Context, t *target, rate ratelimit.Rate) error {
	if err := r.lifecycle.GetRateLimiter().WaitForToken(ctx, t.subscription.URL, rate); err != nil {
		return err
	}
	return r.requestSemaphore.Acquire(ctx, 1)
}
