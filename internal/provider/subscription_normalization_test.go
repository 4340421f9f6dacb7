package provider_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccNormalization_CausesNoDrift(t *testing.T) {
	env := acctest.StartEnv(t)
	formatPullSubscription := func(argumentLines ...string) string {
		return formatBlock(`resource "moonitoring_webhook_subscription" "pull"`, argumentLines...)
	}
	unnormalizedConfig := formatSubscription(
		`url = " HTTPS://Hooks.Example.COM:443/\n"`, `audience = " herd "`, `kind = "Push"`,
		formatStringArgument("organization_id", strings.ToUpper(sandbox.OrganizationID)),
		`event_types = ["Calving.Registered.V1 ", "calving.registered.v1", "ANIMAL.registered.v1"]`,
	) + formatPullSubscription(`service_account = "serviceAccount:Reader@My-Project.iam.gserviceaccount.com"`, bothTypesArgument)
	normalizedConfig := formatSubscription(`url = "https://hooks.example.com"`, `audience = "herd"`, bothTypesArgument) + formatPullSubscription(accountArgument, bothTypesArgument)

	w := env.NewWorkspace(unnormalizedConfig)
	w.Setenv("MOONITORING_ENDPOINT", " "+env.Endpoint+"/webhooks/v1/\r\n")
	w.Setenv("MOONITORING_ACCESS_TOKEN", "Bearer "+sandbox.Token+"\r\n")
	w.RunApply()
	w.AssertPlanEmpty()
	w.WriteConfig(normalizedConfig)
	w.AssertPlanEmpty()

	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		for _, field := range []string{"id", "organization_id", "service_account"} {
			if text, ok := s[field].(string); ok {
				s[field] = strings.ToUpper(text)
			}
		}
		if s["url"] != nil {
			s["url"] = "https://HOOKS.example.com:443/"
		}
		slices.Reverse(s["event_types"].([]any))
		s["added_next_year"] = fault.JSONObject{"x": 1}
	}))
	w.AssertPlanEmpty("-refresh-only")
	w.AssertPlanEmpty()

	// An update modifies only the edited argument, even if other arguments are unnormalized.
	w.WriteConfig(strings.Replace(unnormalizedConfig, `" herd "`, `"flock"`, 1))
	w.RunApply().AssertOutputContains("0 added, 1 changed, 0 destroyed")
	w.AssertPlanEmpty()
	for _, s := range env.ListSubscriptions() {
		assertEqual(t, "draining", len(s.DrainingSubscriptionNames), 0)
	}
}
