package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The checks in this file prevent an incorrect endpoint, Organization ID or token from causing state removal or event loss.

// callAPIForExistingSubscription calls sendRequest for the subscription ref in state, and adds the cause to a not-found or access error.
// isRevoked reports whether ref's Organization has revoked access from otherwise valid credentials.
func (s *session) callAPIForExistingSubscription(ctx context.Context, diags *diag.Diagnostics, privateData privateState, ref webhook.Ref, sendRequest func() error) (isRevoked bool, err error) {
	if err = sendRequest(); err == nil {
		return false, nil
	}
	err = s.explainDeploymentMismatch(err, endpointKey.getValue(ctx, diags, privateData), ref)
	if confirmationErr := s.lifecycleManager.ConfirmAccessRevoked(ctx, ref.OrganizationID, err); confirmationErr != nil {
		return false, confirmationErr
	}
	return true, err
}

// explainDeploymentMismatch replaces a not-found or access error with a mismatch error if savedEndpoint and the provider's
// endpoint are different deployments. The mismatch error doesn't wrap client.ErrSubscriptionDeleted.
func (s *session) explainDeploymentMismatch(err error, savedEndpoint string, ref webhook.Ref) error {
	isNotFound := errors.Is(err, client.ErrSubscriptionDeleted) || client.IsInaccessible(err) || client.GetStatusCode(err) == http.StatusUnauthorized
	if !isNotFound || savedEndpoint == "" || client.IsSameDeployment(savedEndpoint, s.api.GetEndpoint()) {
		return err
	}
	mismatchErr := fmt.Errorf("subscription %s was last found at %s, but the provider's endpoint is now %s, where %s", ref.ID, savedEndpoint, s.api.GetEndpoint(), diagnostic.FormatCause(err))
	return diagnostic.WithNextStep(diagnostic.WithOutcome(mismatchErr, "It stays in state."),
		"Set endpoint or MOONITORING_ENDPOINT back, with that deployment's credentials. Each deployment needs a state of its own.")
}

const offboardingAdvice = "If the customer has left, remove its subscription from the configuration, unless you already have. An apply then removes it from state."

func explainRevokedAccess(err error) error {
	return diagnostic.WithNextStep(err, "The credentials work for other Organizations, so this one has withdrawn access. Ask it to restore access. "+offboardingAdvice)
}

func warnOfInaccessibleOrganization(diags *diag.Diagnostics, ref webhook.Ref) {
	diags.AddWarning("An Organization is inaccessible", diagnostic.JoinParagraphs(fmt.Sprintf(
		`These credentials work for other Organizations, but can't read Organization %s. While its subscription %s is in the configuration, it has the status "inaccessible" and can't be edited.`,
		ref.OrganizationID, ref.ID), offboardingAdvice))
}

// warnOfStateRemoval includes ref.ID in the summary, because Terraform consolidates warnings with the same summary.
func warnOfStateRemoval(diags *diag.Diagnostics, ref webhook.Ref, auxiliaryVerb string) {
	diags.AddWarning(fmt.Sprintf("Subscription %s %s removed from state, but not deleted", ref.ID, auxiliaryVerb), fmt.Sprintf(
		"Organization %s has withdrawn access, so these credentials can't delete the subscription. It goes on delivering events until that Organization deletes it. "+
			"If access comes back, you can manage it again with this import ID:\n\n  %s", ref.OrganizationID, ref))
}

func newDefaultOrganizationError(ref webhook.Ref, defaultOrganizationID string) error {
	err := fmt.Errorf("subscription %s is in Organization %s, but the provider's default Organization is %s", ref.ID, ref.OrganizationID, defaultOrganizationID)
	return diagnostic.WithAttribute(diagnostic.WithNextStep(diagnostic.WithOutcome(err, "Nothing was changed, because a new default Organization never moves an existing subscription."), fmt.Sprintf(
		"Check the provider's organization_id and MOONITORING_ORGANIZATION_ID. Or set organization_id on the resource: to %q to keep it where it is, or to %q to move it on purpose, which replaces it.",
		ref.OrganizationID, defaultOrganizationID)), "organization_id")
}
