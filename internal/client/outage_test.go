package client_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The tests in this file simulate outages and rate limits on synctest's fake clock, against an in-process handler.

const (
	latency    = 50 * time.Millisecond
	minimalRow = `{"id": "bbbbbbbb-0000-4000-8000-000000000002", "kind": "pull", "status": "active", "service_account": "a", "subscription_name": "n", "event_types": ["t"]}`
)

var serviceUnavailableFault = fault.RespondWithGatewayPage(http.StatusServiceUnavailable)

// inProcessTransport is an http.RoundTripper that calls Handler directly. A panic with
// http.ErrAbortHandler simulates a refused connection.
type inProcessTransport struct{ http.Handler }

func (p inProcessTransport) RoundTrip(req *http.Request) (response *http.Response, err error) {
	defer func() {
		if recover() != nil {
			response, err = nil, errors.New("connection refused")
		}
	}()
	time.Sleep(latency)
	req.Body = cmp.Or[io.ReadCloser](req.Body, http.NoBody)
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, req)
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil {
		trace.WroteHeaders()
	}
	return recorder.Result(), req.Context().Err()
}

func newAPI(handler http.HandlerFunc) (*client.Client, *fault.Injector) {
	faults := fault.NewInjector(handler)
	return client.New(client.Config{
		Endpoint: "http://127.0.0.1:1", Credentials: credentials.NewStaticSource("t"), MaxRetries: transport.UnlimitedRetries, Transport: inProcessTransport{faults},
	}), faults
}

func serveMinimalRow(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, minimalRow) }

// runWithTenWorkers calls runTask resourceCount times with a concurrency of 10, and returns the errors and the elapsed time.
func runWithTenWorkers(resourceCount int, runTask func(ctx context.Context, i int) error) (failures []error, elapsed time.Duration) {
	startedAt := time.Now()
	var workers errgroup.Group
	workers.SetLimit(10)
	results := make([]error, resourceCount)
	for i := range resourceCount {
		workers.Go(func() error {
			ctx, cancel := transport.WithTimeout(context.Background(), transport.DefaultTimeout)
			defer cancel()
			results[i] = runTask(ctx, i)
			return nil
		})
	}
	_ = workers.Wait()
	return slices.DeleteFunc(results, func(err error) bool { return err == nil }), time.Since(startedAt)
}

func newReadJob(api *client.Client) func(context.Context, int) error {
	return func(ctx context.Context, i int) error {
		_, err := api.GetSubscription(ctx, webhook.Ref{OrganizationID: strconv.Itoa(i), ID: subscriptionRef.ID})
		return err
	}
}

func newCreateJob(api *client.Client) func(context.Context, int) error {
	return func(ctx context.Context, _ int) error {
		_, err := api.CreateSubscription(ctx, "o", webhook.Settings{})
		return err
	}
}

func TestOutage_SharesOneTimeout(t *testing.T) {
	const timeout = transport.DefaultTimeout
	for name, testCase := range map[string]struct {
		initialSuccessCount int
		fault               fault.Fault
		newJob              func(*client.Client) func(context.Context, int) error
		// expectedErr is empty if every request must succeed.
		expectedErr              string
		minDuration, maxDuration time.Duration
	}{
		"a minute of 503s in an apply":    {0, fault.ApplyForDuration(time.Minute, serviceUnavailableFault), newCreateJob, "", time.Minute, 90 * time.Second},
		"a minute of refused connections": {1, fault.ApplyForDuration(time.Minute, fault.DropConnection), newCreateJob, "", time.Minute, 90 * time.Second},
		"ten seconds before any response": {0, fault.ApplyForDuration(10*time.Second, fault.DropConnection), newReadJob, "", 10 * time.Second, 30 * time.Second},
		"a first connection that hangs":   {0, fault.ApplyForDuration(time.Second, fault.StallRequest), newReadJob, "", 0, 30 * time.Second},
		"permanent connection refusal":    {0, fault.DropConnection, newReadJob, "hasn't responded once", 0, 30 * time.Second},
		"no response to any request":      {0, fault.StallRequest, newReadJob, "hasn't responded once", 0, 30 * time.Second},
		"permanent 503s":                  {0, serviceUnavailableFault, newReadJob, "503", timeout, timeout + 30*time.Second},
		"permanent 503s, to creates":      {0, serviceUnavailableFault, newCreateJob, "503", timeout, timeout + 45*time.Second},
		"permanent problems":              {0, fault.RespondWithCustomProblem(webhooksv1.Problem{Status: 500, Instance: "/errors/7"}), newReadJob, "support: /errors/7", timeout, timeout + 30*time.Second},
		"permanent 429s":                  {0, fault.RespondWithGatewayPage(http.StatusTooManyRequests), newReadJob, "429", timeout, timeout + 30*time.Second},
		"permanent timeouts":              {1, fault.StallRequest, newReadJob, "no complete response", timeout, timeout + 30*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const resourceCount = 1000
				api, faults := newAPI(serveMinimalRow)
				faults.InjectFaultAfter(testCase.initialSuccessCount, fault.AnyRequest, testCase.fault)
				failures, elapsed := runWithTenWorkers(resourceCount, testCase.newJob(api))
				if elapsed < testCase.minDuration || elapsed > testCase.maxDuration {
					t.Errorf("elapsed time is %s, expected %s to %s", elapsed, testCase.minDuration, testCase.maxDuration)
				}
				if testCase.expectedErr == "" && len(failures) > 0 {
					t.Fatalf("%d failed: %v", len(failures), failures[0])
				}
				if testCase.expectedErr != "" && (len(failures) != resourceCount-testCase.initialSuccessCount || !strings.Contains(failures[len(failures)-1].Error(), testCase.expectedErr)) {
					t.Fatalf("%d failed, expected every error to contain %q: %v", len(failures), testCase.expectedErr, failures[len(failures)-1:])
				}
			})
		})
	}
}

func TestPartialOutage_DoesNotFailOtherPaths(t *testing.T) {
	for name, injectedFault := range map[string]fault.Fault{"503": serviceUnavailableFault, "timeouts": fault.StallRequest} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api, faults := newAPI(serveMinimalRow)
				// Requests for Organizations 0 to 9 occupy all 10 workers, so no request succeeds for one full timeout.
				faults.InjectPersistentFault(`organizations/\d/`, injectedFault)
				if err := newReadJob(api)(t.Context(), 99); err != nil {
					t.Fatal(err)
				}
				if failures, _ := runWithTenWorkers(100, newReadJob(api)); len(failures) != 10 {
					t.Fatalf("%d failed, expected 10", len(failures))
				}
			})
		})
	}
}

func TestOperationOutage_SharesOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, faults := newAPI(serveMinimalRow)
		faults.InjectPersistentFault(fault.DeleteRequest, serviceUnavailableFault)
		failures, elapsed := runWithTenWorkers(100, func(ctx context.Context, i int) error {
			return deleteAfterRead(ctx, api, webhook.Ref{OrganizationID: "o", ID: strconv.Itoa(i)})
		})
		if len(failures) != 100 || elapsed > transport.DefaultTimeout+30*time.Second {
			t.Fatalf("%d failed in %s", len(failures), elapsed)
		}
	})
}

func redeliverConcurrently(api *client.Client, requestCount int) (failures []error, elapsed time.Duration) {
	startedAt, results := time.Now(), make([]error, requestCount)
	api.RunConcurrently(requestCount, func(i int) { results[i] = api.RedeliverFailure(context.Background(), "o", strconv.Itoa(i)) })
	return slices.DeleteFunc(results, func(err error) bool { return err == nil }), time.Since(startedAt)
}

func TestRateLimiter_AdaptsToServerLimit(t *testing.T) {
	jobs := map[string]func(*client.Client, int) ([]error, time.Duration){
		"creates": func(api *client.Client, requestCount int) ([]error, time.Duration) {
			return runWithTenWorkers(requestCount, newCreateJob(api))
		},
		"redeliveries": redeliverConcurrently,
	}
	for _, workload := range []struct{ perSecond, requestCount int }{{20, 500}, {5, 2000}, {100, 3000}} {
		for _, limit := range fault.ListLimitVariants(workload.perSecond) {
			for name, runJob := range jobs {
				t.Run(fmt.Sprint(name, " at ", workload.perSecond, " a second, ", limit), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						time.Sleep(700 * time.Millisecond) // Start in the middle of a rate limit window.
						api, faults := newAPI(serveMinimalRow)
						var rejectedCount atomic.Int64
						faults.InjectPersistentFault(fault.AnyRequest, limit.EnforceLimit(&rejectedCount))
						failures, elapsed := runJob(api, workload.requestCount)
						slowdownFactor := elapsed.Seconds() / float64(workload.requestCount/workload.perSecond)
						rejectedRatio := float64(rejectedCount.Load()) / float64(faults.CountRequests(fault.AnyRequest))
						t.Logf("%.2f times the minimum duration, with %.0f%% rejected", slowdownFactor, 100*rejectedRatio)
						if len(failures) > 0 || slowdownFactor > 1.3 || rejectedRatio >= 0.2 {
							t.Errorf("%d failed", len(failures))
						}
					})
				})
			}
		}
	}
}

func TestRateLimiter_RecoversAfterLimitEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, faults := newAPI(serveMinimalRow)
		faults.InjectPersistentFault(fault.AnyRequest, fault.ApplyForDuration(10*time.Second, fault.RateLimit{RequestsPerSecond: 5}.EnforceLimit(new(atomic.Int64))))
		// At 5 requests per second, 20,000 redeliveries would take over an hour.
		if failures, elapsed := redeliverConcurrently(api, 20_000); len(failures) > 0 || elapsed > time.Minute || api.IsThrottled() {
			t.Fatalf("%d failed in %s; still throttled: %t", len(failures), elapsed, api.IsThrottled())
		}
	})
}

func TestRetryAfter_BlocksAllWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, faults := newAPI(serveMinimalRow)
		faults.QueueFaults(fault.AnyRequest, fault.RespondWithRetryAfter(http.StatusTooManyRequests, time.Minute))
		var waitGroup sync.WaitGroup
		waitGroup.Go(func() { runWithTenWorkers(100, newReadJob(api)) })
		time.Sleep(58 * time.Second)
		if requestCount := faults.CountRequests(fault.AnyRequest); requestCount > 20 {
			t.Errorf("%d requests were sent within the minute", requestCount)
		}
		waitGroup.Wait()
	})
}

func TestCreateSubscription_RetriesConflictWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, faults := newAPI(serveMinimalRow)
		faults.InjectPersistentFault(fault.AnyRequest, fault.ApplyForDuration(3*time.Second, fault.RespondWithProblem(http.StatusConflict, "busy")))
		if err := newCreateJob(api)(t.Context(), 0); err != nil || faults.CountRequests(fault.AnyRequest) > 6 {
			t.Fatalf("%v after %d requests", err, faults.CountRequests(fault.AnyRequest))
		}
	})
}

func TestConcurrently_SharesLimitAcrossNestedCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, _ := newAPI(serveMinimalRow)
		var mu sync.Mutex
		activeCount, peakCount, completedCount := 0, 0, 0
		updateActiveCount := func(delta int) {
			mu.Lock()
			defer mu.Unlock()
			activeCount += delta
			peakCount, completedCount = max(peakCount, activeCount), completedCount+max(-delta, 0)
		}
		api.RunConcurrently(100, func(int) {
			api.RunConcurrently(30, func(int) {
				updateActiveCount(1)
				time.Sleep(latency)
				updateActiveCount(-1)
			})
		})
		if completedCount != 3000 || peakCount < 61 || peakCount > 71 {
			t.Fatalf("%d tasks completed, peak concurrency %d", completedCount, peakCount)
		}
	})
}
