package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// This file detects the events that a delete would discard, and formats the corresponding errors and warnings.

const (
	// maxFailureListAge lets the deletes in one Organization share a list of its failed deliveries.
	maxFailureListAge = 5 * time.Second
	// forcedInspectionTimeout bounds the reads of a forced delete, which needs them only for its warning.
	forcedInspectionTimeout = 15 * time.Second
)

// undeliveredEvents describes the undelivered events of a subscription that is to be deleted.
type undeliveredEvents struct {
	deletion Deletion
	// subscription is nil if it couldn't be read.
	subscription *webhooksv1.Subscription
	// failedDeliveryCount counts the failed deliveries that are neither redelivered nor ignored.
	failedDeliveryCount int
	// readErr is the error from reading the subscription or its failed deliveries. With force, it makes the description
	// incomplete.
	readErr error
}

type subscriptionReader func(context.Context, webhook.Ref) (*webhooksv1.Subscription, error)

// inspectSubscription calls readSubscription, and concurrently counts the failed deliveries in a list that is at most maxAge old.
// With force, only a missing subscription or Organization is an error.
func (m *Manager) inspectSubscription(ctx context.Context, d Deletion, maxAge time.Duration, readSubscription subscriptionReader) (undeliveredEvents, error) {
	if d.Force.IsEnabled {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, min(forcedInspectionTimeout, transport.GetTimeout(ctx)/4))
		defer cancel()
	}
	inspection := undeliveredEvents{deletion: d}
	var countErr error
	var countGroup sync.WaitGroup
	countCtx, cancelCount := context.WithCancel(ctx)
	defer cancelCount()
	countGroup.Go(func() { inspection.failedDeliveryCount, countErr = m.countFailedDeliveries(countCtx, d.Ref, maxAge) })
	currentSubscription, err := readSubscription(ctx, d.Ref)
	if err != nil {
		cancelCount()
	}
	countGroup.Wait()
	inspection.subscription, inspection.readErr = currentSubscription, cmp.Or(err, countErr)
	switch {
	case errors.Is(err, client.ErrSubscriptionDeleted), client.IsInaccessible(err):
		return inspection, err
	case inspection.readErr == nil, d.Force.IsEnabled:
		return inspection, nil
	}
	return inspection, diagnostic.WithNextStep(fmt.Errorf("the subscription can't be checked for undelivered events: %w", inspection.readErr),
		diagnostic.JoinParagraphs(diagnostic.GetNextStep(inspection.readErr), d.Force.FormatAdvice("delete it without the check")))
}

func (m *Manager) countFailedDeliveries(ctx context.Context, ref webhook.Ref, maxAge time.Duration) (int, error) {
	failures, err := m.listCache.ListFailures(ctx, ref.OrganizationID, maxAge)
	return webhook.SummarizePendingFailures(failures.FindBySubscription(ref.ID), m.options.IgnoredEventIDs).Count, err
}

// mayHoldEvents reports whether Pub/Sub may retain events that no API call lists. Only an active push subscription converts
// each undeliverable event into a failed delivery.
func (c undeliveredEvents) mayHoldEvents() bool {
	isActivePush := c.subscription.Status == webhooksv1.StatusActive && c.subscription.Kind == webhooksv1.KindPush
	return !isActivePush && !c.deletion.isRollback(c.subscription)
}

// checkEventLoss returns an error if an unforced delete could discard undelivered events, and otherwise nil.
func (c undeliveredEvents) checkEventLoss() error {
	if c.failedDeliveryCount == 0 && !c.mayHoldEvents() {
		return nil
	}
	d := c.deletion
	return d.newRefusalError(fmt.Errorf("subscription %s %s. Deleting it would lose those events", d.Ref.ID, c.describeEvents(presentTense)),
		c.formatRedeliveryAdvice(), c.formatHeldEventsAdvice())
}

// newRefusalError attaches next steps to cause: the lossless remedies first, and the force option last.
func (d *Deletion) newRefusalError(cause error, nextSteps ...string) error {
	var deposedNote string
	if d.Successor == nil {
		// Terraform doesn't report to a provider that an object is deposed.
		deposedNote = "If create_before_destroy has already replaced this subscription, it stays in state as a deposed object, and every plan tries to delete it again."
	}
	return diagnostic.WithNextStep(cause, diagnostic.JoinParagraphs(
		d.formatUntaintAdvice(), diagnostic.JoinParagraphs(nextSteps...), deposedNote, d.Force.FormatAdvice("delete it and lose any undelivered events")))
}

func (d *Deletion) explainFailedChallenge(err error) error {
	cause := fmt.Errorf("the receiver didn't pass a challenge, so Pub/Sub may still be retrying events that a delete would lose: %w", err)
	return d.newRefusalError(cause, "Keep the receiver running until the subscription is deleted. "+diagnostic.GetNextStep(err))
}

// formatRedeliveryAdvice returns redelivery instructions for failed deliveries or a paused subscription, which a redelivery
// resumes.
func (c undeliveredEvents) formatRedeliveryAdvice() string {
	status, ref := c.subscription.Status, c.deletion.Ref
	if status != webhooksv1.StatusPaused && (c.failedDeliveryCount == 0 || status == webhooksv1.StatusDisabled) {
		return ""
	}
	var ignoreAdvice string
	if c.failedDeliveryCount > 0 {
		ignoreAdvice = "If the receiver will never accept an event, add that event's ID to the provider's ignored_event_ids. The data source moonitoring_webhook_failed_deliveries lists the IDs."
	}
	// Without -target, the plan would fail on this subscription again.
	return diagnostic.JoinParagraphs(
		"To deliver them, make sure that the receiver works, add this resource and run `terraform apply -target=moonitoring_webhook_redelivery.retry`. Then remove the resource and try again.",
		fmt.Sprintf("  resource \"moonitoring_webhook_redelivery\" \"retry\" {\n    organization_id = %q\n    subscription_id = %q\n  }", ref.OrganizationID, ref.ID),
		ignoreAdvice)
}

func (c undeliveredEvents) formatHeldEventsAdvice() string {
	var nextSteps []string
	if status := c.subscription.Status; c.mayHoldEvents() && status != webhooksv1.StatusActive && status != webhooksv1.StatusPaused {
		nextSteps = append(nextSteps, "To deliver them, keep the subscription in the configuration for now, and apply with enabled = true. Then try again.")
	}
	if c.subscription.Kind == webhooksv1.KindPull {
		nextSteps = append(nextSteps, "Have the consumer read each Pub/Sub subscription in subscription_names until it is empty. "+
			"The provider can't see that, so deleting a pull subscription always needs force. Only events that weren't read are lost.")
	}
	return strings.Join(nextSteps, " ")
}

// verbForms holds the verbs of a subscription's description in one tense: present before the delete, past after the delete.
type verbForms struct{ hasVerb, mayHoldVerb, isVerb string }

var (
	presentTense = verbForms{"has", "may hold", "is"}
	pastTense    = verbForms{"had", "may have held", "was"}
)

// describeEvents returns a predicate for the subject "the subscription", or "" if no undelivered event is known or possible.
func (c undeliveredEvents) describeEvents(verbs verbForms) string {
	if c.readErr != nil {
		return verbs.mayHoldVerb + " undelivered events, which couldn't be counted: " + diagnostic.FormatCause(c.readErr)
	}
	var clauses []string
	if c.failedDeliveryCount > 0 {
		clauses = append(clauses, verbs.hasVerb+" "+diagnostic.FormatCount(c.failedDeliveryCount, "failed delivery", "failed deliveries")+" that nobody "+verbs.hasVerb+" redelivered")
	}
	switch status := c.subscription.Status; {
	case !c.mayHoldEvents():
	case status == webhooksv1.StatusActive:
		clauses = append(clauses, verbs.mayHoldVerb+" unread events, because it "+verbs.isVerb+" a pull subscription")
	default:
		clauses = append(clauses, fmt.Sprintf("%s undelivered events, because it %s %.100s", verbs.mayHoldVerb, verbs.isVerb, transport.SanitizeText(string(status))))
	}
	return strings.Join(clauses, ", and ")
}

// newPlannedLossWarnings describes the events that a forced delete will lose. For a known loss, the summary includes the
// subscription ID, because Terraform consolidates warnings with equal summaries.
func (c undeliveredEvents) newPlannedLossWarnings() []diagnostic.Warning {
	ref, description := c.deletion.Ref, c.describeEvents(presentTense)
	warning := diagnostic.Warning{
		Summary: "Undelivered events of subscription " + ref.ID + " will be lost",
		Detail:  fmt.Sprintf("The subscription, in Organization %s, %s. The apply will delete those events with it.", ref.OrganizationID, description),
	}
	switch {
	case description != "":
	case c.deletion.isRollback(c.subscription):
		return nil
	default:
		warning.Summary = "A forced delete doesn't wait"
		warning.Detail = fmt.Sprintf("Subscription %s has no failed delivery to redeliver, but any event that Pub/Sub is still retrying will be lost.", ref.ID)
	}
	warning.Detail = diagnostic.JoinParagraphs(warning.Detail, c.deletion.Force.FormatPlanNote())
	return []diagnostic.Warning{warning}
}

// newLossWarnings describes the events that a forced delete has lost.
func (c undeliveredEvents) newLossWarnings() []diagnostic.Warning {
	ref, description := c.deletion.Ref, c.describeEvents(pastTense)
	if description == "" {
		return nil
	}
	return []diagnostic.Warning{{
		Summary: "Undelivered events of subscription " + ref.ID + " are lost",
		Detail:  fmt.Sprintf("The delete was forced. The subscription, in Organization %s, %s. Those events were deleted with it.", ref.OrganizationID, description),
	}}
}
