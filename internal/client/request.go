package client

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const idempotencyKeyHeader = webhooksv1.CreateSubscriptionParameterIdempotencyKey

// unclassifiedConflictLimit limits retries after a 409 of unknown cause, which may be transient
// contention or a permanent conflict.
var unclassifiedConflictLimit = transport.RetryLimit{Class: "conflict", MaxRetries: 5}

// request describes one API request, shared by all of its attempts.
type request struct {
	webhooksv1.Request
	query url.Values
	// header overrides the default headers. An empty value removes a header.
	header http.Header
	body   []byte
	// targetRef identifies the request's Organization and subscription. Either ID is empty if it doesn't apply.
	targetRef webhook.Ref
	// sentURL is the subscription URL in the request body, which must be redacted from error responses.
	sentURL string
	// isSingleAttempt delegates retries to the caller. See transport.Request.
	isSingleAttempt bool
	// isCreate disables the max_retries limit while the request's outcome is unknown.
	isCreate bool
	// state is nil for a read request.
	state *writeState
}

// writeState is the state of a write request across calls to sendRequest.
type writeState struct {
	attemptLog transport.AttemptLog
	// token is the bearer token of the last attempt.
	token string
}

func (r request) withHeader(name, value string) request {
	header := http.Header{}
	maps.Copy(header, r.header)
	header.Set(name, value)
	r.header = header
	return r
}

func (r request) withJSON(members map[string]any) request {
	r.body, _ = json.Marshal(members) // Marshal can't fail for the types of setting values.
	return r.withHeader("Content-Type", r.Operation.ContentType)
}

// withIdempotencyKey returns a copy of r with key as its Idempotency-Key header, so that the request takes effect at most once.
func (r request) withIdempotencyKey(key string) request {
	r.state = &writeState{}
	return r.withHeader(idempotencyKeyHeader, key)
}

func (r request) hasIdempotencyKey() bool { return r.header.Get(idempotencyKeyHeader) != "" }

// mayHaveConsumedKey reports whether the API may have processed the request's idempotency key. Keys
// are scoped to a token, so a retry of such a request must use the same token.
func (r request) mayHaveConsumedKey() bool {
	return r.hasIdempotencyKey() && r.state.attemptLog.MayHaveTakenEffect()
}

// getConflictLimit returns the limit on retries after a 409 to a request with an idempotency key.
func (r request) getConflictLimit(conflictResponse transport.Response) (limit transport.RetryLimit, isRetryable bool) {
	switch code := newAPIError(r.Operation, conflictResponse, transport.Redactor{}).getProblemCode(); {
	case code == webhooksv1.ProblemCodeWrongStatus:
		return limit, false
	case code == webhooksv1.ProblemCodeRequestInProgress, r.mayHaveConsumedKey():
		// Moonitoring's rules specify a 409 while an earlier attempt is in progress, but the problem type is assumed.
		// After an attempt with an unknown outcome, any 409 may therefore mean "request in progress".
		return limit, true
	}
	return unclassifiedConflictLimit, true
}

func (r request) toTransportRequest(endpoint, token string) transport.Request {
	transportRequest := transport.Request{
		Method:          r.Operation.Method,
		URL:             endpoint + r.Path,
		Header:          http.Header{"Accept": {"application/json, application/problem+json"}, "Authorization": {"Bearer " + token}},
		Body:            r.body,
		Operation:       r.Operation.String(),
		IsSingleAttempt: r.isSingleAttempt,
	}
	if r.hasIdempotencyKey() {
		transportRequest.GetConflictLimit = r.getConflictLimit
	}
	if len(r.query) > 0 {
		transportRequest.URL += "?" + r.query.Encode()
	}
	for name := range r.header {
		if value := r.header.Get(name); value != "" {
			transportRequest.Header.Set(name, value)
		} else {
			transportRequest.Header.Del(name)
		}
	}
	if r.state != nil {
		transportRequest.AttemptLog = &r.state.attemptLog
	}
	if r.isCreate {
		transportRequest.MustRetry = r.mayHaveConsumedKey
	}
	return transportRequest
}
