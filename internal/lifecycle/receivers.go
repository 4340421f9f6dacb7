package lifecycle

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	// retriesPerSecond and retryBurst rate-limit the challenge retries of one failure group.
	retriesPerSecond = 5
	retryBurst       = 32
	// An update that retries a resume blocks one of Terraform's ten workers, which other subscriptions and the redelivery
	// need. With more than maxBlockedWorkers blocked, the update fails after minRetryCount retries.
	maxBlockedWorkers = 3
	minRetryCount     = 2

	pausedFailureGroup = "paused subscriptions"
)

// failingReceivers applies one shared timeout to the failed challenges of a group. Otherwise each batch of ten unavailable
// receivers would consume a full timeout.
type failingReceivers struct {
	blockedWorkerCount atomic.Int64
	// hasResumed is true after this run has resumed any paused subscription.
	hasResumed atomic.Bool

	circuitBreaker transport.CircuitBreaker
	// retryLimiters maps a group to its *rate.Limiter.
	retryLimiters sync.Map
}

// getFailureGroup returns pausedFailureGroup for a paused subscription, because its deliveries have failed for 24 hours. For
// any other subscription it returns the URL's host.
func (c *convergence) getFailureGroup() string {
	if c.currentSubscription.Exists() && c.currentSubscription.Status == webhooksv1.StatusPaused {
		return pausedFailureGroup
	}
	return webhook.GetHost(c.desiredSettings.URL)
}

// recordRecovery resets the circuit breaker and the retry limiter of failureGroup after a successful retry. A challenge that
// succeeds on the first attempt doesn't indicate that the failing receivers have recovered.
func (f *failingReceivers) recordRecovery(failureGroup string) {
	f.circuitBreaker.RecordSuccess(failureGroup)
	f.retryLimiters.Delete(failureGroup)
}

func (f *failingReceivers) allowRetry(failureGroup string) bool {
	limiter, _ := f.retryLimiters.LoadOrStore(failureGroup, rate.NewLimiter(retriesPerSecond, retryBurst))
	return limiter.(*rate.Limiter).Allow()
}

var errTooManyBlockedWorkers = errors.New("the retries stopped, so that other subscriptions could be resumed")

// waitToRetryChallenge records a failed challenge, and waits for the backoff and the rate limiters. A non-nil error is the
// reason not to retry.
func (c *convergence) waitToRetryChallenge(ctx context.Context, attemptStartTime time.Time) error {
	failureTracker := &c.receivers.failureTracker
	c.failureGroup = c.getFailureGroup()
	failureTracker.circuitBreaker.RecordFailure(c.failureGroup, attemptStartTime)
	ctx, cancel := context.WithTimeout(ctx, failureTracker.circuitBreaker.GetRetryBudget(c.failureGroup, c.retryTimeout))
	defer cancel()
	blocksWorker := c.failureGroup == pausedFailureGroup && !c.isResumeOnly
	if blocksWorker {
		failureTracker.blockedWorkerCount.Add(1)
		defer failureTracker.blockedWorkerCount.Add(-1)
	}
	for {
		// Until hasResumed is true, all receivers may be starting, so a blocked worker delays no resume that could succeed.
		if blocksWorker && c.retryCount >= minRetryCount && failureTracker.hasResumed.Load() && failureTracker.blockedWorkerCount.Load() > maxBlockedWorkers {
			return errTooManyBlockedWorkers
		}
		c.retryCount++
		if err := transport.Sleep(ctx, transport.ComputeBackoff(c.retryCount)); err != nil {
			return err
		}
		if failureTracker.allowRetry(c.failureGroup) {
			return c.receivers.rateLimiter.WaitForToken(ctx, c.desiredSettings.URL, c.rate)
		}
	}
}
