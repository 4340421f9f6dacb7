package redelivery_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// getPeakRate returns the maximum number of sentEvents in any one-second window.
func getPeakRate(sentEvents []sentEvent) int {
	peakRate, firstIndex := 0, 0
	for lastIndex := range sentEvents {
		for sentEvents[lastIndex].sentAt.Sub(sentEvents[firstIndex].sentAt) > time.Second-time.Millisecond {
			firstIndex++
		}
		peakRate = max(peakRate, lastIndex-firstIndex+1)
	}
	return peakRate
}

func TestRun_DeliversAllToOverloadedReceiver(t *testing.T) {
	for _, customerCount := range []int{1, 1000} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeAPI(customerCount, 1000)
			var acceptTimes []time.Time
			f.acceptsEvent = func(string) bool {
				isOverloaded := len(acceptTimes) >= 20 && time.Since(acceptTimes[len(acceptTimes)-20]) < time.Second
				if !isOverloaded {
					acceptTimes = append(acceptTimes, time.Now())
				}
				return !isOverloaded
			}
			assertRun(t, f, f.newJob(time.Hour), expectedResult{queuedCount: 1000})
			if len(acceptTimes) != 1000 || getPeakRate(f.sentEvents) != 50 {
				t.Errorf("%d customers: %d arrived, with a peak of %d a second", customerCount, len(acceptTimes), getPeakRate(f.sentEvents))
			}
		})
	}
}

func TestRun_HalvesRateEachRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each round delivers its first 20 events.
		f := newFakeAPI(1, 60)
		f.acceptsEvent = func(string) bool {
			return len(f.sentEvents) <= 20 || (len(f.sentEvents) > 60 && len(f.sentEvents) <= 80) || len(f.sentEvents) > 100
		}
		assertRun(t, f, f.newJob(time.Hour), expectedResult{queuedCount: 60})
		if len(f.sentEvents) != 120 || f.sentEvents[0].eventID != "e0" || f.sentEvents[59].eventID != "e59" || !f.activityTimes["s0"].Equal(f.sentEvents[119].sentAt) {
			t.Fatalf("the sent events are %v with the last activity at %s, expected rounds of 60, 40 and 20, oldest first", f.sentEvents, f.activityTimes["s0"])
		}
		for roundIndex, events := range [][]sentEvent{f.sentEvents[:60], f.sentEvents[60:100], f.sentEvents[100:]} {
			interval := events[len(events)-1].sentAt.Sub(events[0].sentAt) / time.Duration(len(events)-1)
			if expected := 20 * time.Millisecond << roundIndex; interval.Round(time.Millisecond) != expected {
				t.Errorf("round %d sent an event every %s, expected %s", roundIndex, interval, expected)
			}
		}
	})
}

func TestRun_OverlappingJobsSendEachEventOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeAPI(3, 300)
		service := f.newService()
		var jobGroup sync.WaitGroup
		for firstIndex := range 2 {
			job := f.newJob(0)
			job.OrganizationIDs = job.OrganizationIDs[firstIndex : firstIndex+2]
			jobGroup.Go(func() {
				result, err := service.RunJob(t.Context(), job, func(string) {})
				assertResult(t, result, err, expectedResult{queuedCount: 200})
			})
		}
		jobGroup.Wait()
		if len(f.sentEvents) != 300 || getPeakRate(f.sentEvents) > 50 {
			t.Errorf("%d were sent, with a peak of %d a second", len(f.sentEvents), getPeakRate(f.sentEvents))
		}
	})
}

func TestRun_LaterJobSendsEventAfterEarlierJobFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeAPI(1, 1)
		service, interceptRedelivery := f.newService(), f.interceptRedelivery
		f.interceptRedelivery = func(context.Context, int, string) error {
			return &client.APIError{Status: http.StatusServiceUnavailable}
		}
		result, err := service.RunJob(t.Context(), f.newJob(0), func(string) {})
		assertResult(t, result, err, expectedResult{errorText: "0 of 1 were queued"})

		f.interceptRedelivery = interceptRedelivery
		result, err = service.RunJob(t.Context(), f.newJob(0), func(string) {})
		assertResult(t, result, err, expectedResult{queuedCount: 1})
	})
}

func TestRun_LimitsEachHostIndependently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const customerCount = 300
		f, startTime := newFakeAPI(customerCount, 4*customerCount), time.Now()
		job := f.newJob(0)
		var urls []string
		for i, subscription := range f.subscriptions {
			subscription.URL = fmt.Sprintf("https://c%d.example.com", i)
			urls = append(urls, subscription.URL)
		}
		job.Destinations, _ = webhook.ParseDestinations(urls)
		job.Rate = 0.1
		assertRun(t, f, job, expectedResult{queuedCount: 4 * customerCount})
		if elapsed := time.Since(startTime).Round(time.Second); elapsed != 40*time.Second {
			t.Errorf("the run took %s, expected the 40s that each host takes", elapsed)
		}
	})
}

func TestRun_FailingCustomersDoNotDelayOthers(t *testing.T) {
	// The client retries a transient error until its timeout.
	retryUntilTimeout := func(ctx context.Context, customerIndex int) error {
		if customerIndex < 3 {
			return nil
		}
		_ = transport.Sleep(ctx, transport.DefaultTimeout)
		return cmp.Or(ctx.Err(), context.DeadlineExceeded)
	}
	for _, operationName := range []string{"list", "redeliver"} {
		synctest.Test(t, func(t *testing.T) {
			f, startTime := newFakeAPI(6, 1200), time.Now()
			if operationName == "list" {
				f.interceptList = retryUntilTimeout
			} else {
				f.interceptRedelivery = func(ctx context.Context, customerIndex int, _ string) error {
					return retryUntilTimeout(ctx, customerIndex)
				}
			}
			service := f.newService()
			if preview, err := service.PreviewJob(t.Context(), f.newJob(0)); err != nil || !preview.HasWork {
				t.Errorf("%s: the preview returned %+v and the error %v", operationName, preview, err)
			}
			result, err := service.RunJob(t.Context(), f.newJob(0), func(string) {})
			assertResult(t, result, err, expectedResult{queuedCount: 600, errorText: "the timeout ran out"})
			if lastSendDelay := f.sentEvents[len(f.sentEvents)-1].sentAt.Sub(startTime); lastSendDelay > 25*time.Second || time.Since(startTime) > 2*transport.DefaultTimeout+time.Minute || result.FailedCount != 3 {
				t.Errorf("%s: the healthy customers' events were queued after %s, and %d customers had failed after %s", operationName, lastSendDelay, result.FailedCount, time.Since(startTime))
			}
		})
	}
}
