package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxResponseBytes is the maximum size of a response body.
	MaxResponseBytes   = 16 << 20
	largeResponseBytes = 1 << 20
	// attemptTimeout limits one attempt. It exceeds the 10 seconds that the server may wait for a receiver.
	attemptTimeout = 30 * time.Second
)

// sender performs one HTTP attempt. It buffers the whole response, so that a stalled or truncated
// body fails the attempt and is retried as a transient error.
type sender struct {
	baseTransport http.RoundTripper
	userAgent     string
	largeReadLock *semaphore.Weighted
	logAttempt    func(ctx context.Context, message string, fields ...map[string]any)
}

func newSender(config Config) *sender {
	baseTransport := config.BaseTransport
	if baseTransport == nil {
		baseTransport = NewNetworkTransport()
	}
	return &sender{baseTransport: baseTransport, userAgent: config.UserAgent, largeReadLock: semaphore.NewWeighted(1), logAttempt: config.LogAttempt}
}

func (s *sender) sendAttempt(req *http.Request, attemptLog *AttemptLog, readTimeout time.Duration) (*http.Response, error) {
	ctx, timeout := req.Context(), min(readTimeout, attemptTimeout)
	if attemptLog != nil {
		ctx = httptrace.WithClientTrace(ctx, attemptLog.newTrace())
		if req.Method != http.MethodGet {
			// A write that is abandoned in flight may still take effect, so an interrupt doesn't cancel it.
			ctx, timeout = context.WithoutCancel(ctx), attemptTimeout
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimedOut)
	defer cancel()
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", s.userAgent)

	startTime := time.Now()
	response, err := s.roundTrip(req)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errTimedOut):
		err = fmt.Errorf("%w within %s", errTimedOut, timeout.Round(time.Second))
	case err == nil && attemptLog != nil:
		attemptLog.recordResponse(response.StatusCode)
	}
	if s.logAttempt != nil {
		fields := map[string]any{"method": req.Method, "path": req.URL.Path, "duration_ms": time.Since(startTime).Milliseconds()}
		if err != nil {
			fields["error"] = err.Error()
		} else {
			fields["status"] = response.StatusCode
		}
		s.logAttempt(ctx, "Called the Moonitoring API", fields)
	}
	return response, err
}

func (s *sender) roundTrip(req *http.Request) (*http.Response, error) {
	response, err := s.baseTransport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("no response came from %s: %w", req.URL.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusProxyAuthRequired {
		return nil, &ProxyError{Status: response.StatusCode}
	}
	if response.ContentLength > MaxResponseBytes {
		return nil, ErrResponseTooLarge
	}
	body, err := s.readBody(req.Context(), response.Body)
	if err != nil {
		return nil, fmt.Errorf("the response was cut off: %w", err)
	}
	if len(body) > MaxResponseBytes {
		return nil, ErrResponseTooLarge
	}
	if response.StatusCode/100 == 3 {
		// net/http parses Location before it calls CheckRedirect, and quotes an invalid value in its error.
		response.Header.Del("Location")
	}
	response.Body = bufferedBody{bytes.NewReader(body), body}
	return response, nil
}

// bufferedBody is a response body that has been read into memory.
type bufferedBody struct {
	*bytes.Reader
	content []byte
}

func (bufferedBody) Close() error { return nil }

// toResponse converts a result of sender.sendAttempt to a Response. It returns the zero value if response is nil.
func toResponse(response *http.Response) Response {
	if response == nil {
		return Response{}
	}
	return Response{Status: response.StatusCode, Header: response.Header, Body: response.Body.(bufferedBody).content}
}

// readBody reads at most MaxResponseBytes+1 bytes from stream. Bodies of largeResponseBytes or more are
// read one at a time, so that memory doesn't grow with the number of in-flight requests.
func (s *sender) readBody(ctx context.Context, stream io.Reader) ([]byte, error) {
	bodyPrefix, err := io.ReadAll(io.LimitReader(stream, largeResponseBytes))
	if err != nil || len(bodyPrefix) < largeResponseBytes {
		return bodyPrefix, err
	}
	if err := s.largeReadLock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.largeReadLock.Release(1)
	return io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(bodyPrefix), stream), MaxResponseBytes+1))
}
