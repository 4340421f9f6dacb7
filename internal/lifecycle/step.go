package lifecycle

import (
	"context"
	"errors"
	"net/http"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// errChangedDuringRetry terminates the retries of a step, so that the next step is selected from the reread subscription.
var errChangedDuringRetry = errors.New("the subscription changed between two attempts")

// runStep sends the next write. If the subscription changes between two attempts, it returns the reread subscription,
// because an attempt whose response was lost may have been applied. checkForConcurrentEdit detects any other cause.
func (c *convergence) runStep(ctx context.Context) (updatedSubscription client.VersionedSubscription, err error) {
	if !c.currentSubscription.Exists() {
		// The client retries a create, with the same idempotency key.
		return c.api.CreateSubscription(ctx, c.organizationID, c.desiredSettings)
	}
	latestSubscription := c.currentSubscription
	recheckSubscription := func() (err error) {
		if latestSubscription, err = c.api.GetSubscription(ctx, webhook.NewRef(c.currentSubscription.Subscription)); err == nil && hasChanged(c.currentSubscription, latestSubscription) {
			return errChangedDuringRetry
		}
		return err
	}
	mayHaveWritten := false
	err = retryWrite(ctx, recheckSubscription, func() (err error) {
		updatedSubscription, err = c.sendNextWrite(ctx, latestSubscription)
		mayHaveWritten = mayHaveWritten || client.GetStatusCode(err) != http.StatusPreconditionFailed
		return err
	})
	switch {
	case !errors.Is(err, errChangedDuringRetry):
		return updatedSubscription, err
	case mayHaveWritten:
		return latestSubscription, nil
	}
	c.currentSubscription = latestSubscription
	return client.VersionedSubscription{}, errSubscriptionChanged
}

// sendNextWrite sends one write request. It disables first and enables last, so that only an address that will receive events is
// challenged.
func (c *convergence) sendNextWrite(ctx context.Context, currentSubscription client.VersionedSubscription) (client.VersionedSubscription, error) {
	ref, status := webhook.NewRef(currentSubscription.Subscription), currentSubscription.Status
	switch {
	case !c.desiredSettings.Enabled && status != webhooksv1.StatusDisabled:
		c.addExpectedSettings(webhook.ExtractSettings(currentSubscription.Subscription), false)
		return c.api.DisableSubscription(ctx, ref)
	case !status.Valid():
		return currentSubscription, NewUnknownStatusError(ref.ID, status)
	case c.desiredSettings.NeedsPatch(currentSubscription.Subscription):
		return c.patchSubscription(ctx, currentSubscription)
	case status == webhooksv1.StatusPendingVerification:
		return c.api.VerifySubscription(ctx, ref)
	}
	return c.api.ResumeSubscription(ctx, ref)
}

// patchSubscription sends all changed settings in one request. If both the address and the event types change, a 422 may not identify
// the invalid field. The retry then patches only the address, for which a 422 means a failed challenge.
func (c *convergence) patchSubscription(ctx context.Context, currentSubscription client.VersionedSubscription) (client.VersionedSubscription, error) {
	settings, addressOnlySettings := c.desiredSettings, c.desiredSettings
	addressOnlySettings.EventTypes = webhook.NormalizeEventTypes(currentSubscription.EventTypes)
	canSplit := currentSubscription.Status == webhooksv1.StatusActive && currentSubscription.Kind == webhooksv1.KindPush &&
		addressOnlySettings.NeedsPatch(currentSubscription.Subscription) && !slices.Equal(addressOnlySettings.EventTypes, c.desiredSettings.EventTypes)
	if canSplit && c.shouldSplitPatch {
		settings = addressOnlySettings
	}
	c.addExpectedSettings(settings, currentSubscription.Status != webhooksv1.StatusDisabled)
	patchedSubscription, err := c.api.UpdateSubscription(ctx, currentSubscription, settings)
	if canSplit && !c.shouldSplitPatch && client.IsGenericRejection(err) {
		c.shouldSplitPatch = true
		return patchedSubscription, &transport.RetryableError{Cause: err}
	}
	return patchedSubscription, err
}
