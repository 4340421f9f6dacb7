// Package ratelimit limits the rate of the events that a run sends to each receiver's host.
package ratelimit

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Rate is a number of events per second.
type Rate float64

const (
	// DefaultRate applies unless max_per_second is set.
	DefaultRate Rate = 50
	// CurrentRate makes WaitForToken use the host's most recently set rate, or DefaultRate.
	CurrentRate Rate = 0
)

// EstimateDuration returns how long eventCount events take at this rate.
func (r Rate) EstimateDuration(eventCount int) time.Duration {
	return time.Duration(float64(eventCount) / float64(r) * float64(time.Second))
}

// burstWindow sizes the burst, so that timer latency doesn't lower a high rate.
const burstWindow = 10 * time.Millisecond

// Limiter has an independent rate limit for each host. The zero value is ready for concurrent use.
type Limiter struct {
	hosts sync.Map // Maps a host name to its *hostLimiter.
}

type hostLimiter struct {
	// queue serializes access to tokenBucket in FIFO order, so that each caller can set a different rate
	// and a cancelled caller consumes no token.
	queue       *semaphore.Weighted
	tokenBucket *rate.Limiter
}

// WaitForToken blocks until the host of url may receive one event at eventsPerSecond. It returns immediately
// for a pull subscription, whose url is empty.
func (l *Limiter) WaitForToken(ctx context.Context, url string, eventsPerSecond Rate) error {
	if url == "" {
		return ctx.Err()
	}
	storedLimiter, _ := l.hosts.LoadOrStore(webhook.GetHost(url), &hostLimiter{semaphore.NewWeighted(1), rate.NewLimiter(rate.Limit(DefaultRate), 1)})
	host := storedLimiter.(*hostLimiter)
	if err := host.queue.Acquire(ctx, 1); err != nil {
		return err
	}
	defer host.queue.Release(1)
	if eventsPerSecond != CurrentRate {
		host.tokenBucket.SetLimit(rate.Limit(eventsPerSecond))
		host.tokenBucket.SetBurst(max(int(float64(eventsPerSecond)*burstWindow.Seconds()), 1))
	}
	// Use Reserve and Sleep, because rate.Limiter.Wait fails early if the delay would exceed the deadline of ctx.
	reservation := host.tokenBucket.Reserve()
	if err := transport.Sleep(ctx, reservation.Delay()); err != nil {
		reservation.Cancel()
		return err
	}
	return nil
}
