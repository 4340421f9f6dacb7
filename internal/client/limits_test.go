package client_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// The tests in this file check the boundary values of the manual's table of limits, so they use literals. outage_test.go
// covers the outage and rate limits, and client_test.go covers the retry and response size limits.

// servePages serves pageCount pages. getRowCount returns the number of rows on a page.
func servePages(pageCount int, getRowCount func(page int) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
		cursor := "null"
		if page+1 < pageCount {
			cursor = strconv.Quote(strconv.Itoa(page + 1))
		}
		rows := strings.TrimSuffix(strings.Repeat(`{"name": "a.b.v1"},`, getRowCount(page)), ",")
		_, _ = io.WriteString(w, `{"items": [`+rows+`], "next_cursor": `+cursor+`}`)
	}
}

func TestLimits_ListLength(t *testing.T) {
	newConstantRowCount := func(rowCount int) func(int) int { return func(int) int { return rowCount } }
	for name, test := range map[string]struct {
		handler     http.HandlerFunc
		expectedErr string
	}{
		"20,000 items":                 {servePages(100, newConstantRowCount(200)), "<nil>"},
		"20,001 items":                 {servePages(3, newConstantRowCount(6667)), "limit of 20000 items"},
		"350,000 items on a last page": {servePages(1, newConstantRowCount(350_000)), "limit of 20000 items"},
		"10,000 pages":                 {servePages(10_000, func(page int) int { return page % 2 }), "<nil>"},
		"10,001 pages":                 {servePages(10_001, func(page int) int { return page % 2 }), "limit of 10000 pages"},
		"999 empty pages":              {servePages(1000, func(page int) int { return page / 999 }), "<nil>"},
		"1,000 empty pages":            {servePages(1001, func(page int) int { return page / 1000 }), "1000 consecutive empty pages"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api, _ := newAPI(test.handler)
				_, catalogErr := api.ListEventTypes(t.Context())
				_, listErr := client.CollectAll(api.ListSubscriptions(t.Context(), "o", client.SubscriptionFilter{}))
				for _, err := range []error{catalogErr, listErr} {
					if !strings.Contains(fmt.Sprint(err), test.expectedErr) {
						t.Errorf("got %v, expected %s", err, test.expectedErr)
					}
				}
			})
		})
	}
}

func TestLimits_RetryDelaysAndDefaultTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, faults := newAPI(serveMinimalRow)
		var sentAt []time.Time
		faults.InjectPersistentFault(fault.AnyRequest, fault.RunHookBefore(func() { sentAt = append(sentAt, time.Now()) }, serviceUnavailableFault))
		startedAt := time.Now()
		if _, err := api.GetSubscription(t.Context(), subscriptionRef); err == nil || time.Since(startedAt).Round(time.Second) != 5*time.Minute {
			t.Errorf("got %v after %s", err, time.Since(startedAt))
		}
		maxDelay := 250 * time.Millisecond
		// The timeout may shorten the last delay.
		for i := 1; i < len(sentAt)-1; i++ {
			if delay := sentAt[i].Sub(sentAt[i-1]) - latency; delay > maxDelay || delay < maxDelay/2 {
				t.Errorf("delay %d is %s, expected %s to %s", i, delay, maxDelay/2, maxDelay)
			}
			maxDelay = min(2*maxDelay, 15*time.Second)
		}
	})
}

func TestLimits_AttemptTimeout(t *testing.T) {
	for responseTime, expectedAttemptCount := range map[time.Duration]int{29 * time.Second: 1, 31 * time.Second: 2} {
		synctest.Test(t, func(t *testing.T) {
			api, faults := newAPI(serveMinimalRow)
			faults.QueueFaults(fault.AnyRequest, fault.PassThrough, fault.DelayRequest(responseTime))
			for range 2 {
				if _, err := api.GetSubscription(t.Context(), subscriptionRef); err != nil {
					t.Fatal(err)
				}
			}
			if attemptCount := faults.CountRequests(fault.AnyRequest) - 1; attemptCount != expectedAttemptCount {
				t.Errorf("a response after %s took %d attempts, expected %d", responseTime, attemptCount, expectedAttemptCount)
			}
		})
	}
}

func TestLimits_ConcurrencyGrowsTo256(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, _ := newAPI(serveMinimalRow)
		var inFlightCount atomic.Int64
		var mu sync.Mutex
		var peakCount int64
		api.RunConcurrently(5000, func(int) {
			currentCount := inFlightCount.Add(1)
			defer inFlightCount.Add(-1)
			mu.Lock()
			peakCount = max(peakCount, currentCount)
			mu.Unlock()
			_, _ = api.GetSubscription(t.Context(), subscriptionRef)
		})
		// The calling goroutine, a Terraform worker, adds 1 to the limit. Concurrent goroutine starts may add 1 per core.
		if peakCount < 256 || peakCount > 256+1+int64(runtime.GOMAXPROCS(0)) {
			t.Errorf("%d requests were in flight, expected 256 and the caller's", peakCount)
		}
	})
}

func TestLimits_TokenSize(t *testing.T) {
	for size, isValid := range map[int]bool{64 << 10: true, 64<<10 + 1: false} {
		if _, err := credentials.ParseToken(strings.Repeat("a", size)); (err == nil) != isValid {
			t.Errorf("ParseToken of %d bytes returned %v", size, err)
		}
	}
}

func TestLimits_TokenEndpointOutageSharesOneTimeout(t *testing.T) {
	for outageDuration, expectedFailureCount := range map[time.Duration]int{4 * time.Minute: 0, time.Hour: 100} {
		synctest.Test(t, func(t *testing.T) {
			faults := fault.NewInjector(http.HandlerFunc(serveMinimalRow))
			faults.InjectPersistentFault(fault.TokenRequest, fault.ApplyForDuration(outageDuration, serviceUnavailableFault))
			faults.InjectPersistentFault(fault.TokenRequest, fault.RespondWithBody(http.StatusOK, "application/json", `{"access_token": "t"}`))
			api := client.New(client.Config{
				Endpoint: "http://127.0.0.1:1", MaxRetries: transport.UnlimitedRetries, Transport: inProcessTransport{faults},
				Credentials: &credentials.OAuthClient{ID: "id", Secret: "secret", TokenURL: "http://127.0.0.1:1" + webhooksv1.CreateToken.Path},
			})
			failures, elapsed := runWithTenWorkers(100, func(ctx context.Context, _ int) error { return discardValue(api.GetSubscription(ctx, subscriptionRef)) })
			if len(failures) != expectedFailureCount || elapsed > 5*time.Minute+30*time.Second {
				t.Errorf("in an outage of %s, %d failed after %s", outageDuration, len(failures), elapsed)
			}
		})
	}
}
