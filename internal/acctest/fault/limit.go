package fault

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// RateLimit describes a server's rate limit and its algorithm.
type RateLimit struct {
	RequestsPerSecond int
	// UsesTokenBucket selects a token bucket with a burst of RequestsPerSecond. If false, the limit uses fixed one-second windows.
	UsesTokenBucket bool
	// SendsRetryAfter adds a Retry-After header to each 429 response.
	SendsRetryAfter bool
}

// ListLimitVariants returns each rate limit algorithm, with and without Retry-After.
func ListLimitVariants(requestsPerSecond int) []RateLimit {
	return []RateLimit{{requestsPerSecond, true, true}, {requestsPerSecond, true, false}, {requestsPerSecond, false, true}, {requestsPerSecond, false, false}}
}

func (l RateLimit) String() string {
	name := map[bool]string{true: "bucket", false: "window"}[l.UsesTokenBucket]
	if l.SendsRetryAfter {
		name += ", Retry-After"
	}
	return name
}

// EnforceLimit returns a Fault that responds with 429 to each request over the limit, and increments rejectedCount.
func (l RateLimit) EnforceLimit(rejectedCount *atomic.Int64) Fault {
	allowRequest := rate.NewLimiter(rate.Limit(l.RequestsPerSecond), l.RequestsPerSecond).Allow
	if !l.UsesTokenBucket {
		allowRequest = newFixedWindowLimiter(l.RequestsPerSecond)
	}
	rejectRequest := RespondWithProblem(http.StatusTooManyRequests, webhooksv1.ProblemCodeRateLimited)
	if l.SendsRetryAfter {
		rejectRequest = RespondWithRetryAfter(http.StatusTooManyRequests, time.Second)
	}
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if allowRequest() {
			api.ServeHTTP(w, r)
			return
		}
		rejectedCount.Add(1)
		rejectRequest(w, r, api)
	}
}

func newFixedWindowLimiter(quota int) func() bool {
	var mu sync.Mutex
	var windowUnixTime int64
	var requestCount int
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		if now := time.Now().Unix(); now != windowUnixTime {
			windowUnixTime, requestCount = now, 0
		}
		requestCount++
		return requestCount <= quota
	}
}

// ApplyForDuration applies fault until duration has elapsed since the first request.
func ApplyForDuration(duration time.Duration, fault Fault) Fault {
	getEndTime := sync.OnceValue(func() time.Time { return time.Now().Add(duration) })
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if time.Now().Before(getEndTime()) {
			fault(w, r, api)
			return
		}
		api.ServeHTTP(w, r)
	}
}
