package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// Timeout is the response timeout of a challenge, and the default for a push.
	Timeout = 10 * time.Second

	maxResponseBytes = 64 << 10
)

// ErrNoResponse is the error of a request that timed out.
var ErrNoResponse = errors.New("no response")

// Request is a POST to a receiver.
type Request struct {
	URL, ContentType string
	// Token is the bearer token. The Authorization header is omitted if Token is empty.
	Token string
	Body  []byte
}

// Attempt is a request with its response or error.
type Attempt struct {
	Request
	// Status is zero if there was no response.
	Status       int
	ResponseBody []byte
	Duration     time.Duration
	// Err is the reason for a missing or incomplete response. A caller that rejects the response may also set it.
	Err error
}

// SendAttempt sends the request once through transport, without following redirects.
func (r Request) SendAttempt(ctx context.Context, transport http.RoundTripper, timeout time.Duration) Attempt {
	// The deadline and Duration share startTime, so Duration is at least timeout for an attempt that timed out.
	attempt, startTime := Attempt{Request: r}, time.Now()
	ctx, cancel := context.WithDeadline(ctx, startTime.Add(timeout))
	defer cancel()
	attempt.Status, attempt.ResponseBody, attempt.Err = r.roundTrip(ctx, transport)
	attempt.Duration = time.Since(startTime)
	if attempt.Err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		attempt.Err = fmt.Errorf("%w within %s", ErrNoResponse, timeout)
	}
	return attempt
}

func (r Request) roundTrip(ctx context.Context, transport http.RoundTripper) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", r.ContentType)
	if r.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.Token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	return response.StatusCode, body, err
}
