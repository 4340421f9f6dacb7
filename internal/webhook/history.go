package webhook

import (
	"cmp"
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// minLossGrowth is the minimum increment by which the lost period of a current hold is extended. Without it, every refresh
// of a disabled subscription would produce a different state.
const minLossGrowth = time.Hour

// History is the stored record of a subscription's undelivered events. Its methods return an updated copy.
type History struct {
	// Status, UpdatedAt and VerifiedAt are the subscription's values at the last observation.
	Status                webhooksv1.Status
	UpdatedAt, VerifiedAt time.Time
	// HoldStart is the StartTime of the Hold whose end hasn't been recorded, or zero.
	HoldStart time.Time
	// PendingPeriod is the PendingFailures.Period of the last observation.
	PendingPeriod Period
	LostPeriods   []Period
}

// TrackFailures records a lost period for pending failed deliveries that have expired since the last
// observation. Call it before TrackHold. isComplete is false if pendingFailures comes from a partial list.
func (h History) TrackFailures(currentSubscription *webhooksv1.Subscription, pendingFailures PendingFailures, isComplete bool, now time.Time) History {
	previousPeriod := h.PendingPeriod
	if !isComplete {
		h.PendingPeriod = previousPeriod.ExtendToTime(pendingFailures.Period.From).ExtendToTime(pendingFailures.Period.Until)
		return h
	}
	h.PendingPeriod = pendingFailures.Period
	cutoffTime := now.Add(-FailureRetention)
	hasExpired := !previousPeriod.From.IsZero() && !previousPeriod.From.After(cutoffTime) && (pendingFailures.Count == 0 || pendingFailures.Period.From.After(previousPeriod.From))
	// A redelivered row expires too, so the only remaining evidence of a redelivery is the challenge that precedes it.
	wasRedelivered := h.Status == webhooksv1.StatusActive && h.isVerifiedSince(currentSubscription) && currentSubscription.VerifiedAt.Before(previousPeriod.From.Add(FailureRetention))
	if !hasExpired || wasRedelivered {
		return h
	}
	maxEventAge := maxRetryDuration
	if h.VerifiedAt.After(previousPeriod.From.Add(-PauseThreshold)) && h.VerifiedAt.Before(previousPeriod.Until) {
		maxEventAge = Retention // The events may have been held until a resume.
	}
	h.LostPeriods = AddPeriod(h.LostPeriods, newCoveringPeriod(maxTime(previousPeriod.From.Add(-maxEventAge), currentSubscription.CreatedAt), MinTime(previousPeriod.Until, cutoffTime)))
	return h
}

// TrackHold records the start of currentSubscription's hold, and the lost periods of the current hold and of an ended hold.
// estimatedStartTime is recorded if the hold is new. The end time is derived from currentSubscription, so the result doesn't
// depend on which client resumed the subscription or on the time of the call.
func (h History) TrackHold(currentSubscription *webhooksv1.Subscription, estimatedStartTime, now time.Time) History {
	if IsHolding(h.Status) {
		h.HoldStart = cmp.Or(h.HoldStart, h.UpdatedAt)
	}
	if !currentSubscription.Status.Valid() {
		return h
	}
	if endTime, hasEnded := h.findHoldEnd(currentSubscription, now); hasEnded {
		if lostPeriod, ok := (Hold{StartTime: h.HoldStart, CreatedAt: currentSubscription.CreatedAt}).FindLostPeriod(endTime); ok {
			h.LostPeriods = AddPeriod(h.LostPeriods, lostPeriod)
		}
		h.HoldStart = time.Time{}
	}
	switch {
	case currentSubscription.Status == webhooksv1.StatusPaused:
		h.HoldStart = MinTime(h.HoldStart, estimatedStartTime)
	case IsHolding(currentSubscription.Status):
		h.HoldStart = cmp.Or(h.HoldStart, estimatedStartTime)
	}
	lostPeriod, ok := Hold{StartTime: h.HoldStart, CreatedAt: currentSubscription.CreatedAt}.FindLostPeriod(now)
	if ok && !slices.ContainsFunc(h.LostPeriods, func(recordedPeriod Period) bool {
		return !recordedPeriod.From.After(lostPeriod.From) && lostPeriod.Until.Sub(recordedPeriod.Until) < minLossGrowth
	}) {
		h.LostPeriods = AddPeriod(h.LostPeriods, lostPeriod)
	}
	h.Status, h.UpdatedAt, h.VerifiedAt = currentSubscription.Status, currentSubscription.UpdatedAt, currentSubscription.VerifiedAt
	return h
}

// findHoldEnd returns an upper bound on the end of the recorded hold, if the subscription has been active since.
func (h History) findHoldEnd(currentSubscription *webhooksv1.Subscription, now time.Time) (endTime time.Time, hasEnded bool) {
	// A resume updates VerifiedAt, but an edit of a subscription that remains disabled may also update it.
	isStillDisabled := h.Status == webhooksv1.StatusDisabled && currentSubscription.Status == webhooksv1.StatusDisabled
	switch {
	case h.Status == webhooksv1.StatusActive:
		return cmp.Or(h.UpdatedAt, now), true
	case h.isVerifiedSince(currentSubscription) && !isStillDisabled:
		return currentSubscription.VerifiedAt, true
	}
	return cmp.Or(currentSubscription.UpdatedAt, now), currentSubscription.Status == webhooksv1.StatusActive
}

func (h History) isVerifiedSince(currentSubscription *webhooksv1.Subscription) bool {
	return currentSubscription.VerifiedAt.After(maxTime(h.UpdatedAt, h.VerifiedAt))
}
