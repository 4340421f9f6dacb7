// Package transport sends one HTTP request with its retries, rate limit and timeout.
// It is independent of webhooks: each Request carries the rules that are specific to it.
package transport

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// UnlimitedRetries is the MaxRetries value with which only the timeout limits retries.
const UnlimitedRetries = -1

// Config holds the settings of a Transport. LogAttempt and BaseTransport are optional.
type Config struct {
	MaxRetries int
	UserAgent  string
	// LogAttempt is called once per HTTP attempt. Its fields contain no header, query or body.
	LogAttempt func(ctx context.Context, message string, fields ...map[string]any)
	// BaseTransport, if not nil, replaces the default http.RoundTripper.
	BaseTransport http.RoundTripper
}

// Request describes an HTTP request. It must be idempotent unless IsSingleAttempt is set.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// Operation identifies the API operation, without resource IDs. Requests with equal Operation share a circuit breaker key.
	Operation string

	// The remaining fields are optional.

	// AttemptLog records whether the request may have taken effect. If this field is set, context
	// cancellation doesn't abort an in-flight write attempt, so that its outcome is recorded.
	AttemptLog *AttemptLog
	// MustRetry disables the Config.MaxRetries limit while it returns true.
	MustRetry func() bool
	// GetConflictLimit returns the limit on retries after a 409, or false if that response is final.
	GetConflictLimit func(conflictResponse Response) (RetryLimit, bool)
	// NewError converts an error response into an error that is safe to print. The default has only the status.
	NewError func(Response) error
	// IsSingleAttempt marks a write that is valid only immediately after a read. The request is sent without delay,
	// and SendRequest returns a *RetryableError instead of retrying. See RetryWithBackoff.
	IsSingleAttempt bool
}

// Response is the complete response to a request's last attempt.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Transport sends HTTP requests with shared rate limiting and circuit breaking. It is safe for concurrent use.
type Transport struct {
	sender      *sender
	rateLimiter *AdaptiveRateLimiter
	maxRetries  int

	mu sync.Mutex
	// hosts has an entry for each host that was called.
	hosts map[string]*hostState
}

// New returns a Transport for config. It sends no request.
func New(config Config) *Transport {
	return &Transport{sender: newSender(config), rateLimiter: newAdaptiveRateLimiter(), maxRetries: config.MaxRetries, hosts: map[string]*hostState{}}
}

// SendRequest sends req and returns the response with any status, or an error if there is no complete response to
// return. It never follows a redirect, which would send a token or a client secret to another URL.
func (t *Transport) SendRequest(ctx context.Context, req Request) (Response, error) {
	ctx, cancel := WithDefaultTimeout(ctx)
	defer cancel()
	return (&requestLoop{transport: t, request: req, timeout: GetTimeout(ctx)}).runAttempts(ctx)
}

// GetTransientRetryLimit returns Config.MaxRetries as a RetryLimit.
func (t *Transport) GetTransientRetryLimit() RetryLimit {
	return RetryLimit{Class: "transient", MaxRetries: t.maxRetries}
}

// GetRateLimiter returns the limiter that all requests share.
func (t *Transport) GetRateLimiter() *AdaptiveRateLimiter { return t.rateLimiter }

func (t *Transport) getHostState(host string) *hostState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hosts[host] == nil {
		t.hosts[host] = &hostState{firstSentAt: time.Now()}
	}
	return t.hosts[host]
}
