package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// receiverHost is routed to the fixture's receiver.
const receiverHost = "hooks.example.com"

// receiver passes every challenge, and counts the deliveries that it accepts.
type receiver struct {
	mu sync.Mutex
	// rateLimiter, if set, limits the deliveries that are accepted.
	rateLimiter   *rate.Limiter
	acceptedCount int
	// firstRequestTime is the arrival time of the first request since resetWithCapacity, or zero.
	firstRequestTime time.Time
	// isPathFailing, if set, chooses the paths that fail until acceptedCount reaches recoveryCount, when onRecovery is called.
	isPathFailing func(path string) bool
	recoveryCount int
	onRecovery    func()
}

func (r *receiver) failPathsUntilCount(isPathFailing func(path string) bool, recoveryCount int, onRecovery func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isPathFailing, r.recoveryCount, r.onRecovery = isPathFailing, recoveryCount, onRecovery
}

// resetWithCapacity starts a new count. With a capacity of zero the receiver is down, and with rate.Inf it accepts everything.
func (r *receiver) resetWithCapacity(deliveriesPerSecond rate.Limit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rateLimiter, r.acceptedCount, r.firstRequestTime = nil, 0, time.Time{}
	if deliveriesPerSecond != rate.Inf {
		r.rateLimiter = rate.NewLimiter(deliveriesPerSecond, int(deliveriesPerSecond))
	}
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var body struct{ Data struct{ Challenge string } }
	_ = json.NewDecoder(req.Body).Decode(&body) // Only a challenge needs to be read.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.firstRequestTime = cmp.Or(r.firstRequestTime, time.Now())
	switch {
	case r.isPathFailing != nil && r.isPathFailing(req.URL.Path):
		w.WriteHeader(http.StatusServiceUnavailable)
	case body.Data.Challenge != "":
		_, _ = io.WriteString(w, body.Data.Challenge)
	case r.rateLimiter != nil && !r.rateLimiter.Allow():
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		if r.acceptedCount++; r.isPathFailing != nil && r.acceptedCount == r.recoveryCount {
			r.isPathFailing = nil
			r.onRecovery()
		}
	}
}

func (r *receiver) getFirstRequestTime() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.firstRequestTime
}

func (r *receiver) checkAcceptedCount(expected int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.acceptedCount != expected {
		return fmt.Errorf("the receiver accepted %d deliveries, expected %d", r.acceptedCount, expected)
	}
	return nil
}
