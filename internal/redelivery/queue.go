package redelivery

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// A subscription's concurrency window starts at initialWindowSize and grows by one per success, up to maxWindowSize. A
// subscription whose requests are being retried therefore holds few slots of requestSemaphore.
const initialWindowSize, maxWindowSize = 2, 128

type redeliveryKey struct{ organizationID, failedDeliveryID string }

type queueResponse struct {
	failure *webhooksv1.FailedDelivery
	err     error
}

// queueFailedDeliveries sends a redelivery request for each of t's pending failed deliveries. An error specific to one failed delivery
// doesn't cancel the remaining requests.
func (r *jobRun) queueFailedDeliveries(ctx context.Context, t *target, rate ratelimit.Rate) error {
	pendingFailures := t.failures.pendingFailures
	r.progress.pendingCount.Add(int64(len(pendingFailures)))
	responses := make(chan queueResponse, min(len(pendingFailures), maxWindowSize))
	var firstErr error
	var inFlightCount, successCount, transientErrorCount int
	isStopped := false
	receiveResponse := func() {
		response := <-responses
		inFlightCount--
		if response.err == nil {
			successCount, transientErrorCount = successCount+1, 0
			t.queuedIDs[response.failure.ID], t.lastActivityTime = true, time.Now()
			t.queuedEventIDs[cmp.Or(response.failure.EventID, response.failure.ID)] = true
			return
		}
		firstErr = cmp.Or(firstErr, fmt.Errorf("failed delivery %s: %w", response.failure.ID, response.err))
		// A single transient error that exhausts its retries may be specific to one event. Consecutive errors affect the
		// subscription.
		if !client.IsPermanentError(response.err) {
			transientErrorCount++
		}
		if affectsSubscription(response.err) || transientErrorCount > initialWindowSize {
			isStopped = true
		} else if client.IsPermanentError(response.err) && client.GetStatusCode(response.err) != http.StatusConflict { // A 409 probably refers to the subscription's status.
			t.failingEvents = append(t.failingEvents, response.failure)
		}
	}
	for _, failure := range pendingFailures {
		for len(responses) > 0 || inFlightCount >= min(initialWindowSize+successCount, maxWindowSize) {
			receiveResponse()
		}
		if isStopped {
			break
		}
		if err := r.acquireRequestSlot(ctx, t, rate); err != nil {
			firstErr = cmp.Or(firstErr, err)
			break
		}
		inFlightCount++
		go func() {
			defer r.requestSemaphore.Release(1)
			responses <- queueResponse{failure, r.requestRedelivery(ctx, t.ref, failure.ID)}
		}()
	}
	for inFlightCount > 0 {
		receiveResponse()
	}
	if firstErr != nil {
		return fmt.Errorf("%d of %d were queued; the first error was: %w", successCount, len(pendingFailures), firstErr)
	}
	return nil
}

func (r *jobRun) requestRedelivery(ctx context.Context, ref webhook.Ref, failedDeliveryID string) error {
	key := redeliveryKey{ref.OrganizationID, failedDeliveryID}
	sendRequestOnce, _ := r.requestsByKey.LoadOrStore(key, sync.OnceValue(func() error {
		// A concurrent delete may list the failed delivery as redelivered before the
		// response arrives, and even a request that fails may have queued the event.
		r.lifecycle.RecordActivity(ref)
		defer r.lifecycle.RecordActivity(ref)
		err := r.api.RedeliverFailure(ctx, ref.OrganizationID, failedDeliveryID)
		if err != nil {
			r.requestsByKey.Delete(key) // A later job sends its own request.
		}
		return err
	}))
	err := sendRequestOnce.(func() error)()
	if err == nil {
		r.progress.queuedCount.Add(1)
	}
	return err
}

// affectsSubscription reports whether the subscription's other redeliveries would get the same error.
func affectsSubscription(err error) bool {
	statusCode := client.GetStatusCode(err)
	return client.IsConfigurationError(err) || client.IsInaccessible(err) || client.IsStatusConflict(err) || statusCode == http.StatusForbidden
}
