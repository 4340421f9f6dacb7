package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// getForceDestroy returns the resource's force_destroy: nil if it is null, and false if it is unknown.
func (m *subscriptionResourceModel) getForceDestroy() *bool {
	if m.ForceDestroy.IsNull() {
		return nil
	}
	return new(m.ForceDestroy.ValueBool())
}

// resolveForce combines resourceForceDestroy with the provider's force settings for the subscription id.
func (s *session) resolveForce(id string, resourceForceDestroy *bool) diagnostic.Force {
	return s.forceSettings.ResolveForce(id, resourceForceDestroy)
}

func (r *subscriptionResource) planDestroy(ctx context.Context, diags *diag.Diagnostics, privateData privateState, priorState *subscriptionResourceModel) {
	ctx, cancel := withTimeout(ctx, diags, priorState.Timeouts.Read)
	defer cancel()
	deletePlan := &plannedDelete{ResourceForceDestroy: priorState.getForceDestroy()}
	r.checkCrossResourceRules(ctx, diags, planrules.Change{Ref: priorState.getRef(), PriorSettings: priorState.toSettings(), Force: r.resolveForce(priorState.getRef().ID, deletePlan.ResourceForceDestroy)}, "")
	r.planDelete(ctx, diags, privateData, priorState.getRef(), deletePlan)
	plannedDeleteKey.setValue(ctx, diags, privateData, deletePlan)
}

// planDelete reports an error if deleting ref violates deletion protection. Otherwise it warns of the drain
// time or of forced event loss.
func (r *subscriptionResource) planDelete(ctx context.Context, diags *diag.Diagnostics, privateData privateState, ref webhook.Ref, deletePlan *plannedDelete) {
	if !r.isReady() {
		return
	}
	deletePlan.Ref, deletePlan.Force = ref, r.resolveForce(ref.ID, deletePlan.ResourceForceDestroy)
	deletePlan.HasFailedCreate = failedCreateKey.getValue(ctx, diags, privateData) != nil
	r.callAPI(diags, describeDeleteOperation(ref), func() error {
		isAccessRevoked, err := r.callAPIForExistingSubscription(ctx, diags, privateData, ref, func() error {
			warnings, err := r.lifecycleManager.PlanDelete(ctx, deletePlan.Deletion)
			reportWarnings(diags, warnings)
			return err
		})
		switch {
		case errors.Is(err, client.ErrSubscriptionDeleted):
			return nil
		case isAccessRevoked && !deletePlan.ReplacesInOrganization():
			deletePlan.IsAccessRevoked = true
			warnOfStateRemoval(diags, ref, "will be")
			return nil
		case isAccessRevoked:
			return explainRevokedAccess(err)
		}
		return err
	})
}

func (r *subscriptionResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state := getSubscriptionCodec().decodeModel(ctx, diags, req.State.Raw)
	ref, deletePlan := state.getRef(), plannedDeleteKey.getValue(ctx, diags, req.Private)
	if deletePlan == nil {
		deletePlan = &plannedDelete{ResourceForceDestroy: state.getForceDestroy()}
	}
	// Resolve the force settings again, because a saved plan doesn't store environment variables.
	deletePlan.Ref, deletePlan.Force = ref, r.resolveForce(ref.ID, deletePlan.ResourceForceDestroy)
	deletePlan.HasFailedCreate = failedCreateKey.getValue(ctx, diags, req.Private) != nil
	wasRevokedAtPlan := state.getStatus() == lifecycle.StatusInaccessible || deletePlan.IsAccessRevoked
	clearReplacementKeys(ctx, diags, resp.Private)
	deletePlan.PriorSettings, deletePlan.PriorStatus = state.toSettings(), state.getStatus()
	deletePlan.PriorVerifiedAt, _ = webhook.ParseTime(state.VerifiedAt.ValueString()) // verified_at is null for a pull subscription.
	timeout, timeoutDiags := state.Timeouts.Delete(ctx, transport.DefaultTimeout)
	diags.Append(timeoutDiags...)
	r.callAPI(diags, describeDeleteOperation(ref), func() error {
		// Repeat the default Organization check: a tainted resource's plan has no prior state, and the
		// default may have been unknown at plan time.
		if deletePlan.UsesDefaultOrganization && r.defaultOrganizationID != "" && r.defaultOrganizationID != ref.OrganizationID {
			return newDefaultOrganizationError(ref, r.defaultOrganizationID)
		}
		r.recordVersion(&state.subscriptionModel)
		isAccessRevoked, err := r.callAPIForExistingSubscription(ctx, diags, resp.Private, ref, func() error {
			warnings, err := r.lifecycleManager.DeleteSubscription(ctx, deletePlan.Deletion, timeout)
			reportWarnings(diags, warnings)
			return err
		})
		switch {
		case isAccessRevoked && deletePlan.ReplacesInOrganization():
			return explainRevokedAccess(err)
		case isAccessRevoked && wasRevokedAtPlan:
			warnOfStateRemoval(diags, ref, "was")
			return nil
		case isAccessRevoked:
			return diagnostic.WithNextStep(err, "The Organization has withdrawn access since the plan was made. Make a new plan and apply it: that removes the subscription from state.")
		case !errors.Is(err, client.ErrSubscriptionDeleted):
			return err
		case deletePlan.Successor != nil && endpointKey.getValue(ctx, diags, req.Private) == "":
			// A tainted resource's plan has no private state, so ErrSubscriptionDeleted may come from a different deployment.
			return diagnostic.WithNextStep(err, "Either it is already deleted, or the provider's endpoint points to another deployment. Check endpoint. Then make a new plan without -refresh=false, and apply it.")
		}
		return nil
	})
	if deletePlan.IsTainted && diags.HasError() {
		// req.Private belongs to the create plan, not to the tainted object. If Delete returns an error and a null state,
		// Terraform preserves the prior object, including its private state.
		resp.State.RemoveResource(ctx)
	}
}

func describeDeleteOperation(ref webhook.Ref) string { return "delete subscription " + ref.ID }
