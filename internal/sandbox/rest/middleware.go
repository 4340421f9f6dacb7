package rest

import (
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

// NewRateLimitHandler limits Webhooks API requests from all callers to requestsPerSecond, with an equal burst size. It uses the wall clock,
// as client backoff does.
func NewRateLimitHandler(requestsPerSecond int, next http.Handler) http.Handler {
	limiter := rate.NewLimiter(rate.Limit(requestsPerSecond), requestsPerSecond)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if IsWebhooksCall(r) && !limiter.Allow() {
			w.Header().Set("Retry-After", "1")
			writeResponse(w, newProblemResponse(problem.NewRateLimited(requestsPerSecond)))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// NewDeprecationHandler adds the Deprecation header (RFC 9745) to each Webhooks API response, and the Sunset header (RFC 8594) if sunsetTime
// is non-zero.
func NewDeprecationHandler(deprecationTime, sunsetTime time.Time, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if IsWebhooksCall(r) {
			w.Header().Set("Deprecation", "@"+strconv.FormatInt(deprecationTime.Unix(), 10))
			if !sunsetTime.IsZero() {
				w.Header().Set("Sunset", sunsetTime.UTC().Format(http.TimeFormat))
			}
		}
		next.ServeHTTP(w, r)
	})
}
