package ratelimit_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
)

const hostA, hostB = "https://a.example.com/1", "https://b.example.com/1"

// measureWaits returns how long callCount concurrent calls for each URL take.
func measureWaits(ctx context.Context, limiter *ratelimit.Limiter, rate ratelimit.Rate, callCount int, urls ...string) time.Duration {
	var callers sync.WaitGroup
	startTime := time.Now()
	for _, url := range urls {
		for range callCount {
			callers.Go(func() { _ = limiter.WaitForToken(ctx, url, rate) })
		}
	}
	callers.Wait()
	return time.Since(startTime).Round(100 * time.Millisecond)
}

func TestWait_LimitsEachHostIndependently(t *testing.T) {
	for name, test := range map[string]struct {
		urls     []string
		expected time.Duration
	}{
		"two hosts":                   {[]string{hostA, hostB}, 2 * time.Second},
		"equivalent URLs of one host": {[]string{hostA, "https://A.example.com:443/2"}, 4 * time.Second},
		"pull subscriptions":          {[]string{""}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			if elapsed := measureWaits(t.Context(), &ratelimit.Limiter{}, ratelimit.DefaultRate, 100, test.urls...); elapsed != test.expected {
				t.Errorf("%s: the calls took %s, expected %s", name, elapsed, test.expected)
			}
		})
	}
}

func TestWait_AppliesCurrentRateOnlyToItsHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limiter ratelimit.Limiter
		measureWaits(t.Context(), &limiter, 0.1, 1, hostA)
		if elapsed := measureWaits(t.Context(), &limiter, ratelimit.CurrentRate, 2, hostA); elapsed != 20*time.Second {
			t.Errorf("the limited host took %s, expected 20s", elapsed)
		}
		if elapsed := measureWaits(t.Context(), &limiter, ratelimit.CurrentRate, 50, hostB); elapsed != time.Second {
			t.Errorf("the other host took %s, expected 1s", elapsed)
		}
	})
}

func TestWait_CancelledCallersConsumeNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limiter ratelimit.Limiter
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		measureWaits(ctx, &limiter, 1, 100, hostA)
		if elapsed := measureWaits(t.Context(), &limiter, 1, 1, hostA); elapsed != time.Second/2 {
			t.Errorf("the next call took %s, expected 500ms", elapsed)
		}
	})
}
