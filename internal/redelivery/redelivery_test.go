package redelivery_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// expectedResult holds the expected queued count and message substrings. An empty errorText or warning means that none is
// expected.
type expectedResult struct {
	queuedCount                 int
	errorText, warning, summary string
}

func assertResult(t *testing.T, result redelivery.Result, err error, expected expectedResult) {
	t.Helper()
	var errorText, warnings string
	if err != nil {
		errorText = diagnostic.Explain(err)[0].Detail
	}
	for _, warning := range result.Warnings {
		warnings += warning.Summary + ": " + warning.Detail
	}
	for _, pair := range [][2]string{{errorText, expected.errorText}, {warnings, expected.warning}} {
		if actual, expected := pair[0], pair[1]; !strings.Contains(actual, expected) || (actual == "") != (expected == "") || strings.Contains(actual, "secret-path") {
			t.Errorf("got %q, expected %q and no URL path", actual, expected)
		}
	}
	if result.QueuedCount != expected.queuedCount || !strings.Contains(result.Summary, expected.summary) {
		t.Errorf("got %d queued and the summary %q, expected %d and %q", result.QueuedCount, result.Summary, expected.queuedCount, expected.summary)
	}
}

func assertRun(t *testing.T, f *fakeAPI, job redelivery.Job, expected expectedResult) redelivery.Result {
	t.Helper()
	result, err := f.newService().RunJob(t.Context(), job, func(string) {})
	assertResult(t, result, err, expected)
	return result
}

// runCase is a test case whose initial state is three customers with two failed deliveries each.
type runCase struct {
	setUpTest func(*fakeAPI, *redelivery.Job)
	expected  expectedResult
	// expectedDuration is the expected run time, with a tolerance of five seconds.
	expectedDuration time.Duration
}

func runTestCases(t *testing.T, watchTimeout time.Duration, cases map[string]runCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, startTime := newFakeAPI(3, 6), time.Now()
				job := f.newJob(watchTimeout)
				if test.setUpTest != nil {
					test.setUpTest(f, &job)
				}
				assertRun(t, f, job, test.expected)
				if elapsed := time.Since(startTime); elapsed < test.expectedDuration || elapsed > test.expectedDuration+5*time.Second {
					t.Errorf("the run took %s, expected %s", elapsed, test.expectedDuration)
				}
			})
		})
	}
}

func setStatus(status webhooksv1.Status) func(*fakeAPI, *redelivery.Job) {
	return func(f *fakeAPI, _ *redelivery.Job) { f.subscriptions[1].Status = status }
}

func failListing(err error, customerIndexes ...int) func(*fakeAPI, *redelivery.Job) {
	return func(f *fakeAPI, _ *redelivery.Job) {
		f.interceptList = func(_ context.Context, customerIndex int) error {
			return map[bool]error{true: err}[slices.Contains(customerIndexes, customerIndex)]
		}
	}
}

func setUnmatchedDestination(_ *fakeAPI, job *redelivery.Job) {
	job.Destinations, _ = webhook.ParseDestinations([]string{"https://hoks.example.com"})
}

func TestRun_SelectsFailedDeliveries(t *testing.T) {
	runTestCases(t, 0, map[string]runCase{
		"no filter": {expected: expectedResult{queuedCount: 6, summary: "resumed 0 subscriptions and queued 6 failed deliveries. The events may not have arrived"}},
		"duplicate and invalid Organizations": {expected: expectedResult{queuedCount: 2}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) {
			job.OrganizationIDs = []string{getOrganizationID(1), " " + getOrganizationID(1), "farm"}
		}},
		"event IDs": {expected: expectedResult{queuedCount: 2, warning: `1 event, such as "e9"`}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) {
			job.EventIDs = []string{" E1\r", "e1", "e2", "e9"}
		}},
		"empty event IDs": {expected: expectedResult{summary: "nothing to resume or send"}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) { job.EventIDs = []string{} }},
		"opaque IDs": {expected: expectedResult{queuedCount: 1}, setUpTest: func(f *fakeAPI, job *redelivery.Job) {
			f.failures[0][0].ID, f.failures[0][1].ID, job.FailedDeliveryIDs = "AbC1", "abc1", []string{" AbC1"}
		}},
		"a UUID in upper case": {expected: expectedResult{queuedCount: 1}, setUpTest: func(f *fakeAPI, job *redelivery.Job) {
			f.failures[0][0].ID, job.FailedDeliveryIDs = "abcdef00-0000-4000-8000-000000000000", []string{"ABCDEF00-0000-4000-8000-000000000000"}
		}},
		"one ID in two Organizations": {expected: expectedResult{queuedCount: 6}, setUpTest: func(f *fakeAPI, _ *redelivery.Job) { f.failures[1][0].ID = "f0" }},
		"an unknown ID":               {expected: expectedResult{errorText: `such as "e2"`}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) { job.FailedDeliveryIDs = []string{"e2"} }},
		"an expired ID, automatic": {expected: expectedResult{warning: `such as "f9"`}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) {
			job.FailedDeliveryIDs, job.IsAutomatic = []string{"f9"}, true
		}},
		"an ignored event": {expected: expectedResult{queuedCount: 5, summary: "ignored_event_ids excludes 1"}, setUpTest: func(f *fakeAPI, _ *redelivery.Job) { f.ignoredEventIDs = []string{"E1"} }},
		"max_age":          {expected: expectedResult{summary: "max_age now excludes 6"}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) { job.MaxAge = time.Minute }},
		"an empty period": {expected: expectedResult{errorText: "until isn't later"}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) {
			job.MaxAge, job.Until = time.Minute, time.Now().Add(-time.Hour)
		}},
		"a row without the filter's field": {expected: expectedResult{queuedCount: 4, errorText: "event_type is missing"}, setUpTest: func(f *fakeAPI, job *redelivery.Job) {
			f.failures[1][0].EventType, job.EventType = "", "A.b.v1"
		}},
		"a mistyped event type":  {expected: expectedResult{errorText: `such as ["a.b.v1"]`}, setUpTest: func(_ *fakeAPI, job *redelivery.Job) { job.EventType = "a.c.v1" }},
		"a mistyped destination": {expected: expectedResult{errorText: "have 3 other subscriptions"}, setUpTest: setUnmatchedDestination},
		"a mistyped destination, automatic": {expected: expectedResult{warning: "selects no subscription"}, setUpTest: func(f *fakeAPI, job *redelivery.Job) {
			setUnmatchedDestination(f, job)
			job.IsAutomatic = true
		}},
		"a row with no URL":              {expected: expectedResult{queuedCount: 4, warning: "couldn't read"}, setUpTest: func(f *fakeAPI, _ *redelivery.Job) { f.subscriptions[1].URL = "" }},
		"a customer that revoked access": {expected: expectedResult{queuedCount: 4, warning: "inaccessible Organizations"}, setUpTest: failListing(&client.OrganizationError{}, 1)},
		"an unauthorized token":          {expected: expectedResult{errorText: "The credentials may be wrong"}, setUpTest: failListing(&client.OrganizationError{}, 0, 1, 2)},
	})
}

func TestRun_VerifiesBeforeQueueing(t *testing.T) {
	runTestCases(t, 0, map[string]runCase{
		"paused":         {setUpTest: setStatus("paused"), expected: expectedResult{queuedCount: 6, summary: "resumed 1 subscription and queued 6"}},
		"disabled":       {setUpTest: setStatus("disabled"), expected: expectedResult{queuedCount: 4, warning: "disabled subscriptions: - Subscription s1"}},
		"unknown status": {setUpTest: setStatus("throttled"), expected: expectedResult{queuedCount: 6}},
		"disabled, with no failed delivery": {expected: expectedResult{queuedCount: 4}, setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
			f.subscriptions[1].Status, f.failures[1] = "disabled", nil
		}},
		"disabled after the selection": {expected: expectedResult{queuedCount: 4, warning: "skipped disabled"}, setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
			time.AfterFunc(time.Millisecond, func() {
				defer f.beginRequest()()
				f.subscriptions[1].Status = "disabled"
			})
		}},
		"one failed challenge": {expected: expectedResult{queuedCount: 6}, setUpTest: func(f *fakeAPI, _ *redelivery.Job) { f.challengeFailureCounts["s1"] = 1 }},
		"active, receiver unavailable": {
			setUpTest: func(f *fakeAPI, _ *redelivery.Job) { f.challengeFailureCounts["s1"] = 100 },
			expected:  expectedResult{queuedCount: 4, errorText: "s1 of Organization " + getOrganizationID(1) + " didn't recover"},
		},
		"paused, receiver unavailable": {
			setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
				f.subscriptions[1].Status, f.challengeFailureCounts["s1"] = "paused", 100
			},
			expected: expectedResult{queuedCount: 4, errorText: "resumed 0 subscriptions and queued 4"}, expectedDuration: transport.DefaultTimeout,
		},
	})
}

func TestRun_WatchesForNewFailures(t *testing.T) {
	rejectEvents := func(eventIDs ...string) func(*fakeAPI, *redelivery.Job) {
		return func(f *fakeAPI, _ *redelivery.Job) { f.rejectEvents(eventIDs...) }
	}
	runTestCases(t, time.Hour, map[string]runCase{
		"none fails":       {expected: expectedResult{queuedCount: 6, summary: "doesn't report arrivals"}, expectedDuration: drainTime},
		"nothing to queue": {setUpTest: func(f *fakeAPI, _ *redelivery.Job) { clear(f.failures) }, expected: expectedResult{summary: "nothing to resume or send"}},
		"one always fails": {setUpTest: rejectEvents("e1"), expected: expectedResult{queuedCount: 6, errorText: `ignored_event_ids = ["e1"]`}, expectedDuration: 2 * drainTime},
		"all fail": {
			setUpTest: rejectEvents("e0", "e1", "e2", "e3", "e4", "e5"),
			expected:  expectedResult{queuedCount: 6, errorText: ": 2 redelivered events failed again."}, expectedDuration: drainTime,
		},
		"an ID that HCL would expand": {expected: expectedResult{queuedCount: 6, errorText: `["a\"$${b}"]`}, expectedDuration: 2 * drainTime, setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
			f.failures[0][0].EventID = `a"${b}`
			f.rejectEvents(`a"${b}`)
		}},
		"a released event fails once": {expected: expectedResult{queuedCount: 1}, expectedDuration: 2 * drainTime, setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
			clear(f.failures)
			f.subscriptions[1].Status = "paused"
			f.addFailure(1, "held", retryDuration)
		}},
		"an excluded event fails": {expected: expectedResult{queuedCount: 1, errorText: "1 new failed delivery of other events"}, expectedDuration: drainTime, setUpTest: func(f *fakeAPI, job *redelivery.Job) {
			job.EventIDs = []string{"e0"}
			f.addFailure(0, "other", time.Second)
		}},
		"an ignored event fails": {expected: expectedResult{queuedCount: 6}, expectedDuration: drainTime, setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
			f.ignoredEventIDs = []string{"other"}
			f.addFailure(0, "other", time.Second)
		}},
		"the receiver fails between rounds": {expected: expectedResult{queuedCount: 6, errorText: "failed verification"}, expectedDuration: drainTime, setUpTest: func(f *fakeAPI, _ *redelivery.Job) {
			f.acceptsEvent = func(id string) bool {
				if id == "e1" {
					f.challengeFailureCounts["s1"] = 100
				}
				return id != "e1"
			}
		}},
		"a wait under the drain time": {
			setUpTest: func(_ *fakeAPI, job *redelivery.Job) { job.WatchTimeout = time.Minute },
			expected:  expectedResult{queuedCount: 6, summary: "an event may still fail"}, expectedDuration: time.Minute,
		},
		"the wait ends during a retry": {expected: expectedResult{queuedCount: 6, errorText: "wait_for_delivery ran out"}, expectedDuration: drainTime + time.Minute, setUpTest: func(f *fakeAPI, job *redelivery.Job) {
			job.WatchTimeout = drainTime + time.Minute
			f.rejectEvents("e1")
		}},
		"a list takes over 30 seconds": {
			setUpTest: func(f *fakeAPI, _ *redelivery.Job) { f.failuresLatency = time.Minute },
			expected:  expectedResult{queuedCount: 6}, expectedDuration: drainTime + 2*time.Minute,
		},
	})
}

func TestRun_ReportsExpiredHeldEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, pausedAt := newFakeAPI(1, 0), time.Now().Add(-10*24*time.Hour)
		f.subscriptions[0].Status, f.subscriptions[0].UpdatedAt = "paused", pausedAt
		periods := assertRun(t, f, f.newJob(0), expectedResult{warning: "Held events expired"}).LostPeriods
		if len(periods) != 1 || periods[0].From.After(pausedAt) || periods[0].Until.Before(time.Now().Add(-webhook.Retention)) {
			t.Errorf("the periods %v don't cover the first three days of the pause", periods)
		}
	})
}

func TestRun_RequeuesEventThatFiltersExclude(t *testing.T) {
	for _, argument := range []string{"failed_delivery_ids", "until"} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeAPI(1, 2)
			job := f.newJob(time.Hour)
			if job.FailedDeliveryIDs = []string{"f0"}; argument == "until" {
				job.FailedDeliveryIDs, job.Until = nil, f.failures[0][1].FailedAt
			}
			f.rejectEvents("e0")
			assertRun(t, f, job, expectedResult{queuedCount: 1, errorText: "1 redelivered event failed again"})
			f.rejectEvents()
			assertRun(t, f, job, expectedResult{queuedCount: 1})
			if len(f.sentEvents) != 2 || f.sentEvents[1].eventID != "e0" {
				t.Errorf("%s: the sent events are %v", argument, f.sentEvents)
			}
		})
	}
}

func TestRun_WatchesEventsOfInterruptedRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(15*time.Second, cancel)
		f := newFakeAPI(1, 600)
		f.acceptsEvent = func(string) bool { return false }
		job := f.newJob(time.Hour)
		job.Rate = 45.05
		var messages []string
		result, err := f.newService().RunJob(ctx, job, func(message string) { messages = append(messages, message) })
		assertResult(t, result, err, expectedResult{queuedCount: 600, errorText: "The run was interrupted.\n\nThis run resumed 0 subscriptions and queued 600"})
		if expected := []string{"Resumed 0, queued 450 of 600", "Watching for new failed deliveries for 12 minutes"}; !slices.Equal(messages, expected) {
			t.Errorf("the progress was %q, expected %q", messages, expected)
		}
		assertRun(t, f, job, expectedResult{queuedCount: 600, errorText: "600 redelivered events failed again"})
	})
}

func TestRun_ReportsRejectedRedeliveries(t *testing.T) {
	for statusCode, expected := range map[int]expectedResult{
		http.StatusUnprocessableEntity: {queuedCount: 99, errorText: `ignored_event_ids = ["e0"]`},
		http.StatusForbidden:           {queuedCount: 1, errorText: "403 Forbidden"},
		http.StatusUnauthorized:        {queuedCount: 1, errorText: "401 Unauthorized"},
	} {
		t.Run(fmt.Sprint(statusCode), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeAPI(1, 100)
				f.interceptRedelivery = func(_ context.Context, _ int, id string) error {
					return map[string]error{"f0": &client.APIError{Status: statusCode}}[id]
				}
				assertRun(t, f, f.newJob(0), expected)
			})
		})
	}
}

func TestPreview_CountsWorkWithoutWriting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeAPI(5, 1250)
		f.subscriptions[1].Status, f.subscriptions[2].Status = "disabled", "paused"
		result, err := f.newService().PreviewJob(t.Context(), f.newJob(time.Hour))
		for _, text := range []string{"1000 failed deliveries of 4 subscriptions. That takes about 20 seconds", "held events can't be counted", "for 12 minutes", "skips 1 disabled"} {
			assertResult(t, result, err, expectedResult{queuedCount: 1000, summary: text})
		}
		if !result.HasWork || result.ResumedCount != 1 || f.requestCount != 10 || len(f.sentEvents) > 0 {
			t.Errorf("got %+v after %d requests", result, f.requestCount)
		}
	})
}

func TestPreview_SetsHasWork(t *testing.T) {
	for name, test := range map[string]struct {
		setUpTest func(*fakeAPI, *redelivery.Job)
		expected  bool
	}{
		"disabled":   {setStatus("disabled"), false},
		"ignored":    {func(f *fakeAPI, _ *redelivery.Job) { f.ignoredEventIDs = []string{"e"} }, false},
		"revoked":    {failListing(&client.OrganizationError{}, 1), false},
		"unreadable": {failListing(&client.APIError{Status: http.StatusBadGateway}, 1), true},
		"slow":       {func(f *fakeAPI, _ *redelivery.Job) { f.failuresLatency, f.failures[1] = time.Minute, nil }, false},
		"paused":     {func(f *fakeAPI, _ *redelivery.Job) { f.subscriptions[1].Status, f.failures[1] = "paused", nil }, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeAPI(2, 0)
			f.addFailure(1, "e", -time.Hour)
			job := f.newJob(0)
			test.setUpTest(f, &job)
			if result, err := f.newService().PreviewJob(t.Context(), job); err != nil || result.HasWork != test.expected {
				t.Errorf("%s: got %+v and the error %v", name, result, err)
			}
		})
	}
}
