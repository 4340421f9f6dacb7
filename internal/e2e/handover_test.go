package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func formatNamedSubscription(name string, lines ...string) string {
	return formatBlock(fmt.Sprintf(`resource "moonitoring_webhook_subscription" %q`, name), lines...)
}

// newCountConfig returns a resource block that uses count to create one subscription per element of paths.
func newCountConfig(paths ...string) string {
	listExpression := `["` + strings.Join(paths, `", "`) + `"]`
	return formatSubscription(fmt.Sprint("count = ", len(paths)), `url = "`+acctest.ReceiverURL+`/${`+listExpression+`[count.index]}"`, calvingTypeArgument)
}

// newForEachConfig returns a for_each resource block with one subscription per entry of customerIndexes. The customer's name is
// both the instance key and the URL path.
func newForEachConfig(host string, customerIndexes map[string]int) string {
	var mapEntries []string
	for name, index := range customerIndexes {
		mapEntries = append(mapEntries, formatStringArgument(name, formatCustomerID(index)))
	}
	return formatSubscription("for_each = {"+strings.Join(mapEntries, ", ")+"}", "organization_id = each.value", `url = "https://`+host+`/${each.key}"`, calvingTypeArgument)
}

func newPartnerWorkspace(env *acctest.Env, config string) *acctest.Workspace {
	env.T.Helper()
	w := env.NewWorkspace(config)
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.RunApply()
	env.Faults.Reset()
	return w
}

const (
	handoverError      = "Terraform runs the two changes in no fixed order"
	duplicateError     = "A new resource is identical to subscription"
	animalTypeArgument = `event_types = ["` + acctest.AnimalEventType + `"]`
)

func TestAccHandover_IsRejectedAtPlan(t *testing.T) {
	t.Parallel()
	const receiverHost = "hooks.example.com"
	formatPerCustomerSubscription := func(name string, lines ...string) string {
		return formatNamedSubscription(name, append(lines, "count = 2", `organization_id = format("dddddddd-0000-4000-8000-%012d", count.index)`)...)
	}
	animalsURLArgument := formatStringArgument("url", acctest.ReceiverURL+"/animals")
	mergedConfig, splitConfig := formatPerCustomerSubscription("main", urlArgument, bothTypesArgument), formatPerCustomerSubscription("main", urlArgument, animalTypeArgument)+formatPerCustomerSubscription("second", animalsURLArgument, calvingTypeArgument)
	customerIDs := []string{formatCustomerID(0), formatCustomerID(1)}
	for name, test := range map[string]struct {
		organizationIDs []string
		initialConfig   string
		editedConfig    []string
	}{
		"rename": {nil, formatSubscription(urlArgument, calvingTypeArgument), []string{
			formatNamedSubscription("renamed", `url = "https://down.example.com/moonitoring"`, calvingTypeArgument),
			formatNamedSubscription("renamed", "url = terraform_data.url.output", calvingTypeArgument) + formatUnknownValue("url", `"`+acctest.ReceiverURL+`"`),
		}},
		"count": {nil, newCountConfig("a", "b"), []string{newCountConfig("new", "a", "b"), newCountConfig("b"), newCountConfig("b", "a")}},
		"customer keys": {customerIDs, newForEachConfig(receiverHost, map[string]int{"aldr": 0, "birch": 1}), []string{
			newForEachConfig(receiverHost, map[string]int{"alder": 0, "birch": 1}),
			newForEachConfig(receiverHost, map[string]int{"aldr": 1, "birch": 0}),
		}},
		"split": {customerIDs, mergedConfig, []string{splitConfig, formatPerCustomerSubscription("main", urlArgument, animalTypeArgument) + formatPerCustomerSubscription("second", accountArgument, calvingTypeArgument)}},
		"merge": {customerIDs, splitConfig, []string{mergedConfig}},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newPartnerWorkspace(env, test.initialConfig)
			stopTraffic := env.StartTraffic(test.organizationIDs...)
			for _, editedConfig := range test.editedConfig {
				w.WriteConfig(editedConfig)
				for _, flag := range parallelismFlags {
					w.AssertApplyFails(flag).AssertOutputContains(handoverError, "Use two applies", "MOONITORING_FORCE_DESTROY_IDS=").AssertOutputOmits("Destroying", "Creating")
				}
			}
			w.AssertPlanFails("-refresh=false").AssertOutputContains(handoverError)
			assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
			env.AssertAllEventsReceived(stopTraffic(), env.Receiver)
		})
	}
}

func TestAccHandover_SuggestedStepsSucceedForUnrelatedResources(t *testing.T) {
	env := acctest.StartEnv(t)
	billingConfig, searchConfig := formatNamedSubscription("billing", formatStringArgument("url", acctest.ReceiverURL+"/billing"), calvingTypeArgument), formatNamedSubscription("search", formatStringArgument("url", acctest.ReceiverURL+"/search"), bothTypesArgument)
	w := newAppliedWorkspace(env, billingConfig)
	stopTraffic := env.StartTraffic()
	w.WriteConfig(searchConfig)
	_, advice, _ := strings.Cut(assertSingleError(t, w), "\n\n")
	if !strings.HasPrefix(advice, "Use two applies") || !strings.Contains(advice, "Only if the new resource is the same subscription under a new name") {
		t.Errorf("the advice should be two applies, and moved only for a rename: %s", advice)
	}
	for _, config := range []string{billingConfig + searchConfig, searchConfig} {
		w.WriteConfig(config)
		w.RunApply().AssertOutputOmits("Warning")
	}
	env.AssertAllEventsReceived(stopTraffic(), env.Receiver)

	w.WriteConfig(billingConfig)
	w.FollowForceAdvice(w.AssertPlanFails())
	w.RunApply().AssertOutputContains("Events may be lost while subscription", "1 added, 0 changed, 1 destroyed")
}

func TestAccRename_OfFortyKeysIsDeterministic(t *testing.T) {
	env := acctest.StartEnv(t)
	// The first renamedCount keys get a new name.
	newConfig := func(renamedCount int, lines ...string) string {
		return formatSubscription(append(lines, fmt.Sprintf(`for_each = { for i in range(40) : "${i < %d ? "new" : "old"}${i}" => i }`, renamedCount),
			`organization_id = format("dddddddd-0000-4000-8000-%012d", each.value)`, urlArgument, calvingTypeArgument)...)
	}
	w := newPartnerWorkspace(env, newConfig(0))
	w.WriteConfig(newConfig(1))
	id := w.ReadSubscriptionIDs()[0]
	if detail := assertSingleError(t, w); !strings.Contains(detail, "terraform state list -id="+id) {
		t.Errorf("the error doesn't include the command that finds the resource address: %s", detail)
	}
	command := w.NewCommand(t.Context(), w.BinaryPath, "state", "list", "-id="+id)
	w.WaitForExitCode(0, cli.StartCommand(command)).AssertOutputContains(resourceAddress + `["old0"]`).AssertOutputOmits("old1")
	w.WriteConfig(newConfig(1) + formatBlock("moved", "from = "+resourceAddress+`["old0"]`, "to = "+resourceAddress+`["new0"]`))
	w.RunApply().AssertOutputContains("0 added, 0 changed, 0 destroyed")

	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.WriteConfig(newConfig(40))
	for _, flag := range parallelismFlags {
		failedApply := w.AssertApplyFails(flag).AssertOutputContains(duplicateError, "set allow_duplicate = true")
		assertEqual(t, "errors", strings.Count(failedApply.Stderr, "Error:"), 3)
	}
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
	w.WriteConfig(newConfig(40, "allow_duplicate = true"))
	w.RunApply().AssertOutputContains("39 added, 1 changed, 39 destroyed")
}

func TestAccRename_InTwoAppliesLosesNoEvent(t *testing.T) {
	env := acctest.StartEnv(t)
	originalConfig, addedConfig := formatSubscription(urlArgument, calvingTypeArgument), formatNamedSubscription("added", urlArgument, calvingTypeArgument, "allow_duplicate = true")
	w := newAppliedWorkspace(env, originalConfig)
	stopTraffic := env.StartTraffic()
	w.WriteConfig(addedConfig)
	assertPlanFails(w, handoverError)
	w.WriteConfig(originalConfig + addedConfig)
	w.RunApply().AssertOutputContains("1 added").AssertOutputOmits("Warning")
	w.WriteConfig(addedConfig)
	w.RunApply().AssertOutputContains("1 destroyed").AssertOutputOmits("Warning")
	env.AssertAllEventsReceived(stopTraffic(), env.Receiver)
}

func TestAccImport_OfManagedSubscriptionIsRejected(t *testing.T) {
	env := acctest.StartEnv(t)
	originalConfig := formatSubscription(urlArgument, calvingTypeArgument)
	w := newAppliedWorkspace(env, originalConfig)
	importBlock := formatBlock("import", "to = moonitoring_webhook_subscription.imported", formatStringArgument("id", env.GetOnlySubscription().ID))
	w.WriteConfig(formatNamedSubscription("imported", urlArgument, calvingTypeArgument) + importBlock)
	assertPlanFails(w, "would delete the subscription that the other keeps", "use a moved block")
	w.WriteConfig(originalConfig + formatNamedSubscription("imported", secondURLArgument, calvingTypeArgument) + importBlock)
	assertPlanFails(w, "each would overwrite those of the other", "Remove the import block")
}

// The plan runs with MOONITORING_FORCE_DESTROY and an unknown URL, so it can't detect the duplicate, and the create races with
// the delete. The apply runs without the variable.
func TestAccRename_RaceOfCreateAndDeleteLeavesOneSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.WriteConfig(formatNamedSubscription("renamed", "url = terraform_data.url.output", calvingTypeArgument) + formatUnknownValue("url", `"`+acctest.ReceiverURL+`"`))
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.AssertPlanHasChanges("-out=plan")
	w.Setenv("MOONITORING_FORCE_DESTROY", "")

	// Block the delete's failed-deliveries request until the create has logged duplicateError.
	command := w.NewCommand(t.Context(), w.BinaryPath, "apply", "-no-color", "plan")
	rejectionSignal := w.WatchLog(command, duplicateError)
	env.Faults.InjectPersistentFault(fault.FailedDeliveriesRequest, fault.RunHookBefore(func() { <-rejectionSignal }, fault.PassThrough))
	stopTraffic := env.StartTraffic()
	w.WaitForExitCode(1, cli.StartCommand(command)).AssertOutputContains(duplicateError, "would leave the destination without a subscription")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	env.AssertAllEventsReceived(stopTraffic(), env.Receiver)
}

func TestAccRename_FromCountToForEachWithMovedBlocks(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, newCountConfig("a", "b"))
	w.WriteConfig(formatSubscription(`for_each = toset(["new", "a", "b"])`, `url = "`+acctest.ReceiverURL+`/${each.key}"`, calvingTypeArgument) +
		formatBlock("moved", "from = "+resourceAddress+"[0]", "to = "+resourceAddress+`["a"]`) + formatBlock("moved", "from = "+resourceAddress+"[1]", "to = "+resourceAddress+`["b"]`))
	w.RunApply().AssertOutputContains("1 added, 0 changed, 0 destroyed").AssertOutputOmits("Warning")
}

// Each provider alias runs in a separate process, so aliases share data only through the API.
func TestAccRename_ToAnotherAliasIsRejected(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.WriteConfig(formatBlock(`provider "moonitoring"`, `alias = "other"`) + formatNamedSubscription("renamed", "provider = moonitoring.other", urlArgument, calvingTypeArgument))
	assertPlanFails(w, duplicateError, "add a moved block")
}

func TestAccHandover_AllowsNonConflictingChanges(t *testing.T) {
	env := acctest.StartEnv(t)
	const receiverHost, secondReceiverHost = "hooks.example.com", "new.example.com"
	formatCustomerSubscription := func(name string, lines ...string) string {
		return formatNamedSubscription(name, append(lines, formatStringArgument("organization_id", formatCustomerID(0)))...)
	}
	w := newPartnerWorkspace(env, newForEachConfig(receiverHost, map[string]int{"alder": 0}))
	stopTraffic := env.StartTraffic(formatCustomerID(0))
	for _, step := range []struct{ config, summary string }{
		{newForEachConfig(receiverHost, map[string]int{"alder": 0, "birch": 1, "cedar": 2}), "2 added, 0 changed, 0 destroyed"},
		{newForEachConfig(receiverHost, map[string]int{"alder": 0, "birch": 1}), "0 added, 0 changed, 1 destroyed"},
		{newForEachConfig(receiverHost, map[string]int{"alder": 0, "elm": 3}), "1 added, 0 changed, 1 destroyed"},
		{newForEachConfig(secondReceiverHost, map[string]int{"alder": 0, "elm": 3}) + formatCustomerSubscription("a", secondURLArgument, animalTypeArgument), "1 added, 2 changed, 0 destroyed"},
		// Destroy one subscription and create two with other event types in the same Organization. One reuses the destroyed
		// URL.
		{newForEachConfig(secondReceiverHost, map[string]int{"alder": 0, "elm": 3}) +
			formatCustomerSubscription("b", secondURLArgument, `event_types = ["`+acctest.DataIssueEventType+`"]`) + formatCustomerSubscription("c", accountArgument, calvingTypeArgument), "2 added, 0 changed, 1 destroyed"},
		// Change every URL, including two in the same Organization.
		{newForEachConfig(receiverHost, map[string]int{"alder": 0, "elm": 3}) +
			formatCustomerSubscription("b", urlArgument, `event_types = ["`+acctest.DataIssueEventType+`"]`) + formatCustomerSubscription("c", accountArgument, calvingTypeArgument), "0 added, 3 changed, 0 destroyed"},
	} {
		w.WriteConfig(step.config)
		w.AssertPlanHasChanges("-parallelism=1").AssertOutputOmits("Warning")
		w.RunApply().AssertOutputContains(step.summary).AssertOutputOmits("Warning")
	}
	env.AssertAllEventsReceived(stopTraffic(), env.Receiver, env.SecondReceiver)
}

func TestAccDuplicates_WithinPlanAreRejected(t *testing.T) {
	env := acctest.StartEnv(t)
	const identicalResourcesError = "leaves two resources identical"
	firstResourceConfig := formatNamedSubscription("a", urlArgument, calvingTypeArgument)
	w := newAppliedWorkspace(env, firstResourceConfig+formatNamedSubscription("b", secondURLArgument, calvingTypeArgument))
	stopTraffic := env.StartTraffic()
	w.WriteConfig(firstResourceConfig + formatNamedSubscription("b", urlArgument, calvingTypeArgument))
	assertPlanFails(w, identicalResourcesError, "twice", "allow_duplicate = true")
	w.WriteConfig(firstResourceConfig + formatNamedSubscription("b", secondURLArgument, calvingTypeArgument) + formatSubscription("count = 2", accountArgument, calvingTypeArgument))
	assertPlanFails(w, identicalResourcesError, "its own copy of those events")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
	env.AssertEventsReceived(env.Receiver, stopTraffic())

	w.WriteConfig(firstResourceConfig + formatNamedSubscription("b", urlArgument, bothTypesArgument))
	w.AssertPlanHasChanges().AssertOutputContains("Two subscriptions send some of the same events", acctest.CalvingEventType)
	unmanagedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.InboxURL, acctest.CalvingEventType))
	w.WriteConfig(firstResourceConfig + formatNamedSubscription("b", formatStringArgument("url", acctest.InboxURL), calvingTypeArgument))
	w.AssertPlanHasChanges().AssertOutputContains("One of them is subscription " + unmanagedSubscription.ID)
	w.WriteConfig(firstResourceConfig + formatNamedSubscription("b", urlArgument, calvingTypeArgument, "allow_duplicate = true") + formatSubscription("count = 2", accountArgument, calvingTypeArgument, "allow_duplicate = true"))
	w.RunApply().AssertOutputContains("2 added, 1 changed").AssertOutputOmits("Warning")
}

func TestAccReplacement_RequiresCreateBeforeDestroy(t *testing.T) {
	t.Parallel()
	const replaceTriggerBlock = "lifecycle { replace_triggered_by = [terraform_data.trigger] }"
	const deliveryGapError = "would delete the subscription before it creates the replacement"
	for name, writeResponse := range map[string]acctest.ResponseFunc{"under traffic": acctest.RespondWithSuccess, "while the receiver is down": rejectChallenges} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, formatUnknownValue("trigger", "1")+formatSubscription(urlArgument, calvingTypeArgument, replaceTriggerBlock))
			env.Receiver.SetResponse(writeResponse)
			stopTraffic := env.StartTraffic()
			w.AssertApplyFails("-replace="+resourceAddress).AssertOutputContains("by an identical one", "allow_duplicate = true", "create_before_destroy = true", "moonitoring_webhook_verify")

			w.WriteConfig(formatUnknownValue("trigger", "2") + formatSubscription(urlArgument, bothTypesArgument, replaceTriggerBlock))
			w.AssertApplyFails().AssertOutputContains(deliveryGapError, "create_before_destroy = true", "Nothing was deleted").AssertOutputOmits("allow_duplicate", "untaint")
			w.AssertPlanHasChanges().AssertOutputContains("replace_triggered_by")

			w.WriteConfig(formatUnknownValue("trigger", "1") + formatSubscription(accountArgument, calvingTypeArgument, replaceTriggerBlock))
			w.AssertApplyFails().AssertOutputContains("A change between push and pull replaces the subscription", deliveryGapError)

			w.WriteConfig(formatUnknownValue("trigger", "1") + formatSubscription(urlArgument, calvingTypeArgument, replaceTriggerBlock))
			w.RunWithExitCode(0, "taint", resourceAddress)
			w.AssertApplyFails().AssertOutputContains(deliveryGapError, "terraform untaint", "allow_duplicate = true")
			if !strings.Contains(w.ReadFile("terraform.tfstate"), `"private"`) {
				t.Error("the failed apply cleared the private state")
			}
			w.RunWithExitCode(0, "untaint", resourceAddress)
			w.AssertPlanEmpty()
			assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
			env.AssertAllEventsReceived(stopTraffic(), env.Receiver)
		})
	}
}

// rejectChallenges accepts event deliveries but responds to challenges with 503, so no new subscription can become active.
func rejectChallenges(w http.ResponseWriter, _ *http.Request, challenge string) {
	if challenge != "" {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func TestAccReplacement_WithCreateBeforeDestroyLosesNoEvent(t *testing.T) {
	env := acctest.StartEnv(t)
	formatConfig := func(trigger string, lines ...string) string {
		return formatUnknownValue("trigger", trigger) + formatSubscription(append(lines, formatBlock("lifecycle", "replace_triggered_by = [terraform_data.trigger]", "create_before_destroy = true"))...)
	}
	w := newAppliedWorkspace(env, formatConfig("1", urlArgument, calvingTypeArgument))
	stopTraffic := env.StartTraffic()
	w.WriteConfig(formatConfig("2", urlArgument, calvingTypeArgument))
	w.AssertApplyFails().AssertOutputContains("by an identical one", "allow_duplicate = true")
	w.AssertPlanFails()

	w.WriteConfig(formatConfig("2", urlArgument, bothTypesArgument))
	w.RunApply().AssertOutputContains("1 added, 1 changed, 1 destroyed").AssertOutputOmits("Warning")
	w.WriteConfig(formatConfig("2", urlArgument, bothTypesArgument, "allow_duplicate = true"))
	w.RunApply("-replace=" + resourceAddress).AssertOutputContains("1 added, 0 changed, 1 destroyed").AssertOutputOmits("Warning")

	w.WriteConfig(formatConfig("2", accountArgument, bothTypesArgument))
	w.RunApply().AssertOutputContains("1 added, 0 changed, 1 destroyed")
	eventIDs, pulledIDs := stopTraffic(), env.PullAllEvents(env.GetOnlySubscription().SubscriptionName)
	env.AssertAllEventsReceived(slices.DeleteFunc(eventIDs, func(id string) bool { return slices.Contains(pulledIDs, id) }), env.Receiver)
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
}

func TestAccFailedCreate_IsDestroyedAndReplacedWithoutForce(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	failCreateAndRollback := func() {
		env.Faults.QueueFaults(fault.VerifyRequest, newForbiddenFault("no"))
		env.Faults.QueueFaults(fault.DeleteRequest, newForbiddenFault("no"))
		w.AssertApplyFails().AssertOutputContains("tainted")
	}
	failCreateAndRollback()
	w.RunApply("-destroy").AssertOutputContains("1 destroyed").AssertOutputOmits("Warning")
	failCreateAndRollback()
	w.RunApply().AssertOutputContains("1 added, 0 changed, 1 destroyed").AssertOutputOmits("Warning")
}
