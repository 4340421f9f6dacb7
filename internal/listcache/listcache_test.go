package listcache

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const latency = 50 * time.Millisecond

var errListFailed = errors.New("list failed")

// fakeAPI returns subscriptions 0 to subscriptionCount-1 for every Organization. Its failed
// deliveries alternate between subscriptions 0 and 1.
type fakeAPI struct {
	subscriptionCount, failureCount int
	pageLatency                     time.Duration
	// failingPageNumber is the 1-based index of the page that returns errListFailed.
	failingPageNumber int
	isThrottled       bool
	pool              *client.Client

	getCount, pageCount atomic.Int64
	writeCount          atomic.Uint64
}

func newReader(api *fakeAPI, hintCount int) *Reader {
	api.pool = client.New(client.Config{})
	hintedIDs := []string{"not an ID"}
	for i := range hintCount {
		hintedIDs = append(hintedIDs, formatOrganizationID(i))
	}
	return New(api, hintedIDs)
}

func formatOrganizationID(i int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", i) }

func newRef(organizationIndex, id int) webhook.Ref {
	return webhook.Ref{OrganizationID: formatOrganizationID(organizationIndex), ID: strconv.Itoa(id)}
}

func newSubscription(id int) webhooksv1.Subscription {
	return webhooksv1.Subscription{ID: strconv.Itoa(id), Kind: "push", Status: "active", URL: fmt.Sprint("https://a.example.com/", id%1000), EventTypes: []string{"t"}}
}

func (f *fakeAPI) GetSubscription(_ context.Context, ref webhook.Ref) (client.VersionedSubscription, error) {
	f.getCount.Add(1)
	time.Sleep(latency)
	id, _ := strconv.Atoi(ref.ID)
	if id >= f.subscriptionCount {
		return client.VersionedSubscription{}, client.ErrSubscriptionDeleted
	}
	return client.VersionedSubscription{Subscription: new(newSubscription(id))}, nil
}

func (f *fakeAPI) ListSubscriptionPages(ctx context.Context, _ string) iter.Seq2[[]webhooksv1.Subscription, error] {
	return f.servePages(ctx, f.subscriptionCount, newSubscription)
}

func (f *fakeAPI) ListFailurePages(ctx context.Context, _ string) iter.Seq2[[]webhooksv1.FailedDelivery, error] {
	requestTime := time.Now()
	return f.servePages(ctx, f.failureCount, func(i int) webhooksv1.FailedDelivery {
		return webhooksv1.FailedDelivery{ID: strconv.Itoa(i), SubscriptionID: strconv.Itoa(i % 2), FailedAt: requestTime}
	})
}

func (f *fakeAPI) servePages[Row any](ctx context.Context, rowCount int, newRow func(int) Row) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		for offset := 0; offset == 0 || offset < rowCount; offset += 200 {
			f.pageCount.Add(1)
			time.Sleep(max(f.pageLatency, latency))
			if offset/200+1 == f.failingPageNumber || ctx.Err() != nil {
				yield(nil, errListFailed)
				return
			}
			var page []Row
			for i := offset; i < min(offset+200, rowCount); i++ {
				page = append(page, newRow(i))
			}
			if !yield(page, nil) {
				return
			}
		}
	}
}

func (f *fakeAPI) RunConcurrently(taskCount int, runTask func(int)) {
	f.pool.RunConcurrently(taskCount, runTask)
}
func (f *fakeAPI) GetWriteCount() uint64 { return f.writeCount.Load() }
func (f *fakeAPI) IsThrottled() bool     { return f.isThrottled }

// runWorkers calls runTask for each index below taskCount with Terraform's parallelism of 10, and returns the elapsed time.
func runWorkers(t *testing.T, taskCount int, runTask func(index int) error) time.Duration {
	t.Helper()
	startTime := time.Now()
	var workers errgroup.Group
	workers.SetLimit(10)
	for i := range taskCount {
		workers.Go(func() error { return runTask(i) })
	}
	if err := workers.Wait(); err != nil {
		t.Error(err)
	}
	return time.Since(startTime)
}

// runWithFakeClock calls runTest under synctest, and then waits for the background listings.
func runWithFakeClock(t *testing.T, name string, runTest func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(1000 * time.Hour)
			runTest(t)
		})
	})
}

// readNewestSubscriptions reads the readCount newest subscriptions, which a listing returns last.
func readNewestSubscriptions(t *testing.T, reader *Reader, api *fakeAPI, readCount int) time.Duration {
	return runWorkers(t, readCount, func(i int) error {
		ref := newRef(0, api.subscriptionCount-1-i)
		actual, err := reader.GetCachedSubscription(t.Context(), ref)
		if err == nil && actual.ID != ref.ID {
			err = fmt.Errorf("got subscription %s, expected %s", actual.ID, ref.ID)
		}
		return err
	})
}

func TestGet_BoundsRequestsAndRoundTrips(t *testing.T) {
	for name, test := range map[string]struct {
		api                                      *fakeAPI
		readCount                                int
		maxGetCount, maxPageCount, maxRoundTrips int64
	}{
		"2 of 10,000":           {&fakeAPI{subscriptionCount: 10_000}, 2, 2, 0, 1},
		"20 of 10,000":          {&fakeAPI{subscriptionCount: 10_000, pageLatency: time.Second}, 20, 20, 1, 2},
		"100 of 10,000":         {&fakeAPI{subscriptionCount: 10_000}, 100, 100, 15, 14},
		"1,000":                 {&fakeAPI{subscriptionCount: 1000}, 1000, 50, 5, 6},
		"5,000":                 {&fakeAPI{subscriptionCount: 5000}, 5000, 200, 25, 26},
		"stalled list":          {&fakeAPI{subscriptionCount: 1000, pageLatency: time.Hour}, 100, 100, 1, 10 + int64(subscriptionRefreshTimeout/latency)},
		"failing list":          {&fakeAPI{subscriptionCount: 1000, failingPageNumber: 1}, 1000, 1000, 1, 100},
		"slow pages, throttled": {&fakeAPI{subscriptionCount: 1000, pageLatency: time.Second, isThrottled: true}, 1000, 50, 5, 101},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			roundTripCount := int64(readNewestSubscriptions(t, newReader(test.api, 0), test.api, test.readCount) / latency)
			if getCount, pageCount := test.api.getCount.Load(), test.api.pageCount.Load(); getCount > test.maxGetCount || pageCount > test.maxPageCount || roundTripCount > test.maxRoundTrips {
				t.Errorf("%d single reads, %d pages and %d round trips; expected at most %d, %d and %d", getCount, pageCount, roundTripCount, test.maxGetCount, test.maxPageCount, test.maxRoundTrips)
			}
		})
	}
}

func TestGet_FallsBackToSingleRead(t *testing.T) {
	for name, test := range map[string]struct {
		writeCount       uint64
		id               int
		expectedGetCount int64
	}{
		"listed":        {0, 0, 0},
		"after a write": {1, 0, 1},
		"not listed":    {0, 100, 1},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			api := &fakeAPI{subscriptionCount: 100}
			reader := newReader(api, 0)
			readNewestSubscriptions(t, reader, api, 100)
			api.writeCount.Store(test.writeCount)
			api.getCount.Store(0)
			_, err := reader.GetCachedSubscription(t.Context(), newRef(0, test.id))
			if getCount := api.getCount.Load(); getCount != test.expectedGetCount || errors.Is(err, client.ErrSubscriptionDeleted) != (test.id == 100) {
				t.Errorf("%d single reads and error %v, expected %d", getCount, err, test.expectedGetCount)
			}
		})
	}
}

func TestList_CountsAgeFromEndOfListing(t *testing.T) {
	runWithFakeClock(t, "40 creates in an Organization of 3,000", func(t *testing.T) {
		api := &fakeAPI{subscriptionCount: 3000, pageLatency: time.Second}
		reader := newReader(api, 0)
		assertPageCount := func(callCount int, maxAge time.Duration, expected int64) {
			t.Helper()
			runWorkers(t, callCount, func(int) error {
				matches, err := reader.ListByDestination(t.Context(), "o", "https://a.example.com/7", maxAge)
				if len(matches) != 3 {
					t.Errorf("%d matches, expected 3", len(matches))
				}
				time.Sleep(time.Second)
				return err
			})
			if actual := api.pageCount.Swap(0); actual != expected {
				t.Errorf("%d pages with maxAge %s, expected %d", actual, maxAge, expected)
			}
		}
		assertPageCount(40, 10*time.Second, 15)
		assertPageCount(1, time.Second, 15)
		assertPageCount(1, 0, 15)
	})
}

func TestList_RetriesAfterError(t *testing.T) {
	runWithFakeClock(t, "second page fails", func(t *testing.T) {
		api := &fakeAPI{subscriptionCount: 500, failingPageNumber: 2}
		reader := newReader(api, 0)
		if subscriptions, err := reader.ListCachedSubscriptions(t.Context(), "o", AnyAge); !errors.Is(err, errListFailed) || subscriptions != nil {
			t.Errorf("%d rows and error %v", len(subscriptions), err)
		}
		api.failingPageNumber = 0
		if subscriptions, err := reader.ListCachedSubscriptions(t.Context(), "o", AnyAge); err != nil || len(subscriptions) != 500 {
			t.Errorf("%d rows and error %v", len(subscriptions), err)
		}
	})
}

func TestList_ContinuesAfterCallerTimeout(t *testing.T) {
	runWithFakeClock(t, "first caller times out", func(t *testing.T) {
		api := &fakeAPI{subscriptionCount: 1000}
		reader := newReader(api, 0)
		ctx, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		for _, organizationID := range []string{"o", "requested after the timeout"} {
			if _, err := reader.ListCachedSubscriptions(ctx, organizationID, AnyAge); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: error %v", organizationID, err)
			}
		}
		if subscriptions, err := reader.ListCachedSubscriptions(t.Context(), "o", AnyAge); err != nil || len(subscriptions) != 1000 || api.pageCount.Load() != 5 {
			t.Errorf("%d rows from %d pages, and error %v", len(subscriptions), api.pageCount.Load(), err)
		}
	})
}

func TestListFailures_SharesNextListing(t *testing.T) {
	runWithFakeClock(t, "ten callers during one listing", func(t *testing.T) {
		api := &fakeAPI{failureCount: 1000, pageLatency: time.Second}
		reader := newReader(api, 0)
		runWorkers(t, 10, func(i int) error {
			time.Sleep(time.Duration(i) * latency)
			callTime := time.Now()
			list, err := reader.ListFailures(t.Context(), "o", 0)
			if failures := list.FindBySubscription("1"); len(failures) != 500 || failures[0].FailedAt.Before(callTime) {
				t.Errorf("caller %d got %d rows, or a listing that started before its call", i, len(failures))
			}
			return err
		})
		for _, step := range []struct {
			maxAge            time.Duration
			expectedPageCount int64
		}{{5 * time.Second, 10}, {4 * time.Second, 15}} {
			if _, err := reader.ListFailures(t.Context(), "o", step.maxAge); err != nil || api.pageCount.Load() != step.expectedPageCount {
				t.Errorf("maxAge %s: %d pages and error %v, expected %d", step.maxAge, api.pageCount.Load(), err, step.expectedPageCount)
			}
		}
	})
}

func TestListFailures_ReportsIncompleteList(t *testing.T) {
	for name, test := range map[string]struct {
		api              *fakeAPI
		expectedRowCount int
		expectedErr      error
	}{
		"slow but complete": {&fakeAPI{failureCount: 50_000, pageLatency: 10 * time.Second}, 50_000, nil},
		"failing page":      {&fakeAPI{failureCount: 1000, failingPageNumber: 3}, 400, errListFailed},
		"over the limit":    {&fakeAPI{failureCount: maxFailureCount + 1}, maxFailureCount, ErrTooManyFailures},
	} {
		runWithFakeClock(t, name, func(t *testing.T) {
			if list, err := newReader(test.api, 0).ListFailures(t.Context(), "o", 0); len(list.Deliveries) != test.expectedRowCount || !errors.Is(err, test.expectedErr) {
				t.Errorf("%d rows and error %v, expected %d and %v", len(list.Deliveries), err, test.expectedRowCount, test.expectedErr)
			}
		})
	}
}

func TestGetFailures_SharesOneTimeout(t *testing.T) {
	runWithFakeClock(t, "100 reads of a long list", func(t *testing.T) {
		reader := newReader(&fakeAPI{failureCount: 50_000, pageLatency: 3 * time.Second}, 0)
		elapsed := runWorkers(t, 100, func(int) error {
			if failures, err := reader.GetFailures(t.Context(), newRef(0, 1)); err == nil || len(failures) != 300 {
				return fmt.Errorf("%d rows and error %v, expected 300 and a timeout", len(failures), err) //nolint:errorlint // err may be nil.
			}
			return nil
		})
		if elapsed != failureRefreshTimeout {
			t.Errorf("the reads took %s", elapsed)
		}
	})
}
