package health

import (
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// checkFailures reports one subscription's failed deliveries. With isPartial, failures is an incomplete list.
func (c *checker) checkFailures(subscription *webhooksv1.Subscription, failures []*webhooksv1.FailedDelivery, isPartial bool, now time.Time) []Finding {
	pendingFinding, ignoredFinding := categoryFailedDeliveries.newFinding(subscription, ""), categoryIgnoredFailures.newFinding(subscription, "")
	for _, failure := range failures {
		if failure.RedeliveredAt.IsZero() && c.scope.IgnoredEventIDs.Contains(failure.EventID) {
			ignoredFinding.Count++
			ignoredFinding.Period = ignoredFinding.Period.ExtendToTime(failure.FailedAt)
		}
	}
	summary := webhook.SummarizePendingFailures(failures, c.scope.IgnoredEventIDs)
	pendingFinding.Count, pendingFinding.Period, pendingFinding.Deadline = summary.Count, summary.Period, summary.FirstExpiryTime
	var findings []Finding
	if pendingFinding.Count > 0 {
		pendingFinding.EarliestPauseTime = estimatePauseTime(subscription, failures, now)
		pendingFinding.Detail = describeFailures(pendingFinding)
		if isPartial {
			pendingFinding.Detail = "At least " + pendingFinding.Detail
		}
		findings = append(findings, pendingFinding)
	}
	if ignoredFinding.Count > 0 {
		ignoredFinding.Detail = diagnostic.FormatCount(ignoredFinding.Count, "failed delivery is", "failed deliveries are") + " ignored, because of ignored_event_ids."
		findings = append(findings, ignoredFinding)
	}
	return findings
}

// estimatePauseTime returns a lower bound on the time at which the platform pauses the subscription, or zero if no pause is
// due. An active subscription's continuous failures started within webhook.PauseThreshold, or it would already be paused.
func estimatePauseTime(subscription *webhooksv1.Subscription, failures []*webhooksv1.FailedDelivery, now time.Time) time.Time {
	if subscription.Status != webhooksv1.StatusActive || subscription.Kind != webhooksv1.KindPush {
		return time.Time{}
	}
	var pauseTime time.Time
	for _, failure := range failures {
		if candidateTime := failure.FailedAt.Add(webhook.PauseThreshold); candidateTime.After(now) {
			pauseTime = webhook.MinTime(pauseTime, candidateTime)
		}
	}
	return pauseTime
}

// describeFailures formats the Count, Period and EarliestPauseTime of a KindFailedDeliveries finding.
func describeFailures(finding Finding) string {
	text := diagnostic.FormatCount(finding.Count, "failed delivery is", "failed deliveries are") + " waiting for a redelivery."
	if period := finding.Period; !period.From.IsZero() {
		text += " First failure: " + webhook.FormatTime(period.From) + ". Latest failure: " + webhook.FormatTime(period.Until) + "."
	}
	if !finding.EarliestPauseTime.IsZero() {
		text += " If deliveries keep failing, a pause is due at " + webhook.FormatTime(finding.EarliestPauseTime) + " at the earliest."
	}
	return text
}

// mergeFailureFindings merges KindFailedDeliveries findings into one Finding, for describeFailures.
func mergeFailureFindings(findings []Finding) Finding {
	var totalFinding Finding
	for _, finding := range findings {
		totalFinding.Count += finding.Count
		totalFinding.Period = totalFinding.Period.ExtendToTime(finding.Period.From).ExtendToTime(finding.Period.Until)
		totalFinding.EarliestPauseTime = webhook.MinTime(totalFinding.EarliestPauseTime, finding.EarliestPauseTime)
	}
	return totalFinding
}
