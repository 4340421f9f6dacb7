package transport

import (
	"cmp"
	"sync"
	"time"
)

const (
	// firstResponseTimeout limits the wait for a host's first response in a run. With two further
	// attempts of lastAttemptTimeout, an incorrect endpoint fails within 30 seconds.
	firstResponseTimeout = 18 * time.Second
	lastAttemptTimeout   = 5 * time.Second
	// allOperations is the CircuitBreaker key for the host as a whole.
	allOperations = "*"
)

// hostState tracks whether one host is failing, as a whole or in one operation.
type hostState struct {
	firstSentAt time.Time
	breaker     CircuitBreaker

	mu           sync.Mutex
	hasResponded bool
	lastErr      error
	// After the retry budget is exhausted, each request is limited to one attempt. If that attempt times
	// out, isTimingOut is set and later requests fail immediately.
	isTimingOut bool
}

// getRetryBudget returns how much longer a request with the given timeout may be retried.
func (h *hostState) getRetryBudget(operation string, timeout time.Duration, mustRetry bool) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	budget := min(h.breaker.GetRetryBudget(allOperations, timeout), h.breaker.GetRetryBudget(operation, timeout))
	if !h.hasResponded && !mustRetry {
		budget = min(budget, firstResponseTimeout-time.Since(h.firstSentAt))
	}
	return budget
}

// getReadTimeout returns the timeout for one attempt of a read request. Before the host's first response the
// timeout is shorter, so that a hung connection can be retried within firstResponseTimeout.
func (h *hostState) getReadTimeout(retryBudget time.Duration) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.hasResponded {
		retryBudget = min(retryBudget, firstResponseTimeout*2/3)
	}
	return max(retryBudget, lastAttemptTimeout)
}

// shouldFailFast reports whether a request with the given timeout must fail without an attempt.
func (h *hostState) shouldFailFast(timeout time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.isTimingOut && h.breaker.GetRetryBudget(allOperations, timeout) < timeout
}

func (h *hostState) recordSuccess(operation string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hasResponded, h.isTimingOut = true, false
	h.breaker.RecordSuccess(allOperations)
	h.breaker.RecordSuccess(operation)
}

// failedAttempt is an attempt that ended in a transient error.
type failedAttempt struct {
	operation                        string
	err                              error
	sentAt                           time.Time
	hasResponse, lastAttemptTimedOut bool
}

func (h *hostState) recordFailure(attempt failedAttempt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hasResponded, h.isTimingOut, h.lastErr = h.hasResponded || attempt.hasResponse, attempt.lastAttemptTimedOut, attempt.err
	h.breaker.RecordFailure(allOperations, attempt.sentAt)
	h.breaker.RecordFailure(attempt.operation, attempt.sentAt)
}

// newOutageError returns an *OutageError for requestErr, or for h.lastErr if requestErr is nil because no attempt was made.
func (h *hostState) newOutageError(requestErr error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return &OutageError{HasNeverResponded: !h.hasResponded, lastError: cmp.Or(requestErr, h.lastErr).Error()}
}
