package transport

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// RetryLimit is the maximum number of retries after one class of error. With the zero value, only the timeout limits retries.
type RetryLimit struct {
	// Class names the errors that are counted together.
	Class      string
	MaxRetries int
}

// RetryableError wraps the error of a failed attempt that RetryWithBackoff retries.
type RetryableError struct {
	Cause error
	Limit RetryLimit
	// MaxDelay, if set, caps the exponential backoff. MinDelay takes precedence over it.
	MinDelay, MaxDelay time.Duration
}

func (e *RetryableError) Error() string { return e.Cause.Error() }
func (e *RetryableError) Unwrap() error { return e.Cause }

// RetryWithBackoff calls runAttempt until the result isn't a *RetryableError, with exponential backoff between calls. Use it for
// attempts that span multiple requests. When a RetryLimit is reached, it returns the error's Cause.
func RetryWithBackoff(ctx context.Context, runAttempt func() error) error {
	var counter retryCounter
	var lastErr error
	for {
		err := runAttempt()
		retryableErr, isRetryable := errors.AsType[*RetryableError](err)
		if !isRetryable {
			return appendLastError(ctx, err, lastErr)
		}
		delay, isAllowed := counter.computeNextDelay(retryableErr)
		if !isAllowed {
			return retryableErr.Cause
		}
		lastErr = retryableErr.Cause
		if err := Sleep(ctx, delay); err != nil {
			return appendLastError(ctx, err, lastErr)
		}
	}
}

// appendLastError appends lastErr to the message of err if err wraps ctx.Err().
func appendLastError(ctx context.Context, err, lastErr error) error {
	if lastErr == nil || ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w (last error: %s)", ctx.Err(), lastErr.Error())
}

// retryCounter counts the retries of one operation, in total and for each RetryLimit.
type retryCounter struct {
	totalCount   int
	countByLimit map[RetryLimit]int
}

// computeNextDelay counts a retry after retryableErr and returns the backoff delay, or false if retryableErr.Limit is reached.
func (c *retryCounter) computeNextDelay(retryableErr *RetryableError) (time.Duration, bool) {
	if limit := retryableErr.Limit; limit != (RetryLimit{}) {
		if c.countByLimit[limit] == limit.MaxRetries {
			return 0, false
		}
		if c.countByLimit == nil {
			c.countByLimit = map[RetryLimit]int{}
		}
		c.countByLimit[limit]++
	}
	delay := ComputeBackoff(c.totalCount)
	c.totalCount++
	if retryableErr.MaxDelay > 0 {
		delay = min(delay, retryableErr.MaxDelay)
	}
	return max(delay, retryableErr.MinDelay), true
}
