package transport

import (
	"crypto/tls"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	initialDelay = 250 * time.Millisecond
	maxDelay     = 15 * time.Second
)

// ComputeBackoff returns the delay after retryCount earlier retries. The delay doubles up to maxDelay, and
// half of the delay is random jitter that desynchronizes concurrent retries.
func ComputeBackoff(retryCount int) time.Duration {
	halfDelay := min(initialDelay<<min(retryCount, 16), maxDelay) / 2
	return halfDelay + generateJitter(halfDelay)
}

func generateJitter(limit time.Duration) time.Duration {
	return rand.N(limit)
}

// isTransient reports whether an attempt that ended with status or err may succeed on retry.
func isTransient(status int, err error) bool {
	if err != nil {
		_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !isUntrusted && !errors.Is(err, ErrResponseTooLarge) && !errors.As(err, new(*ProxyError))
	}
	return IsTransientStatus(status)
}

// IsTransientStatus reports whether status is retryable: 408, 429, or any 5xx except 501.
func IsTransientStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		(status >= http.StatusInternalServerError && status != http.StatusNotImplemented)
}

// parseRetryAfter parses Retry-After as seconds or as an HTTP date, and returns 0 if the header is absent.
// A date is relative to the response's Date header, so that local clock skew has no effect.
func parseRetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	retryTime, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(retryTime.Sub(now), 0)
}
