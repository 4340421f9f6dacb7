package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccImport_PlansEmptyAndDestroysInEveryStatus(t *testing.T) {
	t.Parallel()
	pushSettings := acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)
	for name, testCase := range map[string]struct {
		createSubscription func(env *acctest.Env)
		argumentLines      []string
		// expectedDrift is empty if the plan is expected to be empty.
		expectedDrift string
	}{
		"active push": {func(env *acctest.Env) { env.CreateSubscription(pushSettings) }, []string{urlArgument}, ""},
		"active pull": {func(env *acctest.Env) { env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType)) }, []string{accountArgument}, ""},
		"disabled":    {func(env *acctest.Env) { env.DisableSubscription(env.CreateSubscription(pushSettings)) }, []string{urlArgument, disabledArgument}, ""},
		"pending":     {func(env *acctest.Env) { env.CreatePendingSubscription(pushSettings) }, []string{urlArgument}, `"pending_verification" -> "active"`},
		"paused":      {func(env *acctest.Env) { env.CreateSubscription(pushSettings); env.SimulateOutage() }, []string{urlArgument}, `"paused" -> "active"`},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			testCase.createSubscription(env)
			w := env.NewWorkspace(formatSubscription(append(testCase.argumentLines, calvingTypeArgument)...))
			w.RunWithExitCode(0, "import", resourceAddress, env.GetOnlySubscription().ID)
			if testCase.expectedDrift == "" {
				w.AssertPlanEmpty()
			} else {
				w.AssertPlanHasChanges().AssertOutputContains(testCase.expectedDrift, "0 to add, 1 to change, 0 to destroy")
			}
			w.Setenv("MOONITORING_FORCE_DESTROY", fmt.Sprint(name != "active push"))
			w.RunApply("-destroy")
			assertEqual(t, "remaining subscription count", len(env.ListSubscriptions()), 0)
		})
	}
}

func TestAccImport_VerifiesPendingSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	pendingSubscription := env.CreatePendingSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument) + formatBlock("import", "to = "+resourceAddress, formatStringArgument("id", pendingSubscription.ID)))
	w.RunApply()
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
}

func TestAccImport_ParsesIDFormats(t *testing.T) {
	env := acctest.StartEnv(t)
	ref := webhook.NewRef(env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunWithExitCode(1, "import", resourceAddress, "herd").AssertOutputContains("isn't a UUID", "ORGANIZATION_ID/ID")
	w.RunWithExitCode(1, "import", resourceAddress, nonexistentID).AssertOutputContains("non-existent")
	w.RunWithExitCode(1, "import", resourceAddress, sandbox.OtherOrganizationID+"/"+ref.ID).AssertOutputContains("denied access to Organization")

	w.Setenv("MOONITORING_ORGANIZATION_ID", "")
	w.RunWithExitCode(1, "import", resourceAddress, ref.ID).AssertOutputContains("has no Organization")
	w.RunWithExitCode(0, "import", resourceAddress, " "+strings.ToUpper(ref.String())+"\n")
	w.AssertPlanEmpty()
}

func TestAccImport_GeneratedConfigHasEmptyPlan(t *testing.T) {
	env := acctest.StartEnv(t)
	audienceSettings := acctest.NewPushSettings(acctest.ReceiverURL+"?farm=7", acctest.CalvingEventType, acctest.AnimalEventType)
	audienceSettings.Audience, audienceSettings.Enabled = "herd", false
	var importBlocks strings.Builder
	for i, settings := range []webhook.Settings{acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType), acctest.NewPullSettings(acctest.AnimalEventType), audienceSettings} {
		importBlocks.WriteString(formatBlock("import", fmt.Sprintf("to = %s%d", resourceAddress, i), "provider = moonitoring", formatStringArgument("id", env.CreateSubscription(settings).ID)))
	}
	w := env.NewWorkspace(importBlocks.String())
	w.RunWithExitCode(0, "plan", "-generate-config-out=generated.tf")
	w.WriteConfig(strings.ReplaceAll(importBlocks.String(), "provider = moonitoring", ""))
	w.RunApply().AssertOutputContains("3 imported, 0 added, 0 changed, 0 destroyed")
	w.AssertPlanEmpty()
}

func TestAccIdentity_MatchesStateAndSupportsImport(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureIdentity)
	env := acctest.StartEnv(t)
	env.RunSteps(resource.TestStep{
		Config: formatSubscription(urlArgument, calvingTypeArgument),
		ConfigStateChecks: []statecheck.StateCheck{
			statecheck.ExpectIdentityValue(resourceAddress, tfjsonpath.New("organization_id"), knownvalue.StringExact(sandbox.OrganizationID)),
			statecheck.ExpectIdentityValueMatchesState(resourceAddress, tfjsonpath.New("id")),
		},
	}, resource.TestStep{ResourceName: resourceAddress, ImportState: true, ImportStateKind: resource.ImportBlockWithResourceIdentity})
}

func TestAccImport_NormalizesIdentity(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureIdentity)
	env := acctest.StartEnv(t)
	id := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType)).ID
	w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument) + formatBlock("import", "to = "+resourceAddress, "identity = { "+formatStringArgument("id", strings.ToUpper(id))+" }"))
	w.RunApply().AssertOutputContains("1 imported, 0 added, 0 changed")
	w.AssertPlanEmpty()
}
