package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func newSubscriptionDataSource() datasource.DataSource {
	return &dataSource[subscriptionModel]{
		typeSuffix: "subscription",
		operation:  "read the subscription",
		readModel:  readSubscription,
		newSchema: func() schema.Schema {
			attributes := newComputedSubscriptionAttributes()
			attributes["id"] = newRequiredID(attributes["id"].GetMarkdownDescription())
			attributes["organization_id"] = newOrganizationAttribute(true)
			return schema.Schema{MarkdownDescription: "Reads one webhook subscription by its ID.", Attributes: attributes}
		},
	}
}

func readSubscription(ctx context.Context, s *session, model *subscriptionModel) error {
	if _, err := s.resolveAndSetOrganization(&model.OrganizationID); err != nil {
		return err
	}
	subscription, err := getSubscriptionByID(ctx, s, "id", model.getRef())
	if err != nil {
		return err
	}
	configuredModel := *model
	*model = s.toSubscriptionModel(subscription)
	model.ID, model.OrganizationID = configuredModel.ID, configuredModel.OrganizationID
	return nil
}

// getSubscriptionByID reads the subscription ref, and attaches a client.ErrSubscriptionDeleted error to the attribute argumentName.
func getSubscriptionByID(ctx context.Context, s *session, argumentName string, ref webhook.Ref) (*webhooksv1.Subscription, error) {
	subscription, err := s.listCache.GetCachedSubscription(ctx, ref)
	if errors.Is(err, client.ErrSubscriptionDeleted) {
		return nil, diagnostic.WithAttribute(err, argumentName)
	}
	return subscription, err
}
