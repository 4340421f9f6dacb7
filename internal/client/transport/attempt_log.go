package transport

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// AttemptLog records whether a request may have taken effect, across calls to Transport.SendRequest.
//
// It counts header writes with httptrace, because net/http automatically resends a request with an
// idempotency key when a keep-alive connection fails.
type AttemptLog struct {
	sentCount, resolvedCount atomic.Int64
	isAccepted               atomic.Bool
}

func (l *AttemptLog) newTrace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{WroteHeaders: func() { l.sentCount.Add(1) }}
}

// recordResponse counts a conclusive response. A 408 or 5xx is inconclusive, since a gateway may
// return such a status for a request that the API processed.
func (l *AttemptLog) recordResponse(status int) {
	if status < http.StatusInternalServerError && status != http.StatusRequestTimeout {
		l.resolvedCount.Add(1)
	}
	if status < http.StatusMultipleChoices {
		l.isAccepted.Store(true)
	}
}

// HasUnknownOutcome reports whether any attempt was sent and got no conclusive response.
func (l *AttemptLog) HasUnknownOutcome() bool { return l.sentCount.Load() > l.resolvedCount.Load() }

// MayHaveTakenEffect is false only if every attempt that was sent was rejected.
func (l *AttemptLog) MayHaveTakenEffect() bool { return l.HasUnknownOutcome() || l.isAccepted.Load() }
