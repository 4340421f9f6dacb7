package webhook

import (
	"cmp"
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

const (
	// FailureRetention is the duration for which Moonitoring retains a failed delivery.
	FailureRetention = 30 * 24 * time.Hour
	// ExpiryNotice is the interval before the expiry of held events in which a disabled subscription is reported.
	ExpiryNotice = 2 * 24 * time.Hour
	// PauseThreshold is the duration of continuous delivery failures after which the platform pauses a subscription.
	PauseThreshold = 24 * time.Hour

	// maxRetryDuration is an upper bound on an event's five attempts. An event that is being retried when a hold starts is held too.
	maxRetryDuration = time.Hour
	// maxFailureGap is the longest interval between two failed deliveries of one outage.
	maxFailureGap = PauseThreshold/2 + maxRetryDuration
)

// IsHolding reports whether a subscription with status delivers no events, while Pub/Sub retains them.
func IsHolding(status webhooksv1.Status) bool {
	return status.Valid() && status != webhooksv1.StatusActive
}

// Hold is a period in which a subscription delivers no events. A hold that includes a pause starts with the failures that
// caused the pause, because Pub/Sub backs off from a failing receiver and accumulates a backlog.
type Hold struct {
	// StartTime is the estimated start time of the hold, or zero if it is unknown.
	StartTime time.Time
	// EarliestStartTime is a lower bound on the hold's start time, or zero if StartTime is already a lower bound.
	EarliestStartTime time.Time
	// CreatedAt is the subscription's creation time, or zero. It is a lower bound on the publication time of held events.
	CreatedAt time.Time
}

// EstimateHold estimates the current hold of a subscription from its row and its failed deliveries.
// The API reports no start time, and an edit during the hold changes updated_at.
func EstimateHold(subscription *webhooksv1.Subscription, failures []*webhooksv1.FailedDelivery) Hold {
	hold := Hold{StartTime: subscription.UpdatedAt, CreatedAt: subscription.CreatedAt}
	outage := findLastOutage(failures)
	if outage.Until.Before(subscription.VerifiedAt) {
		outage = Period{} // A resume sets VerifiedAt, so the outage has ended.
	}
	if subscription.Status == webhooksv1.StatusPaused || outage.Until.Sub(outage.From) >= PauseThreshold-maxRetryDuration {
		if pauseTime := MinTime(subscription.UpdatedAt, outage.Until); !pauseTime.IsZero() {
			hold.StartTime = MinTime(pauseTime.Add(-PauseThreshold), outage.From)
		}
		return hold
	}
	lastActiveTime := maxTime(maxTime(subscription.CreatedAt, subscription.VerifiedAt), outage.Until)
	hold.EarliestStartTime = MinTime(lastActiveTime, hold.StartTime)
	return hold
}

// findLastOutage returns the period of the latest continuous failures. It is at most twice PauseThreshold, since a longer outage would have been paused.
func findLastOutage(failures []*webhooksv1.FailedDelivery) Period {
	var failureTimes []time.Time
	for _, failure := range failures {
		failureTimes = append(failureTimes, failure.FailedAt)
	}
	slices.SortFunc(failureTimes, time.Time.Compare)
	var outage Period
	for _, t := range slices.Backward(failureTimes) {
		if outage.From.Sub(t) > maxFailureGap || outage.Until.Sub(t) > 2*PauseThreshold {
			break
		}
		outage = outage.ExtendToTime(t)
	}
	return outage
}

// getOldestEventTime returns a lower bound on the publication time of the events in a hold that began at startTime.
func (h Hold) getOldestEventTime(startTime time.Time) time.Time {
	if startTime.IsZero() {
		return startTime
	}
	return maxTime(startTime.Add(-maxRetryDuration), h.CreatedAt)
}

// GetDeadline returns a lower bound on when the next held event expires, or zero if the hold's start is unknown.
func (h Hold) GetDeadline(now time.Time) time.Time {
	oldestEventTime := h.getOldestEventTime(cmp.Or(h.EarliestStartTime, h.StartTime))
	if oldestEventTime.IsZero() {
		return oldestEventTime
	}
	return maxTime(oldestEventTime.Add(Retention), now)
}

// ExpiresSoon reports whether a held event may expire within ExpiryNotice of now.
func (h Hold) ExpiresSoon(now time.Time) bool {
	deadline := h.GetDeadline(now)
	return !deadline.IsZero() && deadline.Sub(now) <= ExpiryNotice
}

// DescribeDeadline describes when held events may start to expire.
func (h Hold) DescribeDeadline(now time.Time) string {
	text := "Its events are held for seven days from publication"
	switch deadline := h.GetDeadline(now); {
	case deadline.IsZero():
		return text + ". The API didn't report when it stopped delivering."
	case deadline.After(now):
		text += ", and may expire from " + FormatTime(deadline) + "."
	default:
		text += ", and may be expiring now."
	}
	if !h.EarliestStartTime.IsZero() && h.StartTime.Sub(h.EarliestStartTime) > maxRetryDuration {
		text += " The API shows only that it stopped delivering " + Period{h.EarliestStartTime, h.StartTime}.String() + "."
	}
	return text
}

// FindLostPeriod returns the publication period whose events have expired if the hold lasts from StartTime until endTime.
// No API call shows whether any event was published in that period.
func (h Hold) FindLostPeriod(endTime time.Time) (Period, bool) {
	periodStart, periodEnd := h.getOldestEventTime(h.StartTime), endTime.Add(-Retention)
	if periodStart.IsZero() || !periodEnd.After(periodStart) {
		return Period{}, false
	}
	return newCoveringPeriod(periodStart, periodEnd), true
}

// DescribeLoss returns a message about the expired events of lostPeriod, with instructions to retrieve their data.
func DescribeLoss(lostPeriod Period) string {
	return "Any undelivered events that were published " + lostPeriod.String() + " have expired, and can't be sent again. " +
		"To get the missing data, read the records that changed in that period from Moonitoring's data APIs."
}

// FormatTime formats t for a message.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
