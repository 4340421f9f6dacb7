package audit

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/googleapis/gax-go/v2"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

const (
	// Google's quota is 6,000 admin calls per minute per project. callsPerSecond uses half, and the platform uses the remainder.
	callsPerSecond = 50
	attemptTimeout = 10 * time.Second
	maxBackoff     = 5 * time.Second
	// retryBudget exceeds Google's one-minute quota window.
	retryBudget = 2 * time.Minute
	// initialRetryBudget applies before the first response. With one more maxBackoff and attemptTimeout,
	// the total is 30 seconds.
	initialRetryBudget = 15 * time.Second
	breakerKey         = "pubsub"
)

var transientCodes = []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Internal, codes.Unknown, codes.Aborted}

// sharedRetrier is used by every audit in the process, since all audits share one quota and the same outages.
var sharedRetrier = newRetrier()

// retrier rate-limits and retries calls to Pub/Sub.
type retrier struct {
	limiter *rate.Limiter
	// hasResponded is true after any response from Pub/Sub, including a quota error.
	hasResponded atomic.Bool
	// breaker makes all calls share the retry budget of an outage.
	breaker transport.CircuitBreaker
}

func newRetrier() *retrier {
	return &retrier{limiter: rate.NewLimiter(callsPerSecond, callsPerSecond)}
}

// callWithRetry calls callMethod until it succeeds or the retry budget is exhausted. It returns the
// last attempt's error, or a *PubSubError if ctx is done.
func callWithRetry[Request, Response any](ctx context.Context, c *retrier, callMethod func(context.Context, Request, ...gax.CallOption) (Response, error), request Request) (Response, error) {
	var response Response
	runAttempt := func(ctx context.Context, _ gax.CallSettings) (err error) {
		if c.limiter.Wait(ctx) != nil {
			// rate.Limiter.Wait also fails early if the delay would exceed the deadline, when ctx.Err() is still nil.
			return &PubSubError{Cause: cmp.Or(ctx.Err(), context.DeadlineExceeded)}
		}
		attemptStartTime := time.Now()
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		// Disable the Google client's built-in retries, which would bypass the rate limiter.
		response, err = callMethod(ctx, request, gax.WithRetry(nil))
		c.recordResult(err, attemptStartTime)
		return err
	}
	err := gax.Invoke(ctx, runAttempt, gax.WithRetry(func() gax.Retryer {
		return gax.OnErrorFunc(gax.Backoff{Initial: 250 * time.Millisecond, Max: maxBackoff}, func(err error) bool {
			return isTransient(err) && c.hasRetryBudget()
		})
	}))
	if err != nil && ctx.Err() != nil {
		return response, &PubSubError{Cause: ctx.Err()}
	}
	return response, err
}

func (c *retrier) recordResult(err error, attemptStartTime time.Time) {
	switch code := status.Code(err); {
	case isTransient(err):
		c.hasResponded.CompareAndSwap(false, code == codes.ResourceExhausted)
		c.breaker.RecordFailure(breakerKey, attemptStartTime)
	case code != codes.Canceled:
		c.hasResponded.Store(true)
		c.breaker.RecordSuccess(breakerKey)
	}
}

func (c *retrier) hasRetryBudget() bool {
	budget := initialRetryBudget
	if c.hasResponded.Load() {
		budget = retryBudget
	}
	return c.breaker.GetRetryBudget(breakerKey, budget) > 0
}

func isTransient(err error) bool {
	grpcStatus, isGRPCError := status.FromError(err)
	return isGRPCError && slices.Contains(transientCodes, grpcStatus.Code())
}
