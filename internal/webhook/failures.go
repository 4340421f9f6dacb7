package webhook

import (
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// PendingFailures summarizes the failed deliveries that are neither redelivered nor ignored.
type PendingFailures struct {
	Count int
	// Period spans the first to the latest failure time. Period and FirstExpiryTime are zero if the API reported no
	// timestamps.
	Period          Period
	FirstExpiryTime time.Time
}

// SummarizePendingFailures summarizes the elements of failures that are neither redelivered nor in ignoredEventIDs.
func SummarizePendingFailures(failures []*webhooksv1.FailedDelivery, ignoredEventIDs EventIDs) PendingFailures {
	var pendingFailures PendingFailures
	for _, failure := range failures {
		if !failure.RedeliveredAt.IsZero() || ignoredEventIDs.Contains(failure.EventID) {
			continue
		}
		pendingFailures.Count++
		pendingFailures.Period = pendingFailures.Period.ExtendToTime(failure.FailedAt)
		expiryTime := failure.ExpiresAt
		if expiryTime.IsZero() && !failure.FailedAt.IsZero() {
			expiryTime = failure.FailedAt.Add(FailureRetention)
		}
		pendingFailures.FirstExpiryTime = MinTime(pendingFailures.FirstExpiryTime, expiryTime)
	}
	return pendingFailures
}
