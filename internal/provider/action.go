package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// providerAction is the common implementation of all actions. Each action supplies newSchema, checkPlan and executeAction.
type providerAction[Model any] struct {
	typeSuffix    string
	operation     string
	newSchema     func() schema.Schema
	checkPlan     func(ctx context.Context, s *session, diags *diag.Diagnostics, model *Model) error
	executeAction func(ctx context.Context, s *session, diags *diag.Diagnostics, model *Model, reportProgress func(string)) error
	session       *session
}

func (a *providerAction[Model]) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = typePrefix + a.typeSuffix
}

func (a *providerAction[Model]) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = a.newSchema()
}

func (a *providerAction[Model]) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.session = getSession(req.ProviderData)
}

func (a *providerAction[Model]) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if !a.session.isReady() || !req.Config.Raw.IsFullyKnown() {
		return
	}
	var model Model
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	a.session.callAPI(&resp.Diagnostics, a.operation, func() error { return a.checkPlan(ctx, a.session, &resp.Diagnostics, &model) })
}

func (a *providerAction[Model]) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var model Model
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	reportProgress := func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) }
	a.session.callAPI(&resp.Diagnostics, a.operation, func() error { return a.executeAction(ctx, a.session, &resp.Diagnostics, &model, reportProgress) })
}
