package provider_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const createBeforeDestroyBlock = "lifecycle { create_before_destroy = true }"

// applySuggestedRedelivery applies only the redelivery block suggested in failedOutcome.Stderr, and then
// clears the configuration.
func applySuggestedRedelivery(w *acctest.Workspace, failedOutcome acctest.CommandOutcome) {
	failedOutcome.AssertOutputContains("-target=moonitoring_webhook_redelivery.retry")
	w.WriteConfig(regexp.MustCompile(`(?s)resource "moonitoring_webhook_redelivery".*?\}`).FindString(failedOutcome.Stderr) + "\n")
	w.RunApply("-target=moonitoring_webhook_redelivery.retry")
	w.WriteConfig("")
}

func TestAccDelete_WaitsForRedeliveredEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 40)

	env.Receiver.SetResponse(acctest.RejectEvents)
	applySuggestedRedelivery(w, w.AssertPlanFails("-destroy").AssertOutputContains("40 failed deliveries", "Nothing was deleted"))
	env.AccelerateDrain(w)
	failedOutcome := w.AssertApplyFails().AssertOutputContains("failed deliver")

	env.Faults.Reset()
	env.AdvanceClock(time.Minute)
	env.Receiver.SetResponse(acctest.DelayEvents(2 * time.Second))
	applySuggestedRedelivery(w, failedOutcome)
	env.AccelerateDrain(w)
	w.RunApply()
	assertEqual(t, "subscription count", len(env.ListSubscriptions()), 0)
	env.AssertAllEventsReceived(eventIDs, env.Receiver)
}

func TestAccDelete_WaitsForHeldEventsAfterEnabling(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, disabledArgument))
	w.AssertPlanFails("-destroy").AssertOutputContains("may hold undelivered events, because it is disabled", "apply with enabled = true").AssertOutputOmits("holds events")
	eventIDs := env.PublishEvents(acctest.CalvingEventType, 300)

	env.Receiver.SetResponse(acctest.DelayEvents(200 * time.Millisecond))
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, "enabled = true"))
	w.RunApply()
	w.WriteConfig("")
	env.AccelerateDrain(w)
	w.RunApply().AssertOutputContains("1 destroyed")
	env.AssertAllEventsReceived(eventIDs, env.Receiver)
}

func TestAccDelete_KeepsHeldEventsOfImportedUnverifiedSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	subscription := env.CreatePendingSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	eventIDs := env.PublishEvents(acctest.CalvingEventType, 5)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunWithExitCode(0, "import", resourceAddress, subscription.ID)
	w.AssertApplyFails("-destroy").AssertOutputContains("because it is pending_verification", "apply with enabled = true")

	w.RunApply()
	env.AccelerateDrain(w)
	w.RunApply("-destroy")
	env.AssertEventsReceived(env.Receiver, eventIDs)
}

// This test runs in real time, with the drain time that the sandbox sets.
func TestAccDelete_CreateBeforeDestroyWaitsForRetries(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, createBeforeDestroyBlock))
	w.Env = slices.DeleteFunc(w.Env, func(variable string) bool { return variable == "MOONITORING_DRAIN_TIME=0" })
	w.AssertPlanHasChanges("-destroy").AssertOutputContains("will wait 20 seconds", "To skip the wait", "MOONITORING_FORCE_DESTROY_IDS="+env.GetOnlySubscription().ID)

	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	eventIDs := env.PublishEvents(acctest.CalvingEventType, 50)
	env.AdvanceClock(7 * time.Second) // The final delivery attempt is due in 8 seconds.
	env.Receiver.SetResponse(acctest.RespondWithSuccess)
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument, createBeforeDestroyBlock))
	w.RunApply("-replace=" + resourceAddress).AssertOutputContains("1 added, 0 changed, 1 destroyed")
	env.AssertAllEventsReceived(eventIDs, env.Receiver)
}

func TestAccDelete_RejectedWhileReceiverFails(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, `timeouts { delete = "1m" }`))
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	w.WriteConfig("")
	w.AssertPlanHasChanges("-out=plan")
	// With the default 12m drain time, the apply returns promptly only if the challenge before the wait fails.
	w.Setenv("MOONITORING_DRAIN_TIME", "")
	w.AssertApplyFails("plan").AssertOutputContains("didn't pass a challenge", "Nothing was deleted")

	// A proxy's HTML page or an empty response doesn't pass the challenge.
	for _, responseFault := range []fault.Fault{fault.RespondWithBody(http.StatusOK, "text/html", "<html>OK</html>"), fault.RespondWithBody(http.StatusAccepted, "application/json", "")} {
		env.Faults.InjectPersistentFault(fault.VerifyRequest, responseFault)
		w.AssertApplyFails().AssertOutputContains("verified_at didn't advance")
		env.Faults.Reset()
	}

	eventIDs := env.PublishEvents(acctest.CalvingEventType, 3)
	env.AdvanceClock(0)
	env.Receiver.SetResponse(acctest.RespondWithSuccess)
	env.AccelerateDrain(w)
	result := acctest.Must(w.RunSubcommand(t.Context(), "apply", "-auto-approve"))(t)
	assertEqual(t, "exit code of: "+result.GetCombinedOutput(), result.ExitCode, 0)
	env.AssertAllEventsReceived(eventIDs, env.Receiver)
}

func TestAccVerifyAction_RequiresNewerVerifiedAt(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureActions)
	env := acctest.StartEnv(t)
	id := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)).ID
	w := env.NewWorkspace(formatBlock(`action "moonitoring_webhook_verify" "it"`, formatBlock("config", formatStringArgument("subscription_id", id))))
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	for _, responseFault := range []fault.Fault{fault.RespondWithBody(http.StatusOK, "text/html", "<html>OK</html>"), fault.RespondWithBody(http.StatusAccepted, "application/json", "")} {
		env.Faults.InjectPersistentFault(fault.VerifyRequest, responseFault)
		w.AssertApplyFails("-invoke=action.moonitoring_webhook_verify.it").AssertOutputContains("verified_at didn't advance").AssertOutputOmits("Verified")
		env.Faults.Reset()
	}
}

func TestAccDelete_InterruptEndsWait(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_DRAIN_TIME", "")
	command := w.NewCommand(t.Context(), w.BinaryPath, "destroy", "-auto-approve", "-no-color")
	drainStartSignal := w.WatchLog(command, "/verify")
	waitForExit := cli.StartCommand(command)
	<-drainStartSignal
	acctest.RequireNoError(t, command.Process.Signal(syscall.SIGINT))
	w.WaitForExitCode(1, waitForExit).AssertOutputContains("will wait 12 minutes", "interrupted", "Nothing was deleted")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
}

func TestAccDelete_ForcesOnlyListedIDs(t *testing.T) {
	env := acctest.StartEnv(t)
	pullConfig := formatBlock(`resource "moonitoring_webhook_subscription" "pull"`, accountArgument, calvingTypeArgument)
	w := newAppliedWorkspace(env, pullConfig+formatSubscription(urlArgument, calvingTypeArgument))
	env.FailDeliveries(acctest.CalvingEventType, 7)

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument))
	w.FollowForceAdvice(w.AssertPlanFails().AssertOutputContains("it is a pull subscription", "until it is empty").AssertOutputOmits("MOONITORING_FORCE_DESTROY="))
	w.Setenv("MOONITORING_DRAIN_TIME", "") // A forced delete doesn't wait.
	w.RunApply().AssertOutputContains("its apply needs the variable too", "are lost", "1 destroyed")

	// MOONITORING_FORCE_DESTROY_IDS remains set, and must not force the delete of an unlisted subscription.
	w.AssertPlanFails("-destroy").AssertOutputContains("7 failed deliveries")
	w.WriteFile("provider.tf", formatBlock(`provider "moonitoring"`, `force_destroy_ids = [" `+strings.ToUpper(env.GetOnlySubscription().ID)+`"]`))
	w.RunApply("-destroy").AssertOutputContains("had 7 failed deliveries", "1 destroyed")
}

func TestAccDelete_ForceDeletesPausedSubscriptionWithFailingReceiver(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, "force_destroy = false"))
	env.SimulateOutage()
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))

	// The resume fails, but force_destroy, which exists only in state, is saved.
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, forceDestroyArgument, `timeouts { update = "1s" }`))
	w.AssertApplyFails().AssertOutputContains("failed verification")
	w.AssertPlanHasChanges("-destroy").AssertOutputContains("forced by the resource's force_destroy")
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, "force_destroy = false", `timeouts { update = "1s" }`))
	w.AssertApplyFails()

	w.WriteConfig("")
	w.Setenv("MOONITORING_FORCE_DESTROY", "true") // force_destroy = false on the resource takes precedence.
	w.FollowForceAdvice(w.AssertPlanFails().AssertOutputContains("because it is paused"))
	w.RunApply().AssertOutputContains("1 destroyed")
}

func TestAccDelete_ExplainsDeposedObject(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, createBeforeDestroyBlock))
	oldID := env.GetOnlySubscription().ID
	w.WriteConfig(formatSubscription(accountArgument, calvingTypeArgument, createBeforeDestroyBlock))
	w.AssertPlanHasChanges("-out=plan").AssertOutputContains("applies only if create_before_destroy isn't set")
	env.FailDeliveries(acctest.CalvingEventType, 2)
	w.AssertApplyFails("plan").AssertOutputContains("2 failed deliveries", "deposed object")

	w.FollowForceAdvice(w.AssertPlanFails().AssertOutputContains("deposed object", "MOONITORING_FORCE_DESTROY_IDS="+oldID))
	w.RunApply().AssertOutputContains("1 destroyed")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	w.AssertPlanEmpty()
}

func TestAccDelete_RejectsStalePlan(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.AssertPlanHasChanges("-destroy", "-out=plan")
	env.EditSubscription(env.GetOnlySubscription(), func(s *webhook.Settings) {
		*s = acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.AnimalEventType)
	})
	w.AssertApplyFails("plan").AssertOutputContains("changed the argument url and event_types", "Make a new plan")
	w.RunApply("-destroy").AssertOutputContains("1 destroyed")
}

func TestAccDelete_SharesFailureListInOrganization(t *testing.T) {
	const subscriptionCount, failureCountPerSubscription = 20, 50
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(fmt.Sprint("count = ", subscriptionCount), indexedURLArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", strings.Join(env.FailDeliveries(acctest.CalvingEventType, failureCountPerSubscription), ","))
	w.RunApply("-destroy").AssertOutputContains("20 destroyed")
	// One listing per subscription would request 100 pages in the plan and 50 in the apply.
	if requestCount := env.Faults.CountRequests(fault.FailedDeliveriesRequest); requestCount > 45 {
		t.Errorf("the destroy requested %d pages of failed deliveries, expected at most 45", requestCount)
	}
}

func TestAccDelete_ChecksEveryDeletePath(t *testing.T) {
	env := acctest.StartEnv(t)
	config := formatSubscription(urlArgument, calvingTypeArgument, "allow_duplicate = true", "lifecycle { replace_triggered_by = [terraform_data.trigger] }")
	w := newAppliedWorkspace(env, formatUnknownValue("trigger", "1")+config)
	env.FailDeliveries(acctest.CalvingEventType, 7)
	const expectedError = "7 failed deliveries"
	w.AssertPlanFails("-replace=" + resourceAddress).AssertOutputContains(expectedError)
	w.WriteConfig(formatUnknownValue("trigger", "2") + config)
	w.AssertPlanFails().AssertOutputContains(expectedError)
	w.WriteConfig(formatUnknownValue("trigger", "1") + config)
	w.RunWithExitCode(0, "taint", resourceAddress)
	w.AssertApplyFails().AssertOutputContains(expectedError, "terraform untaint")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
}

func TestAccDelete_UnusedForceIsNotPersisted(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(accountArgument, calvingTypeArgument, forceDestroyArgument))
	w.WriteConfig(formatSubscription(accountArgument, calvingTypeArgument))
	w.RunApply().AssertOutputContains("1 changed").AssertOutputOmits("known after apply")
	assertEqual(t, "writes for a change of force_destroy", env.Faults.CountRequests(fault.WriteRequest), 0)

	w.WriteConfig(formatSubscription(accountArgument, calvingTypeArgument, forceDestroyArgument))
	w.RunWithExitCode(0, "taint", resourceAddress)
	env.Faults.QueueFaults(fault.DeleteRequest, fault.RespondWithProblem(http.StatusForbidden, "forbidden"))
	w.AssertApplyFails().AssertOutputContains("403 Forbidden")
	w.AssertApplyFails("-destroy", "-refresh=false").AssertOutputContains("it is a pull subscription")
	w.RunApply().AssertOutputContains("1 destroyed")
}

func TestAccDelete_TreatsUnknownForceAsFalse(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(accountArgument, calvingTypeArgument, forceDestroyArgument))
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.WriteConfig(formatUnknownValue("force", "false") + formatSubscription(accountArgument, calvingTypeArgument, "allow_duplicate = true", "force_destroy = terraform_data.force.output"))
	w.AssertPlanFails("-replace=" + resourceAddress).AssertOutputContains("it is a pull subscription")
}

func TestAccDelete_ChecksAgainBeforeRetry(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	for _, transientFault := range []fault.Fault{unavailableFault, fault.RespondWithRetryAfter(http.StatusTooManyRequests, time.Second)} {
		failedEventIDs := make(chan []string, 1)
		env.Faults.QueueFaults(fault.DeleteRequest, fault.RunHookBefore(func() { failedEventIDs <- env.FailDeliveries(acctest.CalvingEventType, 5) }, transientFault))
		w.AssertApplyFails("-destroy").AssertOutputContains("5 failed deliveries", "stays in state")
		assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
		w.Setenv("MOONITORING_IGNORED_EVENT_IDS", strings.Join(<-failedEventIDs, ","))
	}
}

func TestAccDelete_DroppedResponseDoesNotAbortReplacement(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, formatStringArgument("organization_id", sandbox.OtherOrganizationID)))
	for _, forceDestroyValue := range []string{"false", "true"} {
		w.Setenv("MOONITORING_FORCE_DESTROY", forceDestroyValue)
		w.RunWithExitCode(0, "taint", resourceAddress)
		env.Faults.QueueFaults(fault.DeleteRequest, fault.InjectAfterCommit(unavailableFault))
		w.RunApply().AssertOutputContains("1 added, 0 changed, 1 destroyed")
	}
}
