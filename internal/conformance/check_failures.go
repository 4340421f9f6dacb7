package conformance

import (
	"fmt"
	"net/url"
	"slices"
	"time"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// maxSampledFailures bounds the failed deliveries that one check reads.
const maxSampledFailures = 1000

type failedDelivery = webhooksv1.FailedDelivery

// sampleFailures lists up to maxSampledFailures failed deliveries with client.Client, and skips the check if there are none.
func (p *probe) sampleFailures(filter client.FailureFilter) (failures []*failedDelivery, isTruncated bool) {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	if p.isFinished() {
		return nil, false
	}
	failures, isTruncated, err := client.CollectFirst(p.api.client.ListFailedDeliveries(p.ctx, p.api.organizationID, filter), maxSampledFailures)
	p.assertClientCall(err)
	p.requirePrecondition(len(failures) > 0, preconditionFailedDelivery)
	return failures, isTruncated
}

var allFailuresFilter = client.FailureFilter{IncludeRedelivered: true}

func checkFailedDeliveries(p *probe) string {
	failures, _ := p.sampleFailures(allFailuresFilter)
	hasRedeliveredAt := false
	for _, failure := range failures {
		p.assertCondition(!failure.FailedAt.IsZero(), "a failed delivery has no %s", webhooksv1.FailedDeliveryFieldFailedAt)
		hasRedeliveredAt = hasRedeliveredAt || !failure.RedeliveredAt.IsZero()
	}
	const observedBehavior = "the provider can read id, subscription_id and failed_at"
	if !hasRedeliveredAt {
		return observedBehavior + "; none has redelivered_at, which the assumption redelivery covers"
	}
	return observedBehavior + ", and redelivered_at"
}

// checkFailureLag compares drainTime with the minimum of failed_at minus event_time.
// It uses the minimum, because held and redelivered events fail long after their event_time.
func checkFailureLag(p *probe) string {
	failures, isTruncated := p.sampleFailures(allFailuresFilter)
	var delays []time.Duration
	for _, failure := range failures {
		if !failure.EventTime.IsZero() && !failure.FailedAt.IsZero() {
			delays = append(delays, failure.FailedAt.Sub(failure.EventTime))
		}
	}
	if len(delays) == 0 {
		p.finishCheck(AssumptionUnchecked, "a caller can't make a delivery fail, and the existing failed deliveries have no event_time")
		return ""
	}
	p.requirePrecondition(p.drainTime > 0, "a MOONITORING_DRAIN_TIME above zero")
	shortestDelay := slices.Min(delays)
	observedBehavior := fmt.Sprintf("the shortest time from event_time to failed_at is %s, and drain_time is %s", diagnostic.FormatDuration(shortestDelay), diagnostic.FormatDuration(p.drainTime))
	if isTruncated && shortestDelay > p.drainTime {
		p.finishCheck(AssumptionUnchecked, observedBehavior+", but the failed deliveries that were read may all come from one backlog")
	}
	p.assertCondition(shortestDelay <= p.drainTime, "%s, so a delete may lose events. Raise drain_time and MOONITORING_DRAIN_TIME", observedBehavior)
	return describePartialResult(observedBehavior, "the longest time, and the delay until a failure is listed")
}

func checkRedelivery(p *probe) string {
	failures, _ := p.sampleFailures(client.FailureFilter{})
	p.requirePrecondition(p.AllowsRedelivery, preconditionRedeliverFlag)
	index := slices.IndexFunc(failures, func(failure *failedDelivery) bool {
		s := p.preexistingSubscriptions[failure.SubscriptionID]
		return s != nil && s.Status == webhooksv1.StatusActive
	})
	p.requirePrecondition(index >= 0, "a failed delivery of an active subscription")
	if p.isFinished() {
		return ""
	}
	targetFailure := failures[index]
	p.assertSuccess(p.sendRequest(request{
		operation: webhooksv1.RedeliverFailedDelivery, id: targetFailure.ID,
		header: map[string]string{webhooksv1.RedeliverFailedDeliveryParameterIdempotencyKey: uuid.New().String()},
	}))
	// Deletion protection requires only that targetFailure is no longer listed as pending.
	p.assertWithinReadLag(func() bool {
		pendingFailures, _, err := client.CollectFirst(p.api.client.ListFailedDeliveries(p.ctx, p.api.organizationID, client.FailureFilter{}), 2*maxSampledFailures)
		p.assertClientCall(err)
		return !slices.ContainsFunc(pendingFailures, func(failure *failedDelivery) bool { return failure.ID == targetFailure.ID })
	}, "failed delivery %s was redelivered, but is still listed without %s", targetFailure.ID, webhooksv1.FailedDeliveryFieldRedeliveredAt)
	return describePartialResult("failed delivery "+targetFailure.ID+" was redelivered, and is no longer listed as pending", "its arrival")
}

func checkFailureFilters(p *probe) string {
	failures, _ := p.sampleFailures(allFailuresFilter)
	if p.isFinished() {
		return ""
	}
	// Each filter value matches no failed delivery, so the expected page is empty.
	for _, filter := range [][2]string{
		{webhooksv1.ListFailedDeliveriesParameterSubscriptionID, uuid.New().String()},
		{webhooksv1.ListFailedDeliveriesParameterSince, failures[0].FailedAt.AddDate(1, 0, 0).Format(time.RFC3339)},
		{webhooksv1.ListFailedDeliveriesParameterUntil, failures[0].FailedAt.AddDate(-1, 0, 0).Format(time.RFC3339)},
	} {
		items, _ := p.fetchPage(webhooksv1.ListFailedDeliveries, url.Values{filter[0]: {filter[1]}})
		p.assertCondition(len(items) == 0, "the filter %s is ignored", filter[0])
	}
	return describePartialResult("subscription_id, since and until restrict the list", "event_type and redelivered")
}

func checkFailureDetails(p *probe) string {
	failures, _ := p.sampleFailures(allFailuresFilter)
	for _, failure := range failures {
		const missingFieldFormat = "a failed delivery has no %s"
		p.assertCondition(failure.EventID != "", missingFieldFormat, webhooksv1.FailedDeliveryFieldEventID)
		p.assertCondition(failure.EventType != "", missingFieldFormat, webhooksv1.FailedDeliveryFieldEventType)
		p.assertCondition(!failure.EventTime.IsZero(), missingFieldFormat, webhooksv1.FailedDeliveryFieldEventTime)
		p.assertCondition(failure.Attempts > 0, missingFieldFormat, webhooksv1.FailedDeliveryFieldAttempts)
		p.assertCondition(!failure.ExpiresAt.IsZero(), missingFieldFormat, webhooksv1.FailedDeliveryFieldExpiresAt)
	}
	p.assertCondition(slices.IsSortedFunc(failures, func(a, b *failedDelivery) int { return b.FailedAt.Compare(a.FailedAt) }), "the list isn't sorted newest first")
	return "each has event_id, event_type, event_time, attempts and expires_at, and the newest comes first"
}
