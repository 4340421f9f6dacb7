package listcache

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// refreshFleet reads both lists of organizationCount Organizations, in a different order from the hinted IDs.
func refreshFleet(t *testing.T, reader *Reader, organizationCount int) time.Duration {
	return runWorkers(t, organizationCount, func(i int) error {
		ref := newRef(i*377%1000, 0)
		reader.PrefetchFailures(t.Context(), ref.OrganizationID)
		_, err := reader.GetCachedSubscription(t.Context(), ref)
		if _, failuresErr := reader.GetFailures(t.Context(), ref); !errors.Is(failuresErr, errRefreshTimeout) {
			err = errors.Join(err, failuresErr)
		}
		return err
	})
}

func TestReadAhead_BoundsRequestsAndRoundTrips(t *testing.T) {
	for name, test := range map[string]struct {
		hintCount, readCount           int
		maxRequestCount, maxRoundTrips int64
	}{
		"1,000":        {1000, 1000, 2000, 36},
		"no hints":     {0, 1000, 2000, 100},
		"half hinted":  {500, 1000, 2000, 70},
		"one target":   {1000, 1, 2, 1},
		"10 of 10,000": {10_000, 10, 540, 1},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			api := &fakeAPI{subscriptionCount: 1}
			roundTripCount := int64(refreshFleet(t, newReader(api, test.hintCount), test.readCount) / latency)
			time.Sleep(time.Hour)
			if requestCount := api.getCount.Load() + api.pageCount.Load(); requestCount > test.maxRequestCount || roundTripCount > test.maxRoundTrips {
				t.Errorf("%d requests and %d round trips, expected at most %d and %d", requestCount, roundTripCount, test.maxRequestCount, test.maxRoundTrips)
			}
		})
	}
}

func TestReadAhead_SharesListingsWithHealth(t *testing.T) {
	for name, delay := range map[string]struct{ refresh, health time.Duration }{
		"refresh first": {0, time.Minute}, "health first": {time.Minute, 0}, "concurrent": {},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			api := &fakeAPI{subscriptionCount: 1}
			reader := newReader(api, 1000)
			var health sync.WaitGroup
			health.Go(func() {
				time.Sleep(delay.health)
				api.RunConcurrently(1000, func(i int) {
					subscriptions, err := reader.ListCachedSubscriptions(t.Context(), formatOrganizationID(i), AnyAge)
					_, failuresErr := reader.ListFailures(t.Context(), formatOrganizationID(i), AnyAge)
					if err := errors.Join(err, failuresErr); err != nil || len(subscriptions) != 1 {
						t.Errorf("%d rows and error %v", len(subscriptions), err)
					}
				})
			})
			time.Sleep(delay.refresh)
			refreshFleet(t, reader, 1000)
			health.Wait()
			if getCount, pageCount := api.getCount.Load(), api.pageCount.Load(); getCount != 0 || pageCount != 2000 {
				t.Errorf("%d single reads and %d pages, expected 0 and 2000", getCount, pageCount)
			}
		})
	}
}

func TestReadAhead_RenewsListingsInLongApply(t *testing.T) {
	for name, test := range map[string]struct {
		createDuration             time.Duration
		maxPageCount, maxWaitCount int64
	}{
		"10 s":  {100 * time.Millisecond, 1100, 60},
		"20 s":  {200 * time.Millisecond, 1700, 70},
		"50 s":  {500 * time.Millisecond, 2300, 500},
		"200 s": {2 * time.Second, 2100, 900},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			api := &fakeAPI{subscriptionCount: 1}
			reader := newReader(api, 1000)
			var waitCount atomic.Int64
			runWorkers(t, 1000, func(i int) error {
				startTime := time.Now()
				_, err := reader.ListCachedSubscriptions(t.Context(), formatOrganizationID(i*377%1000), 10*time.Second)
				if time.Since(startTime) > 0 {
					waitCount.Add(1)
				}
				time.Sleep(test.createDuration)
				return err
			})
			time.Sleep(time.Hour)
			if api.pageCount.Load() > test.maxPageCount || waitCount.Load() > test.maxWaitCount {
				t.Errorf("%d pages and %d waits, expected at most %d and %d", api.pageCount.Load(), waitCount.Load(), test.maxPageCount, test.maxWaitCount)
			}
		})
	}
}

func TestRefresh_BoundsDelayOfStalledLists(t *testing.T) {
	runWithFakeClock(t, "1,000 Organizations", func(t *testing.T) {
		elapsed := refreshFleet(t, newReader(&fakeAPI{subscriptionCount: 1, pageLatency: time.Hour}, 1000), 1000)
		if limit := 2*(subscriptionRefreshTimeout+failureRefreshTimeout) + 100*latency; elapsed > limit {
			t.Errorf("the refresh took %s, expected at most %s", elapsed, limit)
		}
	})
}
