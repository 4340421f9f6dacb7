package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type verifyModel struct {
	OrganizationID types.String `tfsdk:"organization_id"`
	SubscriptionID types.String `tfsdk:"subscription_id"`
}

func newVerifyAction() action.Action {
	return &providerAction[verifyModel]{
		typeSuffix: "verify",
		operation:  "verify the subscription",
		newSchema: func() schema.Schema {
			return schema.Schema{
				MarkdownDescription: "Sends the challenge to a push subscription's address now, once, and fails if the receiver doesn't pass it.",
				Attributes: map[string]schema.Attribute{
					"organization_id": newOrganizationAttribute(false),
					"subscription_id": newRequiredID("The push subscription to verify. It must be `active` or `pending_verification`."),
				},
			}
		},
		checkPlan: func(ctx context.Context, s *session, _ *diag.Diagnostics, model *verifyModel) error {
			_, err := getVerifyTarget(ctx, s, model)
			return err
		},
		executeAction: verifySubscription,
	}
}

func getVerifyTarget(ctx context.Context, s *session, model *verifyModel) (*webhooksv1.Subscription, error) {
	organizationID, err := s.resolveOrganization(model.OrganizationID)
	if err != nil {
		return nil, err
	}
	subscription, err := getSubscriptionByID(ctx, s, "subscription_id", webhook.Ref{OrganizationID: organizationID, ID: normalizeValue(model.SubscriptionID)})
	if err == nil && subscription.Kind == webhooksv1.KindPull {
		err = diagnostic.WithAttribute(diagnostic.WithNextStep(fmt.Errorf("subscription %s is a pull subscription, which has no address to verify", subscription.ID), "Name a push subscription."), "subscription_id")
	}
	return subscription, err
}

func verifySubscription(ctx context.Context, s *session, _ *diag.Diagnostics, model *verifyModel, reportProgress func(string)) error {
	subscription, err := getVerifyTarget(ctx, s, model)
	if err != nil {
		return err
	}
	reportProgress("Sending the challenge to " + transport.SanitizeText(webhook.GetHost(subscription.URL)))
	verifiedSubscription, err := s.lifecycleManager.VerifyReceiver(ctx, subscription)
	if err == nil {
		reportProgress(fmt.Sprintf("Verified; the status is %q", verifiedSubscription.Status))
	}
	return err
}
