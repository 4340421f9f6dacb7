package health

import (
	"maps"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// checkCoverage reports each Organization, destination and subscription ID of the scope
// that selected no subscription, so that an incomplete check is never reported as healthy.
func (c *checker) checkCoverage(results []organizationResult, selectedSubscriptions []*webhooksv1.Subscription) []Finding {
	if len(results) == 0 {
		return []Finding{{Category: categoryEmptyScope, Detail: "The list of Organizations is empty."}}
	}
	findings := c.findOrganizationsWithoutSubscription(results)
	// An Organization whose list request failed already has a finding, and may contain the missing subscriptions.
	if slices.ContainsFunc(results, func(result organizationResult) bool { return !result.isListed }) {
		return findings
	}
	if c.scope.Destinations != nil {
		if unmatchedDestinations := c.scope.Destinations.DescribeUnmatchedDestinations(selectedSubscriptions); unmatchedDestinations != "" {
			findings = append(findings, Finding{Category: categoryUnmatchedDestination, Detail: "No subscription delivers to " + unmatchedDestinations + "."})
		}
	} else if c.scope.SubscriptionIDs != nil && len(c.managedIDs) == 0 && !c.scope.ShouldReportUnmanaged {
		findings = append(findings, Finding{Category: categoryEmptyScope, Detail: "The list subscription_ids is empty."})
	}
	missingIDs := maps.Clone(c.managedIDs)
	for _, subscription := range selectedSubscriptions {
		delete(missingIDs, subscription.ID)
	}
	for id := range missingIDs {
		findings = append(findings, Finding{Category: categorySubscriptionNotFound, SubscriptionID: id, Detail: "None of the Organizations has this subscription."})
	}
	return findings
}

func (c *checker) findOrganizationsWithoutSubscription(results []organizationResult) []Finding {
	detail := "It has no subscriptions."
	if c.scope.Destinations != nil {
		detail = "None of its subscriptions delivers to one of the destinations."
	} else if c.scope.SubscriptionIDs != nil {
		// A selection by ID needn't cover every Organization.
		return nil
	}
	var findings []Finding
	for _, result := range results {
		if result.isListed && len(result.selectedSubscriptions) == 0 {
			findings = append(findings, Finding{Category: categoryNoSubscription, OrganizationID: result.organizationID, Detail: detail})
		}
	}
	return findings
}

// reportPullBacklogs returns one notice for all active pull subscriptions, whose unread events no API call reports.
func reportPullBacklogs(subscriptions []*webhooksv1.Subscription) []Finding {
	pullCount := 0
	for _, subscription := range subscriptions {
		if subscription.Kind == webhooksv1.KindPull && subscription.Status == webhooksv1.StatusActive {
			pullCount++
		}
	}
	if pullCount == 0 {
		return nil
	}
	return []Finding{{Category: categoryPullBacklog, Count: pullCount,
		Detail: "Unread events weren't checked for " + diagnostic.FormatCount(pullCount, "pull subscription", "pull subscriptions") + ". Monitor the consumer itself."}}
}
