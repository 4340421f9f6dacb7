package provider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
)

type subscriptionResource struct {
	configuredResource
}

var (
	_ resource.ResourceWithConfigure      = (*subscriptionResource)(nil)
	_ resource.ResourceWithIdentity       = (*subscriptionResource)(nil)
	_ resource.ResourceWithImportState    = (*subscriptionResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*subscriptionResource)(nil)
	_ resource.ResourceWithValidateConfig = (*subscriptionResource)(nil)
)

func (r *subscriptionResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = subscriptionType
}

func (r *subscriptionResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = getSubscriptionSchema()
}

func (r *subscriptionResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	plan := getSubscriptionCodec().decodeModel(ctx, &resp.Diagnostics, req.Plan.Raw)
	ctx, cancel := withTimeout(ctx, &resp.Diagnostics, plan.Timeouts.Create)
	defer cancel()
	r.callAPI(&resp.Diagnostics, "create the subscription", func() error {
		if err := r.catalogChecker.checkPriorValidationErrors(plan.getEventTypes()); err != nil {
			return err
		}
		result, err := r.lifecycleManager.CreateSubscription(ctx, plan.toCreation())
		reportWarnings(&resp.Diagnostics, result.Warnings)
		if result.Subscription != nil {
			plan.resolveUnknownValues(newSubscriptionModel(result.Subscription))
			r.recordLossAfterWrite(ctx, &resp.Diagnostics, resp.Private, &plan, result, true)
			resp.State.Raw = getSubscriptionCodec().encodeModel(ctx, &resp.Diagnostics, &plan)
			setIdentity(ctx, &resp.Diagnostics, resp.Identity, plan.getRef())
			endpointKey.setValue(ctx, &resp.Diagnostics, resp.Private, r.api.GetEndpoint())
			failedCreateKey.setValue(ctx, &resp.Diagnostics, resp.Private, toPointerOrNil(err != nil))
		}
		return err
	})
}

func (r *subscriptionResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := getSubscriptionCodec().decodeModel(ctx, diags, req.State.Raw)
	ref := state.getRef()
	// Set the identity, which is missing from state written by a CLI without identity support.
	setIdentity(ctx, diags, resp.Identity, ref)
	clearReplacementKeys(ctx, diags, resp.Private)
	if !r.isReady() {
		// Only warn: an error would block the apply that resolves the provider's unknown arguments.
		diags.AddWarning("Subscription not refreshed",
			diagnostic.FormatSentence(r.newNotReadyError().Error())+" The plan uses the saved state, and shows no drift until the next one.")
		return
	}
	r.currentRun.Rules.RecordRefresh(ref)
	r.catalogChecker.PrefetchEventTypes(ctx)
	r.listCache.PrefetchFailures(ctx, ref.OrganizationID)
	ctx, cancel := withTimeout(ctx, diags, state.Timeouts.Read)
	defer cancel()
	r.callAPI(diags, "read subscription "+ref.ID, func() error {
		var currentSubscription *webhooksv1.Subscription
		isAccessRevoked, err := r.callAPIForExistingSubscription(ctx, diags, resp.Private, ref, func() (err error) {
			currentSubscription, err = r.readCurrentSubscription(ctx, &state.subscriptionModel)
			return err
		})
		switch {
		case err == nil:
			r.refreshLossAttributes(ctx, diags, resp.Private, &state, currentSubscription)
			r.updateStateFromAPI(ctx, diags, resp.Private, &state, currentSubscription)
		case errors.Is(err, client.ErrSubscriptionDeleted) && movedKey.getValue(ctx, diags, req.Private) != nil:
			return newMovedNotFoundError(ref, r.api.GetEndpoint())
		case errors.Is(err, client.ErrSubscriptionDeleted):
			resp.State.RemoveResource(ctx)
			return nil
		case isAccessRevoked && !state.isAwaitingFirstRead():
			state.Status, state.FailedDeliveryCount = types.StringValue(string(lifecycle.StatusInaccessible)), types.Int64Null()
			warnOfInaccessibleOrganization(diags, ref)
		case errors.Is(err, client.ErrInvalidResponse) && !state.isAwaitingFirstRead():
			// A destroy refreshes first, so an unconditional error would also block a forced destroy.
			if forceSetting := r.resolveForce(ref.ID, state.getForceDestroy()); !forceSetting.IsEnabled {
				return diagnostic.WithNextStep(err, diagnostic.JoinParagraphs(diagnostic.GetNextStep(err), forceSetting.FormatAdvice("destroy it without reading it")))
			}
			state.EventTypes = types.SetValueMust(types.StringType, nil) // No configuration has an empty set, so every plan has a change.
			diags.AddWarning("Subscription not refreshed", diagnostic.Explain(diagnostic.WithOutcome(err, "Subscription "+ref.ID+" can still be destroyed, because that is forced."))[0].Detail)
		case errors.Is(err, context.DeadlineExceeded):
			return diagnostic.WithNextStep(err, "Try again later. To allow more time, raise timeouts.read and apply once with -refresh=false, because a refresh uses the timeout in state.")
		default:
			return err
		}
		resp.State.Raw = getSubscriptionCodec().encodeModel(ctx, diags, &state)
		return nil
	})
}

// readCurrentSubscription returns the subscription in state from the API. It retries once if access is denied, because a single
// denial doesn't confirm revoked access.
func (r *subscriptionResource) readCurrentSubscription(ctx context.Context, state *subscriptionModel) (*webhooksv1.Subscription, error) {
	r.recordVersion(state)
	currentSubscription, err := r.listCache.GetCachedSubscription(ctx, state.getRef())
	if client.IsInaccessible(err) {
		currentSubscription, err = r.listCache.GetCachedSubscription(ctx, state.getRef())
	}
	if err != nil {
		return nil, err
	}
	return r.api.RefreshStaleSubscription(ctx, currentSubscription) // The listing may have begun before recordVersion.
}

// recordVersion passes the version in state to the client, which uses it to detect stale reads.
func (r *subscriptionResource) recordVersion(state *subscriptionModel) {
	if updatedAt, err := time.Parse(time.RFC3339, state.UpdatedAt.ValueString()); err == nil {
		r.api.RecordVersion(state.getRef(), client.Version{UpdatedAt: updatedAt, Settings: state.toSettings(), Status: state.getStatus()})
	}
}

// updateStateFromAPI updates state and privateData from currentSubscription.
func (r *subscriptionResource) updateStateFromAPI(ctx context.Context, diags *diag.Diagnostics, privateData privateState, state *subscriptionResourceModel, currentSubscription *webhooksv1.Subscription) {
	drainingSubscriptions := lifecycle.TrackDrainingNames(drainingKey.getValue(ctx, diags, privateData), state.SubscriptionName.ValueString(), currentSubscription, r.api.GetServerTime())
	drainingKey.setValue(ctx, diags, privateData, drainingSubscriptions)
	endpointKey.setValue(ctx, diags, privateData, r.api.GetEndpoint())
	movedKey.setValue(ctx, diags, privateData, nil)
	if currentSubscription.Status == webhooksv1.StatusActive {
		failedCreateKey.setValue(ctx, diags, privateData, nil)
	}
	state.subscriptionModel = state.mergeAPIValues(lifecycle.WithDrainingNames(currentSubscription, drainingSubscriptions, r.api.GetServerTime()))
}

func (r *subscriptionResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan := getSubscriptionCodec().decodeModel(ctx, diags, req.Plan.Raw)
	state := getSubscriptionCodec().decodeModel(ctx, diags, req.State.Raw)
	change := state.buildChange(&plan.subscriptionModel)
	setIdentity(ctx, diags, resp.Identity, change.Ref)
	clearReplacementKeys(ctx, diags, resp.Private)
	ctx, cancel := withTimeout(ctx, diags, plan.Timeouts.Update)
	defer cancel()
	r.callAPI(diags, "update subscription "+change.Ref.ID, func() error {
		endUpdate, err := r.currentRun.BeginUpdate(change, plan.AllowDuplicate.ValueBool())
		if err != nil {
			return err
		}
		defer endUpdate()
		r.recordVersion(&state.subscriptionModel)
		var result lifecycle.Result
		isAccessRevoked, err := r.callAPIForExistingSubscription(ctx, diags, resp.Private, change.Ref, func() (err error) {
			result, err = r.lifecycleManager.UpdateSubscription(ctx, change)
			return err
		})
		reportWarnings(diags, result.Warnings)
		switch {
		case result.Subscription != nil:
			r.recordLossAfterWrite(ctx, diags, resp.Private, &state, result, !plan.LostPeriods.IsUnknown())
			r.updateStateFromAPI(ctx, diags, resp.Private, &state, result.Subscription)
		case !isAccessRevoked:
		case change.PriorStatus == lifecycle.StatusInaccessible && !change.HasEdits():
			// Only warn: an error would block every resource that depends on any instance of this resource.
			warnOfInaccessibleOrganization(diags, change.Ref)
			err = nil
		default:
			err = explainRevokedAccess(err)
		}
		if err == nil {
			getSubscriptionCodec().resolveUnknownValues(&plan, &state)
			state = plan
		}
		// force_destroy, allow_duplicate and timeouts exist only in state, so they are saved even if the update fails.
		state.ForceDestroy, state.AllowDuplicate, state.Timeouts = plan.ForceDestroy, plan.AllowDuplicate, plan.Timeouts
		resp.State.Raw = getSubscriptionCodec().encodeModel(ctx, diags, &state)
		return err
	})
}

func withTimeout(
	ctx context.Context,
	diags *diag.Diagnostics,
	getTimeout func(context.Context, time.Duration) (time.Duration, diag.Diagnostics),
) (context.Context, context.CancelFunc) {
	timeout, timeoutDiags := getTimeout(ctx, transport.DefaultTimeout)
	diags.Append(timeoutDiags...)
	return transport.WithTimeout(ctx, timeout)
}
