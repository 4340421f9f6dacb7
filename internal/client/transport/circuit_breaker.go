package transport

import (
	"sync"
	"time"
)

// failureExpiry is how long after its last failure an outage counts as ongoing. It exceeds attemptTimeout plus maxDelay.
const failureExpiry = time.Minute

// CircuitBreaker applies one shared timeout to all callers with the same key, so that an outage costs
// one timeout instead of one per resource. The zero value is ready for concurrent use.
type CircuitBreaker struct {
	mu      sync.Mutex
	outages map[string]outage
}

// outage is a sequence of consecutive failures.
type outage struct{ startedAt, lastFailedAt time.Time }

func (o outage) isOngoing() bool { return time.Since(o.lastFailedAt) < failureExpiry }

// RecordFailure records a failed attempt for key that started at attemptStartTime.
func (b *CircuitBreaker) RecordFailure(key string, attemptStartTime time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if currentOutage := b.outages[key]; currentOutage.isOngoing() {
		attemptStartTime = currentOutage.startedAt
	}
	if b.outages == nil {
		b.outages = map[string]outage{}
	}
	b.outages[key] = outage{startedAt: attemptStartTime, lastFailedAt: time.Now()}
}

// RecordSuccess ends the outage of key.
func (b *CircuitBreaker) RecordSuccess(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.outages, key)
}

// GetRetryBudget returns timeout minus the duration of the ongoing outage of key. If the result is zero
// or negative, the circuit is open and the caller must not retry.
func (b *CircuitBreaker) GetRetryBudget(key string, timeout time.Duration) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if currentOutage := b.outages[key]; currentOutage.isOngoing() {
		return timeout - time.Since(currentOutage.startedAt)
	}
	return timeout
}
