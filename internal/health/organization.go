package health

import (
	"context"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type organizationResult struct {
	organizationID string
	// isListed is false if the subscriptions couldn't be listed.
	isListed bool
	// selectedSubscriptions holds the subscriptions in the scope, including unreadable rows.
	selectedSubscriptions []*webhooksv1.Subscription
	findings              []Finding
}

func (c *checker) checkOrganization(ctx context.Context, organizationID string) organizationResult {
	if _, err := webhook.ParseID(organizationID); err != nil {
		return organizationResult{findings: []Finding{{Category: categoryInvalidOrganizationID, Detail: diagnostic.FormatSentence(err.Error())}}}
	}
	subscriptions, err := c.ListSubscriptions(ctx, organizationID)
	switch {
	case client.IsInaccessible(err):
		return organizationResult{findings: []Finding{{Category: categoryInaccessible, OrganizationID: organizationID, Detail: diagnostic.FormatSentence(diagnostic.FormatCause(err))}}}
	case err != nil:
		return organizationResult{findings: []Finding{c.reportReadError(organizationID, "the subscriptions couldn't be listed", err)}}
	}
	selectedSubscriptions, findings := c.selectSubscriptions(organizationID, subscriptions)
	if readableSubscriptions := filterReadableRows(selectedSubscriptions); len(readableSubscriptions) > 0 {
		findings = slices.Concat(findings, findDuplicates(filterReadableRows(subscriptions), readableSubscriptions), c.checkDeliveries(ctx, organizationID, readableSubscriptions))
	}
	return organizationResult{organizationID: organizationID, isListed: true, selectedSubscriptions: selectedSubscriptions, findings: findings}
}

// selectSubscriptions returns the subscriptions in the scope, and findings for those that are unmanaged or unreadable.
func (c *checker) selectSubscriptions(organizationID string, subscriptions []*webhooksv1.Subscription) (selectedSubscriptions []*webhooksv1.Subscription, findings []Finding) {
	hasDestinations := c.scope.Destinations != nil
	for _, subscription := range subscriptions {
		matchesDestination := hasDestinations && c.scope.Destinations.Matches(subscription)
		isManaged := c.managedIDs[subscription.ID]
		isSelected := matchesDestination || isManaged || (!hasDestinations && c.scope.SubscriptionIDs == nil)
		isUnmanaged := c.scope.ShouldReportUnmanaged && !isManaged && (matchesDestination || !hasDestinations)
		if isSelected {
			selectedSubscriptions = append(selectedSubscriptions, subscription)
		}
		if err := client.GetUnreadableError(subscription); err != nil {
			category := categoryUnsupportedSubscription
			if !isSelected && !isUnmanaged && !c.lacksSelectorField(subscription) {
				category.Severity = SeverityNotice
			}
			findings = append(findings, Finding{Category: category, OrganizationID: organizationID, SubscriptionID: subscription.ID, Detail: diagnostic.FormatSentence(diagnostic.FormatCause(err))})
		} else if isUnmanaged {
			findings = append(findings, newUnmanagedFinding(subscription))
		}
	}
	return selectedSubscriptions, findings
}

// lacksSelectorField reports whether an unreadable row lacks the field that the scope selects by, and so may be in the scope.
func (c *checker) lacksSelectorField(row *webhooksv1.Subscription) bool {
	lacksDestination := row.URL == "" && row.ServiceAccount == "" && (row.Kind == "" || row.Kind.Valid())
	return (c.scope.Destinations != nil && lacksDestination) || (c.scope.SubscriptionIDs != nil && row.ID == "")
}

func filterReadableRows(rows []*webhooksv1.Subscription) []*webhooksv1.Subscription {
	return slices.DeleteFunc(slices.Clone(rows), func(row *webhooksv1.Subscription) bool { return client.GetUnreadableError(row) != nil })
}

// checkDeliveries reports the status and the failed deliveries of each of an Organization's subscriptions.
func (c *checker) checkDeliveries(ctx context.Context, organizationID string, subscriptions []*webhooksv1.Subscription) []Finding {
	var findings []Finding
	// A partial list still proves that deliveries have failed.
	failures, err := c.ListFailures(ctx, organizationID)
	if err != nil {
		findings = append(findings, c.reportReadError(organizationID, "the failed deliveries couldn't be counted", err))
	}
	failuresBySubscription := map[string][]*webhooksv1.FailedDelivery{}
	for _, failure := range failures {
		failuresBySubscription[failure.SubscriptionID] = append(failuresBySubscription[failure.SubscriptionID], failure)
	}
	now := c.API.GetServerTime()
	for _, subscription := range subscriptions {
		failures := failuresBySubscription[subscription.ID]
		findings = append(findings, checkStatus(subscription, failures, now)...)
		findings = append(findings, c.checkFailures(subscription, failures, err != nil, now)...)
	}
	return findings
}
