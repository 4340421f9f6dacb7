package sandbox

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// expiryLogInterval is the batching interval for expiry log lines. A clock advance flushes the batch earlier.
const expiryLogInterval = 10 * time.Second

// expiryLogger aggregates expired events into one log line per Pub/Sub subscription.
type expiryLogger struct {
	log *slog.Logger

	mu                   sync.Mutex
	countsBySubscription map[string]int
	flushTimer           *time.Timer
}

func (e *expiryLogger) recordExpiry(subscriptionName string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.countsBySubscription == nil {
		e.countsBySubscription, e.flushTimer = map[string]int{}, time.AfterFunc(expiryLogInterval, e.flushCounts)
	}
	e.countsBySubscription[subscriptionName]++
}

func (e *expiryLogger) flushCounts() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.countsBySubscription == nil {
		return
	}
	e.flushTimer.Stop()
	for _, name := range slices.Sorted(maps.Keys(e.countsBySubscription)) {
		e.log.Warn("undelivered events expired", "count", e.countsBySubscription[name], "name", name)
	}
	e.countsBySubscription = nil
}
