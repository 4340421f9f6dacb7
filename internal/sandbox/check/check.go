// Package check tests a push receiver against the requirements of the receiver guide by sending valid and invalid requests. An
// inconclusive check has the verdict Unknown, never Pass.
package check

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
)

// DefaultTimeout is the default timeout of a Run. It is sufficient for a receiver with a latency of 500 ms per request.
const DefaultTimeout = time.Minute

// Target holds a receiver's URL and the parameters of a valid request to it.
type Target struct {
	URL, Audience, OrganizationID string
	// EventType and Data describe an event that the receiver handles.
	EventType string
	Data      map[string]json.RawMessage
}

// Sender signs and sends requests in the same way as deliveries.
type Sender struct {
	Transport http.RoundTripper
	Issuer    *issuer.Issuer
	Account   string
}

// Run holds the state of one execution of all checks.
type Run struct {
	transport   http.RoundTripper
	target      Target
	tokens      map[issuer.Defect]string
	timeout     time.Duration
	deadline    time.Time
	hasTimedOut bool

	// The first valid request of each kind. Subsequent checks send only the kinds whose first request succeeded.
	firstChallenge, firstEvent exchange
	// isKnownHealthy is true if the most recent requests were valid and succeeded.
	isKnownHealthy bool
	// availabilityFailure is a valid request that failed after an earlier request of the same kind succeeded. It ends the run.
	availabilityFailure *exchange
	// The titles of the current check, the last check that sent a request, and the check that preceded availabilityFailure.
	currentCheck, lastRequestCheck, availabilityFailureCheck string

	// The receiver must have handled every event in acknowledgedIDs and no event in rejectedIDs.
	acknowledgedIDs, rejectedIDs []string
	// The IDs of the acknowledged events that were resent sequentially (duplicateIDs) and concurrently (concurrentIDs).
	duplicateIDs, concurrentIDs []string
}

// StartRun sends the first challenge to target. It returns an error if the connection fails for both a challenge and an event.
func (s Sender) StartRun(ctx context.Context, target Target, timeout time.Duration) (*Run, error) {
	tokens, err := s.Issuer.NewTestTokens(s.Account, target.Audience)
	if err != nil {
		return nil, err
	}
	r := &Run{transport: s.Transport, target: target, tokens: tokens, timeout: timeout, deadline: time.Now().Add(timeout)}
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()

	r.firstChallenge = r.sendAndRecordRequest(ctx, r.newValidRequest(challengeKind))
	if !r.firstChallenge.isDisconnected() || ctx.Err() != nil {
		return r, nil
	}
	if r.sendAndRecordRequest(ctx, r.newValidRequest(eventKind)).isDisconnected() && ctx.Err() == nil {
		return nil, r.firstChallenge.Err
	}
	// Retry the challenge: either the receiver has just started listening, or it closes the connection only for challenges.
	r.firstChallenge = r.sendAndRecordRequest(ctx, r.newValidRequest(challengeKind))
	return r, nil
}

// RunChecks runs the checks in order, and yields each Result when its check completes.
func (r *Run) RunChecks(ctx context.Context) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		ctx, cancel := context.WithDeadline(ctx, r.deadline)
		defer cancel()
		for _, rule := range rules {
			if !yield(r.runRule(ctx, rule)) {
				return
			}
		}
	}
}

func (r *Run) runRule(ctx context.Context, rule rule) (result Result) {
	if !r.hasTimedOut {
		r.currentCheck = rule.title
		result = rule.runTest(r, ctx)
		r.hasTimedOut = !time.Now().Before(r.deadline)
	}
	// Discard result: a request that r.deadline cancelled is inconclusive.
	if r.hasTimedOut {
		result = newUnknownResult(fmt.Sprintf("the timeout of %s was reached", r.timeout))
	}
	return rule.annotateResult(result)
}
