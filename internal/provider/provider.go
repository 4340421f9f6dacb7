// Package provider implements the Terraform layer: schemas, plans and diagnostics.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
)

// typePrefix is the prefix of every resource, data source and action type name.
const typePrefix = "moonitoring_webhook_"

const subscriptionType = typePrefix + "subscription"

type moonitoringProvider struct {
	version string
	session *session
	// isDeferred is true if Terraform defers all of the provider's changes to a later plan, as Stacks do.
	isDeferred bool
	// isValidated is true once Terraform has called ValidateConfig on this provider instance.
	isValidated bool
}

var (
	_ provider.ProviderWithActions       = (*moonitoringProvider)(nil)
	_ provider.ProviderWithListResources = (*moonitoringProvider)(nil)
)

// StopChildProcesses terminates the running access token commands. Call it before the process exits.
func StopChildProcesses() { credentials.StopCommands() }

func (p *moonitoringProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "moonitoring"
	resp.Version = p.version
}

func (p *moonitoringProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = newProviderSchema()
}

func (p *moonitoringProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &subscriptionResource{} },
		func() resource.Resource { return &redeliveryResource{} },
	}
}

func (p *moonitoringProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		newSubscriptionDataSource,
		newSubscriptionsDataSource,
		newFailedDeliveriesDataSource,
		newFailureSummaryDataSource,
		newHealthDataSource,
		newEventTypesDataSource,
		newDeliveryIdentityDataSource,
		newPubSubAuditDataSource,
	}
}

func (p *moonitoringProvider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{newRedeliverAction, newVerifyAction}
}

func (p *moonitoringProvider) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		func() list.ListResource { return &subscriptionListResource{} },
	}
}
