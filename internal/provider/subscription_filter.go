package provider

import (
	"context"
	"iter"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// subscriptionFilterModel holds the arguments of the subscriptions data source and of the list.
type subscriptionFilterModel struct {
	OrganizationID types.String `tfsdk:"organization_id"`
	Kind           types.String `tfsdk:"kind"`
	Status         types.String `tfsdk:"status"`
	EventType      types.String `tfsdk:"event_type"`
}

func newSubscriptionFilterAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"organization_id": newOrganizationAttribute(false),
		"kind":            newOptionalString("Return only subscriptions of this kind: `push` or `pull`.", newParseValidator(parseKind)),
		"status":          newOptionalString("Return only subscriptions with this status: `pending_verification`, `active`, `paused` or `disabled`.", newParseValidator(parseStatus)),
		"event_type":      newOptionalString("Return only subscriptions that receive this event type. An event type that doesn't exist is an error.", newParseValidator(webhook.ParseEventType)),
	}
}

func filterSubscriptions(ctx context.Context, s *session, m *subscriptionFilterModel) (iter.Seq2[*webhooksv1.Subscription, error], error) {
	organizationID, err := s.resolveAndSetOrganization(&m.OrganizationID)
	if err != nil {
		return nil, err
	}
	filter := client.SubscriptionFilter{Kind: normalizeValue(m.Kind), Status: normalizeValue(m.Status), EventType: normalizeValue(m.EventType)}
	return s.api.ListSubscriptions(ctx, organizationID, filter), s.catalogChecker.checkEventTypeFilter(ctx, organizationID, filter.EventType)
}
