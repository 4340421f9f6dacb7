package transport

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// initialConcurrency and maxConcurrency bound the total in-flight requests of all RunConcurrently callers. The
	// limit starts low to minimize 429 responses, and grows with each admitted request. A higher maximum is slower
	// over HTTP/2, where each request beyond the server's stream limit opens a new connection.
	initialConcurrency, maxConcurrency = 64, 256

	// Rates are in requests per second. The first 429 may arrive after too few requests for an estimate,
	// so the preceding rate is assumed to be rateBeforeFirstRejection.
	minimumRate              = 1
	rateBeforeFirstRejection = 40
	// safetyMargin is the fraction of the estimated server limit that the limiter uses.
	safetyMargin = 0.9
	// Without a rejection, the rate grows quadratically: it doubles in doublingTime, and is unlimited after recoveryTime.
	doublingTime = 4 * time.Second
	recoveryTime = 30 * time.Second

	initialPauseDuration = 80 * time.Millisecond
)

// AdaptiveRateLimiter limits the request rate of the whole provider once the API has returned 429.
//
// The API doesn't publish its limit, so the estimate is the number of requests that it admitted in the second before
// the rejection. After consecutive rejections, as when a window's quota is exhausted, the rate stays and the pause grows.
type AdaptiveRateLimiter struct {
	// waitLock limits reservations to one request at a time, so that a rate change applies to all waiting requests.
	waitLock *semaphore.Weighted
	limiter  *rate.Limiter
	// workerCount counts the goroutines that Concurrently has started and that are still working.
	workerCount atomic.Int64

	mu sync.Mutex
	// sentTimes and rejectedTimes hold the send times of the last second's requests.
	sentTimes, rejectedTimes []time.Time
	// The initial rate after a 429 is based on the maximum of estimatedLimit and minRate.
	estimatedLimit, minRate float64
	rateReducedAt, resumeAt time.Time
	// admittedCount counts the admitted requests that were sent after rateReducedAt.
	admittedCount int
	pauseDuration time.Duration
	// retryAfterEnd is the end of the longest Retry-After.
	retryAfterEnd time.Time
}

// newAdaptiveRateLimiter returns an AdaptiveRateLimiter that delays no request until the first 429.
func newAdaptiveRateLimiter() *AdaptiveRateLimiter {
	return &AdaptiveRateLimiter{waitLock: semaphore.NewWeighted(1), limiter: rate.NewLimiter(minimumRate, 1)}
}

// getCurrentRate returns the allowed requests per second, or 0 if the rate is unlimited. The caller must hold l.mu.
func (l *AdaptiveRateLimiter) getCurrentRate() float64 {
	timeSinceResume := max(time.Since(l.resumeAt), 0)
	if timeSinceResume >= recoveryTime {
		return 0
	}
	doublingCount := timeSinceResume.Seconds() / doublingTime.Seconds()
	return max(safetyMargin*max(l.estimatedLimit, l.minRate), minimumRate) * (1 + doublingCount*doublingCount)
}

func (l *AdaptiveRateLimiter) getState() (requestsPerSecond float64, resumeAt, retryAfterEnd time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.getCurrentRate(), l.resumeAt, l.retryAfterEnd
}

// IsLimiting reports whether a recent 429 still limits the rate.
func (l *AdaptiveRateLimiter) IsLimiting() bool {
	requestsPerSecond, _, _ := l.getState()
	return requestsPerSecond > 0
}

// getConcurrency returns the target number of in-flight requests. While the rate is limited, the target
// equals the requests per second.
func (l *AdaptiveRateLimiter) getConcurrency() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if requestsPerSecond := l.getCurrentRate(); requestsPerSecond > 0 {
		return min(int(requestsPerSecond), maxConcurrency)
	}
	return min(initialConcurrency+l.admittedCount, maxConcurrency)
}

// waitForRateLimit blocks until the rate allows a request, or until waitDeadline.
func (l *AdaptiveRateLimiter) waitForRateLimit(ctx context.Context, waitDeadline time.Time) error {
	requestsPerSecond, _, retryAfterEnd := l.getState()
	if requestsPerSecond == 0 {
		return nil
	}
	if deadline, _ := ctx.Deadline(); retryAfterEnd.After(deadline) {
		return &RetryAfterTooLongError{Status: http.StatusTooManyRequests, RetryAfter: time.Until(retryAfterEnd).Round(time.Second)}
	}
	waitCtx, cancel := context.WithDeadline(ctx, waitDeadline)
	defer cancel()
	if l.waitLock.Acquire(waitCtx, 1) == nil {
		defer l.waitLock.Release(1)
		l.waitForToken(waitCtx)
	}
	return ctx.Err()
}

// reserveToken consumes a token without waiting, which delays later requests instead. While a
// Retry-After is in effect, it consumes no token and returns the remaining duration.
func (l *AdaptiveRateLimiter) reserveToken() (blockedDuration time.Duration) {
	requestsPerSecond, _, retryAfterEnd := l.getState()
	if blockedDuration = time.Until(retryAfterEnd); blockedDuration <= 0 && requestsPerSecond > 0 {
		l.limiter.Reserve()
	}
	return blockedDuration
}

func (l *AdaptiveRateLimiter) waitForToken(ctx context.Context) {
	for ctx.Err() == nil {
		requestsPerSecond, resumeAt, _ := l.getState()
		if requestsPerSecond == 0 {
			return
		}
		l.limiter.SetLimit(rate.Limit(requestsPerSecond))
		_ = Sleep(ctx, time.Until(resumeAt))
		_ = Sleep(ctx, l.limiter.Reserve().Delay())
		// A rejection during the wait has started a new pause.
		if _, resumeAt, _ = l.getState(); !time.Now().Before(resumeAt) {
			return
		}
	}
}

// recordSentRequest records a request's send time, and returns that time for recordAdmittedRequest or recordRejectedRequest.
func (l *AdaptiveRateLimiter) recordSentRequest() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.sentTimes = append(trimToLastSecond(l.sentTimes, now), now)
	return now
}

func (l *AdaptiveRateLimiter) recordAdmittedRequest(sentAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sentAt.After(l.rateReducedAt) {
		l.admittedCount++
	}
}

func (l *AdaptiveRateLimiter) recordRejectedRequest(sentAt time.Time, retryAfter time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, requestsPerSecond := time.Now(), l.getCurrentRate()
	l.rejectedTimes = slices.DeleteFunc(append(l.rejectedTimes, sentAt), func(rejectedAt time.Time) bool { return now.Sub(rejectedAt) > time.Second })
	switch {
	case !sentAt.After(l.rateReducedAt):
		// The request was in flight when the rate was set, and was counted as admitted.
		l.estimatedLimit--
	case requestsPerSecond > 0 && l.admittedCount == 0:
		l.rateReducedAt, l.pauseDuration = now, min(l.pauseDuration*3/2, maxDelay)
	default:
		l.rateReducedAt, l.pauseDuration, l.admittedCount = now, initialPauseDuration, 0
		l.estimatedLimit = float64(len(trimToLastSecond(l.sentTimes, now)) - len(l.rejectedTimes))
		// One 429 reduces the rate by at most half, since a single rejection may be an outlier.
		l.minRate = cmp.Or(requestsPerSecond, rateBeforeFirstRejection) / 2
	}
	// Servers round Retry-After up to whole seconds. The rejected request waits the full retryAfter, and
	// other requests wait 1s less.
	l.retryAfterEnd = getLatestTime(l.retryAfterEnd, now.Add(retryAfter-time.Second))
	l.resumeAt = getLatestTime(l.retryAfterEnd, l.rateReducedAt.Add(l.pauseDuration))
}

func trimToLastSecond(sortedTimes []time.Time, now time.Time) []time.Time {
	firstIndex, _ := slices.BinarySearchFunc(sortedTimes, now.Add(-time.Second), time.Time.Compare)
	return sortedTimes[firstIndex:]
}

func getLatestTime(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
