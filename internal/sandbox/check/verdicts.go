package check

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
)

const (
	// A race condition is detectable only if requests overlap, so the check sends concurrentCopyCount copies of each of
	// concurrentEventCount events.
	concurrentEventCount = 3
	concurrentCopyCount  = 8

	challengeRequiredMessage = "the receiver must echo a valid challenge first"
	eventRequiredMessage     = "the receiver must acknowledge a valid event first"
	unavailableMessage       = "the receiver stopped accepting valid requests"
)

func (r *Run) testChallenge(context.Context) Result { return evaluateFirstResponse(r.firstChallenge) }

func (r *Run) testEvent(ctx context.Context) Result {
	r.firstEvent = r.sendAndRecordRequest(ctx, r.newValidRequest(eventKind))
	return evaluateFirstResponse(r.firstEvent)
}

func evaluateFirstResponse(x exchange) Result {
	if x.isSuccessful() {
		return newPassResult()
	}
	return newFailResult(x.describeResponse(), getValidRequestAdvice(x))
}

// acceptsKind reports whether the receiver accepted the first valid request of the kind.
func (r *Run) acceptsKind(k kind) bool {
	if k == challengeKind {
		return r.firstChallenge.isSuccessful()
	}
	return r.firstEvent.isSuccessful()
}

// findUnmetPrecondition returns the unmet precondition of a check that sends these kinds of request, or "".
func (r *Run) findUnmetPrecondition(kinds ...kind) string {
	switch {
	case r.availabilityFailure != nil:
		return unavailableMessage
	case slices.Contains(kinds, eventKind) && !r.acceptsKind(eventKind):
		return eventRequiredMessage
	case slices.Contains(kinds, challengeKind) && !r.acceptsKind(challengeKind):
		return challengeRequiredMessage
	}
	return ""
}

// isHealthy reports whether the receiver currently accepts valid requests. It sends probe requests unless the result is cached.
func (r *Run) isHealthy(ctx context.Context) bool {
	if r.isKnownHealthy || r.availabilityFailure != nil {
		return r.isKnownHealthy
	}
	previousCheck := r.lastRequestCheck
	for _, k := range allRequestKinds {
		if !r.acceptsKind(k) {
			continue
		}
		if x := r.sendAndRecordRequest(ctx, r.newValidRequest(k)); !x.isSuccessful() {
			r.availabilityFailure, r.availabilityFailureCheck = &x, previousCheck
			return false
		}
	}
	r.isKnownHealthy = true
	return true
}

// newTokenRejectionTest returns a test that passes only if the receiver rejects the token for each element of defects.
func newTokenRejectionTest(defects ...issuer.Defect) ruleTestFunc {
	return func(r *Run, ctx context.Context) Result {
		for _, defect := range defects {
			newDefectiveRequest := func(r *Run, k kind) request {
				defectiveRequest := r.newRequest(k, r.target.OrganizationID)
				defectiveRequest.token = r.tokens[defect]
				return defectiveRequest
			}
			if result := newRejectionTest(allRequestKinds, newDefectiveRequest)(r, ctx); result.Verdict != Pass {
				return result
			}
		}
		return newPassResult()
	}
}

func newOrganizationRejectionTest(k kind) ruleTestFunc {
	return newRejectionTest([]kind{k}, (*Run).newOtherOrganizationRequest)
}

// newRejectionTest returns a test that passes only if each invalid request gets a client error, and valid requests succeed immediately
// before and after. An overloaded or faulty receiver also rejects requests.
func newRejectionTest(kinds []kind, newInvalidRequest func(*Run, kind) request) ruleTestFunc {
	return func(r *Run, ctx context.Context) Result {
		if !r.isHealthy(ctx) {
			return newUnknownResult(unavailableMessage)
		}
		var exchanges []exchange
		for _, k := range kinds {
			if r.acceptsKind(k) {
				exchanges = append(exchanges, r.sendAndRecordRequest(ctx, newInvalidRequest(r, k)))
			}
		}
		for _, x := range exchanges {
			if x.kind == eventKind && !x.isAccepted() {
				r.rejectedIDs = append(r.rejectedIDs, x.event.ID)
			}
		}
		if i := slices.IndexFunc(exchanges, exchange.isAccepted); i >= 0 {
			return reportAcceptedInvalidRequest(exchanges[i], exchanges)
		}
		if !r.isHealthy(ctx) {
			return newUnknownResult(unavailableMessage)
		}
		for _, x := range exchanges {
			if !x.isClientError() {
				return newFailResult(fmt.Sprintf("the %s wasn't refused deliberately: %s", x.kind, x.describeResponse()), getUnexpectedStatusAdvice(x))
			}
		}
		if reason := r.findUnmetPrecondition(kinds...); reason != "" {
			return newUnknownResult(reason)
		}
		return newPassResult()
	}
}

func reportAcceptedInvalidRequest(x exchange, exchanges []exchange) Result {
	if i := slices.IndexFunc(exchanges, exchange.isClientError); i >= 0 {
		return newFailResult(fmt.Sprintf("the receiver refused the %s, but accepted the %s", exchanges[i].kind, x.kind),
			"Check the token in the same way for challenges and for events.")
	}
	return newFailResult(fmt.Sprintf("the receiver accepted the %s with HTTP %d", x.kind, x.Status), "")
}

// newAcknowledgementTest returns a test that passes if the receiver acknowledges the valid event from newEdgeCaseEvent.
func newAcknowledgementTest(newEdgeCaseEvent func(*Run) request) ruleTestFunc {
	return func(r *Run, ctx context.Context) Result {
		if reason := r.findUnmetPrecondition(eventKind); reason != "" {
			return newUnknownResult(reason)
		}
		if x := r.sendAndRecordRequest(ctx, newEdgeCaseEvent(r)); !x.isSuccessful() {
			return r.reportUnacknowledgedEvent(ctx, x)
		}
		return newPassResult()
	}
}

// reportUnacknowledgedEvent returns Fail if the receiver still accepts valid requests, and otherwise Unknown.
func (r *Run) reportUnacknowledgedEvent(ctx context.Context, x exchange) Result {
	if !r.isHealthy(ctx) {
		return newUnknownResult(unavailableMessage)
	}
	return newFailResult(x.describeResponse(), getOverloadAdvice(x))
}

// testDuplicate resends r.firstEvent after the requests of the preceding checks.
func (r *Run) testDuplicate(ctx context.Context) Result {
	result := newAcknowledgementTest(func(r *Run) request { return r.firstEvent.request })(r, ctx)
	if result.Verdict == Pass {
		r.duplicateIDs = []string{r.firstEvent.event.ID}
	}
	return result
}

// testConcurrentCopies passes if at least one copy of each event is acknowledged, because Pub/Sub retries the rejected copies.
func (r *Run) testConcurrentCopies(ctx context.Context) Result {
	if reason := r.findUnmetPrecondition(eventKind); reason != "" {
		return newUnknownResult(reason)
	}
	for range concurrentEventCount {
		event, copies := r.newValidRequest(eventKind), make([]exchange, concurrentCopyCount)
		var waitGroup sync.WaitGroup
		for i := range copies {
			waitGroup.Go(func() { copies[i] = r.sendRequest(ctx, event) })
		}
		waitGroup.Wait()
		for _, x := range copies {
			r.recordExchange(x)
		}
		if !slices.ContainsFunc(copies, exchange.isSuccessful) {
			return r.reportUnacknowledgedEvent(ctx, copies[0])
		}
		r.concurrentIDs = append(r.concurrentIDs, event.event.ID)
	}
	return newPassResult()
}

// testAvailability also sends the run's last event. A queue-based receiver that has handled that event has dequeued all earlier
// events.
func (r *Run) testAvailability(ctx context.Context) Result {
	if !r.isHealthy(ctx) {
		return newFailResult(fmt.Sprintf("a valid %s failed after the requests of the check %q: %s", r.availabilityFailure.kind, r.availabilityFailureCheck, r.availabilityFailure.describeResponse()), getLaterFailureAdvice(*r.availabilityFailure))
	}
	if reason := r.findUnmetPrecondition(eventKind); reason != "" {
		return newUnknownResult(reason)
	}
	return newPassResult()
}

// newHandledFileTest returns a test that sets Result.EventIDs from getEventIDs, for Report.EvaluateHandledFile to evaluate.
func newHandledFileTest(getEventIDs func(*Run) []string) ruleTestFunc {
	return func(r *Run, _ context.Context) Result {
		if reason := r.findUnmetPrecondition(eventKind); reason != "" {
			return newUnknownResult(reason)
		}
		ids := getEventIDs(r)
		if len(ids) == 0 {
			return newUnknownResult("this depends on a check above that didn't pass")
		}
		result := newUnknownResult("no response shows this; use --handled")
		result.EventIDs = ids
		return result
	}
}
