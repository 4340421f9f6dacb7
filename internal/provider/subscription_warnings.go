package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func warnOfPossibleReplacement(diags *diag.Diagnostics, attributeName string) {
	diags.AddAttributeWarning(path.Root(attributeName), "Planned as if "+attributeName+" stays the same", fmt.Sprintf(
		"The value of %s won't be known until apply. If it has changed, the subscription must be replaced. "+
			"Terraform then stops with \"inconsistent final plan\" and destroys nothing. If that happens, plan again to see the replacement.", attributeName))
}

func warnPullConsumers(diags *diag.Diagnostics, plan *subscriptionModel) {
	if plan.isPull() {
		diags.AddAttributeWarning(path.Root(webhook.FieldEventTypes), "Pull consumers must read all of subscription_names",
			"Changing event_types creates a new Pub/Sub subscription for new events. Unread events stay in the old Pub/Sub subscription, which is deleted once they are read. "+
				"Make your consumer read every name in subscription_names, or it misses either the new events or the unread ones.")
	}
}

// warnOfFailedDeliveries uses constant summaries, so that Terraform consolidates the warnings. A non-nil listErr means that
// pendingFailures is incomplete. Terraform plans resources in any order, so the next step must be valid with or without a
// redelivery resource in the configuration.
func warnOfFailedDeliveries(diags *diag.Diagnostics, subscription *webhooksv1.Subscription, pendingFailures webhook.PendingFailures, listErr error) {
	if listErr != nil {
		diags.AddWarning("Failed deliveries weren't fully counted", diagnostic.JoinParagraphs(
			fmt.Sprintf("The failed deliveries of Organization %s couldn't all be read: %s. So the failed_delivery_count of subscription %s is a lower bound or null.",
				subscription.OrganizationID, diagnostic.FormatCause(listErr), subscription.ID),
			"To count them, plan again or run `moonitoring health`."))
	}
	if pendingFailures.Count == 0 {
		return
	}
	countText, expiryText := diagnostic.FormatCount(pendingFailures.Count, "failed delivery", "failed deliveries"), "Each expires 30 days after it failed."
	if listErr != nil {
		countText = "at least " + countText
	} else if !pendingFailures.FirstExpiryTime.IsZero() {
		expiryText = "The first expires on " + webhook.FormatTime(pendingFailures.FirstExpiryTime) + "."
	}
	var enableStep string
	if subscription.Status == webhooksv1.StatusDisabled {
		enableStep = " It skips this subscription until enabled is true."
	}
	diags.AddWarning("Failed deliveries are waiting for a redelivery", diagnostic.JoinParagraphs(
		fmt.Sprintf("Subscription %s of Organization %s has %s. %s", subscription.ID, subscription.OrganizationID, countText, expiryText),
		"Once the receiver works, a moonitoring_webhook_redelivery with automatic = true sends them in the next apply, and the plan shows it as a change. "+
			"Without automatic, change its triggers."+enableStep+
			" `moonitoring health` lists every affected subscription."))
}

const heldEventsNote = "Events are held for seven days."

// warnOfNewLoss warns of each lost period that is in updatedHistory but not in previousHistory.
func warnOfNewLoss(diags *diag.Diagnostics, ref webhook.Ref, previousHistory, updatedHistory webhook.History, retentionNote string) {
	for _, period := range updatedHistory.LostPeriods {
		if !slices.Contains(previousHistory.LostPeriods, period) {
			warnOfLoss(diags, ref, period, retentionNote, "")
		}
	}
}

// warnOfLoss includes ref.ID in the summary, so that Terraform doesn't consolidate the warning.
func warnOfLoss(diags *diag.Diagnostics, ref webhook.Ref, lostPeriod webhook.Period, retentionNote, nextStep string) {
	diags.AddWarning(fmt.Sprintf("Events for subscription %s published %s may have expired", ref.ID, lostPeriod), diagnostic.JoinParagraphs(
		fmt.Sprintf("The subscription belongs to Organization %s. %s %s", ref.OrganizationID, retentionNote, webhook.DescribeLoss(lostPeriod)), nextStep))
}

// warnOfStatus warns of a paused or unknown status, and of held events that have expired or expire soon. isResuming is true if
// the plan activates the subscription. Call it after an API request, which synchronizes r.api.Now with the server's clock.
func (r *subscriptionResource) warnOfStatus(ctx context.Context, diags *diag.Diagnostics, privateData privateState, priorState *subscriptionResourceModel, isResuming bool) {
	ref, status := priorState.getRef(), priorState.getStatus()
	switch {
	case !r.isReady(), status == webhooksv1.StatusActive, status == lifecycle.StatusInaccessible: // Read warns of an inaccessible subscription.
		return
	case !status.Valid():
		unknownStatusErr := lifecycle.NewUnknownStatusError(ref.ID, status)
		diags.AddWarning("Unknown subscription status", diagnostic.FormatSentence(unknownStatusErr.Error())+" "+diagnostic.GetNextStep(unknownStatusErr))
		return
	}
	hold, now := webhook.Hold{StartTime: priorState.loadHistory(ctx, diags, privateData).HoldStart, CreatedAt: readTime(priorState.CreatedAt)}, r.api.GetServerTime()
	var nextStep string
	if !isResuming && hold.ExpiresSoon(now) {
		nextStep = hold.DescribeDeadline(now) + " To receive the events that are still held, apply with enabled = true and a working receiver."
	}
	if lostPeriod, ok := hold.FindLostPeriod(now); ok {
		warnOfLoss(diags, ref, lostPeriod, heldEventsNote, nextStep)
	} else if nextStep != "" {
		diags.AddWarning("Held events of subscription "+ref.ID+" expire soon", fmt.Sprintf("The subscription, of Organization %s, is %s. %s", ref.OrganizationID, status, nextStep))
	}
	if isResuming && status == webhooksv1.StatusPaused {
		diags.AddWarning("The platform paused this subscription", diagnostic.JoinParagraphs(
			diagnostic.FormatSentence(fmt.Sprintf("Subscription %s is paused: %s", ref.ID, cmp.Or(transport.SanitizeText(priorState.PausedReason.ValueString()), "no reason was given"))),
			hold.DescribeDeadline(now)+" The apply resumes it if its receiver passes a challenge. Resuming sends the held events, but not the failed deliveries."))
	}
}
