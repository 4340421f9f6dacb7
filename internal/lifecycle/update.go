package lifecycle

import (
	"context"
	"errors"
	"fmt"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Change is a planned update.
type Change struct {
	Ref webhook.Ref
	// PriorSettings and PriorStatus are the subscription's settings and status at plan time.
	PriorSettings   webhook.Settings
	PriorStatus     webhooksv1.Status
	DesiredSettings webhook.Settings
}

// StatusInaccessible is the status in state of a subscription whose Organization can't be read. The API never returns it.
const StatusInaccessible webhooksv1.Status = "inaccessible"

// HasEdits reports whether DesiredSettings differs from PriorSettings.
func (c Change) HasEdits() bool { return len(c.DesiredSettings.ListChangedFields(c.PriorSettings)) > 0 }

// NeedsWrite reports whether the change requires an API request. An unrecognized PriorStatus isn't treated as drift.
func (c Change) NeedsWrite() bool {
	hasStatusDrift := c.PriorStatus == StatusInaccessible || (c.PriorStatus.Valid() && c.PriorStatus != c.DesiredSettings.GetDesiredStatus())
	return hasStatusDrift || c.HasEdits()
}

// UpdateSubscription applies change and returns the last observed subscription. Result.Subscription is nil if change requires no
// request, or if the first read fails.
func (m *Manager) UpdateSubscription(ctx context.Context, change Change) (Result, error) {
	if !change.NeedsWrite() {
		return Result{}, nil
	}
	m.run.recordWrite()
	m.waitForPlannedResume(ctx, change)
	writer := m.receivers.getWriter(change.Ref)
	c := convergence{expectedSettings: []webhook.Settings{change.PriorSettings}, desiredSettings: change.DesiredSettings, lastObservedWrite: writer.latestWrite.Load()}
	var result Result
	var err error
	if c.lastObservedWrite != nil && isConverged(*c.lastObservedWrite, change.DesiredSettings) {
		// A redelivery in this apply has already resumed the subscription, so no request is required.
		c.currentSubscription = *c.lastObservedWrite
	} else if c.currentSubscription, err = m.api.GetSubscription(ctx, change.Ref); err != nil {
		return Result{}, explainDeletedSubscription(err)
	}
	if result.HeldSubscription = writer.pausedSubscription.Load(); webhook.IsHolding(c.currentSubscription.Status) {
		result.HeldSubscription = c.currentSubscription.Subscription
	}
	currentSubscription, err := m.convergeSubscription(ctx, c)
	if err != nil && !errors.Is(err, client.ErrSubscriptionDeleted) {
		currentSubscription, err = m.checkFailedUpdate(ctx, c.currentSubscription, currentSubscription, change.DesiredSettings, err)
	}
	if pausedSubscription := writer.pausedSubscription.Load(); pausedSubscription != nil && currentSubscription.Status == webhooksv1.StatusActive && change.PriorStatus != webhooksv1.StatusPaused {
		result.Warnings = append(result.Warnings, m.newUnplannedResumeWarning(ctx, pausedSubscription))
	}
	result.Subscription = currentSubscription.Subscription
	return result, explainDeletedSubscription(err)
}

func explainDeletedSubscription(err error) error {
	if errors.Is(err, client.ErrSubscriptionDeleted) {
		return diagnostic.WithNextStep(err, "It was deleted after the plan was made. Make a new plan, which creates it again.")
	}
	return err
}

// checkFailedUpdate rereads the subscription after a failed update, because a write whose response was lost may have
// been applied.
func (m *Manager) checkFailedUpdate(ctx context.Context, previousSubscription, lastObservedSubscription client.VersionedSubscription, desiredSettings webhook.Settings, cause error) (client.VersionedSubscription, error) {
	ctx, cancel := newCleanupContext(ctx)
	defer cancel()
	currentSubscription, err := m.api.GetSubscription(ctx, webhook.NewRef(previousSubscription.Subscription))
	switch {
	case err != nil:
		return lastObservedSubscription, diagnostic.WithOutcome(cause, "The subscription couldn't be read afterwards. The next plan shows what is left to do.")
	case isConverged(currentSubscription, desiredSettings):
		return currentSubscription, nil
	case previousSubscription.Status == webhooksv1.StatusActive && currentSubscription.Status == webhooksv1.StatusPendingVerification && !desiredSettings.NeedsPatch(currentSubscription.Subscription):
		return m.restoreAddress(ctx, currentSubscription, webhook.ExtractSettings(previousSubscription.Subscription), cause)
	case !errors.As(cause, new(*challengeError)):
		if previousSubscription.URL != currentSubscription.URL && webhook.ExtractSettings(currentSubscription.Subscription).URL == desiredSettings.URL {
			cause = diagnostic.WithOutcome(cause, "The subscription already has the new url.")
		}
		return currentSubscription, cause
	case currentSubscription.Status == webhooksv1.StatusActive:
		return currentSubscription, diagnostic.WithOutcome(cause, "Nothing was changed, and the old address keeps receiving.")
	}
	return currentSubscription, diagnostic.WithOutcome(cause, fmt.Sprintf("The subscription has the planned settings but is still %s, and holds each event until seven days after it was published.", currentSubscription.Status))
}

// restoreAddress restores the URL and audience of previousSettings, on a server that stored the new address before verifying
// it.
func (m *Manager) restoreAddress(ctx context.Context, currentSubscription client.VersionedSubscription, previousSettings webhook.Settings, cause error) (client.VersionedSubscription, error) {
	currentSettings := webhook.ExtractSettings(currentSubscription.Subscription)
	restoredSettings := currentSettings
	restoredSettings.URL, restoredSettings.Audience = previousSettings.URL, previousSettings.Audience
	currentSubscription, err := m.convergeSubscription(ctx, convergence{currentSubscription: currentSubscription, expectedSettings: []webhook.Settings{currentSettings}, desiredSettings: restoredSettings})
	if err != nil {
		return currentSubscription, diagnostic.WithOutcome(cause, "Restoring the old address failed too: "+diagnostic.FormatCause(err)+". No events are delivered until an address is verified. Each event is held for seven days, and then expires.")
	}
	return currentSubscription, diagnostic.WithOutcome(cause, "The old address was restored, and keeps receiving.")
}
