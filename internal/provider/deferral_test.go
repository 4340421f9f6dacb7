package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// Only Terraform Stacks allow deferral, and the test CLIs can't run them, so the test calls the plugin protocol directly.
func TestConfigure_DefersUnknownConfiguration(t *testing.T) {
	for name, testCase := range map[string]struct {
		unknownArgument                    string
		isDeferralAllowed, expectsDeferral bool
	}{
		"unknown token":            {"access_token", true, true},
		"unknown organization_ids": {"organization_ids", true, true},
		"not allowed":              {"access_token", false, false},
		"nothing unknown":          {"", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			server := provider.NewServer("test")
			configureResponse := acctest.Must(server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{
				Config:             encodeProviderArguments(env, server, testCase.unknownArgument),
				ClientCapabilities: &tfprotov6.ConfigureProviderClientCapabilities{DeferralAllowed: testCase.isDeferralAllowed},
			}))(t)
			assertEqual(t, "diagnostics", len(configureResponse.Diagnostics), 0)

			var expected *tfprotov6.Deferred
			if testCase.expectsDeferral {
				expected = &tfprotov6.Deferred{Reason: tfprotov6.DeferredReasonProviderConfigUnknown}
			}
			for callName, actual := range collectDeferrals(env, server) {
				assertEqual(t, "the deferral of "+callName, actual, expected)
			}
			assertEqual(t, "requests were sent", env.Faults.CountRequests(fault.AnyRequest) > 0, testCase.unknownArgument == "")
		})
	}
}

func encodeProviderArguments(env *acctest.Env, server tfprotov6.ProviderServer, unknownArgument string) *tfprotov6.DynamicValue {
	schemas := acctest.Must(server.GetProviderSchema(env.T.Context(), &tfprotov6.GetProviderSchemaRequest{}))(env.T)
	blockType := schemas.Provider.ValueType().(tftypes.Object)
	argumentValues := map[string]any{"endpoint": env.Endpoint, "access_token": sandbox.Token, "organization_id": sandbox.OrganizationID, unknownArgument: tftypes.UnknownValue}
	values := map[string]tftypes.Value{}
	for name, valueType := range blockType.AttributeTypes {
		values[name] = tftypes.NewValue(valueType, argumentValues[name])
	}
	return new(acctest.Must(tfprotov6.NewDynamicValue(blockType, tftypes.NewValue(blockType, values)))(env.T))
}

// collectDeferrals calls each deferrable RPC on server, and returns the responses' Deferred fields by call name.
func collectDeferrals(env *acctest.Env, server tfprotov6.ProviderServer) map[string]*tfprotov6.Deferred {
	const subscriptionType = "moonitoring_webhook_subscription"
	t, ctx := env.T, env.T.Context()
	id := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType)).ID
	newJSONValue := func(json string) *tfprotov6.DynamicValue { return &tfprotov6.DynamicValue{JSON: []byte(json)} }
	planResource := func(typeName, config string) *tfprotov6.Deferred {
		return acctest.Must(server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
			TypeName: typeName, Config: newJSONValue(config), PriorState: newJSONValue("null"), ProposedNewState: newJSONValue(config),
		}))(t).Deferred
	}
	return map[string]*tfprotov6.Deferred{
		"a subscription's plan": planResource(subscriptionType, `{"url": "`+acctest.ReceiverURL+`", "event_types": ["`+acctest.CalvingEventType+`"]}`),
		"a redelivery's plan":   planResource("moonitoring_webhook_redelivery", `{"subscription_id": "`+id+`"}`),
		"a refresh": acctest.Must(server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{
			TypeName: subscriptionType, CurrentState: newJSONValue(`{"organization_id": "` + sandbox.OrganizationID + `", "id": "` + id + `"}`),
		}))(t).Deferred,
		"an import": acctest.Must(server.ImportResourceState(ctx, &tfprotov6.ImportResourceStateRequest{TypeName: subscriptionType, ID: id}))(t).Deferred,
		"a data source": acctest.Must(server.ReadDataSource(ctx, &tfprotov6.ReadDataSourceRequest{
			TypeName: "moonitoring_webhook_event_types", Config: newJSONValue("{}"),
		}))(t).Deferred,
		"an action's plan": acctest.Must(server.(tfprotov6.ActionServer).PlanAction(ctx, &tfprotov6.PlanActionRequest{
			ActionType: "moonitoring_webhook_verify", Config: newJSONValue(`{"subscription_id": "` + id + `"}`),
		}))(t).Deferred,
	}
}
