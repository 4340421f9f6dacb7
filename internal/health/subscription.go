package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func checkStatus(subscription *webhooksv1.Subscription, failures []*webhooksv1.FailedDelivery, now time.Time) []Finding {
	switch status := subscription.Status; {
	case status == webhooksv1.StatusActive:
		return nil
	case !status.Valid():
		return []Finding{categoryUnsupportedSubscription.newFinding(subscription, fmt.Sprintf("It has the status %q, which this release doesn't know.", transport.SanitizeText(string(status))))}
	}
	hold := webhook.EstimateHold(subscription, failures)
	category, cause := classifyHold(subscription, hold, now)
	holdFinding := category.newFinding(subscription, cause+" "+hold.DescribeDeadline(now))
	holdFinding.Deadline = hold.GetDeadline(now)
	findings := []Finding{holdFinding}
	if period, ok := hold.FindLostPeriod(now); ok {
		lossFinding := categoryExpired.newFinding(subscription, webhook.DescribeLoss(period))
		lossFinding.Period = period
		findings = append(findings, lossFinding)
	}
	return findings
}

func classifyHold(subscription *webhooksv1.Subscription, hold webhook.Hold, now time.Time) (category Category, cause string) {
	const unverifiedCause, disabledCause = "The address hasn't passed the challenge.", "Disabled by its owner."
	switch status := subscription.Status; {
	case status == webhooksv1.StatusPaused:
		return categoryPaused, diagnostic.FormatSentence("paused by the platform: " + cmp.Or(transport.SanitizeText(subscription.PausedReason), "no reason was given"))
	case status == webhooksv1.StatusPendingVerification:
		return categoryUnverified, unverifiedCause
	case (webhook.Hold{StartTime: hold.StartTime, CreatedAt: hold.CreatedAt}).ExpiresSoon(now):
		return categoryDisabledNearExpiry, disabledCause
	case hold.ExpiresSoon(now):
		return categoryDisabledStartUnknown, disabledCause
	}
	return categoryDisabled, disabledCause
}

func newUnmanagedFinding(subscription *webhooksv1.Subscription) Finding {
	destination := transport.SanitizeText(cmp.Or(subscription.ServiceAccount, webhook.GetHost(subscription.URL)))
	return categoryUnmanaged.newFinding(subscription, fmt.Sprintf("It isn't among subscription_ids. It is a %s subscription for %s, and %.100s.",
		subscription.Kind, destination, transport.SanitizeText(string(subscription.Status))))
}

// findDuplicates reports each subscription that sends one of an older subscription's event types to the same destination, if
// either is in selectedSubscriptions. Disabled subscriptions are skipped, because they deliver no events.
func findDuplicates(subscriptions, selectedSubscriptions []*webhooksv1.Subscription) []Finding {
	if len(subscriptions) < 2 {
		return nil
	}
	isSelected := make(map[*webhooksv1.Subscription]bool, len(selectedSubscriptions))
	for _, subscription := range selectedSubscriptions {
		isSelected[subscription] = true
	}
	type route struct{ url, serviceAccount, eventType string }
	var findings []Finding
	// firstSubscriptionByRoute prefers a selected subscription, so that two unselected duplicates can't mask a selected one.
	firstSubscriptionByRoute := map[route]*webhooksv1.Subscription{}
	for _, subscription := range subscriptions {
		if subscription.Status == webhooksv1.StatusDisabled {
			continue
		}
		settings := webhook.ExtractSettings(subscription)
		var originalSubscription *webhooksv1.Subscription
		var sharedTypes []string
		for _, name := range settings.EventTypes {
			key := route{settings.URL, settings.ServiceAccount, name}
			firstSubscription := firstSubscriptionByRoute[key]
			if firstSubscription != nil && (isSelected[firstSubscription] || isSelected[subscription]) && (originalSubscription == nil || originalSubscription == firstSubscription) {
				originalSubscription, sharedTypes = firstSubscription, append(sharedTypes, name)
			}
			if firstSubscription == nil || (!isSelected[firstSubscription] && isSelected[subscription]) {
				firstSubscriptionByRoute[key] = subscription
			}
		}
		if originalSubscription != nil {
			findings = append(findings, categoryDuplicate.newFinding(subscription,
				fmt.Sprintf("It sends %s to the same destination as subscription %s.", transport.SanitizeText(strings.Join(sharedTypes, ", ")), originalSubscription.ID)))
		}
	}
	return findings
}
