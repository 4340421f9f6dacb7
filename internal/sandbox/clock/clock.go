// Package clock provides the sandbox's clock: the wall clock plus an offset that AdvanceTime increases.
package clock

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/btree"
)

// Clock runs timers and tracks the goroutines that they start, so that AdvanceTime can complete each step before the next.
type Clock struct {
	startTime        time.Time
	advanceSemaphore chan struct{} // Serializes AdvanceTime calls.

	mu           sync.Mutex
	origin       time.Time // The start time plus the sum of all advances.
	timers       *btree.BTreeG[*Timer]
	createdCount uint64
	firedCount   uint64      // The number of timers that have fired.
	wallTimer    *time.Timer // Fires when real time reaches the earliest timer.
	activeCount  int
	idleSignal   chan struct{} // Closed while activeCount is zero.
	isStopped    bool
}

// Timer is a callback scheduled by Clock.AfterFunc.
type Timer struct {
	clock    *Clock
	deadline time.Time
	sequence uint64
	callback func()
}

// New returns a clock that starts at the wall clock's time.
func New() *Clock {
	c := &Clock{
		startTime:        time.Now(),
		advanceSemaphore: make(chan struct{}, 1),
		idleSignal:       make(chan struct{}),
		timers: btree.NewG(32, func(a, b *Timer) bool {
			return cmp.Or(a.deadline.Compare(b.deadline), cmp.Compare(a.sequence, b.sequence)) < 0
		}),
	}
	close(c.idleSignal)
	c.origin = c.startTime.UTC()
	c.wallTimer = time.AfterFunc(time.Hour, c.fireDueTimers)
	return c
}

// GetServerTime returns the time in UTC. It is monotonic.
func (c *Clock) GetServerTime() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.getTimeLocked()
}

func (c *Clock) getTimeLocked() time.Time { return c.origin.Add(time.Since(c.startTime)) }

// AfterFunc calls f after d. f must not block; use Go for slow work.
func (c *Clock) AfterFunc(d time.Duration, f func()) *Timer {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.createdCount++
	timer := &Timer{clock: c, deadline: c.getTimeLocked().Add(d), sequence: c.createdCount, callback: f}
	c.timers.ReplaceOrInsert(timer)
	if earliestTimer, _ := c.timers.Min(); earliestTimer == timer && !c.isStopped {
		c.wallTimer.Reset(d)
	}
	return timer
}

// Stop cancels the timer. It returns false if the timer has already fired.
func (t *Timer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	_, wasPending := t.clock.timers.Delete(t)
	return wasPending
}

// Go runs f in a goroutine that AdvanceTime and Stop wait for.
func (c *Clock) Go(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beginWork()
	go func() {
		defer c.endWork()
		f()
	}()
}

func (c *Clock) beginWork() {
	c.activeCount++
	if c.activeCount == 1 {
		c.idleSignal = make(chan struct{})
	}
}

func (c *Clock) endWork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activeCount--
	if c.activeCount == 0 {
		close(c.idleSignal)
	}
}

func (c *Clock) fireDueTimers() {
	c.mu.Lock()
	var dueTimers []*Timer
	for currentTime := c.getTimeLocked(); !c.isStopped && c.timers.Len() > 0; c.timers.DeleteMin() {
		earliestTimer, _ := c.timers.Min()
		if earliestTimer.deadline.After(currentTime) {
			c.wallTimer.Reset(earliestTimer.deadline.Sub(currentTime))
			break
		}
		dueTimers = append(dueTimers, earliestTimer)
	}
	c.firedCount += uint64(len(dueTimers))
	c.beginWork()
	c.mu.Unlock()
	defer c.endWork()
	for _, timer := range dueTimers {
		timer.callback()
	}
}

// AdvanceTime advances the clock by d, one timer deadline at a time, and returns after all due callbacks have completed. If ctx is
// cancelled, the partial advance is retained. waitForWork must wait for the work that callbacks start without Clock.Go.
func (c *Clock) AdvanceTime(ctx context.Context, d time.Duration, waitForWork func() error) error {
	select {
	case c.advanceSemaphore <- struct{}{}:
		defer func() { <-c.advanceSemaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for hasReachedTarget := false; !hasReachedTarget; {
		if err := c.lockWhenQuiescent(ctx, waitForWork); err != nil {
			return err
		}
		if c.isStopped {
			c.mu.Unlock()
			return errors.New("the clock has stopped")
		}
		step := d
		if earliestTimer, ok := c.timers.Min(); ok && earliestTimer.deadline.Sub(c.getTimeLocked()) <= d {
			step = max(earliestTimer.deadline.Sub(c.getTimeLocked()), 0)
		} else {
			hasReachedTarget = true
		}
		c.origin = c.origin.Add(step)
		d -= step
		c.mu.Unlock()
		c.fireDueTimers()
	}
	return nil
}

// lockWhenQuiescent returns with c.mu held, unless it returns an error. Timers continue to fire in real time during waitForWork,
// so it repeats the call until c.firedCount is unchanged.
func (c *Clock) lockWhenQuiescent(ctx context.Context, waitForWork func() error) error {
	for {
		if err := c.lockWhenIdle(ctx); err != nil {
			return err
		}
		firedCount := c.firedCount
		c.mu.Unlock()
		if err := waitForWork(); err != nil {
			return err
		}
		c.mu.Lock()
		if c.firedCount == firedCount {
			return nil
		}
		c.mu.Unlock()
	}
}

// lockWhenIdle returns with c.mu held and c.activeCount at zero, unless it returns an error.
func (c *Clock) lockWhenIdle(ctx context.Context) error {
	for ctx.Err() == nil {
		c.mu.Lock()
		if c.activeCount == 0 {
			return nil
		}
		idleSignal := c.idleSignal
		c.mu.Unlock()
		select {
		case <-idleSignal:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Stop cancels all timers and waits for running callbacks and goroutines.
func (c *Clock) Stop() {
	c.mu.Lock()
	c.isStopped = true
	c.wallTimer.Stop()
	idleSignal := c.idleSignal
	c.mu.Unlock()
	<-idleSignal
}
