package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
)

type subscriptionsModel struct {
	subscriptionFilterModel
	Subscriptions []subscriptionModel `tfsdk:"subscriptions"`
}

func newSubscriptionsDataSource() datasource.DataSource {
	return &dataSource[subscriptionsModel]{
		typeSuffix: "subscriptions",
		operation:  "list the subscriptions",
		readModel:  readSubscriptions,
		newSchema: func() schema.Schema {
			attributes := convertAttributes[schema.Attribute](newSubscriptionFilterAttributes())
			attributes["organization_id"] = newOrganizationAttribute(true)
			attributes["subscriptions"] = newComputedList("The subscriptions, oldest first. A subscription that the provider can read only in part, such as one of a new `kind`, has just the readable attributes.", newComputedSubscriptionAttributes())
			return schema.Schema{MarkdownDescription: "Lists an Organization's webhook subscriptions, including those that Terraform doesn't manage.", Attributes: attributes}
		},
	}
}

func readSubscriptions(ctx context.Context, s *session, model *subscriptionsModel) error {
	subscriptions, err := filterSubscriptions(ctx, s, &model.subscriptionFilterModel)
	if err != nil {
		return err
	}
	model.Subscriptions = []subscriptionModel{}
	for subscription, err := range subscriptions {
		if err != nil {
			return err
		}
		model.Subscriptions = append(model.Subscriptions, s.toSubscriptionModel(subscription))
	}
	return nil
}
