package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// This file determines which attributes stay known in a plan. It makes no API calls.

func planCreate(plan *subscriptionModel) {
	plan.ID, plan.CreatedBy, plan.CreatedAt = types.StringUnknown(), types.StringUnknown(), types.StringUnknown()
	plan.planNewPubSubSubscription()
	plan.planWrite()
	plan.planVerification()
}

// planUpdate returns the attributes that force a replacement.
func planUpdate(diags *diag.Diagnostics, plan, priorState *subscriptionModel) path.Paths {
	change, unknownSettings := priorState.buildChange(plan), plan.listUnknownSettings()
	changedSettings := append(change.DesiredSettings.ListChangedFields(change.PriorSettings), unknownSettings...)
	plan.preserveEquivalentArguments(priorState, changedSettings)
	plan.preserveComputedAttributes(priorState)
	if replacementPaths := findReplacingAttributes(diags, plan, priorState); len(replacementPaths) > 0 {
		return replacementPaths
	}
	if change.NeedsWrite() || len(unknownSettings) > 0 {
		plan.planWrite()
		if !priorState.getStatus().Valid() {
			plan.Status = types.StringUnknown()
		}
	}
	mayActivate := !plan.Status.Equal(priorState.Status) && plan.getStatus() != webhooksv1.StatusDisabled
	if mayActivate || slices.Contains(changedSettings, webhook.FieldURL) || slices.Contains(changedSettings, webhook.FieldAudience) {
		plan.planVerification()
	}
	if slices.Contains(changedSettings, webhook.FieldEventTypes) {
		plan.planNewPubSubSubscription()
		warnPullConsumers(diags, plan)
	}
	return nil
}

func findReplacingAttributes(diags *diag.Diagnostics, plan, priorState *subscriptionModel) path.Paths {
	var replacementPaths path.Paths
	checkAttribute := func(name string, plannedValue, priorValue types.String) {
		if plannedValue.IsUnknown() {
			warnOfPossibleReplacement(diags, name)
		} else if !plannedValue.Equal(priorValue) {
			replacementPaths.Append(path.Root(name))
		}
	}
	checkAttribute("kind", plan.Kind, priorState.Kind)
	checkAttribute("organization_id", plan.OrganizationID, priorState.OrganizationID)
	return replacementPaths
}

func (m *subscriptionModel) preserveComputedAttributes(priorState *subscriptionModel) {
	plannedModel := *m
	*m = *priorState
	m.settingsModel, m.Kind, m.OrganizationID = plannedModel.settingsModel, plannedModel.Kind, plannedModel.OrganizationID
}

// planWrite sets the planned status, paused_reason, system_version and updated_at for an API write.
func (m *subscriptionModel) planWrite() {
	m.Status = types.StringValue(string(m.toSettings().GetDesiredStatus()))
	if m.Enabled.IsUnknown() {
		m.Status = types.StringUnknown()
	}
	if !m.PausedReason.IsNull() {
		m.PausedReason = types.StringUnknown()
	}
	m.SystemVersion, m.UpdatedAt = types.StringUnknown(), types.StringUnknown()
}

// planVerification marks verified_at unknown, for a change that may send a challenge. If an update without this mark resumes a
// pause that began after the plan, the next refresh records the new verified_at.
func (m *subscriptionModel) planVerification() {
	if !m.isPull() {
		m.VerifiedAt = types.StringUnknown()
	}
}

func (m *subscriptionModel) planNewPubSubSubscription() {
	m.SubscriptionName, m.SubscriptionNames = types.StringUnknown(), types.ListUnknown(types.StringType)
}

func (m *subscriptionModel) getEventTypes() []string {
	return webhook.NormalizeEventTypes(listKnownStrings(m.EventTypes.Elements()))
}

func (m *subscriptionModel) getDestinationAttribute() string {
	if m.isPull() {
		return webhook.FieldServiceAccount
	}
	return webhook.FieldURL
}
