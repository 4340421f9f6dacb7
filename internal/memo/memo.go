// Package memo loads a value once, in the background, and shares the value among callers. Unlike singleflight, it
// caches the result, publishes partial results, and lets each caller stop waiting independently.
package memo

import (
	"context"
	"sync"
	"time"
)

// Result is a snapshot of a Future's state.
type Result[T any] struct {
	// Value is the latest published value. It is partial until EndTime is set, and if Err is set.
	Value T
	Err   error
	// StartTime is zero while the load is queued, and EndTime is zero until the load has returned.
	StartTime, EndTime time.Time
}

// IsDone reports whether the load has returned.
func (r Result[T]) IsDone() bool { return !r.EndTime.IsZero() }

// Cache holds the latest load of one value. The zero Cache is empty, and it is safe for concurrent use.
type Cache[T any] struct {
	mu           sync.Mutex
	latestFuture *Future[T]
}

// GetOrStartLoad returns the latest Future if it is still queued or isReusable returns true for its Result. Otherwise it
// queues loadValue after the latest Future, so at most one load runs at a time. Cancelling ctx doesn't cancel a
// load. loadValue passes its value to publishValue, and must not modify a published value.
func (c *Cache[T]) GetOrStartLoad(ctx context.Context, isReusable func(Result[T]) bool, loadValue func(ctx context.Context, publishValue func(T)) error) *Future[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	previousFuture := c.latestFuture
	if previousFuture != nil {
		if result, _ := previousFuture.getSnapshot(); result.StartTime.IsZero() || isReusable(result) {
			return previousFuture
		}
	}
	future := &Future[T]{changeSignal: make(chan struct{})}
	c.latestFuture = future
	go future.runLoad(context.WithoutCancel(ctx), previousFuture, loadValue)
	return future
}

// Future is the handle of one asynchronous load.
type Future[T any] struct {
	mu     sync.Mutex
	result Result[T]
	// changeSignal is closed and replaced on each update of result.
	changeSignal chan struct{}
}

// WaitForResult blocks until the load returns, and returns its value and error. If ctx is done first, it
// returns the partial value and ctx.Err().
func (f *Future[T]) WaitForResult(ctx context.Context) (T, error) {
	return f.WaitUntil(ctx, func(T) bool { return false })
}

// WaitUntil is like WaitForResult, but returns early if isSufficient returns true for the partial value.
func (f *Future[T]) WaitUntil(ctx context.Context, isSufficient func(T) bool) (T, error) {
	for {
		result, changeSignal := f.getSnapshot()
		if result.IsDone() || isSufficient(result.Value) {
			return result.Value, result.Err
		}
		select {
		case <-changeSignal:
		case <-ctx.Done():
			return result.Value, ctx.Err()
		}
	}
}

func (f *Future[T]) runLoad(ctx context.Context, previousFuture *Future[T], loadValue func(context.Context, func(T)) error) {
	if previousFuture != nil {
		_, _ = previousFuture.WaitForResult(ctx)
	}
	f.updateResult(func() { f.result.StartTime = time.Now() })
	err := loadValue(ctx, func(value T) { f.updateResult(func() { f.result.Value = value }) })
	f.updateResult(func() { f.result.Err, f.result.EndTime = err, time.Now() })
}

func (f *Future[T]) getSnapshot() (Result[T], <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.result, f.changeSignal
}

func (f *Future[T]) updateResult(applyChange func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	applyChange()
	close(f.changeSignal)
	f.changeSignal = make(chan struct{})
}
