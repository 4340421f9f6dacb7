package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// outcomeTimeout limits how long an interrupted request with an idempotency key is retried to determine its outcome.
const outcomeTimeout = 15 * time.Second

// renewedTokenRetryLimit applies to a single-attempt write that gets a 401 although its token was renewed.
var renewedTokenRetryLimit = transport.RetryLimit{Class: "unauthorized", MaxRetries: 2}

type response struct {
	transport.Response
	// token is the request's bearer token, which must be redacted if the response body contains it.
	token string
}

func (r response) isSuccess() bool { return r.Status/100 == 2 }

// sendAndDecode sends req and decodes a successful response into result, unless result is nil.
func (c *Client) sendAndDecode(ctx context.Context, req request, result any) error {
	resp, err := c.sendRequest(ctx, req)
	switch {
	case err != nil:
		return err
	case !resp.isSuccess():
		return c.newResponseError(req, resp)
	case result == nil && len(resp.Body) == 0:
		return nil
	}
	// Validate the body as JSON even if result is nil. Otherwise a proxy's login page would count as a successful delete.
	return annotateWithOperation(decodeJSON(resp.Body, cmp.Or[any](result, new(any))), req.Operation)
}

// decodeJSON unmarshals rawJSON into result. For a type mismatch it returns an *UnreadableError that names the field.
func decodeJSON(rawJSON []byte, result any) error {
	err := json.Unmarshal(rawJSON, result)
	if field := getMismatchedField(err); field != "" {
		return &UnreadableError{Field: field}
	}
	if err != nil {
		return fmt.Errorf("%w: its body isn't the expected JSON", ErrInvalidResponse)
	}
	return nil
}

// getMismatchedField returns the JSON member name from a *json.UnmarshalTypeError, or "" for any other err.
func getMismatchedField(err error) string {
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// Field is a path of member names and array indexes.
		for _, segment := range slices.Backward(strings.Split(typeErr.Field, ".")) {
			if strings.Trim(segment, "0123456789") != "" {
				return segment
			}
		}
	}
	return ""
}

// sendUntilOutcomeKnown calls sendRequest. If ctx ends after the idempotency key may have been
// consumed, it retries req for up to outcomeTimeout to determine the outcome.
func (c *Client) sendUntilOutcomeKnown(ctx context.Context, req request) (response, error) {
	resp, err := c.sendRequest(ctx, req)
	if err == nil || ctx.Err() == nil || !req.mayHaveConsumedKey() {
		return resp, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeTimeout)
	defer cancel()
	return c.sendRequest(ctx, req)
}

// sendRequest sends req and returns the response with any status. It returns an error only if no complete response was received.
func (c *Client) sendRequest(ctx context.Context, req request) (response, error) {
	if err := ctx.Err(); err != nil {
		return response{}, err
	}
	ctx, cancel := transport.WithDefaultTimeout(ctx)
	defer cancel()
	if req.Operation.Method != http.MethodGet {
		req.state = cmp.Or(req.state, &writeState{})
		c.writeCount.Add(1)
		defer c.writeCount.Add(1)
	}
	return c.sendWithTokenRenewal(ctx, req)
}

// sendWithTokenRenewal sends req, and retries with a renewed token after a 401 unless the retry could create a duplicate.
func (c *Client) sendWithTokenRenewal(ctx context.Context, req request) (response, error) {
	if req.mayHaveConsumedKey() {
		return c.sendWithToken(ctx, req, req.state.token)
	}
	token, err := c.tokenCache.GetToken(ctx, "")
	if err != nil {
		return response{}, err
	}
	resp, err := c.sendWithToken(ctx, req, token)
	if resp.Status != http.StatusUnauthorized || req.mayHaveConsumedKey() {
		return resp, err
	}
	renewedToken, err := c.tokenCache.GetToken(ctx, token)
	switch {
	case errors.Is(err, credentials.ErrTokenUnchanged):
		return resp, nil
	case err != nil:
		return response{}, err
	case req.isSingleAttempt:
		return response{}, &transport.RetryableError{Cause: c.newResponseError(req, resp), Limit: renewedTokenRetryLimit}
	}
	return c.sendWithToken(ctx, req, renewedToken)
}

func (c *Client) sendWithToken(ctx context.Context, req request, token string) (response, error) {
	if req.state != nil {
		req.state.token = token
	}
	transportRequest := req.toTransportRequest(c.endpoint, token)
	transportRequest.NewError = func(errorResponse transport.Response) error {
		return newAPIError(req.Operation, errorResponse, c.newResponseRedactor(req, token))
	}
	resp, err := c.transport.SendRequest(ctx, transportRequest)
	if err != nil {
		return response{}, err
	}
	c.deprecation.recordHeaders(resp.Header)
	// Ignore the Date header of an error response, which may come from a gateway with a different clock.
	if resp.Status < http.StatusMultipleChoices {
		c.clock.recordDateHeader(resp.Header)
	}
	return response{Response: resp, token: token}, nil
}
