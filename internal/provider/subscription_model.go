package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type subscriptionModel struct {
	settingsModel
	ID                types.String `tfsdk:"id"`
	OrganizationID    types.String `tfsdk:"organization_id"`
	Kind              types.String `tfsdk:"kind"`
	Status            types.String `tfsdk:"status"`
	SubscriptionName  types.String `tfsdk:"subscription_name"`
	SubscriptionNames types.List   `tfsdk:"subscription_names"`
	VerifiedAt        types.String `tfsdk:"verified_at"`
	PausedReason      types.String `tfsdk:"paused_reason"`
	CreatedBy         types.String `tfsdk:"created_by"`
	SystemVersion     types.String `tfsdk:"system_version"`
	CreatedAt         types.String `tfsdk:"created_at"`
	UpdatedAt         types.String `tfsdk:"updated_at"`
}

type subscriptionResourceModel struct {
	subscriptionModel
	FailedDeliveryCount types.Int64    `tfsdk:"failed_delivery_count"`
	LostPeriods         types.List     `tfsdk:"lost_periods"`
	ForceDestroy        types.Bool     `tfsdk:"force_destroy"`
	AllowDuplicate      types.Bool     `tfsdk:"allow_duplicate"`
	Timeouts            timeouts.Value `tfsdk:"timeouts"`
}

var getSubscriptionCodec = sync.OnceValue(func() *codec[subscriptionResourceModel] {
	return newCodec[subscriptionResourceModel](getSubscriptionSchema().Type())
})

var nullTimeouts = timeouts.Value{Object: types.ObjectNull(map[string]attr.Type{
	"create": types.StringType, "read": types.StringType, "update": types.StringType, "delete": types.StringType,
})}

func newSubscriptionModel(s *webhooksv1.Subscription) subscriptionModel {
	subscriptionRef := webhook.NewRef(s)
	return subscriptionModel{
		settingsModel:     newSettingsModel(webhook.ExtractSettings(s)),
		ID:                types.StringValue(subscriptionRef.ID),
		OrganizationID:    types.StringValue(subscriptionRef.OrganizationID),
		Kind:              types.StringValue(string(s.Kind)),
		Status:            types.StringValue(string(s.Status)),
		SubscriptionName:  toStringOrNull(s.SubscriptionName),
		SubscriptionNames: types.ListValueMust(types.StringType, toStringValues(webhook.ListPubSubNames(s))),
		VerifiedAt:        toTimeOrNull(s.VerifiedAt),
		PausedReason:      toStringOrNull(s.PausedReason),
		CreatedBy:         formatUserOrNull(s.CreatedBy),
		SystemVersion:     formatJSONOrNull(s.SystemVersion),
		CreatedAt:         toTimeOrNull(s.CreatedAt),
		UpdatedAt:         toTimeOrNull(s.UpdatedAt),
	}
}

// toSubscriptionModel converts subscription for a caller without private state. Replaced Pub/Sub names that the API doesn't
// list are derived from system_version only.
func (s *session) toSubscriptionModel(subscription *webhooksv1.Subscription) subscriptionModel {
	now := s.api.GetServerTime()
	return newSubscriptionModel(lifecycle.WithDrainingNames(subscription, lifecycle.TrackDrainingNames(nil, "", subscription, now), now))
}

// formatUserOrNull returns user unchanged if it is a string, and otherwise its JSON encoding.
func formatUserOrNull(user any) types.String {
	if id, ok := user.(string); ok {
		return toStringOrNull(id)
	}
	rawJSON, _ := json.Marshal(user) // user was decoded from JSON, so Marshal can't fail.
	return formatJSONOrNull(rawJSON)
}

// formatJSONOrNull compacts rawJSON, whose whitespace may differ between list and get responses.
func formatJSONOrNull(rawJSON json.RawMessage) types.String {
	var compactJSON bytes.Buffer
	if json.Compact(&compactJSON, rawJSON) != nil || compactJSON.String() == "null" {
		return types.StringNull()
	}
	return types.StringValue(compactJSON.String())
}

func (m *subscriptionModel) getRef() webhook.Ref {
	return webhook.Ref{OrganizationID: normalizeValue(m.OrganizationID), ID: normalizeValue(m.ID)}
}

func (m *subscriptionModel) getStatus() webhooksv1.Status {
	return webhooksv1.Status(m.Status.ValueString())
}

func (m *subscriptionModel) isPull() bool {
	return normalizeValue(m.Kind) == string(webhooksv1.KindPull)
}

// isAwaitingFirstRead reports whether m holds only the IDs, as it does between an import or a move and the first Read.
func (m *subscriptionModel) isAwaitingFirstRead() bool { return m.EventTypes.IsNull() }

// buildChange returns the lifecycle.Change from the prior state m to plan.
func (m *subscriptionModel) buildChange(plan *subscriptionModel) lifecycle.Change {
	return lifecycle.Change{Ref: m.getRef(), PriorSettings: m.toSettings(), PriorStatus: m.getStatus(), DesiredSettings: plan.toSettings()}
}

// preserveEquivalentArguments copies to m each argument of source that equals m's value after normalization.
func (m *subscriptionModel) preserveEquivalentArguments(source *subscriptionModel, changedSettings []string) {
	m.copyArguments(&source.settingsModel, changedSettings)
	if isKnown(m.Kind) && normalizeValue(m.Kind) == normalizeValue(source.Kind) {
		m.Kind = source.Kind
	}
	if isKnown(m.OrganizationID) && normalizeValue(m.OrganizationID) == normalizeValue(source.OrganizationID) {
		m.OrganizationID = source.OrganizationID
	}
}

// mergeAPIValues converts s to a model, and preserves each argument of m that equals the API's value after normalization.
func (m *subscriptionModel) mergeAPIValues(s *webhooksv1.Subscription) subscriptionModel {
	mergedModel := newSubscriptionModel(s)
	if m.isAwaitingFirstRead() {
		return mergedModel
	}
	mergedModel.preserveEquivalentArguments(m, m.toSettings().ListDifferences(s))
	// Every subscription has these fields, so preserve the prior value of any field that the response omits.
	mergedModel.CreatedBy, mergedModel.CreatedAt = cmp.Or(mergedModel.CreatedBy, m.CreatedBy), cmp.Or(mergedModel.CreatedAt, m.CreatedAt)
	mergedModel.SystemVersion, mergedModel.UpdatedAt = cmp.Or(mergedModel.SystemVersion, m.SystemVersion), cmp.Or(mergedModel.UpdatedAt, m.UpdatedAt)
	if mergedModel.SubscriptionName.IsNull() {
		mergedModel.SubscriptionName, mergedModel.SubscriptionNames = m.SubscriptionName, m.SubscriptionNames
	}
	return mergedModel
}

// resolveUnknownValues sets the unknown values of the plan m from appliedModel. Terraform requires known planned values to
// remain unchanged, so the next refresh records any value that changed after the plan.
func (m *subscriptionResourceModel) resolveUnknownValues(appliedModel subscriptionModel) {
	getSubscriptionCodec().resolveUnknownValues(m, &subscriptionResourceModel{subscriptionModel: appliedModel, LostPeriods: emptyPeriodList})
}
