// Package quota limits the memory used by undelivered events and failed deliveries. They share one limit, because an
// undelivered event may become a failed delivery, and neither may be dropped.
package quota

import (
	"fmt"
	"sync/atomic"
)

// Usage holds event and byte counts. An event counts once for each subscription that stores it.
type Usage struct{ EventCount, ByteCount int64 }

// DefaultLimit is the sandbox's limit.
var DefaultLimit = Usage{EventCount: 250_000, ByteCount: 128 << 20}

// Quota tracks usage against Limit. It is safe for concurrent use.
type Quota struct {
	Limit                 Usage
	eventCount, byteCount atomic.Int64
}

// AddEvent adds one event of eventSize bytes to the usage.
func (q *Quota) AddEvent(eventSize int) { q.AdjustUsage(Usage{1, int64(eventSize)}) }

// RemoveEvent subtracts one event of eventSize bytes from the usage.
func (q *Quota) RemoveEvent(eventSize int) { q.AdjustUsage(Usage{-1, -int64(eventSize)}) }

// AdjustUsage adds delta, whose fields may be negative, to the usage.
func (q *Quota) AdjustUsage(delta Usage) {
	q.eventCount.Add(delta.EventCount)
	q.byteCount.Add(delta.ByteCount)
}

// GetRemainingCapacity returns the number of additional events of eventSize bytes that q.Limit allows.
func (q *Quota) GetRemainingCapacity(eventSize int) int {
	return int(max(0, min(q.Limit.EventCount-q.eventCount.Load(), (q.Limit.ByteCount-q.byteCount.Load())/int64(eventSize))))
}

// IsExhausted reports whether usage has reached twice q.Limit. Redeliveries are allowed below that threshold, so that a sandbox
// at its limit can recover.
func (q *Quota) IsExhausted() bool {
	return q.eventCount.Load() >= 2*q.Limit.EventCount || q.byteCount.Load() >= 2*q.Limit.ByteCount
}

// DescribeLimit returns an error message with the usage, the limit and the ways to free capacity.
func (q *Quota) DescribeLimit() string {
	return fmt.Sprintf("the sandbox holds %d undelivered events and failed deliveries (%d MiB), and its limit is %d or %d MiB; "+
		"deliver the events, delete their subscriptions, or let them expire with `moonitoring-sandbox advance 31d`",
		q.eventCount.Load(), q.byteCount.Load()>>20, q.Limit.EventCount, q.Limit.ByteCount>>20)
}
