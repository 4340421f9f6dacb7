package client

import (
	"context"
	"net/http"
	"net/url"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// RawRequest is an arbitrary API request, including requests that no typed Client method sends.
type RawRequest struct {
	webhooksv1.Request
	Query url.Values
	// Header overrides the client's default headers. An empty value removes a header.
	Header http.Header
	Body   []byte
}

// RawResponse is the response to a request's last attempt, with any status.
type RawResponse struct {
	Status int
	Header http.Header
	Body   []byte
	// HasUnknownOutcome is true if an attempt received no conclusive response, and so may have taken effect.
	HasUnknownOutcome bool
}

// SendRawRequest sends rawRequest with the client's tokens, retries and limits, and returns an error only if
// no complete response was received. The conformance check uses this method.
func (c *Client) SendRawRequest(ctx context.Context, rawRequest RawRequest) (RawResponse, error) {
	req := request{Request: rawRequest.Request, query: rawRequest.Query, header: rawRequest.Header, body: rawRequest.Body, state: &writeState{}}
	resp, err := c.sendUntilOutcomeKnown(ctx, req)
	return RawResponse{Status: resp.Status, Header: resp.Header, Body: resp.Body, HasUnknownOutcome: req.state.attemptLog.HasUnknownOutcome()}, err
}
