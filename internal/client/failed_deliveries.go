package client

import (
	"context"
	"iter"
	"time"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// FailureFilter filters a list of failed deliveries. Since is inclusive and Until is exclusive.
type FailureFilter struct {
	SubscriptionID, EventType string
	Since, Until              time.Time
	IncludeRedelivered        bool
}

// ListFailedDeliveries yields an Organization's failed deliveries that match filter, newest first, with
// one page in memory at a time.
func (c *Client) ListFailedDeliveries(ctx context.Context, organizationID string, filter FailureFilter) iter.Seq2[*webhooksv1.FailedDelivery, error] {
	return filterItems(c.iterateFailurePages(ctx, organizationID, filter), filter.Matches)
}

// ListFailurePages yields all of an Organization's failed deliveries a page at a time, newest first, including redelivered ones.
func (c *Client) ListFailurePages(ctx context.Context, organizationID string) iter.Seq2[[]webhooksv1.FailedDelivery, error] {
	return c.iterateFailurePages(ctx, organizationID, FailureFilter{IncludeRedelivered: true})
}

func (c *Client) iterateFailurePages(ctx context.Context, organizationID string, filter FailureFilter) iter.Seq2[[]webhooksv1.FailedDelivery, error] {
	return c.iteratePages(ctx, filter.toListRequest(organizationID), func(row *failureRow) (webhooksv1.FailedDelivery, error) { return row.decodeFields(filter) })
}

func (f FailureFilter) toListRequest(organizationID string) listRequest {
	query := buildQuery(map[string]string{
		webhooksv1.ListFailedDeliveriesParameterSubscriptionID: f.SubscriptionID,
		webhooksv1.ListFailedDeliveriesParameterEventType:      f.EventType,
		webhooksv1.ListFailedDeliveriesParameterUntil:          formatTimeParameter(f.Until),
	})
	if !f.Since.IsZero() {
		// Subtract 1µs in case the server treats since as exclusive. FailureFilter.Matches applies the exact bound.
		query.Set(webhooksv1.ListFailedDeliveriesParameterSince, formatTimeParameter(f.Since.Add(-time.Microsecond)))
	}
	if !f.IncludeRedelivered {
		query.Set(webhooksv1.ListFailedDeliveriesParameterRedelivered, "false")
	}
	return listRequest{organizationID: organizationID, Request: webhooksv1.NewListFailedDeliveriesRequest(organizationID), query: query, maxItems: maxPages * pageSize}
}

// Matches reports whether a failed delivery passes the filter.
func (f FailureFilter) Matches(delivery *webhooksv1.FailedDelivery) bool {
	startTime := f.Since
	if delivery.FailedAt.Nanosecond() == 0 {
		// A FailedAt without a fractional part may have been truncated, so compare at one-second precision.
		startTime = startTime.Truncate(time.Second)
	}
	return (f.SubscriptionID == "" || f.SubscriptionID == delivery.SubscriptionID) &&
		(f.EventType == "" || f.EventType == delivery.EventType) &&
		!delivery.FailedAt.Before(startTime) &&
		(f.Until.IsZero() || delivery.FailedAt.Before(f.Until)) &&
		(f.IncludeRedelivered || delivery.RedeliveredAt.IsZero())
}

func formatTimeParameter(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// RedeliverFailure queues a failed delivery for redelivery. An idempotency key prevents retries from queueing duplicates.
func (c *Client) RedeliverFailure(ctx context.Context, organizationID, failedDeliveryID string) error {
	req := request{Request: webhooksv1.NewRedeliverFailedDeliveryRequest(organizationID, failedDeliveryID), targetRef: webhook.Ref{OrganizationID: organizationID}}
	return c.sendAndDecode(ctx, req.withIdempotencyKey(uuid.New().String()), nil)
}
