package fastpath_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	moonitoring "github.com/moonitoring/terraform-provider-moonitoring/internal/provider"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider/fastpath"
)

// stubResource exercises every documented feature of Read and ModifyPlan. Its `does` attribute selects additional
// behavior.
type stubResource struct {
	resource.Resource
}

type stubModel struct {
	Behavior types.String `tfsdk:"does"`
	Tags     types.Set    `tfsdk:"tags"`
	Output   types.String `tfsdk:"output"`
}

func (*stubResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "probe"
}

func (*stubResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"does":   schema.StringAttribute{Optional: true},
		"tags":   schema.SetAttribute{Optional: true, ElementType: types.StringType},
		"output": schema.StringAttribute{Computed: true},
	}
}

func (*stubResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{"id": identityschema.StringAttribute{RequiredForImport: true}}
}

func (*stubResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state stubModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("output"), "read")...)
	if state.Behavior.ValueString() == "remove" {
		resp.State.RemoveResource(ctx)
	}
	applyBehavior(ctx, state.Behavior.ValueString(), &resp.Diagnostics, resp.Identity, resp.Private)
}

func (*stubResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var behavior, output types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("does"), &behavior)...)
	resp.Diagnostics.Append(req.Plan.GetAttribute(ctx, path.Root("output"), &output)...)
	resp.Diagnostics.AddWarning("planned", output.String())
	if behavior.ValueString() == "remove" {
		resp.RequiresReplace = path.Paths{path.Root("tags").AtSetValue(types.StringValue("a")), path.Root("does"), path.Root("does")}
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("output"), "replaced")...)
	}
	applyBehavior(ctx, behavior.ValueString(), &resp.Diagnostics, resp.Identity, resp.Private)
}

func applyBehavior(ctx context.Context, behavior string, diags *diag.Diagnostics, identity *tfsdk.ResourceIdentity, privateData fastpath.PrivateState) {
	switch behavior {
	case "change the identity":
		diags.Append(identity.SetAttribute(ctx, path.Root("id"), "other")...)
	case "use private state":
		storedValue, readDiags := privateData.GetKey(ctx, "kept")
		diags.Append(readDiags...)
		diags.Append(privateData.SetKey(ctx, "copied", storedValue)...)
		diags.Append(privateData.SetKey(ctx, "dropped", nil)...)
	case "fail":
		diags.AddAttributeError(path.Root("tags").AtSetValue(types.StringValue("a")), "in a set", "")
		diags.AddAttributeWarning(path.Root("nested").AtListIndex(2).AtMapKey("key").AtName("name"), "deep", "")
	}
}

type stubProvider struct{}

func (stubProvider) Metadata(context.Context, provider.MetadataRequest, *provider.MetadataResponse) {
}

func (stubProvider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (stubProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}

func (stubProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (stubProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return &stubResource{} }}
}

func newStubServer() *fastpath.Server {
	return fastpath.NewServer(stubProvider{}, "probe", func() fastpath.Resource { return &stubResource{} })
}

func parseJSONValue(text string) *tfprotov6.DynamicValue {
	return &tfprotov6.DynamicValue{JSON: []byte(text)}
}

// requestFixture holds the JSON inputs of a resource's plan, read and state upgrade requests.
type requestFixture struct {
	typeName, config, priorState, proposedState string
	identity                                    *tfprotov6.ResourceIdentityData
	privateJSON                                 string
}

func (c requestFixture) sendRequests(t *testing.T, server tfprotov6.ProviderServer) []any {
	planResponse, err := server.PlanResourceChange(t.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: c.typeName, Config: parseJSONValue(c.config), PriorState: parseJSONValue(c.priorState), ProposedNewState: parseJSONValue(c.proposedState), PriorIdentity: c.identity, PriorPrivate: []byte(c.privateJSON),
	})
	responses := []any{planResponse, err}
	if c.priorState == "null" {
		return responses
	}
	readResponse, err := server.ReadResource(t.Context(), &tfprotov6.ReadResourceRequest{TypeName: c.typeName, CurrentState: parseJSONValue(c.priorState), CurrentIdentity: c.identity, Private: []byte(c.privateJSON)})
	responses = append(responses, readResponse, err)
	for version, stateJSON := range []string{strings.Replace(c.priorState, "{", `{"since_removed": 1, `, 1), c.priorState} {
		upgradeResponse, err := server.UpgradeResourceState(t.Context(), &tfprotov6.UpgradeResourceStateRequest{
			TypeName: c.typeName, Version: int64(version), RawState: &tfprotov6.RawState{JSON: []byte(stateJSON)},
		})
		responses = append(responses, upgradeResponse, err)
	}
	return responses
}

// assertMatchesFramework asserts that s returns the same responses as the framework, and forwards exactly expectedForwardedCalls.
func (c requestFixture) assertMatchesFramework(t *testing.T, s *fastpath.Server, expectedForwardedCalls ...string) {
	t.Helper()
	// The order of object members in the encoding is insignificant.
	decodeOption := cmp.Transformer("decode", s.FormatDynamicValue)
	spy := s.InstallFrameworkSpy()
	expected, actual := c.sendRequests(t, spy.GetFrameworkServer()), c.sendRequests(t, s)
	if diff := cmp.Diff(expected, actual, decodeOption, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%+v (-framework +fast path):\n%s", c, diff)
	}
	if !slices.Equal(spy.Calls, expectedForwardedCalls) {
		t.Errorf("%+v: forwarded calls = %q, expected %q", c, spy.Calls, expectedForwardedCalls)
	}
}

const (
	planCall = "plan"
	readCall = "read"
	// upgradeCall is a state upgrade from schema version 1, which no resource has. Version 0 is never forwarded.
	upgradeCall = "upgrade from version 1"
)

func TestServer_MatchesFrameworkResponses(t *testing.T) {
	identities := []*tfprotov6.ResourceIdentityData{nil, {IdentityData: parseJSONValue(`{"id": "one"}`)}}
	needsFallbackByPrivateJSON := map[string]bool{"": false, `{"kept": "MQ==", "dropped": "Mg=="}`: false, `{".import_before_read": "dHJ1ZQ=="}`: true, "damaged": true}
	for _, behavior := range []string{"nothing", "remove", "change the identity", "use private state", "fail"} {
		formatObject := func(tag, output string) string {
			return fmt.Sprintf(`{"does": %q, "tags": [%q], "output": %s}`, behavior, tag, output)
		}
		for _, identity := range identities {
			for privateJSON, needsFallback := range needsFallbackByPrivateJSON {
				for _, c := range []requestFixture{
					{config: formatObject("a", "null"), priorState: "null", proposedState: formatObject("a", "null")},
					{config: formatObject("a", "null"), priorState: formatObject("a", `"old"`), proposedState: formatObject("a", `"old"`)},
					{config: formatObject("a", "null"), priorState: formatObject("b", `"old"`), proposedState: formatObject("a", `"old"`)},
					{config: "null", priorState: formatObject("a", `"old"`), proposedState: "null"},
				} {
					c.typeName, c.identity, c.privateJSON = "probe", identity, privateJSON
					hasPriorState, isDestroy := c.priorState != "null", c.config == "null"
					changesIdentity := identity != nil && behavior == "change the identity"
					lacksIdentity := identity == nil && behavior != "change the identity" && behavior != "fail"
					var forwardedCalls []string
					if needsFallback || isDestroy || (hasPriorState && changesIdentity) {
						forwardedCalls = append(forwardedCalls, planCall)
					}
					if hasPriorState && (needsFallback || changesIdentity || lacksIdentity) {
						forwardedCalls = append(forwardedCalls, readCall)
					}
					if hasPriorState {
						forwardedCalls = append(forwardedCalls, upgradeCall)
					}
					c.assertMatchesFramework(t, newStubServer(), forwardedCalls...)
				}
			}
		}
	}
}

const (
	subscriptionType = "moonitoring_webhook_subscription"
	idMembersJSON    = `"organization_id": "aaaaaaaa-0000-4000-8000-000000000001", "id": "cccccccc-0000-4000-8000-000000000003"`
	pausedStateJSON  = `{` + idMembersJSON + `, "kind": "push", "url": "https://a.example.com", "event_types": ["a.b.v1"], "enabled": true, "status": "paused"}`
)

func TestUpgradeResourceState_MatchesFramework(t *testing.T) {
	for state, needsFallback := range map[string]bool{
		pausedStateJSON: false,
		`{"event_types": [], "subscription_names": ["a", null], "timeouts": {"read": "1m", "since_removed": 1}}`: false,
		`{"lost_periods": [{"from": "a", "until": "b"}, {}], "url": "\u00e9\n", "enabled": false, "id": null}`:   false,
		`{"failed_delivery_count": 0}`:                false,
		`{"failed_delivery_count": 255}`:              false,
		`{"failed_delivery_count": 0.1}`:              true,
		`{"failed_delivery_count": 9007199254740993}`: true,
		`{"url": 7}`:            true,
		`{"enabled": "true"}`:   true,
		`{"event_types": "a"}`:  true,
		`{"event_types": [{}]}`: true,
		`{"timeouts": []}`:      true,
		`{"url": `:              true,
		``:                      true,
	} {
		s := moonitoring.NewServer("test")
		spy := s.InstallFrameworkSpy()
		request := &tfprotov6.UpgradeResourceStateRequest{TypeName: subscriptionType, RawState: &tfprotov6.RawState{JSON: []byte(state)}}
		expected, _ := spy.GetFrameworkServer().UpgradeResourceState(t.Context(), request)
		actual, err := s.UpgradeResourceState(t.Context(), request)
		if diff := cmp.Diff(expected, actual, cmp.Transformer("decode", s.FormatDynamicValue), cmpopts.EquateEmpty()); diff != "" || err != nil || (len(spy.Calls) > 0) != needsFallback {
			t.Errorf("%s: forwarded calls = %q, err = %v (-framework +fast path):\n%s", state, spy.Calls, err, diff)
		}
	}
}

func TestServer_MatchesFrameworkForSubscription(t *testing.T) {
	identity := &tfprotov6.ResourceIdentityData{IdentityData: parseJSONValue("{" + idMembersJSON + "}")}
	for _, destination := range []string{`"url": "https://A.example.com/"`, `"url": "https://b.example.com"`, `"service_account": "a@b.gserviceaccount.com"`} {
		config := `{"organization_id": "aaaaaaaa-0000-4000-8000-000000000001", "event_types": ["a.b.v1"], ` + destination + "}"
		requestFixture{subscriptionType, config, pausedStateJSON, config, identity, ""}.assertMatchesFramework(t, moonitoring.NewServer("test"), upgradeCall)
		requestFixture{subscriptionType, config, "null", config, identity, ""}.assertMatchesFramework(t, moonitoring.NewServer("test"))
	}
}
