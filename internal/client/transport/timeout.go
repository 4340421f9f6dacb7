package transport

import (
	"context"
	"time"
)

// DefaultTimeout bounds a request, retries included, whose context has no deadline.
const DefaultTimeout = 5 * time.Minute

type timeoutKey struct{}

// WithTimeout is like context.WithTimeout, for one operation on one resource. Requests with the returned
// context also fail once an outage has lasted for timeout, regardless of their start time.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithValue(ctx, timeoutKey{}, timeout), timeout)
}

// GetTimeout returns the total timeout that WithTimeout stored in ctx, or DefaultTimeout.
func GetTimeout(ctx context.Context) time.Duration {
	if timeout, ok := ctx.Value(timeoutKey{}).(time.Duration); ok {
		return timeout
	}
	return DefaultTimeout
}

// WithDefaultTimeout applies DefaultTimeout to ctx, unless ctx already has a deadline.
func WithDefaultTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return WithTimeout(ctx, DefaultTimeout)
}

// Sleep blocks for d or until ctx is done, and returns ctx.Err().
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
