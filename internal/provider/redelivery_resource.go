package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const redeliverOperation = "redeliver the failed deliveries"

type redeliveryResource struct {
	configuredResource
}

var _ resource.ResourceWithModifyPlan = (*redeliveryResource)(nil)

type redeliveryResourceModel struct {
	redeliveryModel
	Automatic    types.Bool  `tfsdk:"automatic"`
	Triggers     types.Map   `tfsdk:"triggers"`
	QueuedCount  types.Int64 `tfsdk:"queued_count"`
	ResumedCount types.Int64 `tfsdk:"resumed_count"`
	LostPeriods  types.List  `tfsdk:"lost_periods"`
}

func (r *redeliveryResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = typePrefix + "redelivery"
}

func (r *redeliveryResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := newRedeliveryAttributes()
	attributes["automatic"] = newOptionalBool("If true, the plan shows an update whenever the selection has something to resume or send, and a selection that matches nothing only warns. Defaults to false.")
	attributes["triggers"] = schema.MapAttribute{
		MarkdownDescription: "Any values. A change runs the redelivery again.",
		ElementType:         types.StringType,
		Optional:            true,
	}
	attributes["queued_count"] = newComputedNumber("How many failed deliveries the last run queued, or null if that run failed. An event that took several rounds counts once.")
	attributes["resumed_count"] = newComputedNumber("How many of the selected subscriptions the last run's apply resumed from a pause, or null if that run failed.")
	attributes["lost_periods"] = schema.ListAttribute{
		MarkdownDescription: fmt.Sprintf("The last %d periods in which held events of the subscriptions that it resumed had expired, oldest first. "+
			"Events published between `from` and `until` may never have arrived.", webhook.MaxLostPeriods),
		ElementType: periodType,
		Computed:    true,
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Recovers subscriptions from an outage: it resumes those that are paused, and queues their failed deliveries again. " +
			"It runs when it is created or changed, and with `automatic` whenever it has work. Destroying it does nothing.",
		Attributes: attributes,
	}
}

func (r *redeliveryResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var plan redeliveryResourceModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	isChanged, isAutomatic := !req.Plan.Raw.Equal(req.State.Raw), plan.Automatic.ValueBool() || plan.Automatic.IsUnknown()
	if !isChanged && !isAutomatic {
		return
	}
	hasWork := true
	if r.isReady() {
		r.callAPI(&resp.Diagnostics, redeliverOperation, func() (err error) {
			hasWork, err = plan.previewRedelivery(ctx, r.session, &resp.Diagnostics, isAutomatic)
			return err
		})
	}
	// QueuedCount is null after a failed run, whose queued events may still need to be watched for new failures.
	if hasWork || plan.QueuedCount.IsNull() {
		plan.QueuedCount, plan.ResumedCount, plan.LostPeriods = types.Int64Unknown(), types.Int64Unknown(), types.ListUnknown(periodType)
		resp.Diagnostics.Append(resp.Plan.Set(ctx, &plan)...)
	}
}

// Create writes no state after a failure, since Terraform would taint the resource.
func (r *redeliveryResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan redeliveryResourceModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if r.applyRedelivery(ctx, &resp.Diagnostics, &plan, nil); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.State.Set(ctx, &plan)...)
	}
}

// Update preserves the prior arguments in state after a failure, so that the next plan shows the same diff.
func (r *redeliveryResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state redeliveryResourceModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if r.applyRedelivery(ctx, &resp.Diagnostics, &plan, readPeriods(state.LostPeriods)); resp.Diagnostics.HasError() {
		state.QueuedCount, state.ResumedCount, state.LostPeriods = types.Int64Null(), types.Int64Null(), plan.LostPeriods
		plan = state
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, &plan)...)
}

// applyRedelivery runs the redelivery and sets the computed attributes of plan.
func (r *redeliveryResource) applyRedelivery(ctx context.Context, diags *diag.Diagnostics, plan *redeliveryResourceModel, lostPeriods []webhook.Period) {
	r.callAPI(diags, redeliverOperation, func() error {
		result, err := plan.runRedelivery(ctx, r.session, diags, plan.Automatic.ValueBool(), func(message string) { tflog.Info(ctx, message) })
		plan.QueuedCount, plan.ResumedCount = types.Int64Value(int64(result.QueuedCount)), types.Int64Value(int64(result.ResumedCount))
		for _, period := range result.LostPeriods {
			lostPeriods = webhook.AddPeriod(lostPeriods, period)
		}
		// A warning diagnostic is the only output that a resource can add to a successful apply.
		if err == nil && (result.HasWork || !plan.Automatic.ValueBool()) {
			diags.AddWarning("Redelivery result", result.Summary)
		}
		return err
	})
	plan.LostPeriods = toPeriodList(lostPeriods)
}

// Read and Delete are no-ops: the state records a redelivery run, not a remote object.

func (r *redeliveryResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (r *redeliveryResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}
