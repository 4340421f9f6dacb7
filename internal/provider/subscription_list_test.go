package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/querycheck"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// createMixedSubscriptions creates subscriptions of both kinds, some disabled and some with an audience.
func createMixedSubscriptions(env *acctest.Env, subscriptionCount int) {
	for i := range subscriptionCount {
		settings := acctest.NewPushSettings(fmt.Sprintf("%s/%d?farm=${%d}", acctest.ReceiverURL, i, i), acctest.CalvingEventType)
		switch i % 3 {
		case 1:
			settings = acctest.NewPullSettings(acctest.CalvingEventType, acctest.AnimalEventType)
		case 2:
			settings.Audience = fmt.Sprintf(`herd "%d" %%{x}`, i)
		}
		settings.Enabled = i%5 != 0
		env.CreateSubscription(settings)
	}
}

func TestAccQuery_GeneratesImportableConfig(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureQuery)
	env := acctest.StartEnv(t)
	createMixedSubscriptions(env, 250)
	w := env.NewWorkspace("")
	w.WriteFile("main.tfquery.hcl", formatListBlock("all"))
	queryOutcome := w.RunWithExitCode(0, "query").AssertOutputContains("More subscriptions match")
	assertEqual(t, "results at the default limit", strings.Count(queryOutcome.Stdout, "organization_id="), 100)

	env.Faults.InjectPersistentFault(fault.ListRequest, fault.ServeShortPages(70))
	w.WriteFile("main.tfquery.hcl", formatListBlock("all", "limit = 1000"))
	w.RunWithExitCode(0, "query", "-generate-config-out=generated.tf").AssertOutputOmits("Warning")
	w.RunApply().AssertOutputContains("250 imported, 0 added, 0 changed, 0 destroyed")
	w.AssertPlanEmpty()
}

func TestAccQuery_FiltersByKindStatusAndEventType(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureQuery)
	env := acctest.StartEnv(t)
	env.RunSteps(resource.TestStep{
		Config: formatSubscription("count = 2", indexedURLArgument, calvingTypeArgument) + formatBlock(`resource "moonitoring_webhook_subscription" "pull"`, accountArgument, bothTypesArgument, disabledArgument),
	}, resource.TestStep{
		Query: true,
		Config: formatListBlock("push", formatBlock("config", `kind = "Push"`)) + formatListBlock("off", formatBlock("config", `status = "disabled"`)) +
			formatListBlock("animals", formatBlock("config", formatStringArgument("event_type", acctest.AnimalEventType))),
		QueryResultChecks: []querycheck.QueryResultCheck{
			querycheck.ExpectLength("moonitoring_webhook_subscription.push", 2),
			querycheck.ExpectLength("moonitoring_webhook_subscription.off", 1),
			querycheck.ExpectLength("moonitoring_webhook_subscription.animals", 1),
			querycheck.ExpectIdentity("moonitoring_webhook_subscription.off", map[string]knownvalue.Check{
				"organization_id": knownvalue.StringExact(sandbox.OrganizationID), "id": knownvalue.NotNull(),
			}),
		},
	})
}

func TestAccQuery_ReportsInvalidFilterAndDeniedAccess(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureQuery)
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace("")
	w.WriteFile("main.tfquery.hcl", formatListBlock("all", formatBlock("config", `event_type = "calving.registred.v1"`)))
	w.RunWithExitCode(1, "query").AssertOutputContains("Did you mean")
	w.WriteFile("main.tfquery.hcl", formatListBlock("all", formatBlock("config", formatStringArgument("organization_id", sandbox.OtherOrganizationID))))
	w.RunWithExitCode(1, "query").AssertOutputContains("denied access to Organization")
}
