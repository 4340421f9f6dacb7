package transport

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// requestLoop holds the state of one request across its attempts. go-retryablehttp
// runs the loop, with RoundTrip as its transport and checkRetry as its policy.
type requestLoop struct {
	transport *Transport
	request   Request
	timeout   time.Duration
	host      *hostState

	// sentAt is zero if the latest attempt was never sent.
	sentAt time.Time
	// isLastAttempt is set if the retry budget was already exhausted when the attempt began.
	isLastAttempt bool

	counter retryCounter
	delay   time.Duration
	lastErr error
}

func (l *requestLoop) runAttempts(ctx context.Context) (Response, error) {
	var body any
	if len(l.request.Body) > 0 {
		body = l.request.Body
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, l.request.Method, l.request.URL, body)
	if err != nil {
		return Response{}, StripURL(err)
	}
	if l.request.Header != nil {
		req.Header = l.request.Header
	}
	l.host = l.transport.getHostState(req.URL.Host)
	client := retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: l, CheckRedirect: RejectRedirect},
		RetryMax:     math.MaxInt, // checkRetry enforces a separate limit for each error class.
		CheckRetry:   l.checkRetry,
		Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return l.delay },
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	response, err := client.Do(req) //nolint:bodyclose // The body is a bufferedBody.
	if err != nil {
		return Response{}, appendLastError(ctx, StripURL(err), l.lastErr)
	}
	return toResponse(response), nil
}

// RejectRedirect is an http.Client.CheckRedirect function that disables redirects, which would send
// a token or a client secret to another URL.
func RejectRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (l *requestLoop) mustRetry() bool { return l.request.MustRetry != nil && l.request.MustRetry() }

func (l *requestLoop) getRetryBudget() time.Duration {
	return l.host.getRetryBudget(l.request.Operation, l.timeout, l.mustRetry())
}

// RoundTrip makes one attempt, if the rate limiter and the circuit breaker allow it.
func (l *requestLoop) RoundTrip(req *http.Request) (*http.Response, error) {
	l.sentAt = time.Time{}
	if err := l.applyRateLimit(req.Context()); err != nil {
		return nil, err
	}
	budget := l.getRetryBudget()
	l.isLastAttempt = budget <= 0
	if l.isLastAttempt && l.host.shouldFailFast(l.timeout) {
		return nil, l.host.newOutageError(l.lastErr)
	}
	l.sentAt = l.transport.rateLimiter.recordSentRequest()
	return l.transport.sender.sendAttempt(req, l.request.AttemptLog, l.host.getReadTimeout(budget))
}

// applyRateLimit waits for the rate limiter. It never delays an IsSingleAttempt request, because the
// preceding read would become stale.
func (l *requestLoop) applyRateLimit(ctx context.Context) error {
	budget := l.getRetryBudget()
	if !l.request.IsSingleAttempt {
		return l.transport.rateLimiter.waitForRateLimit(ctx, time.Now().Add(budget))
	}
	if blockedDuration := l.transport.rateLimiter.reserveToken(); blockedDuration > 0 && budget > 0 {
		return &RetryableError{Cause: errRateLimited, MaxDelay: blockedDuration}
	}
	return nil
}

func (l *requestLoop) checkRetry(ctx context.Context, httpResponse *http.Response, err error) (bool, error) {
	if l.sentAt.IsZero() {
		return false, err
	}
	response := toResponse(httpResponse)
	l.recordAttempt(ctx, response, err)
	if err != nil && ctx.Err() != nil {
		return false, ctx.Err()
	}
	limit, isRetryable := l.getRetryLimit(response, err)
	if !isRetryable {
		return false, nil
	}
	l.lastErr = l.toError(response, err)
	retryableErr := &RetryableError{Cause: l.lastErr, Limit: limit, MaxDelay: l.getRetryBudget()}
	retryAfter := parseRetryAfter(response.Header)
	if retryAfter > 0 {
		retryableErr.MinDelay = retryAfter + generateJitter(initialDelay)
	}
	delay, isAllowed := l.counter.computeNextDelay(retryableErr)
	switch deadline, _ := ctx.Deadline(); {
	case !isAllowed:
		return false, nil
	case retryableErr.MaxDelay <= 0:
		return false, l.host.newOutageError(l.lastErr)
	case retryAfter > 0 && retryAfter > time.Until(deadline):
		return false, &RetryAfterTooLongError{Status: response.Status, RetryAfter: retryAfter}
	case l.request.IsSingleAttempt:
		return false, retryableErr
	}
	l.delay = delay
	return true, nil
}

// getRetryLimit returns the limit that applies to an attempt's result, or false if that result is final.
func (l *requestLoop) getRetryLimit(response Response, err error) (RetryLimit, bool) {
	switch {
	case response.Status == http.StatusConflict && l.request.GetConflictLimit != nil:
		return l.request.GetConflictLimit(response)
	case !isTransient(response.Status, err):
		return RetryLimit{}, false
	case response.Status == http.StatusTooManyRequests, l.mustRetry():
		return RetryLimit{}, true
	}
	return l.transport.GetTransientRetryLimit(), true
}

// recordAttempt reports an attempt's result to the rate limiter and the circuit breaker.
func (l *requestLoop) recordAttempt(ctx context.Context, response Response, err error) {
	hasResponse, isTransientFailure := err == nil, isTransient(response.Status, err)
	if response.Status == http.StatusTooManyRequests {
		l.transport.rateLimiter.recordRejectedRequest(l.sentAt, parseRetryAfter(response.Header))
	} else if hasResponse {
		l.transport.rateLimiter.recordAdmittedRequest(l.sentAt)
	}
	hasTimedOut := errors.Is(err, errTimedOut)
	switch {
	case !isTransientFailure && hasResponse:
		l.host.recordSuccess(l.request.Operation)
		return
	case !isTransientFailure, errors.Is(ctx.Err(), context.Canceled):
		return
	case !hasResponse && ctx.Err() != nil && time.Since(l.sentAt) < min(l.timeout/2, lastAttemptTimeout):
		return // An attempt that started just before the deadline doesn't indicate an outage.
	case !hasResponse && ctx.Err() != nil:
		err, hasTimedOut = errTimedOut, true
	}
	l.lastErr = l.toError(response, err)
	l.host.recordFailure(failedAttempt{
		operation: l.request.Operation, err: l.lastErr, sentAt: l.sentAt, hasResponse: hasResponse, lastAttemptTimedOut: hasTimedOut && l.isLastAttempt,
	})
}

// toError returns the error for a failed attempt. The parameter err is nil if the attempt received a response.
func (l *requestLoop) toError(response Response, err error) error {
	switch {
	case err != nil:
		return StripURL(err)
	case l.request.NewError != nil:
		return l.request.NewError(response)
	}
	return errors.New(FormatStatus(response.Status))
}
