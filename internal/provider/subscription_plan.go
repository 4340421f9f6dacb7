package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const planOperation = "plan the subscription"

// ModifyPlan implements all planning, because the steps are ordered: the normalized diff determines which
// attributes remain known.
func (r *subscriptionResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	// Decode req.Config, not req.Plan: the proposed state doesn't distinguish prior values from configured arguments.
	plan := getSubscriptionCodec().decodeModel(ctx, diags, req.Config.Raw)
	priorState := getSubscriptionCodec().decodeModel(ctx, diags, req.State.Raw)
	predecessor := predecessorKey.getValue(ctx, diags, req.Private)
	clearReplacementKeys(ctx, diags, resp.Private)
	if diags.HasError() {
		return
	}
	if req.Config.Raw.IsNull() {
		r.planDestroy(ctx, diags, resp.Private, &priorState)
		r.warnOfStatus(ctx, diags, req.Private, &priorState, false)
		return
	}
	if movedKey.getValue(ctx, diags, req.Private) != nil {
		reportError(diags, planOperation, errMovedStateNotRefreshed)
		return
	}
	shouldCheckCatalog := r.needsAPIChecks(priorState.getRef())
	if shouldCheckCatalog {
		r.catalogChecker.PrefetchEventTypes(ctx)
	}
	usesDefaultOrganization := plan.OrganizationID.IsNull()
	r.planDefaults(diags, &plan.subscriptionModel, &priorState.subscriptionModel)
	if req.State.Raw.IsNull() {
		r.planNewSubscription(ctx, resp, &plan, predecessor, usesDefaultOrganization)
	} else {
		r.planExistingSubscription(ctx, resp, &plan, &priorState, usesDefaultOrganization)
	}
	if shouldCheckCatalog {
		r.callAPI(diags, planOperation, func() error {
			return r.catalogChecker.checkPlannedEventTypes(ctx, diags, plan.getEventTypes(), priorState.getEventTypes())
		})
	}
	plan.planLossAttributes(&priorState)
	resp.Plan.Raw = getSubscriptionCodec().encodeModel(ctx, diags, &plan)
}

// planNewSubscription plans a create, which is the second step of a replacement if predecessor is non-nil.
func (r *subscriptionResource) planNewSubscription(ctx context.Context, resp *resource.ModifyPlanResponse, plan *subscriptionResourceModel, predecessor *webhook.Ref, usesDefaultOrganization bool) {
	diags := &resp.Diagnostics
	planCreate(&plan.subscriptionModel)
	// In a replacement, the create request carries the predecessor's identity, which must be cleared.
	resp.Identity.Raw = getIdentityCodec().newNullObject()

	// A tainted resource's plan is indistinguishable from a create, so every create saves a plannedDelete in private state.
	deletePlan := plan.newPlannedDelete(usesDefaultOrganization)
	deletePlan.IsTainted = predecessor == nil
	if predecessor == nil {
		r.checkCrossResourceRules(ctx, diags, planrules.Change{PlannedConfig: deletePlan.Successor}, plan.getDestinationAttribute())
	} else if err := r.currentRun.Rules.CheckReplacement(*predecessor, deletePlan.Successor, r.resolveForce(predecessor.ID, deletePlan.ResourceForceDestroy)); err != nil {
		reportError(diags, "replace subscription "+predecessor.ID, err)
	} else {
		r.planDelete(ctx, diags, resp.Private, *predecessor, deletePlan)
	}
	plannedDeleteKey.setValue(ctx, diags, resp.Private, deletePlan)
}

// planExistingSubscription plans a no-op, an update, or the first step of a replacement.
func (r *subscriptionResource) planExistingSubscription(ctx context.Context, resp *resource.ModifyPlanResponse, plan, priorState *subscriptionResourceModel, usesDefaultOrganization bool) {
	diags, ref := &resp.Diagnostics, priorState.getRef()
	resp.RequiresReplace = planUpdate(diags, &plan.subscriptionModel, &priorState.subscriptionModel)
	// Terraform doesn't report -replace or replace_triggered_by to the provider, so every plan sets predecessorKey.
	predecessorKey.setValue(ctx, diags, resp.Private, &ref)
	if usesDefaultOrganization && resp.RequiresReplace.Contains(path.Root("organization_id")) {
		reportError(diags, planOperation, newDefaultOrganizationError(ref, r.defaultOrganizationID))
		return
	}
	deletePlan := plan.newPlannedDelete(usesDefaultOrganization)
	forceSetting := r.resolveForce(ref.ID, deletePlan.ResourceForceDestroy)
	r.checkCrossResourceRules(ctx, diags, planrules.Change{Ref: ref, PriorSettings: priorState.toSettings(), PlannedConfig: deletePlan.Successor, Force: forceSetting}, plan.getDestinationAttribute())

	// Terraform discards the warnings of a replacement's create step, so report them in the update step.
	if len(resp.RequiresReplace) > 0 {
		r.planDelete(ctx, diags, resp.Private, ref, deletePlan)
		r.warnOfStatus(ctx, diags, resp.Private, priorState, false)
	}
	switch {
	case len(resp.RequiresReplace) == 0 && r.currentRun.Rules.HasRefreshed(ref):
		r.warnOfStatus(ctx, diags, resp.Private, priorState, plan.getStatus() != webhooksv1.StatusDisabled)
	case len(resp.RequiresReplace) > 0 && !resp.RequiresReplace.Contains(path.Root("organization_id")):
		reportWarnings(diags, []diagnostic.Warning{planrules.NewKindChangeWarning(ref, forceSetting)})
	}
}

// checkCrossResourceRules checks change against the plan's other resources and against subscriptions that aren't in state.
func (r *subscriptionResource) checkCrossResourceRules(ctx context.Context, diags *diag.Diagnostics, change planrules.Change, attributeName string) {
	var result planrules.Result
	if r.needsAPIChecks(change.Ref) {
		result = r.lifecycleManager.CheckListedDuplicates(ctx, change)
	}
	result.AppendResult(r.currentRun.Rules.CheckChange(change))
	reportWarnings(diags, result.Warnings)
	for _, err := range result.Errors {
		if !client.IsConfigurationError(err) {
			err = diagnostic.WithAttribute(err, attributeName)
		}
		reportError(diags, planOperation, err)
	}
}

// needsAPIChecks reports whether to check a resource against the catalog and the Organization's list. ref is empty for a create.
//
// An apply plans each update again without a refresh, where the checks would only repeat the plan's requests. For a create,
// the RPC is identical in a plan and in an apply, so a create is always checked.
func (r *subscriptionResource) needsAPIChecks(ref webhook.Ref) bool {
	return r.isReady() && (ref.ID == "" || r.isSharedAcrossRuns || r.currentRun.Rules.HasRefreshed(ref))
}

func (m *subscriptionResourceModel) newPlannedDelete(usesDefaultOrganization bool) *plannedDelete {
	return &plannedDelete{
		Successor:               new(m.toCreation()),
		ResourceForceDestroy:    m.getForceDestroy(),
		UsesDefaultOrganization: usesDefaultOrganization,
	}
}

func (m *subscriptionResourceModel) toCreation() lifecycle.Creation {
	return lifecycle.Creation{
		OrganizationID:  normalizeValue(m.OrganizationID),
		DesiredSettings: m.toSettings(),
		UnknownFields:   slices.DeleteFunc(m.listUnknownSettings(), func(name string) bool { return name == webhook.FieldEnabled }),
		// An unknown allow_duplicate must not fail the plan. Create repeats the duplicate check.
		AllowDuplicate: m.AllowDuplicate.ValueBool() || m.AllowDuplicate.IsUnknown(),
	}
}

// planDefaults sets the defaults of enabled, kind and organization_id. An unknown default is replaced by the value in
// priorState, so that it can't force a replacement.
func (r *subscriptionResource) planDefaults(diags *diag.Diagnostics, plan, priorState *subscriptionModel) {
	if plan.Enabled.IsNull() {
		plan.Enabled = types.BoolValue(true)
	}
	usePriorValueIfUnknown := func(name string, plannedValue *types.String, priorValue types.String) {
		if plannedValue.IsUnknown() && isKnown(priorValue) {
			*plannedValue = priorValue
			warnOfPossibleReplacement(diags, name)
		}
	}
	if plan.Kind.IsNull() {
		plan.Kind = plan.inferKind()
		usePriorValueIfUnknown("kind", &plan.Kind, priorState.Kind)
	}
	switch {
	case !plan.OrganizationID.IsNull():
	case r.defaultOrganizationID != "":
		plan.OrganizationID = types.StringValue(r.defaultOrganizationID)
	case slices.Contains(r.unknownArguments, "organization_id"):
		plan.OrganizationID = types.StringUnknown()
		usePriorValueIfUnknown("organization_id", &plan.OrganizationID, priorState.OrganizationID)
	case isKnown(priorState.OrganizationID):
		plan.OrganizationID = priorState.OrganizationID
	default:
		reportError(diags, planOperation, errNoOrganization)
	}
}
