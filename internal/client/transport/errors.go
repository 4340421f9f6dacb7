package transport

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var (
	// ErrResponseTooLarge marks a response larger than MaxResponseBytes.
	ErrResponseTooLarge = fmt.Errorf("the response is larger than the limit of %d MiB", MaxResponseBytes>>20)

	errTimedOut    = errors.New("no complete response came")
	errRateLimited = errors.New("the API returned " + FormatStatus(http.StatusTooManyRequests))
)

// RetryAfterTooLongError means that Retry-After exceeds the timeout.
type RetryAfterTooLongError struct {
	Status     int
	RetryAfter time.Duration
}

func (e *RetryAfterTooLongError) Error() string {
	return fmt.Sprintf("the API returned %s and asks to wait %s (Retry-After), which is beyond the timeout", FormatStatus(e.Status), e.RetryAfter)
}

// OutageError means that transient errors have exhausted the retry budget of this run.
type OutageError struct {
	// HasNeverResponded is true if the host has sent no response in this run, which suggests an incorrect endpoint.
	HasNeverResponded bool
	lastError         string
}

func (e *OutageError) Error() string {
	if e.HasNeverResponded {
		return "the endpoint hasn't responded once in this run: " + e.lastError
	}
	return "the API has kept failing for as long as the timeout allows (last error: " + e.lastError + ")"
}

// FormatStatus formats an HTTP status code with its reason phrase, such as "404 Not Found".
func FormatStatus(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
}

// StripURL removes the outer *url.Error wrappers from err, because their messages contain the full URL.
func StripURL(err error) error {
	for {
		urlErr, ok := err.(*url.Error) //nolint:errorlint // Only the outer layers are dropped.
		if !ok {
			return err
		}
		err = urlErr.Err
	}
}
