package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type subscriptionListResource struct {
	configuredResource
}

var _ list.ListResourceWithConfigure = (*subscriptionListResource)(nil)

func (l *subscriptionListResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = subscriptionType
}

func (l *subscriptionListResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Finds an Organization's webhook subscriptions for `terraform query`, oldest first.",
		Attributes:          convertAttributes[schema.Attribute](newSubscriptionFilterAttributes()),
	}
}

func (l *subscriptionListResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var filter subscriptionFilterModel
	diags := req.Config.Get(ctx, &filter)
	var matchingSubscriptions []*webhooksv1.Subscription
	l.callAPI(&diags, "list the subscriptions", func() (err error) {
		matchingSubscriptions, err = l.findSubscriptions(ctx, &diags, &filter, req.Limit)
		return err
	})
	if len(diags) > 0 && len(matchingSubscriptions) == 0 {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(yield func(list.ListResult) bool) {
		for i, subscription := range matchingSubscriptions {
			result := newListResult(ctx, req, subscription)
			if i == len(matchingSubscriptions)-1 {
				result.Diagnostics.Append(diags...)
			}
			if !yield(result) {
				return
			}
		}
	}
}

func (l *subscriptionListResource) findSubscriptions(ctx context.Context, diags *diag.Diagnostics, filter *subscriptionFilterModel, limit int64) ([]*webhooksv1.Subscription, error) {
	subscriptions, err := filterSubscriptions(ctx, l.session, filter)
	if err != nil {
		return nil, err
	}
	matchingSubscriptions, hasMore, err := client.CollectFirst(subscriptions, int(limit))
	if hasMore {
		diags.AddWarning("More subscriptions match", "The results stop at the list block's limit, which is 100 by default. Set a higher limit to get all of them.")
	}
	// Omit partially decoded subscriptions, because importing them would fail.
	return slices.DeleteFunc(matchingSubscriptions, func(subscription *webhooksv1.Subscription) bool {
		unreadableErr := client.GetUnreadableError(subscription)
		if unreadableErr != nil {
			diags.AddWarning("A subscription is left out", fmt.Sprintf("Subscription %s can't be imported: %s. A newer release of the provider may be able to read it.",
				cmp.Or(subscription.ID, "with no ID"), unreadableErr))
		}
		return unreadableErr != nil
	}), err
}

func newListResult(ctx context.Context, req list.ListRequest, subscription *webhooksv1.Subscription) list.ListResult {
	result := req.NewListResult(ctx)
	result.DisplayName = transport.SanitizeText(cmp.Or(subscription.URL, subscription.ServiceAccount))
	setIdentity(ctx, &result.Diagnostics, result.Identity, webhook.NewRef(subscription))
	if req.IncludeResource {
		model := subscriptionResourceModel{subscriptionModel: newSubscriptionModel(subscription), LostPeriods: emptyPeriodList, Timeouts: nullTimeouts}
		result.Resource.Raw = getSubscriptionCodec().encodeModel(ctx, &result.Diagnostics, &model)
	}
	return result
}
