package provider_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccPlan_ReportsErrorsOnAttribute(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace("")
	// The CLI prints the source line of a diagnostic's attribute, which is argumentLines[0] in each case.
	for _, testCase := range []struct {
		argumentLines  []string
		expectedOutput string
	}{
		{[]string{`url = "https://10.0.0.8/hook"`, calvingTypeArgument}, "private, loopback or reserved"},
		{[]string{`url = "https://0x7f.1/hook"`, calvingTypeArgument}, "can hide a private one"},
		{[]string{`url = "http://hooks.example.com"`, calvingTypeArgument}, "must start with https://"},
		{[]string{`url = "https://access-backend-274716978006.europe-west8.run.app"`, calvingTypeArgument}, "Moonitoring's own services"},
		{[]string{`service_account = "me@example.com"`, calvingTypeArgument}, "isn't a Google service account"},
		{[]string{`event_types = ["calving.registred.v1"]`, urlArgument}, `Did you mean "calving.registered.v1"?`},
		{[]string{`event_types = ["calving.registered"]`, urlArgument}, "with its version"},
		{[]string{`event_types = []`, urlArgument}, "at least 1"},
		{[]string{`event_types = [null]`, urlArgument}, "null value"},
		{[]string{accountArgument, urlArgument, calvingTypeArgument}, "only one of the two"},
		{[]string{`audience = "herd"`, accountArgument, calvingTypeArgument}, "Remove audience"},
		{[]string{`kind = "pull"`, urlArgument, calvingTypeArgument}, "a push subscription, not a pull one"},
		{[]string{`event_types = null`, urlArgument}, "Must set a configuration value"},
		{[]string{`status = "active"`, urlArgument, calvingTypeArgument}, "Read-Only Attribute"},
		{[]string{`timeouts { create = "soon" }`, urlArgument, calvingTypeArgument}, "Time Duration"},
		{[]string{`timeouts { read = "0s" }`, urlArgument, calvingTypeArgument}, "must be greater than zero"},
		{[]string{`organization_id = "acme"`, urlArgument, calvingTypeArgument}, "isn't a UUID"},
	} {
		w.WriteConfig(formatSubscription(testCase.argumentLines...))
		w.AssertPlanFails().AssertOutputContains("2: "+testCase.argumentLines[0], testCase.expectedOutput)
	}
	for _, argumentLines := range [][]string{{`service_account = ""`, urlArgument}, {`url = " "`, accountArgument}} {
		w.WriteConfig(formatSubscription(append(argumentLines, calvingTypeArgument)...))
		assertEqual(t, "errors", strings.Count(w.AssertPlanFails().AssertOutputContains("2: "+argumentLines[0], "is empty", "use null").Stderr, "Error:"), 1)
	}
	w.WriteConfig(formatSubscription(calvingTypeArgument))
	w.AssertPlanFails().AssertOutputContains("Missing url or service_account")
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ORGANIZATION_ID", "")
	w.AssertPlanFails().AssertOutputContains("No Organization is set", "MOONITORING_ORGANIZATION_ID")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccPlan_ReportsCatalogProblemsAsWarnings(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, `event_types = ["animal.moved.v1", "`+acctest.CalvingEventType+`"]`, "allow_duplicate = true"))
	w.RunApply().AssertOutputContains("Deprecated event type", `"animal.moved.v1" is deprecated`)

	env.Faults.InjectPersistentFault(fault.CatalogRequest, removeEventType(acctest.CalvingEventType))
	w.AssertPlanEmpty().AssertOutputContains("Withdrawn event type")
	// A replacement's create would use the withdrawn event type, so the plan fails before the destroy.
	w.AssertPlanFails("-replace=" + resourceAddress).AssertOutputContains("Unknown event type")

	env.Faults.Reset()
	env.Faults.InjectPersistentFault(fault.CatalogRequest, fault.RespondWithGatewayPage(http.StatusForbidden))
	w.AssertPlanEmpty().AssertOutputContains("Event types were not checked")
}

func TestAccUnknownValue_ForcesNoReplacement(t *testing.T) {
	t.Parallel()
	const unknownReference = "terraform_data.v.output"
	quoteString := func(text string) string { return fmt.Sprintf("%q", text) }
	for name, testCase := range map[string]struct {
		initialArgument, input string
		argumentLines          []string
	}{
		"url":             {urlArgument, quoteString(acctest.SecondReceiverURL), []string{"url = " + unknownReference, calvingTypeArgument}},
		"service_account": {accountArgument, quoteString(acctest.ServiceAccount), []string{"service_account = " + unknownReference, calvingTypeArgument}},
		"both":            {urlArgument, `{ url = "` + acctest.ReceiverURL + `", account = null }`, []string{"url = " + unknownReference + ".url", "service_account = " + unknownReference + ".account", calvingTypeArgument}},
		"set":             {urlArgument, `["` + acctest.AnimalEventType + `"]`, []string{urlArgument, "event_types = " + unknownReference}},
		"element":         {urlArgument, quoteString("Calving.Registered.v1"), []string{urlArgument, "event_types = [" + unknownReference + "]"}},
		"enabled":         {urlArgument, "false", []string{urlArgument, calvingTypeArgument, "enabled = " + unknownReference}},
		"kind and Organization": {urlArgument, `{ kind = "push", organization = "` + sandbox.OrganizationID + `" }`,
			[]string{urlArgument, calvingTypeArgument, "kind = " + unknownReference + ".kind", "organization_id = " + unknownReference + ".organization"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, formatSubscription(testCase.initialArgument, calvingTypeArgument))
			id := env.GetOnlySubscription().ID
			w.WriteConfig(formatUnknownValue("v", testCase.input) + formatSubscription(testCase.argumentLines...) + formatBlock(`resource "moonitoring_webhook_subscription" "new"`, append(testCase.argumentLines, "allow_duplicate = true")...))
			w.RunApply().AssertOutputContains("2 to add, 1 to change, 0 to destroy")
			w.AssertPlanEmpty()
			assertEqual(t, "ID", env.ListSubscriptions()[0].ID, id)
		})
	}
}

func TestAccUnknownValue_LateReplacementDeletesNothing(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.WriteConfig(formatUnknownValue("v", `"`+sandbox.OtherOrganizationID+`"`) + formatSubscription(urlArgument, calvingTypeArgument, "organization_id = terraform_data.v.output"))
	w.AssertApplyFails().AssertOutputContains("Planned as if organization_id stays the same")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
	w.AssertPlanHasChanges().AssertOutputContains("must be replaced")
}

func TestAccUnknownValue_IsValidatedAtApply(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatUnknownValue("v", `"https://192.168.0.1"`) + formatSubscription("url = terraform_data.v.output", calvingTypeArgument))
	w.AssertApplyFails().AssertOutputContains("private, loopback or reserved")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccPlan_ReportsDuplicate(t *testing.T) {
	env := acctest.StartEnv(t)
	duplicateSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.AssertPlanFails().AssertOutputContains("is identical to subscription", webhook.NewRef(duplicateSubscription).String())
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
	w.AssertPlanHasChanges().AssertOutputOmits("identical")
}

func TestAccStalePlan_FailsWithoutWrites(t *testing.T) {
	t.Parallel()
	replaceEventTypes := func(s *webhook.Settings) { s.EventTypes = []string{acctest.DataIssueEventType} }
	for name, testCase := range map[string]struct {
		applyConcurrentChange func(env *acctest.Env)
		expectedOutput        string
		expectedWriteCount    int
	}{
		"edit":    {func(env *acctest.Env) { env.EditSubscription(env.GetOnlySubscription(), replaceEventTypes) }, "Someone changed the argument event_types after this plan was made", 0},
		"disable": {func(env *acctest.Env) { env.DisableSubscription(env.GetOnlySubscription()) }, "Someone changed the argument enabled", 0},
		"delete":  {func(env *acctest.Env) { env.DeleteSubscription(env.GetOnlySubscription()) }, "It was deleted after the plan was made", 0},
		"edit between the read and the write": {func(env *acctest.Env) {
			env.Faults.QueueFaults(fault.PatchRequest, fault.RunHookBefore(func() { env.EditSubscription(env.GetOnlySubscription(), replaceEventTypes) }, fault.PassThrough))
		}, "Nothing was changed", 1},
	} {
		t.Run(name, func(t *testing.T) {
			startEnv := acctest.StartEnv
			if testCase.expectedWriteCount > 0 {
				startEnv = acctest.StartFullAPIEnv // Only an ETag lets the API reject the write.
			}
			env := startEnv(t)
			w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
			w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
			w.AssertPlanHasChanges("-out=plan")
			testCase.applyConcurrentChange(env)
			w.AssertApplyFails("plan").AssertOutputContains(testCase.expectedOutput, "Make a new plan")
			assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), testCase.expectedWriteCount)
			assertEqual(t, "challenges to the new address", len(env.SecondReceiver.ListChallengeAudiences()), 0)

			w.RunApply()
			assertEqual(t, "settings", webhook.ExtractSettings(env.GetOnlySubscription()), acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.CalvingEventType))
		})
	}
}

func TestAccSavedPlan_ToleratesUnrelatedChanges(t *testing.T) {
	t.Parallel()
	for name, applyConcurrentChange := range map[string]func(env *acctest.Env){
		"the same edit": func(env *acctest.Env) {
			env.EditSubscription(env.GetOnlySubscription(), func(s *webhook.Settings) { s.EventTypes = []string{acctest.CalvingEventType, acctest.AnimalEventType} })
		},
		"a pause": func(env *acctest.Env) { env.SimulateOutage() },
		"a pause between the read and the write": func(env *acctest.Env) {
			env.Faults.QueueFaults(fault.PatchRequest, fault.RunHookBefore(func() { env.SimulateOutage() }, fault.PassThrough))
		},
		"a dropped response": func(env *acctest.Env) {
			env.Faults.QueueFaults(fault.PatchRequest, fault.InjectAfterCommit(fault.DropConnection))
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
			w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
			w.AssertPlanHasChanges("-out=plan")
			applyConcurrentChange(env)
			w.RunApply("plan")
			w.AssertPlanEmpty()
			assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
			assertEqual(t, "replaced Pub/Sub subscriptions", len(env.GetOnlySubscription().DrainingSubscriptionNames), 1)
		})
	}
}

func TestAccUnknownStatus_IsPreserved(t *testing.T) {
	env := acctest.StartEnv(t)
	statusOutput := formatOutput("status", resourceAddress+".status")
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument)+statusOutput)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) { s["status"] = "quarantined" }))
	w.RunApply().AssertOutputContains("Unknown subscription status", "0 changed")
	assertEqual(t, "status", acctest.ReadOutput[string](w, "status"), "quarantined")

	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument) + statusOutput)
	w.AssertApplyFails().AssertOutputContains(`has the status "quarantined"`)
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccDeprecatedAPI_WarnsOnce(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := newAppliedWorkspace(env, formatSubscription("count = 3", indexedURLArgument, calvingTypeArgument)+formatDataSource("delivery_identity", "it"))
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.AddResponseHeader("Deprecation", "@1830297600", fault.AddResponseHeader("Sunset", "Sat, 30 Jun 2029 23:59:59 UTC", fault.PassThrough)))
	planOutcome := w.AssertPlanEmpty("-json").AssertOutputContains("as of 2028-01-01", "will be shut down on 2029-06-30").AssertOutputOmits("more similar")
	assertEqual(t, "warnings", strings.Count(planOutcome.Stdout, `"severity":"warning"`), 1)
}

func TestAccDuplicateCheck_ExcludesTaintedSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.RunWithExitCode(0, "taint", resourceAddress)
	w.AssertPlanHasChanges().AssertOutputOmits("Warning")
}

func TestAccDefaultOrganization_IsPlannedWithUnknownArgument(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	configureProvider := func(argumentLines ...string) {
		w.WriteConfig(formatUnknownValue("v", "3") + formatUnknownValue("o", `"`+sandbox.OrganizationID+`"`) + formatBlock(`provider "moonitoring"`, argumentLines...) + formatSubscription(urlArgument, calvingTypeArgument))
	}
	configureProvider("organization_id = terraform_data.o.output")
	w.AssertPlanHasChanges().AssertOutputContains("Planned as if organization_id stays the same", "0 to destroy")
	configureProvider("max_retries = terraform_data.v.output", formatStringArgument("organization_id", sandbox.OtherOrganizationID))
	w.AssertPlanFails().AssertOutputContains("never moves an existing subscription")
}

func TestAccIgnoreChanges_PreservesDriftAndResumes(t *testing.T) {
	t.Parallel()
	for _, ignoreChangesValue := range []string{"[event_types]", "all"} {
		t.Run(ignoreChangesValue, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, "lifecycle { ignore_changes = "+ignoreChangesValue+" }"))
			env.EditSubscription(env.GetOnlySubscription(), addAnimalEventType)
			w.AssertPlanEmpty()
			env.SimulateOutage()
			w.RunApply().AssertOutputContains(`"paused" -> "active"`)
			assertEqual(t, "settings", webhook.ExtractSettings(env.GetOnlySubscription()), acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType, acctest.AnimalEventType))
			assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
		})
	}
}

func TestAccReplace_PlanOmitsPriorIdentity(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureIdentity)
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, "allow_duplicate = true"))
	w.AssertPlanHasChanges("-replace="+resourceAddress, "-out=plan")
	w.RunWithExitCode(0, "show", "-json", "plan").AssertOutputContains(`"before_identity"`).AssertOutputOmits(`"after_identity"`)
}
