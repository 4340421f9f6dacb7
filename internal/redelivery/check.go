package redelivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const destinationsAdvice = "Check organization_ids and destinations: a URL prefix must match whole hosts and whole path segments."

// checkSelection reports the arguments that have no match, so that a mistyped filter isn't reported as zero failed
// deliveries. It also returns an error if every Organization has a non-retryable read error.
func (s *Service) checkSelection(ctx context.Context, job Job, selectedOrganizations selection) ([]diagnostic.Warning, error) {
	if len(selectedOrganizations) > 0 && !slices.ContainsFunc(selectedOrganizations, func(o *organization) bool { return !o.isErrorPermanent }) {
		return nil, selectedOrganizations[0].err
	}
	var subscriptions []*webhooksv1.Subscription
	var matchedFailures []*webhooksv1.FailedDelivery
	for _, t := range selectedOrganizations.getTargets() {
		subscriptions, matchedFailures = append(subscriptions, t.subscription), append(matchedFailures, t.failures.matchedFailures...)
	}
	warnings, err := []diagnostic.Warning(nil), s.checkPeriod(job)
	// Skip the match checks after a read error, because the unread Organization may contain the match. An Organization that
	// revoked access doesn't count, because it can't be recovered.
	if !slices.ContainsFunc(selectedOrganizations, func(o *organization) bool { return o.err != nil || o.skipReason == skipReasonUnreadable }) {
		err = cmp.Or(err, checkAnySubscriptionMatches(job, selectedOrganizations, subscriptions), s.checkEventType(ctx, job, subscriptions, matchedFailures), checkFailedDeliveryIDs(job, matchedFailures))
		warnings = slices.Concat(newUnmatchedDestinationWarnings(job, selectedOrganizations, subscriptions), newUnmatchedEventWarnings(job, matchedFailures))
	}
	switch {
	case err == nil:
		return warnings, nil
	case !job.IsAutomatic:
		return nil, err
	}
	return append(warnings, diagnostic.Warning{Summary: "An argument of the redelivery matches nothing", Detail: diagnostic.Explain(err)[0].Detail}), nil
}

func (s *Service) checkPeriod(job Job) error {
	if job.Until.IsZero() || job.getPeriodStart(s.api.GetServerTime()).Before(job.Until) {
		return nil
	}
	return diagnostic.WithAttribute(diagnostic.WithNextStep(errors.New("the argument until isn't later than the start that since or max_age gives, so nothing could match"),
		"Set until to a later time, or make the period start earlier."), "until")
}

// checkAnySubscriptionMatches returns an error if job.Destinations matches none of the listed subscriptions. For an automatic job,
// newUnmatchedDestinationWarnings reports that case instead.
func checkAnySubscriptionMatches(job Job, selectedOrganizations selection, subscriptions []*webhooksv1.Subscription) error {
	listedCount := 0
	for _, o := range selectedOrganizations {
		listedCount += o.subscriptionCount
	}
	if job.IsAutomatic || len(subscriptions) > 0 || listedCount == 0 {
		return nil
	}
	return diagnostic.WithAttribute(diagnostic.WithNextStep(
		fmt.Errorf("no subscription matches destinations; the selected Organizations have %s", diagnostic.FormatCount(listedCount, "other subscription", "other subscriptions")),
		destinationsAdvice+" If the same apply creates the subscriptions or moves them to these destinations, apply that first, with -target on the subscription resource. "+
			"With automatic = true, this is only a warning."), "destinations")
}

// checkEventType validates job.EventType. It requests the optional catalog only if no selected subscription or failed
// delivery has the type.
func (s *Service) checkEventType(ctx context.Context, job Job, subscriptions []*webhooksv1.Subscription, matchedFailures []*webhooksv1.FailedDelivery) error {
	if job.EventType == "" || len(subscriptions) == 0 || len(matchedFailures) > 0 {
		return nil
	}
	subscribedTypes := map[string]bool{}
	for _, subscription := range subscriptions {
		for _, name := range webhook.NormalizeEventTypes(subscription.EventTypes) {
			subscribedTypes[name] = true
		}
	}
	if subscribedTypes[job.EventType] {
		return nil
	}
	if catalog, _ := s.api.ListEventTypes(ctx); catalog[job.EventType].Name != "" {
		return nil
	}
	eventTypeNames := slices.Sorted(maps.Keys(subscribedTypes))
	return diagnostic.WithAttribute(diagnostic.WithNextStep(fmt.Errorf("no selected subscription or failed delivery has the event type %q", job.EventType),
		fmt.Sprintf("Check its spelling. The subscriptions have types such as %.100q.", eventTypeNames[:min(len(eventTypeNames), maxListedOutcomes)])), "event_type")
}

func checkFailedDeliveryIDs(job Job, matchedFailures []*webhooksv1.FailedDelivery) error {
	missingIDs := maps.Clone(job.failedDeliveryIDSet)
	for _, failure := range matchedFailures {
		delete(missingIDs, normalizeFailedDeliveryID(failure.ID))
	}
	if len(missingIDs) == 0 {
		return nil
	}
	return diagnostic.WithAttribute(diagnostic.WithNextStep(
		fmt.Errorf("%s of the selected subscriptions, such as %.200q", diagnostic.FormatCount(len(missingIDs), "ID isn't a failed delivery", "IDs aren't failed deliveries"), slices.Min(slices.Collect(maps.Keys(missingIDs)))),
		"Take the IDs from the attribute id of the data source moonitoring_webhook_failed_deliveries. For the IDs of events, use event_ids. A failed delivery expires after 30 days."), "failed_delivery_ids")
}

func newUnmatchedDestinationWarnings(job Job, selectedOrganizations selection, subscriptions []*webhooksv1.Subscription) []diagnostic.Warning {
	unmatchedDestinations := job.Destinations.DescribeUnmatchedDestinations(subscriptions)
	if unmatchedDestinations == "" {
		return nil
	}
	summary := "Part of destinations selects no subscription"
	if len(subscriptions) == 0 {
		summary = "The redelivery selects no subscription"
	}
	return []diagnostic.Warning{{Summary: summary, Detail: diagnostic.JoinParagraphs(
		"No subscription in "+diagnostic.FormatCount(len(selectedOrganizations), "Organization", "Organizations")+" matches "+unmatchedDestinations+".",
		destinationsAdvice+" If this apply creates or moves the subscriptions, a later run finds them.")}}
}

// newUnmatchedEventWarnings reports unmatched job.EventIDs as a warning, not an error, because a delivered event has no failed
// delivery.
func newUnmatchedEventWarnings(job Job, matchedFailures []*webhooksv1.FailedDelivery) []diagnostic.Warning {
	var matchedIDs []string
	for _, failure := range matchedFailures {
		matchedIDs = append(matchedIDs, failure.EventID)
	}
	missingIDs := slices.DeleteFunc(slices.Clone(job.EventIDs), webhook.NewEventIDs(matchedIDs...).Contains)
	if len(missingIDs) == 0 {
		return nil
	}
	return []diagnostic.Warning{{Summary: "Part of event_ids selects no failed delivery", Detail: fmt.Sprintf(
		"The selection has no failed delivery for %s, such as %.200q. Such an event was delivered, is still held or being retried, failed over 30 days ago, or is excluded by another argument. Or its ID is mistyped.",
		diagnostic.FormatCount(len(missingIDs), "event", "events"), missingIDs[0])}}
}
