package listcache

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/memo"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	// prefetchThreshold is the request count at which prefetching starts. It is slightly below
	// Terraform's default parallelism of 10.
	prefetchThreshold = 8
	// minPrefetchAge is the smallest maxAge for which a prefetched listing is likely to be used.
	minPrefetchAge = 10 * time.Second
	// throttledRefreshTimeout replaces refreshTimeout under a rate limit, which delays every request.
	throttledRefreshTimeout = time.Minute
)

// table caches one kind of list for each Organization.
type table[List any] struct {
	api            API
	loadList       func(ctx context.Context, organizationID string, publishList func(List)) error
	refreshTimeout time.Duration
	// timeoutCount is the number of Organizations whose refresh has timed out since the last page arrived.
	timeoutCount atomic.Int64

	mu      sync.Mutex
	entries map[string]*entry[List]
	// hintedEntries holds the entries of organization_ids. requestTimes holds the first request time of
	// each entry, oldest first.
	hintedEntries []*entry[List]
	requestTimes  []time.Time
	// prefetchTime is the start time of the latest prefetch.
	prefetchTime time.Time
}

type entry[List any] struct {
	organizationID string
	cache          memo.Cache[List]
	isHinted       bool
	isRequested    atomic.Bool
	// getCount counts the calls of Reader.GetCachedSubscription.
	getCount atomic.Int64
	// firstWaitTime is when a refresh first waited for this list.
	firstWaitTime atomic.Pointer[time.Time]
	hasTimedOut   atomic.Bool
}

func newTable[List any](api API, organizationIDs []string, refreshTimeout time.Duration, loadList func(context.Context, string, func(List)) error) *table[List] {
	t := &table[List]{api: api, loadList: loadList, refreshTimeout: refreshTimeout, entries: map[string]*entry[List]{}}
	for _, id := range webhook.FilterValidIDs(organizationIDs) {
		if t.entries[id] == nil {
			t.entries[id] = &entry[List]{organizationID: id, isHinted: true}
			t.hintedEntries = append(t.hintedEntries, t.entries[id])
		}
	}
	return t
}

// getEntry returns the entry of organizationID, and counts the request towards prefetchThreshold.
func (t *table[List]) getEntry(ctx context.Context, organizationID string, maxAge time.Duration) *entry[List] {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[organizationID]
	if e == nil {
		e = &entry[List]{organizationID: organizationID}
		t.entries[organizationID] = e
	}
	if e.isHinted && maxAge >= minPrefetchAge && !e.isRequested.Swap(true) {
		t.requestTimes = append(t.requestTimes, time.Now())
		t.prefetchLists(ctx, maxAge)
	}
	return e
}

// prefetchLists lists the Organizations of hintedEntries concurrently, beyond the parallelism of Terraform's 10 workers. Terraform's
// resource order is random, so only the request count predicts how many listings are needed. The caller must hold t.mu.
func (t *table[List]) prefetchLists(ctx context.Context, maxAge time.Duration) {
	requestCount := len(t.requestTimes)
	// prefetchCount grows when requestCount reaches a power of two, so a small -target run sends few requests.
	prefetchCount := min(4*requestCount*requestCount, len(t.hintedEntries))
	isRangeGrowing := bits.OnesCount(uint(requestCount)) == 1 && (requestCount == prefetchThreshold || requestCount*requestCount < len(t.hintedEntries))
	// Listings expire during a long apply. Renew them if half of the remaining listings would be used within maxAge.
	sampleSize := max((len(t.hintedEntries)-requestCount)/2, prefetchThreshold)
	isRenewalDue := time.Since(t.prefetchTime) > maxAge && requestCount > sampleSize && time.Since(t.requestTimes[requestCount-sampleSize]) < maxAge
	if requestCount < prefetchThreshold || (!isRangeGrowing && !isRenewalDue) {
		return
	}
	t.prefetchTime = time.Now()
	go t.api.RunConcurrently(prefetchCount, func(i int) {
		if e := t.hintedEntries[i]; !e.isRequested.Load() {
			_, _ = t.startLoad(ctx, e, newMaxAgePredicate[List](maxAge/2)).WaitForResult(context.WithoutCancel(ctx))
		}
	})
}

func (t *table[List]) startLoad(ctx context.Context, e *entry[List], isReusable func(memo.Result[List]) bool) *memo.Future[List] {
	return e.cache.GetOrStartLoad(ctx, isReusable, func(ctx context.Context, publishList func(List)) error {
		return t.loadList(ctx, e.organizationID, func(list List) {
			t.timeoutCount.Store(0)
			publishList(list)
		})
	})
}

// getList waits for a listing for which isRecent returns true. It doesn't reuse a failed listing.
func (t *table[List]) getList(ctx context.Context, organizationID string, maxAge time.Duration, isRecent func(memo.Result[List]) bool) (list List, err error) {
	// A load continues after ctx is done, so don't start a load for a caller that is already cancelled.
	if err := ctx.Err(); err != nil {
		return list, err
	}
	isReusable := func(result memo.Result[List]) bool { return maxAge > 0 && result.Err == nil && isRecent(result) }
	return t.startLoad(ctx, t.getEntry(ctx, organizationID, maxAge), isReusable).WaitForResult(ctx)
}

// waitForRefresh returns a partial list once isSufficient returns true, or after a timeout that all reads of the Organization
// share. It reuses a failed listing, and each timeout halves the next timeout, so a list outage adds a constant delay.
func (t *table[List]) waitForRefresh(ctx context.Context, e *entry[List], isSufficient func(List) bool) (list List, err error) {
	future := t.startLoad(ctx, e, newMaxAgePredicate[List](AnyAge))
	e.firstWaitTime.CompareAndSwap(nil, new(time.Now()))
	halvingCount := t.timeoutCount.Load()
	for _, timeout := range []time.Duration{t.refreshTimeout, throttledRefreshTimeout} {
		waitCtx, cancel := context.WithDeadline(ctx, e.firstWaitTime.Load().Add(timeout>>halvingCount))
		list, err = future.WaitUntil(waitCtx, isSufficient)
		hasTimedOut := err != nil && errors.Is(err, waitCtx.Err())
		cancel()
		if !hasTimedOut {
			return list, err
		}
		if !t.api.IsThrottled() {
			break
		}
	}
	if !e.hasTimedOut.Swap(true) {
		t.timeoutCount.Add(1)
	}
	return list, errRefreshTimeout
}

var errRefreshTimeout = errors.New("the list took longer than a refresh waits")

func newMaxAgePredicate[List any](maxAge time.Duration) func(memo.Result[List]) bool {
	minStartTime := time.Now().Add(-maxAge)
	return func(result memo.Result[List]) bool { return !result.StartTime.Before(minStartTime) }
}

// index groups rows by a key. It is built on first use, and the zero index is empty.
type index[Row any] func() map[string][]*Row

func newIndex[Row any](rows []*Row, getKey func(*Row) string) index[Row] {
	return sync.OnceValue(func() map[string][]*Row {
		groups := map[string][]*Row{}
		for _, row := range rows {
			key := getKey(row)
			groups[key] = append(groups[key], row)
		}
		return groups
	})
}

func (x index[Row]) findRows(key string) []*Row {
	if x == nil {
		return nil
	}
	return x()[key]
}
