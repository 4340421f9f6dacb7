// Package credentials gets bearer tokens from a value, a file, a command or an OAuth client.
package credentials

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/semaphore"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

const (
	// renewalMargin is how long before expiry a token is renewed, so that the token remains valid for all
	// retries of a create. A short-lived token is renewed at half of its lifetime instead.
	renewalMargin = 2 * transport.DefaultTimeout
	// misconfigurationTimeout replaces the timeout for errors that are probably permanent: the Source
	// has never returned a token in this run, or returns the rejected token again.
	misconfigurationTimeout = 10 * time.Second
	breakerKey              = "token"
)

// ErrTokenUnchanged means that the Source returned the token that the API had rejected.
var ErrTokenUnchanged = errors.New("the credentials gave the rejected token again")

// transientError marks an error of a Source that a retry may resolve.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Source fetches a token. A Cache calls it when the last token was rejected or
// is about to expire, and never from two goroutines at once.
type Source interface {
	GetToken(ctx context.Context) (*oauth2.Token, error)
}

// SourceFunc adapts a function to the Source interface.
type SourceFunc func(ctx context.Context) (*oauth2.Token, error)

// GetToken implements Source by calling f.
func (f SourceFunc) GetToken(ctx context.Context) (*oauth2.Token, error) { return f(ctx) }

// Error means that a Source failed to return a token.
type Error struct {
	Cause error
	// Advice is the user-facing next step. It names the settings of the failed Source.
	Advice string
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

func getAdvice(source Source) string {
	switch source.(type) {
	case *command:
		return "Run the command in access_token_command or MOONITORING_ACCESS_TOKEN_COMMAND yourself. It must print the token and nothing else."
	case *OAuthClient:
		return "If the token endpoint refused the request, check client_id and client_secret, then token_url, scopes and token_parameters, or their MOONITORING_* variables. Otherwise try again later."
	}
	return "Check the file that access_token_file or MOONITORING_ACCESS_TOKEN_FILE names. It must hold the token and nothing else."
}

// Cache shares one token among all requests. oauth2.ReuseTokenSource is unsuitable: it retains the
// context that created it, and can't invalidate a rejected token.
type Cache struct {
	source     Source
	httpClient *http.Client
	retryLimit transport.RetryLimit

	lock    *semaphore.Weighted
	token   string
	renewAt time.Time
	// lastErr is the error of the last fetch. GetToken returns lastErr until nextFetchAt, so that the
	// fetch count is independent of the resource count.
	lastErr      error
	nextFetchAt  time.Time
	failureCount int
	breaker      transport.CircuitBreaker
}

// NewCache returns a Cache whose OAuth requests go through sender.
func NewCache(source Source, sender *transport.Transport) *Cache {
	return &Cache{source: source, httpClient: newOAuthHTTPClient(sender), retryLimit: sender.GetTransientRetryLimit(), lock: semaphore.NewWeighted(1)}
}

// GetToken returns the cached token. It first fetches a new token if the cached token is about to expire or equals
// rejectedToken, so concurrent 401 responses cause only one renewal. It retries the Source's transient errors.
func (c *Cache) GetToken(ctx context.Context, rejectedToken string) (token string, err error) {
	if _, isStatic := c.source.(staticToken); isStatic && rejectedToken != "" {
		return "", ErrTokenUnchanged
	}
	var lastErr error
	err = transport.RetryWithBackoff(ctx, func() (err error) {
		token, err = c.getOrFetchToken(ctx, rejectedToken)
		if retryableErr, ok := errors.AsType[*transport.RetryableError](err); ok {
			lastErr = retryableErr.Cause
		}
		return err
	})
	if lastErr != nil && errors.Is(err, context.DeadlineExceeded) {
		return "", lastErr // DeadlineExceeded would be misreported as an API timeout.
	}
	return token, err
}

func (c *Cache) getOrFetchToken(ctx context.Context, rejectedToken string) (string, error) {
	if _, isCommand := c.source.(*command); isCommand {
		// Only commandTimeout applies to a token command. With the caller's shorter deadline, a hung command
		// would be reported as an API timeout, which some checks treat as a warning.
		var cancel context.CancelFunc
		ctx, cancel = withoutDeadline(ctx)
		defer cancel()
	}
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer c.lock.Release(1)
	if c.token != "" && c.token != rejectedToken && (c.renewAt.IsZero() || time.Now().Before(c.renewAt)) {
		return c.token, nil
	}
	if c.lastErr == nil || !time.Now().Before(c.nextFetchAt) {
		startedAt := time.Now()
		err := c.fetchToken(ctx, rejectedToken)
		if err == nil {
			c.lastErr, c.failureCount = nil, 0
			c.breaker.RecordSuccess(breakerKey)
			return c.token, nil
		}
		if ctx.Err() != nil {
			return "", err // Don't record a context error as a failure of the Source.
		}
		c.lastErr = err
		c.breaker.RecordFailure(breakerKey, startedAt)
		c.nextFetchAt = time.Now().Add(max(transport.ComputeBackoff(c.failureCount), time.Since(startedAt)))
		c.failureCount++
	}
	return "", c.wrapRetryableError(c.lastErr, transport.GetTimeout(ctx))
}

func (c *Cache) fetchToken(ctx context.Context, rejectedToken string) error {
	token, err := c.source.GetToken(context.WithValue(ctx, oauth2.HTTPClient, c.httpClient))
	if err != nil {
		return &Error{Cause: err, Advice: getAdvice(c.source)}
	}
	if token.AccessToken == rejectedToken {
		// The error is transient because an external process may be about to rotate the token.
		return transientError{ErrTokenUnchanged}
	}
	c.token, c.renewAt = token.AccessToken, token.Expiry
	if !token.Expiry.IsZero() {
		c.renewAt = token.Expiry.Add(-min(renewalMargin, time.Until(token.Expiry)/2))
	}
	return nil
}

// wrapRetryableError wraps a transient error in a *transport.RetryableError, unless the source has been failing for all of timeout.
func (c *Cache) wrapRetryableError(err error, timeout time.Duration) error {
	if c.token == "" || errors.Is(err, ErrTokenUnchanged) {
		timeout = min(timeout, misconfigurationTimeout)
	}
	if !errors.As(err, new(transientError)) || c.breaker.GetRetryBudget(breakerKey, timeout) <= 0 {
		return err
	}
	delay := max(time.Until(c.nextFetchAt), time.Millisecond)
	return &transport.RetryableError{Cause: err, Limit: c.retryLimit, MinDelay: delay, MaxDelay: delay}
}

// withoutDeadline returns a context that propagates the cancellation of parent, but not its deadline.
func withoutDeadline(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stopAfterFunc := context.AfterFunc(parent, func() {
		if errors.Is(parent.Err(), context.Canceled) {
			cancel()
		}
	})
	return ctx, func() {
		stopAfterFunc()
		cancel()
	}
}
