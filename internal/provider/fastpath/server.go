// Package fastpath reduces the CPU cost of large plans for one resource type.
//
// Before and after Read and ModifyPlan, the framework traverses every attribute for defaults, plan modifiers and semantic
// equality, which dominates a large plan's time. Server skips those traversals, otherwise behaves like the framework, and
// forwards unsupported requests to it. DESIGN.md lists the differences.
package fastpath

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// frameworkServer is the set of protocol interfaces that the framework implements.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ActionServer
	tfprotov6.ListResourceServer
}

// Resource is a resource that does all its planning in ModifyPlan.
type Resource interface {
	resource.ResourceWithIdentity
	resource.ResourceWithModifyPlan
}

// Server is a provider's protocol server, with a fast path for the resource type typeName.
type Server struct {
	frameworkServer
	typeName                string
	getResource             func() Resource
	schema                  schema.Schema
	identitySchema          identityschema.Schema
	stateType, identityType tftypes.Type
	// configureContext provides the loggers for goroutines that outlive the RPC that started them.
	configureContext atomic.Pointer[context.Context]
}

// NewServer returns a Server for p. getResource must return a configured resource of type typeName, because the fast path
// doesn't call Configure. If the provider is deferred, getResource must return nil, and the framework returns the deferral.
func NewServer(p provider.Provider, typeName string, getResource func() Resource) *Server {
	ctx := context.Background()
	var schemaResponse resource.SchemaResponse
	getResource().Schema(ctx, resource.SchemaRequest{}, &schemaResponse)
	var identityResponse resource.IdentitySchemaResponse
	getResource().IdentitySchema(ctx, resource.IdentitySchemaRequest{}, &identityResponse)
	return &Server{
		frameworkServer: providerserver.NewProtocol6(p)().(frameworkServer),
		typeName:        typeName,
		getResource:     getResource,
		schema:          schemaResponse.Schema,
		identitySchema:  identityResponse.IdentitySchema,
		stateType:       schemaResponse.Schema.Type().TerraformType(ctx),
		identityType:    identityResponse.IdentitySchema.Type().TerraformType(ctx),
	}
}

func (s *Server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	configuredResource := s.getResource()
	if req.TypeName != s.typeName || configuredResource == nil {
		return forwardToFramework(ctx, s, s.frameworkServer.ReadResource, req)
	}
	callCodec := &wireCodec{ctx: ctx}
	request := resource.ReadRequest{
		State:    tfsdk.State{Schema: s.schema, Raw: callCodec.decodeValue(req.CurrentState, s.stateType)},
		Identity: s.decodeIdentity(callCodec, req.CurrentIdentity),
	}
	decodePrivateState(callCodec, req.Private, &request.Private)
	if callCodec.err != nil {
		return forwardToFramework(ctx, s, s.frameworkServer.ReadResource, req)
	}

	resp := resource.ReadResponse{State: request.State, Identity: new(*request.Identity), Private: request.Private}
	configuredResource.Read(ctx, request, &resp)

	response := &tfprotov6.ReadResourceResponse{
		NewState:    callCodec.encodeValue(resp.State.Raw, s.stateType),
		NewIdentity: s.encodeIdentity(callCodec, resp.Identity),
		Private:     callCodec.encodePrivateState(resp.Private),
		Diagnostics: callCodec.encodeDiagnostics(resp.Diagnostics),
	}
	isIdentityInvalid := resp.Identity.Raw.IsFullyNull() || hasIdentityChanged(request.Identity, resp.Identity)
	if callCodec.err != nil || (isIdentityInvalid && !resp.Diagnostics.HasError()) {
		// An encoding error or an invalid identity is a bug in the resource. The framework repeats Read and reports the error.
		return forwardToFramework(ctx, s, s.frameworkServer.ReadResource, req)
	}
	return response, nil
}

func (s *Server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	configuredResource := s.getResource()
	if req.TypeName != s.typeName || configuredResource == nil {
		return forwardToFramework(ctx, s, s.frameworkServer.PlanResourceChange, req)
	}
	callCodec := &wireCodec{ctx: ctx}
	request := resource.ModifyPlanRequest{
		Config:   tfsdk.Config{Schema: s.schema, Raw: callCodec.decodeValue(req.Config, s.stateType)},
		State:    tfsdk.State{Schema: s.schema, Raw: callCodec.decodeValue(req.PriorState, s.stateType)},
		Identity: s.decodeIdentity(callCodec, req.PriorIdentity),
	}
	request.Plan = tfsdk.Plan{Schema: s.schema, Raw: s.buildInitialPlan(callCodec, req, request)}
	decodePrivateState(callCodec, req.PriorPrivate, &request.Private)
	if callCodec.err != nil || request.Plan.Raw.IsNull() {
		return forwardToFramework(ctx, s, s.frameworkServer.PlanResourceChange, req)
	}

	resp := resource.ModifyPlanResponse{Plan: request.Plan, Identity: new(*request.Identity), Private: request.Private}
	configuredResource.ModifyPlan(ctx, request, &resp)

	response := &tfprotov6.PlanResourceChangeResponse{
		PlannedState:    callCodec.encodeValue(resp.Plan.Raw, s.stateType),
		PlannedIdentity: s.encodeIdentity(callCodec, resp.Identity),
		PlannedPrivate:  callCodec.encodePrivateState(resp.Private),
		RequiresReplace: callCodec.encodePaths(resp.RequiresReplace),
		Diagnostics:     callCodec.encodeDiagnostics(resp.Diagnostics),
	}
	if callCodec.err != nil || (!request.State.Raw.IsNull() && hasIdentityChanged(request.Identity, resp.Identity)) {
		return forwardToFramework(ctx, s, s.frameworkServer.PlanResourceChange, req)
	}
	return response, nil
}

// buildInitialPlan returns Terraform's proposed state. If it differs from the prior state, each computed attribute that
// the configuration omits is unknown, as in the framework.
func (s *Server) buildInitialPlan(callCodec *wireCodec, req *tfprotov6.PlanResourceChangeRequest, decodedRequest resource.ModifyPlanRequest) tftypes.Value {
	if reflect.DeepEqual(req.ProposedNewState, req.PriorState) {
		return decodedRequest.State.Raw
	}
	proposedState := callCodec.decodeValue(req.ProposedNewState, s.stateType)
	if proposedState.IsNull() || proposedState.Equal(decodedRequest.State.Raw) {
		return proposedState
	}
	var plannedValues, configValues map[string]tftypes.Value
	callCodec.recordError(proposedState.As(&plannedValues))
	callCodec.recordError(decodedRequest.Config.Raw.As(&configValues))
	if callCodec.err != nil {
		return proposedState
	}
	for name, attribute := range s.schema.Attributes {
		if attribute.IsComputed() && configValues[name].IsNull() {
			plannedValues[name] = tftypes.NewValue(plannedValues[name].Type(), tftypes.UnknownValue)
		}
	}
	return tftypes.NewValue(s.stateType, plannedValues)
}

func hasIdentityChanged(priorIdentity, newIdentity *tfsdk.ResourceIdentity) bool {
	return !priorIdentity.Raw.IsFullyNull() && !priorIdentity.Raw.Equal(newIdentity.Raw)
}

func (s *Server) decodeIdentity(callCodec *wireCodec, identity *tfprotov6.ResourceIdentityData) *tfsdk.ResourceIdentity {
	var dynamicValue *tfprotov6.DynamicValue
	if identity != nil {
		dynamicValue = identity.IdentityData
	}
	return &tfsdk.ResourceIdentity{Schema: s.identitySchema, Raw: callCodec.decodeValue(dynamicValue, s.identityType)}
}

func (s *Server) encodeIdentity(callCodec *wireCodec, identity *tfsdk.ResourceIdentity) *tfprotov6.ResourceIdentityData {
	return &tfprotov6.ResourceIdentityData{IdentityData: callCodec.encodeValue(identity.Raw, s.identityType)}
}
