package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	nothingCreatedOutcome = "Nothing was created."
	taintedAdvice         = "It is in state as tainted. To keep it, run `terraform untaint` with the resource's address, and then apply again."
)

// Creation holds the parameters of a create.
type Creation = planrules.Config

// rolledBackError wraps the error of a failed create whose subscription was deleted by the rollback.
type rolledBackError struct{ error }

func (e *rolledBackError) Unwrap() error { return e.error }

// CreateSubscription creates a subscription and converges it to the desired status, or rolls it back. It never adopts an identical
// subscription, which another Terraform state may manage.
func (m *Manager) CreateSubscription(ctx context.Context, creation Creation) (Result, error) {
	m.run.recordWrite()
	result, err := m.checkDuplicatesAndCreate(ctx, &creation)
	return m.reportDeliveryGap(&creation, result, err)
}

func (m *Manager) checkDuplicatesAndCreate(ctx context.Context, creation *Creation) (Result, error) {
	releaseLock, err := m.run.claims.acquireCreateLock(ctx, creation)
	if err != nil {
		return Result{}, diagnostic.WithOutcome(fmt.Errorf("%w while an identical subscription was being created", err), nothingCreatedOutcome)
	}
	defer releaseLock()
	var warnings []diagnostic.Warning
	if !creation.AllowDuplicate {
		if warnings, err = m.rejectDuplicate(ctx, creation); err != nil {
			return Result{}, err
		}
	}
	subscription, err := m.createSubscriptionOrRollBack(ctx, creation)
	if subscription == nil {
		return Result{}, err
	}
	m.recordCreate(creation.OrganizationID)
	m.run.claims.recordWrittenRef(webhook.NewRef(subscription), creation.DuplicateKey(), creation.AllowDuplicate)
	return Result{Subscription: subscription, Warnings: warnings}, err
}

func (m *Manager) createSubscriptionOrRollBack(ctx context.Context, creation *Creation) (*webhooksv1.Subscription, error) {
	currentSubscription, err := m.convergeSubscription(ctx, convergence{organizationID: creation.OrganizationID, desiredSettings: creation.DesiredSettings})
	switch {
	case errors.As(err, new(*client.UnknownOutcomeError)):
		return nil, m.explainUnknownOutcome(ctx, err, creation)
	case err == nil || !currentSubscription.Exists():
		return currentSubscription.Subscription, err
	case errors.Is(err, client.ErrInvalidResponse):
		// Don't roll back: the subscription may be active, and unreadable responses couldn't confirm a delete either.
		return currentSubscription.Subscription, diagnostic.WithOutcome(err, fmt.Sprintf("Subscription %s was created. %s", currentSubscription.ID, taintedAdvice))
	}
	return m.rollBackCreate(ctx, currentSubscription.Subscription, err)
}

// rollBackCreate deletes a new subscription that didn't converge, and returns the subscription if the delete fails. Deletion
// protection doesn't apply, because no apply has reported the subscription as active.
func (m *Manager) rollBackCreate(ctx context.Context, subscription *webhooksv1.Subscription, cause error) (*webhooksv1.Subscription, error) {
	ctx, cancel := newCleanupContext(ctx)
	defer cancel()
	ref := webhook.NewRef(subscription)
	skipRecheck := func() error { return nil }
	if err := retryWrite(ctx, skipRecheck, func() error { return m.api.DeleteSubscription(ctx, ref) }); err != nil && !errors.Is(err, client.ErrSubscriptionDeleted) {
		return subscription, diagnostic.WithOutcome(cause, fmt.Sprintf(
			"Subscription %s was created, and deleting it again failed too: %s. %s", ref.ID, diagnostic.FormatCause(err), taintedAdvice))
	}
	m.run.claims.claimForRemoval(ref)
	if errors.As(cause, new(*challengeError)) {
		cause = diagnostic.WithNextStep(cause, diagnostic.GetNextStep(cause)+" To hold events for a receiver that doesn't exist yet, create the subscription with enabled = false.")
	}
	return nil, &rolledBackError{cause}
}

// explainUnknownOutcome adds to err the IDs of the subscriptions that a create with no usable response may have created.
func (m *Manager) explainUnknownOutcome(ctx context.Context, err error, creation *Creation) error {
	ctx, cancel := newCleanupContext(ctx)
	defer cancel()
	err = diagnostic.WithOutcome(err, "The outcome is unknown: one of the attempts got no usable response, so the subscription may exist although it isn't in state.")
	nextPlanAdvice := "the next plan gives the ID to import, and an apply that finds it creates no second one."
	if creation.AllowDuplicate {
		nextPlanAdvice = "allow_duplicate lets the next apply make a second one, so look first with the data source moonitoring_webhook_subscriptions."
	}
	filter := client.SubscriptionFilter{Kind: string(creation.DesiredSettings.GetKind()), EventType: creation.DesiredSettings.EventTypes[0]}
	candidates, listErr := client.CollectAll(m.api.ListSubscriptions(ctx, creation.OrganizationID, filter))
	if listErr != nil {
		return diagnostic.WithOutcome(err, "The Organization's subscriptions couldn't be listed either. If it exists, "+nextPlanAdvice)
	}
	var identicalIDs []string
	var newestRef webhook.Ref
	for _, candidate := range candidates {
		ref := webhook.NewRef(candidate)
		if isWritten, _ := m.run.claims.wasWritten(ref); !isWritten && webhook.ExtractSettings(candidate).ComputeFingerprint() == creation.DesiredSettings.ComputeFingerprint() {
			newestRef, identicalIDs = ref, append(identicalIDs, ref.ID)
			m.run.claims.recordDiscoveredRef(ref, creation.DuplicateKey())
		}
	}
	var credentialsAdvice string
	if client.IsConfigurationError(err) {
		credentialsAdvice = diagnostic.GetNextStep(err)
	}
	const maxListedIDs = 10
	switch len(identicalIDs) {
	case 0:
		return diagnostic.WithOutcome(err, "No identical subscription exists right now. If one appears later, "+nextPlanAdvice)
	case 1:
		return diagnostic.WithNextStep(err, diagnostic.JoinParagraphs("An identical subscription exists, so that attempt probably created it. Before you apply again, import it, unless another resource manages it:", planrules.FormatImportBlock(newestRef), credentialsAdvice))
	}
	return diagnostic.WithNextStep(err, diagnostic.JoinParagraphs(
		fmt.Sprintf("%d identical subscriptions exist, and the newest are %s. Before you apply again, import the one that no other resource manages:",
			len(identicalIDs), strings.Join(identicalIDs[max(len(identicalIDs)-maxListedIDs, 0):], ", ")), planrules.FormatImportBlock(newestRef), credentialsAdvice))
}
