package redelivery

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// MinRate is the lowest Job.Rate that users may set.
const MinRate ratelimit.Rate = 0.1

// Job selects the subscriptions and failed deliveries to recover. A zero-valued filter matches every failed delivery.
type Job struct {
	// OrganizationIDs may contain duplicates. Elements that aren't UUIDs are skipped.
	OrganizationIDs []string
	// SubscriptionID selects one subscription. If it is empty, Destinations selects the subscriptions.
	SubscriptionID string
	Destinations   webhook.Destinations

	EventType string
	// Since is inclusive and Until is exclusive. MaxAge replaces Since, and uses the API's clock.
	Since, Until time.Time
	MaxAge       time.Duration
	// EventIDs and FailedDeliveryIDs match no failed delivery if they are empty but not nil.
	EventIDs, FailedDeliveryIDs []string

	// Rate defaults to ratelimit.DefaultRate.
	Rate ratelimit.Rate
	// WatchTimeout is the upper bound on the duration of the watch step. A value of 0 skips the step.
	WatchTimeout time.Duration
	// IsAutomatic downgrades the error for an argument without matches to a warning.
	IsAutomatic bool

	eventIDSet          webhook.EventIDs
	failedDeliveryIDSet map[string]bool
}

// Result is the outcome of RunJob, which is valid even if the error is non-nil, or the outcome that PreviewJob predicts.
type Result struct {
	// HasWork is true if there is a subscription to resume or a failed delivery to queue, or if reading an Organization
	// failed.
	HasWork bool
	// ResumedCount counts the resumed paused subscriptions. QueuedCount counts each event once, regardless of the round
	// count.
	ResumedCount, QueuedCount int
	// FailedCount counts the subscriptions that didn't recover, and the Organizations that couldn't be read.
	FailedCount int
	// LostPeriods are the periods in which held events of the resumed subscriptions expired.
	LostPeriods []webhook.Period
	// Summary is the user-facing description of the counts. An error from RunJob includes it.
	Summary  string
	Warnings []diagnostic.Warning
}

func (j Job) normalizeFields() Job {
	j.OrganizationIDs = slices.Compact(slices.Sorted(slices.Values(webhook.FilterValidIDs(j.OrganizationIDs))))
	j.SubscriptionID, j.EventType = webhook.NormalizeIdentifier(j.SubscriptionID), webhook.NormalizeIdentifier(j.EventType)
	j.Rate = cmp.Or(j.Rate, ratelimit.DefaultRate)
	j.eventIDSet, j.failedDeliveryIDSet = webhook.NewEventIDs(j.EventIDs...), map[string]bool{}
	for _, id := range j.FailedDeliveryIDs {
		j.failedDeliveryIDSet[normalizeFailedDeliveryID(id)] = true
	}
	return j
}

// normalizeFailedDeliveryID ignores letter case only in a UUID. Any other ID is opaque.
func normalizeFailedDeliveryID(id string) string {
	if uuid, err := webhook.ParseID(id); err == nil {
		return uuid
	}
	return strings.TrimSpace(id)
}

// getPeriodStart returns the start of the period that the job selects. now is the API server's time.
func (j Job) getPeriodStart(now time.Time) time.Time {
	if j.MaxAge > 0 {
		return now.Add(-j.MaxAge)
	}
	return j.Since
}
