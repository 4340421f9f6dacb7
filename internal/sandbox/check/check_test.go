package check_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
)

const (
	totalCheckCount = 26
	tokenCheckCount = 12
)

// newConditionalReceiver returns a receiver that responds with reply to each request for which matchesRequest returns true.
func newConditionalReceiver(matchesRequest func(request) bool, reply response, defects ...string) *receiver {
	return &receiver{defects: defects, overrideResponse: func(r request, getDefaultResponse func() response) response {
		if matchesRequest(r) {
			return reply
		}
		return getDefaultResponse()
	}}
}

func matchAllRequests(request) bool { return true }

func isEvent(r request) bool { return !r.isChallenge() }

func lacksToken(r request) bool { return r.authorization == "" }

func selectTokenChecks(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "token-") })
}

// newConflictingReceiver returns a receiver that responds with 409 while another request for the same event is in flight. If
// failsAllCopies is true, the first request also fails, as in a deadlock.
func newConflictingReceiver(failsAllCopies bool) *receiver {
	var mu sync.Mutex
	inFlightCounts := map[string]int{}
	updateInFlightCount := func(id string, delta int) int {
		mu.Lock()
		defer mu.Unlock()
		inFlightCounts[id] += delta
		return inFlightCounts[id]
	}
	return &receiver{overrideResponse: func(r request, getDefaultResponse func() response) response {
		position := updateInFlightCount(r.ID, 1)
		defer updateInFlightCount(r.ID, -1)
		time.Sleep(time.Millisecond)
		hasConflict := position > 1 || (failsAllCopies && updateInFlightCount(r.ID, 0) > 1)
		time.Sleep(time.Millisecond)
		if hasConflict {
			return response{status: http.StatusConflict}
		}
		return getDefaultResponse()
	}}
}

func TestCheck_EachDefectFailsOneRule(t *testing.T) {
	correctReceiver := newFaultyReceiver()
	ruleNames := correctReceiver.runChecks(t).listNamesWithVerdict(check.Pass)
	if len(ruleNames) != totalCheckCount || correctReceiver.requestCount > 100 {
		t.Fatalf("a correct receiver got %d requests, and passed %v", correctReceiver.requestCount, ruleNames)
	}
	for _, name := range ruleNames {
		t.Run(name, func(t *testing.T) {
			rc := newFaultyReceiver(name)
			switch name {
			case "parallel":
				rc = newConflictingReceiver(true)
			case "steady":
				rc = newConditionalReceiver(func(r request) bool { return r.sequenceNumber > 20 }, response{status: http.StatusServiceUnavailable})
			}
			if report := rc.runChecks(t); !slices.Equal(report.listNamesWithVerdict(check.Fail), []string{name}) || len(report.Results) != totalCheckCount {
				t.Errorf("%v of %d failed", report.listNamesWithVerdict(check.Fail), len(report.Results))
			}
		})
	}
}

func TestCheck_DetectsPartialClaimComparison(t *testing.T) {
	for name, test := range map[string]struct {
		claim, checkName string
		compareClaim     func(actual, expected string) bool
	}{
		"audience prefix":    {"aud", "token-audience", strings.HasPrefix},
		"audience suffix":    {"aud", "token-audience", strings.HasSuffix},
		"audience substring": {"aud", "token-audience", func(actual, expected string) bool { return strings.Contains(expected, actual) }},
		"email local part":   {"email", "token-email", func(actual, _ string) bool { return strings.HasPrefix(actual, "delivery@") }},
		"email domain":       {"email", "token-email", func(actual, _ string) bool { return strings.HasSuffix(actual, "@project.iam.gserviceaccount.com") }},
		"email suffix":       {"email", "token-email", strings.HasSuffix},
	} {
		rc := &receiver{claimComparators: map[string]func(actual, expected string) bool{test.claim: test.compareClaim}}
		if failedRules := rc.runChecks(t).listNamesWithVerdict(check.Fail); !slices.Equal(failedRules, []string{test.checkName}) {
			t.Errorf("a receiver that compares only %s failed %v", name, failedRules)
		}
	}
}

func TestCheck_PassesValidReceiverVariants(t *testing.T) {
	for name, rc := range map[string]*receiver{
		"rejects a token with 400":              newConditionalReceiver(lacksToken, response{status: http.StatusBadRequest}),
		"rejects concurrent duplicates":         newConflictingReceiver(false),
		"starts to listen during the challenge": newConditionalReceiver(func(r request) bool { return r.sequenceNumber == 1 }, response{}),
	} {
		if report := rc.runChecks(t); report.CountResults(check.Pass) != totalCheckCount {
			t.Errorf("a receiver that %s failed %v", name, report.listNamesWithVerdict(check.Fail))
		}
	}
}

func TestCheck_IntermittentErrorsPassNoTokenRule(t *testing.T) {
	patterns := map[string]func(request) bool{}
	for _, n := range []int{2, 4, 5, 6} {
		patterns[fmt.Sprintf("after %d requests", n)] = func(r request) bool { return r.sequenceNumber > n }
		patterns[fmt.Sprintf("one request in %d", n)] = func(r request) bool { return r.sequenceNumber%n == 0 }
	}
	for name, pattern := range patterns {
		for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			report := newConditionalReceiver(pattern, response{status: status}, "no-token-check").runChecks(t)
			if passedRules := selectTokenChecks(report.listNamesWithVerdict(check.Pass)); len(passedRules) > 0 || report.CountResults(check.Fail) == 0 {
				t.Errorf("HTTP %d to %s: %v passed, and %v failed", status, name, passedRules, report.listNamesWithVerdict(check.Fail))
			}
		}
	}
}

func TestCheck_RequiresClientErrorStatus(t *testing.T) {
	for _, status := range []int{0, 302, 408, 429, 500, 503} {
		report := newConditionalReceiver(lacksToken, response{status: status}).runChecks(t)
		if !slices.Equal(report.listNamesWithVerdict(check.Fail), []string{"token-missing"}) || !strings.Contains(report.findResult("token-missing").Fix, "Respond with 401") {
			t.Errorf("HTTP %d: %v failed, with %+v", status, report.listNamesWithVerdict(check.Fail), report.findResult("token-missing"))
		}
	}
}

func TestCheck_ReportsRuleBeforeCrash(t *testing.T) {
	hasCrashed := false
	report := newConditionalReceiver(func(r request) bool {
		hasCrashed = hasCrashed || lacksToken(r)
		return hasCrashed
	}, response{}).runChecks(t)
	if !slices.Equal(report.listNamesWithVerdict(check.Fail), []string{"steady"}) || !strings.Contains(report.findResult("steady").Detail, `"refuses a missing token"`) {
		t.Errorf("%v failed, with %+v", report.listNamesWithVerdict(check.Fail), report.findResult("steady"))
	}
}

func TestCheck_RequiresTokenForChallengesAndEvents(t *testing.T) {
	for uncheckedKind, skipsTokenCheck := range map[string]func(request) bool{"challenge": request.isChallenge, "event": isEvent} {
		rc := &receiver{overrideResponse: func(r request, getDefaultResponse func() response) response {
			reply := getDefaultResponse()
			if reply.status == http.StatusUnauthorized && skipsTokenCheck(r) {
				return response{status: http.StatusOK, body: r.Data["challenge"]}
			}
			return reply
		}}
		report := rc.runChecks(t)
		if len(selectTokenChecks(report.listNamesWithVerdict(check.Fail))) != tokenCheckCount || !strings.Contains(report.findResult("token-key").Detail, "but accepted the "+uncheckedKind) {
			t.Errorf("with an unchecked %s, %v failed: %+v", uncheckedKind, report.listNamesWithVerdict(check.Fail), report.findResult("token-key"))
		}
	}
}

func TestCheck_ReturnsUnknownWithoutEvidence(t *testing.T) {
	if passedRules := newConditionalReceiver(matchAllRequests, response{status: http.StatusUnauthorized}).runChecks(t).listNamesWithVerdict(check.Pass); len(passedRules) > 0 {
		t.Errorf("a receiver that rejects every request passed %v", passedRules)
	}
	for _, defect := range []string{"challenge", "event"} {
		if passedRules := selectTokenChecks(newFaultyReceiver(defect).runChecks(t).listNamesWithVerdict(check.Pass)); len(passedRules) > 0 {
			t.Errorf("a receiver that accepts no valid %s passed %v", defect, passedRules)
		}
	}
	handledFileRules := []string{"acts-on-all", "ignores-refused", "acts-once", "acts-once-parallel"}
	if actual := newFaultyReceiver("records-nothing").runChecks(t).listNamesWithVerdict(check.Unknown); !slices.Equal(actual, handledFileRules[1:]) {
		t.Errorf("with an empty file, %v are unknown", actual)
	}
	if report := newFaultyReceiver().runWithoutHandledFile(t); report.err != nil || !slices.Equal(report.listNamesWithVerdict(check.Unknown), handledFileRules) {
		t.Errorf("without the file, %v are unknown: %v", report.listNamesWithVerdict(check.Unknown), report.err)
	}
	if report := newConditionalReceiver(matchAllRequests, response{}).runWithoutHandledFile(t); report.err == nil || !strings.Contains(report.err.Error(), "connection reset") {
		t.Errorf("unreachable receiver: error = %v, expected a connection reset", report.err)
	}
}

func TestCheck_TimesOutUnboundedResponse(t *testing.T) {
	report := newConditionalReceiver(matchAllRequests, response{status: http.StatusOK, isUnbounded: true}).runChecks(t)
	if !slices.Equal(report.listNamesWithVerdict(check.Fail), []string{"challenge", "event"}) || !strings.Contains(report.findResult("event").Detail, "didn't end within 10s") {
		t.Errorf("%v failed, with %+v", report.listNamesWithVerdict(check.Fail), report.findResult("event"))
	}
	if firstResultTime, lastResultTime := report.resultTimes[0], report.resultTimes[totalCheckCount-1]; firstResultTime != 10*time.Second || lastResultTime != 20*time.Second {
		t.Errorf("the first result took %s and the last %s", firstResultTime, lastResultTime)
	}
}

func TestCheck_EnforcesRunTimeout(t *testing.T) {
	report := (&receiver{overrideResponse: func(r request, getDefaultResponse func() response) response {
		select {
		case <-r.ctx.Done():
			return response{}
		case <-time.After(7 * time.Second):
			return getDefaultResponse()
		}
	}}).runChecks(t)
	if !report.HasTimedOut || report.resultTimes[totalCheckCount-1] != check.DefaultTimeout || report.CountResults(check.Fail) > 0 {
		t.Errorf("timed out: %t, after %s, and %v failed", report.HasTimedOut, report.resultTimes[totalCheckCount-1], report.listNamesWithVerdict(check.Fail))
	}
	if passedRules := report.listNamesWithVerdict(check.Pass); !slices.Equal(passedRules, []string{"challenge", "event", "token-missing"}) {
		t.Errorf("%v passed", passedRules)
	}
}

func TestReadReport_RejectsTruncatedInput(t *testing.T) {
	for _, text := range []string{"", "{}", `{"url":"u","results":[{"name":"challenge","verdict":"pass"}`, `{"results":[{"name":"challenge"}]`} {
		if _, err := check.ReadReport(strings.NewReader(text), func(check.Report) {}); err == nil {
			t.Errorf("%q was decoded as a complete report", text)
		}
	}
}
