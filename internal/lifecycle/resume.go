package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Both a subscription's update and a redelivery may resume the subscription in one apply, in either order or concurrently.
// Both use convergence, and the subscription's writer serializes their steps.

const (
	// maxConcurrentResumes bounds a redelivery's concurrent resume requests, which Terraform's parallelism doesn't limit.
	maxConcurrentResumes = 256
	// maxCountedFailures bounds the failed deliveries that are listed for a warning.
	maxCountedFailures = 1000
)

// receivers holds the receiver and subscription state shared by the operations of one run.
type receivers struct {
	rateLimiter     ratelimit.Limiter
	failureTracker  failingReceivers
	resumeSemaphore *semaphore.Weighted
	writersByRef    sync.Map // Maps a webhook.Ref to its *writer.
}

func newReceivers() *receivers {
	return &receivers{resumeSemaphore: semaphore.NewWeighted(maxConcurrentResumes)}
}

// GetRateLimiter returns the per-host rate limits, which resumes and redeliveries share.
func (m *Manager) GetRateLimiter() *ratelimit.Limiter { return &m.receivers.rateLimiter }

// writer serializes this run's writes to one subscription, and stores the latest response.
type writer struct {
	lock *semaphore.Weighted
	// latestWrite is the response to this run's last write, or nil.
	latestWrite atomic.Pointer[client.VersionedSubscription]
	// pausedSubscription is the subscription's state before this run resumed it from the paused status, or nil.
	pausedSubscription atomic.Pointer[webhooksv1.Subscription]
	// activationCtx is cancelled when a write of this run returns the status active.
	activationCtx    context.Context
	signalActivation context.CancelFunc
}

func (r *receivers) getWriter(ref webhook.Ref) *writer {
	newWriter := &writer{lock: semaphore.NewWeighted(1)}
	newWriter.activationCtx, newWriter.signalActivation = context.WithCancel(context.Background())
	storedWriter, _ := r.writersByRef.LoadOrStore(ref, newWriter)
	return storedWriter.(*writer)
}

// getLatestSubscription waits for an in-flight write, and returns the response to this run's last write. Without such a write it returns
// listedSubscription, which may be stale.
func (w *writer) getLatestSubscription(ctx context.Context, listedSubscription *webhooksv1.Subscription) *webhooksv1.Subscription {
	if w.lock.Acquire(ctx, 1) == nil {
		defer w.lock.Release(1)
	}
	if latestWrite := w.latestWrite.Load(); latestWrite != nil {
		return latestWrite.Subscription
	}
	return listedSubscription
}

func (w *writer) recordWriteResult(previousSubscription *webhooksv1.Subscription, updatedSubscription client.VersionedSubscription) *client.VersionedSubscription {
	if previousSubscription.Status == webhooksv1.StatusPaused && updatedSubscription.Status != webhooksv1.StatusPaused {
		w.pausedSubscription.Store(previousSubscription)
	}
	w.latestWrite.Store(&updatedSubscription)
	if updatedSubscription.Status == webhooksv1.StatusActive {
		w.signalActivation()
	}
	return &updatedSubscription
}

// ResumeResult is the outcome of ResumeSubscription. Its fields are valid even if the error is non-nil.
type ResumeResult struct {
	Subscription *webhooksv1.Subscription
	// PausedSubscription is the subscription's state before any operation of this run resumed it from the paused status, or nil.
	PausedSubscription *webhooksv1.Subscription
}

// ResumeSubscription verifies and resumes a paused or unverified subscription, and retries a failed challenge for at most retryTimeout.
// For any other status it sends no request, so a disabled subscription remains disabled.
func (m *Manager) ResumeSubscription(ctx context.Context, listedSubscription *webhooksv1.Subscription, rate ratelimit.Rate, retryTimeout time.Duration) (ResumeResult, error) {
	writer := m.receivers.getWriter(webhook.NewRef(listedSubscription))
	currentSubscription := client.VersionedSubscription{Subscription: writer.getLatestSubscription(ctx, listedSubscription)}
	if isResumable(currentSubscription.Status) {
		m.run.recordWrite()
		m.receivers.waitForResumeRateLimit(ctx, writer, currentSubscription.URL, rate)
		currentSubscription.Subscription = writer.getLatestSubscription(ctx, listedSubscription)
	}
	var err error
	if isResumable(currentSubscription.Status) {
		// The timeout starts after the rate limit wait, which can exceed retryTimeout for a large fleet.
		ctx, cancel := transport.WithTimeout(ctx, retryTimeout+cleanupTimeout)
		defer cancel()
		currentSubscription, err = m.convergeSubscription(ctx, convergence{currentSubscription: currentSubscription, isStale: true, isResumeOnly: true, rate: rate, retryTimeout: retryTimeout})
	}
	return ResumeResult{Subscription: currentSubscription.Subscription, PausedSubscription: writer.pausedSubscription.Load()}, err
}

func isResumable(status webhooksv1.Status) bool {
	return status == webhooksv1.StatusPaused || status == webhooksv1.StatusPendingVerification
}

// waitForResumeRateLimit waits for the host's rate limit, or until another operation has activated the subscription.
// A resume counts as one event, because the API doesn't report how many are held.
func (r *receivers) waitForResumeRateLimit(ctx context.Context, w *writer, url string, rate ratelimit.Rate) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.activationCtx, cancel)()
	_ = r.rateLimiter.WaitForToken(ctx, url, rate) // If ctx is cancelled, the caller's next request returns the error.
}

// waitForPlannedResume waits for at most a quarter of the timeout, so that the rate limit never fails an update.
func (m *Manager) waitForPlannedResume(ctx context.Context, change Change) {
	if change.DesiredSettings.Enabled && change.PriorStatus != webhooksv1.StatusActive {
		ctx, cancel := context.WithTimeout(ctx, transport.GetTimeout(ctx)/4)
		defer cancel()
		m.receivers.waitForResumeRateLimit(ctx, m.receivers.getWriter(change.Ref), change.DesiredSettings.URL, ratelimit.CurrentRate)
	}
}

// errSubscriptionChanged means that a step was skipped, because the subscription was modified after the last read.
var errSubscriptionChanged = errors.New("the subscription has changed")

// runStepLocked runs a step while holding the subscription's write lock. Otherwise a redelivery's resume could undo a
// disable in the same apply.
func (c *convergence) runStepLocked(ctx context.Context) (client.VersionedSubscription, error) {
	if !c.currentSubscription.Exists() {
		return c.runStep(ctx)
	}
	writer := c.receivers.getWriter(webhook.NewRef(c.currentSubscription.Subscription))
	if err := writer.lock.Acquire(ctx, 1); err != nil {
		return client.VersionedSubscription{}, err
	}
	defer writer.lock.Release(1)
	if c.isResumeOnly && c.receivers.resumeSemaphore.Acquire(ctx, 1) == nil {
		defer c.receivers.resumeSemaphore.Release(1)
	}
	if latestWrite := writer.latestWrite.Load(); c.isStale || latestWrite != c.lastObservedWrite {
		previousSubscription := c.currentSubscription
		if err := c.rereadSubscription(ctx); err != nil {
			return client.VersionedSubscription{}, err
		}
		if c.lastObservedWrite = latestWrite; hasChanged(previousSubscription, c.currentSubscription) {
			return client.VersionedSubscription{}, errSubscriptionChanged
		}
	}
	updatedSubscription, err := c.runStep(ctx)
	if err == nil {
		c.lastObservedWrite = writer.recordWriteResult(c.currentSubscription.Subscription, updatedSubscription)
		if writer.pausedSubscription.Load() != nil && updatedSubscription.Status == webhooksv1.StatusActive {
			c.receivers.failureTracker.hasResumed.Store(true)
		}
	}
	return updatedSubscription, err
}

// newUnplannedResumeWarning returns the warning for a plan that predates the pause, and therefore reported neither the pause nor
// its failed deliveries.
func (m *Manager) newUnplannedResumeWarning(ctx context.Context, pausedSubscription *webhooksv1.Subscription) diagnostic.Warning {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	failedDeliveries, hasMore, err := client.CollectFirst(m.api.ListFailedDeliveries(ctx, pausedSubscription.OrganizationID, client.FailureFilter{SubscriptionID: pausedSubscription.ID}), maxCountedFailures)
	failureSummary := "It has " + diagnostic.FormatCount(len(failedDeliveries), "failed delivery", "failed deliveries") + " that nobody has redelivered."
	nextStep := " Resuming doesn't send failed deliveries. Redeliver them within 30 days, with a moonitoring_webhook_redelivery resource that has automatic = true or new triggers."
	switch {
	case err != nil:
		failureSummary = "Its failed deliveries couldn't be counted: " + diagnostic.FormatCause(err) + "."
	case hasMore:
		failureSummary = fmt.Sprintf("It has more than %d failed deliveries that nobody has redelivered.", maxCountedFailures)
	case len(failedDeliveries) == 0:
		failureSummary, nextStep = "It has no failed delivery left to redeliver.", ""
	}
	paragraph := fmt.Sprintf("Subscription %s of Organization %s was paused after the plan was made", pausedSubscription.ID, pausedSubscription.OrganizationID)
	if reason := transport.SanitizeText(pausedSubscription.PausedReason); reason != "" {
		paragraph += ": " + reason
	}
	return diagnostic.Warning{Summary: "Resumed a subscription that was paused after the plan", Detail: diagnostic.JoinParagraphs(
		paragraph+". This apply verified and resumed it, which sends its held events.",
		failureSummary+nextStep)}
}
