package lifecycle

import (
	"context"
	"net/http"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// staleWriteLimit bounds the retries after a 412 or a wrong-status problem, both of which indicate a concurrent
// modification.
var staleWriteLimit = transport.RetryLimit{Class: "stale write", MaxRetries: 4}

// retryWrite is the retry loop for every write to an existing subscription. The client sends such a write only once.
//
// The caller must have read and compared the subscription. recheckSubscription repeats the comparison before each retry, and
// an error from it terminates the loop, so no retry overwrites a concurrent modification.
func retryWrite(ctx context.Context, recheckSubscription, sendWrite func() error) error {
	isRetry := false
	return transport.RetryWithBackoff(ctx, func() error {
		if isRetry {
			if err := recheckSubscription(); err != nil {
				return err
			}
		}
		isRetry = true
		err := sendWrite()
		switch statusCode := client.GetStatusCode(err); {
		case statusCode == http.StatusPreconditionFailed, client.IsStatusConflict(err):
			return &transport.RetryableError{Cause: err, Limit: staleWriteLimit}
		case statusCode == http.StatusConflict:
			// A 409 can be transient: the server may be overloaded, or still processing an attempt whose response was lost.
			return &transport.RetryableError{Cause: err}
		}
		return err
	})
}
