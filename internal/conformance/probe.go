package conformance

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// The preconditions of checks. Report.Summary groups the unchecked assumptions by these strings.
const (
	preconditionURL                = "--url"
	preconditionServiceAccount     = "--service-account"
	preconditionDestination        = "--url or --service-account"
	preconditionEventType          = "--event-type"
	preconditionSecondEventType    = "a second --event-type"
	preconditionCustomer           = "--customer"
	preconditionRedeliverFlag      = "--redeliver"
	preconditionFailedDelivery     = "a failed delivery in the Organization"
	preconditionHealthyReceiver    = "a receiver at --url that passes the challenge"
	preconditionAudienceValidation = "a receiver at --url that rejects a token for another audience"
	preconditionWriteAccess        = "credentials that may manage webhooks"
	preconditionReadOnlyAccess     = "a run with read-only credentials"
	preconditionScopes             = "client credentials and MOONITORING_SCOPES"
	preconditionSuccessfulList     = "a working list of subscriptions"
	preconditionSuccessfulCreate   = "a working create"
)

// maxReadLag is the maximum delay between a write and its visibility to reads.
const maxReadLag = 5 * time.Second

// probe is the state of one running check. Once status is set, its methods send no
// requests and return zero values, so a check function needs no early returns.
type probe struct {
	*deployment
	ctx                  context.Context
	status               Status
	detail               string
	missingPreconditions []string
	// err is set if a request got no usable response. A non-nil err aborts the run.
	err error
}

func (p *probe) isFinished() bool { return p.status != "" }

func (p *probe) finishCheck(status Status, detail string) {
	if !p.isFinished() {
		p.status, p.detail = status, detail
	}
}

// assertCondition sets the status AssumptionFails, with the formatted detail, if condition is false.
func (p *probe) assertCondition(condition bool, format string, arguments ...any) {
	if !condition {
		p.finishCheck(AssumptionFails, fmt.Sprintf(format, arguments...))
	}
}

// requirePrecondition sets the status AssumptionUnchecked, and records precondition as missing, if condition is false.
func (p *probe) requirePrecondition(condition bool, precondition string) {
	p.requirePreconditionWithCause(condition, precondition, "")
}

func (p *probe) requirePreconditionWithCause(condition bool, precondition, cause string) {
	if condition || p.isFinished() {
		return
	}
	p.missingPreconditions = []string{precondition}
	if cause != "" {
		precondition += "; " + cause
	}
	p.finishCheck(AssumptionUnchecked, "needs "+precondition)
}

// checkPartialPrecondition returns condition. If condition is false, it records precondition as missing, but doesn't set the status.
func (p *probe) checkPartialPrecondition(condition bool, precondition string) bool {
	if !condition && !p.isFinished() && !slices.Contains(p.missingPreconditions, precondition) {
		p.missingPreconditions = append(p.missingPreconditions, precondition)
	}
	return condition
}

func (p *probe) abortRun(err error) {
	if !p.isFinished() {
		p.err, p.status = err, AssumptionUnchecked
	}
}

// assertClientCall fails the assumption if err is a permanent error or has a 5xx status. Any other error aborts the run.
func (p *probe) assertClientCall(err error) {
	if err != nil && !client.IsPermanentError(err) && client.GetStatusCode(err) < http.StatusInternalServerError {
		p.abortRun(err)
	}
	p.assertCondition(err == nil, "%v", err)
}

// waitForNextSecond sleeps for one second, so that timestamps with a resolution of one second differ.
func (p *probe) waitForNextSecond() {
	if !p.isFinished() {
		_ = transport.Sleep(p.ctx, time.Second) // The next request reports a canceled context.
	}
}

// waitUntil polls condition for up to maxReadLag, and returns its last result.
func waitUntil(ctx context.Context, condition func() bool) bool {
	deadline := time.Now().Add(maxReadLag)
	for !condition() {
		if time.Now().After(deadline) || transport.Sleep(ctx, time.Second) != nil {
			return false
		}
	}
	return true
}

// assertWithinReadLag polls condition for up to maxReadLag, and fails the assumption if condition stays false.
func (p *probe) assertWithinReadLag(condition func() bool, format string, arguments ...any) {
	p.assertCondition(waitUntil(p.ctx, func() bool { return condition() || p.isFinished() }), format, arguments...)
}

func (p *probe) sendRequest(req request) response {
	if p.isFinished() {
		return response{}
	}
	r, err := p.sendAndRecordCreate(p.ctx, req)
	_, isAnonymous := req.header["Authorization"]
	switch {
	case err != nil:
		p.abortRun(fmt.Errorf("%s: %w", req.operation, err))
	case r.Status == http.StatusTooManyRequests, r.Status == http.StatusUnauthorized && !isAnonymous:
		p.abortRun(diagnostic.WithNextStep(errors.New(r.formatSummary()), "Run the command again later, with valid credentials."))
	case r.Status == http.StatusForbidden && req.operation.Capability == webhooksv1.CreateSubscription.Capability:
		p.requirePrecondition(false, preconditionWriteAccess)
	}
	return r
}

// assertSuccess asserts that r has a 2xx status. Like client.Client, it accepts every status in that range.
func (p *probe) assertSuccess(r response) response {
	if !r.isSuccess() {
		// After an attempt with an unknown outcome, a 404 or 412 may mean that the attempt succeeded, so skip the check.
		p.requirePreconditionWithCause(!r.HasUnknownOutcome || (r.Status != http.StatusNotFound && r.Status != http.StatusPreconditionFailed), "a run in which no response is lost", r.formatSummary())
		p.assertCondition(false, "%s", r.formatSummary())
	}
	return r
}

// assertProblem asserts that r is an RFC 9457 problem with one of expectedStatuses.
// client.Client treats any other error body as a gateway response.
func (p *probe) assertProblem(r response, expectedStatuses ...int) response {
	p.assertCondition(slices.Contains(expectedStatuses, r.Status), "expected the status %d, but %s", expectedStatuses[0], r.formatSummary())
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	p.assertCondition(mediaType == "application/problem+json", "the %d from %s doesn't have the Content-Type application/problem+json", r.Status, r.request.operation)
	return r
}

func (p *probe) assertProblemCode(r response, expectedCode webhooksv1.ProblemCode, expectedStatuses ...int) {
	p.assertProblem(r, expectedStatuses...)
	p.assertCondition(r.getProblemCode() == expectedCode, "the %d from %s doesn't have the problem type %s", r.Status, r.request.operation, expectedCode)
}

// describePartialResult formats the Result.Detail of a check that verifies only part of its assumption.
func describePartialResult(observedBehavior, unobservedBehavior string) string {
	return observedBehavior + " (not observed: " + unobservedBehavior + ")"
}
