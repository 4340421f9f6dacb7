package redelivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// selection has an element for each of a job's Organizations.
type selection []*organization

type organization struct {
	outcome
	targets []*target
	// subscriptionCount includes the subscriptions that the job doesn't select.
	subscriptionCount int
	// isErrorPermanent is true if the Organization's read error isn't retryable.
	isErrorPermanent bool
}

// outcome is the final result for a subscription, or for an Organization if ref.ID is empty.
type outcome struct {
	ref        webhook.Ref
	skipReason *skipReason
	err        error
}

// target is a selected subscription. Only one goroutine uses it at a time.
type target struct {
	outcome
	subscription *webhooksv1.Subscription
	failures     classifiedFailures

	isResumed  bool
	lostPeriod *webhook.Period
	// queuedIDs is the set of failed delivery IDs that this run queued, and queuedEventIDs the set of their event IDs.
	queuedIDs, queuedEventIDs map[string]bool
	// lastActivityTime is the local time at which an event was last queued or released.
	lastActivityTime time.Time
	// failingEvents holds the failed deliveries whose redelivery failed or was rejected by the API.
	failingEvents []*webhooksv1.FailedDelivery
}

// classifiedFailures partitions one subscription's failed deliveries by filter match and redelivery status.
type classifiedFailures struct {
	// matchedFailures holds the failed deliveries that match the job's filters, including redelivered and ignored ones.
	matchedFailures []*webhooksv1.FailedDelivery
	// pendingFailures holds the failed deliveries to queue, oldest first. repeatedFailures is the subset with a previously
	// redelivered event.
	pendingFailures, repeatedFailures []*webhooksv1.FailedDelivery
	// ignoredCount and excludedCount count failed deliveries that aren't redelivered. overMaxAgeCount is the part of
	// excludedCount that only Job.MaxAge excludes.
	ignoredCount, excludedCount, overMaxAgeCount int
	// lastRedeliveredAt is the latest RedeliveredAt of the selected events, in the API server's time.
	lastRedeliveredAt time.Time
}

// needsResume reports whether t is paused, or is unverified with pending failed deliveries. It is false for a new
// subscription, which the subscription resource is verifying.
func (t *target) needsResume() bool {
	status := t.subscription.Status
	return status == webhooksv1.StatusPaused || (status == webhooksv1.StatusPendingVerification && len(t.failures.pendingFailures) > 0)
}

func (s selection) getTargets() []*target {
	var targets []*target
	for _, o := range s {
		targets = append(targets, o.targets...)
	}
	return targets
}

// selectTargets selects the targets of job from listings that started at or after minListingTime. It calls handleSelection
// concurrently, once for each Organization.
func (s *Service) selectTargets(ctx context.Context, job Job, minListingTime time.Time, handleSelection func(*organization)) selection {
	selectedOrganizations := make(selection, len(job.OrganizationIDs))
	for i, id := range job.OrganizationIDs {
		selectedOrganizations[i] = &organization{ref: webhook.Ref{OrganizationID: id}}
	}
	s.api.RunConcurrently(len(selectedOrganizations), func(i int) {
		o := selectedOrganizations[i]
		err := s.selectSubscriptions(ctx, job, o, minListingTime)
		if err == nil {
			err = s.selectFailures(ctx, job, o.targets, minListingTime)
		}
		if err != nil {
			o.targets, o.skipReason = nil, nil
			if o.err = s.lifecycle.ConfirmAccessRevoked(ctx, o.ref.OrganizationID, err, job.OrganizationIDs...); o.err == nil {
				o.skipReason = skipReasonInaccessible
			}
			o.isErrorPermanent = o.err != nil && (client.IsPermanentError(err) || client.IsConfigurationError(err))
		}
		handleSelection(o)
	})
	return selectedOrganizations
}

func (s *Service) selectSubscriptions(ctx context.Context, job Job, o *organization, minListingTime time.Time) error {
	addTarget := func(subscription *webhooksv1.Subscription) {
		o.targets = append(o.targets, &target{ref: webhook.NewRef(subscription), subscription: subscription, queuedIDs: map[string]bool{}, queuedEventIDs: map[string]bool{}})
	}
	if job.SubscriptionID != "" {
		subscription, err := s.cache.GetCachedSubscription(ctx, webhook.Ref{OrganizationID: o.ref.OrganizationID, ID: job.SubscriptionID})
		if errors.Is(err, client.ErrSubscriptionDeleted) {
			return diagnostic.WithAttribute(err, "subscription_id")
		}
		if err == nil {
			addTarget(subscription)
		}
		return err
	}
	listedSubscriptions, err := s.cache.ListCachedSubscriptions(ctx, o.ref.OrganizationID, time.Since(minListingTime))
	o.subscriptionCount = len(listedSubscriptions)
	for _, subscription := range listedSubscriptions {
		switch {
		case subscription.ID == "", subscription.Kind.Valid() && subscription.URL == "" && subscription.ServiceAccount == "":
			o.skipReason = skipReasonUnreadable
		case job.Destinations.Matches(subscription):
			addTarget(subscription)
		}
	}
	return err
}

// selectFailures sets the failures of targets, which are all in one Organization, from one listing.
func (s *Service) selectFailures(ctx context.Context, job Job, targets []*target, minListingTime time.Time) error {
	if len(targets) == 0 {
		return nil
	}
	failureList, err := s.cache.ListFailures(ctx, targets[0].ref.OrganizationID, time.Since(minListingTime))
	if err != nil {
		return err
	}
	for _, t := range targets {
		failures := failureList.FindBySubscription(t.ref.ID)
		if err := checkFilterFields(job, failures); err != nil {
			return err
		}
		t.failures = s.classifyFailures(job, failures, t.queuedIDs)
	}
	return nil
}

// checkFilterFields returns an error if a row lacks a field that job filters on, because the row would be silently excluded.
func checkFilterFields(job Job, failures []*webhooksv1.FailedDelivery) error {
	for _, failure := range failures {
		switch {
		case failure.EventType == "" && job.EventType != "":
			return &client.UnreadableError{Field: "event_type"}
		case failure.EventID == "" && job.EventIDs != nil:
			return &client.UnreadableError{Field: "event_id"}
		case failure.FailedAt.IsZero() && (job.MaxAge > 0 || !job.Since.IsZero() || !job.Until.IsZero()):
			return &client.UnreadableError{Field: "failed_at"}
		}
	}
	return nil
}

// classifyFailures treats queuedIDs as redelivered, because a listing may be stale. An event that fails again gets a new
// failed delivery ID and time, and remains selected even if the filters exclude the new values.
func (s *Service) classifyFailures(job Job, failures []*webhooksv1.FailedDelivery, queuedIDs map[string]bool) classifiedFailures {
	var c classifiedFailures
	periodStart := job.getPeriodStart(s.api.GetServerTime())
	isRedelivered := func(failure *webhooksv1.FailedDelivery) bool {
		return !failure.RedeliveredAt.IsZero() || queuedIDs[failure.ID]
	}
	redeliveredEventIDs := map[string]bool{}
	for _, failure := range failures {
		if job.matchesFailure(failure, periodStart) {
			c.matchedFailures = append(c.matchedFailures, failure)
			if isRedelivered(failure) && failure.EventID != "" {
				redeliveredEventIDs[failure.EventID] = true
			}
		}
	}
	for _, failure := range failures {
		switch isRepeated := redeliveredEventIDs[failure.EventID]; {
		case s.options.IgnoredEventIDs.Contains(failure.EventID):
			if !isRedelivered(failure) {
				c.ignoredCount++
			}
		case isRedelivered(failure):
			if isRepeated && failure.RedeliveredAt.After(c.lastRedeliveredAt) {
				c.lastRedeliveredAt = failure.RedeliveredAt
			}
		case isRepeated:
			c.pendingFailures, c.repeatedFailures = append(c.pendingFailures, failure), append(c.repeatedFailures, failure)
		case job.matchesFailure(failure, periodStart):
			c.pendingFailures = append(c.pendingFailures, failure)
		default:
			c.excludedCount++
			if job.matchesFailure(failure, job.Since) {
				c.overMaxAgeCount++
			}
		}
	}
	slices.SortFunc(c.pendingFailures, func(a, b *webhooksv1.FailedDelivery) int {
		return cmp.Or(a.FailedAt.Compare(b.FailedAt), cmp.Compare(a.ID, b.ID))
	})
	return c
}

func (j Job) matchesFailure(failure *webhooksv1.FailedDelivery, periodStart time.Time) bool {
	return client.FailureFilter{EventType: j.EventType, Since: periodStart, Until: j.Until, IncludeRedelivered: true}.Matches(failure) &&
		(j.EventIDs == nil || j.eventIDSet.Contains(failure.EventID)) &&
		(j.FailedDeliveryIDs == nil || j.failedDeliveryIDSet[normalizeFailedDeliveryID(failure.ID)])
}
