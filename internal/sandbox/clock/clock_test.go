package clock_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
)

func waitForNothing() error { return nil }

func TestAdvance_RunsTimersSequentially(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.New()
		defer c.Stop()
		startTime := c.GetServerTime()
		fireTimeChannel := make(chan time.Duration, 10)
		recordTime := func() { fireTimeChannel <- c.GetServerTime().Sub(startTime) }
		c.AfterFunc(3*time.Hour, recordTime)
		c.AfterFunc(5*time.Hour, recordTime)
		c.AfterFunc(time.Minute, recordTime).Stop()
		c.AfterFunc(time.Hour, func() {
			c.Go(func() {
				time.Sleep(time.Second)
				c.AfterFunc(time.Hour, recordTime)
			})
		})
		if err := c.AdvanceTime(t.Context(), 4*time.Hour, waitForNothing); err != nil {
			t.Fatal(err)
		}
		recordTime()
		time.Sleep(time.Hour) // The 5-hour timer fires without a clock advance.
		var fireTimes []time.Duration
		for len(fireTimeChannel) > 0 {
			fireTimes = append(fireTimes, <-fireTimeChannel)
		}
		if expected := []time.Duration{2*time.Hour + time.Second, 3 * time.Hour, 4*time.Hour + time.Second, 5 * time.Hour}; !slices.Equal(fireTimes, expected) {
			t.Errorf("fired at %v, expected %v", fireTimes, expected)
		}
	})
}

func TestAdvance_ReturnsContextError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.New()
		defer c.Stop()
		c.Go(func() { time.Sleep(time.Minute) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := c.AdvanceTime(ctx, time.Hour, waitForNothing); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Advance = %v, expected the context's error", err)
		}
	})
}

func TestAdvance_WaitsForTimersFiredDuringWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.New()
		defer c.Stop()
		startTime := c.GetServerTime()
		workQueue := make(chan func(), 2)
		retryTimes := make(chan time.Duration, 1)
		workQueue <- func() { time.Sleep(2 * time.Second) }
		c.AfterFunc(time.Second, func() {
			workQueue <- func() { c.AfterFunc(time.Minute, func() { retryTimes <- c.GetServerTime().Sub(startTime) }) }
		})
		err := c.AdvanceTime(t.Context(), time.Hour, func() error {
			for range len(workQueue) {
				(<-workQueue)()
			}
			return nil
		})
		if err != nil || len(retryTimes) != 1 || <-retryTimes != time.Minute+2*time.Second {
			t.Errorf("the retry timer did not fire one minute after it was scheduled: %v", err)
		}
	})
}
