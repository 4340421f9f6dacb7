package main

import (
	"net/http"
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
)

const destinationFlag = "--destination=" + acctest.ReceiverURL

func TestAccRedeliverCommand_RecoversOnlySelectedSubscriptions(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	otherVendorSubscription := env.CreateSubscription(acctest.NewPushSettings("https://vendor.preview.example.com", acctest.CalvingEventType))
	outageEventIDs, secondCustomerEventIDs := env.SimulateOutage(), failSecondCustomerDeliveries(env, 2)
	w.RunMoonitoring(exitProblemFound, "health", organizationsFlag, destinationFlag).AssertOutputContains("moonitoring redeliver")

	w.RunMoonitoring(exitProblemFound, "redeliver", organizationsFlag, destinationFlag, "--dry-run").AssertOutputContains("will queue", "resume 1 paused subscription")
	testconfig.AssertEqual(t, "write count of the dry run", env.Faults.CountRequests(fault.WriteRequest), 0)

	w.Setenv("MOONITORING_DRAIN_TIME", "1s")
	outcome := w.RunMoonitoring(exitSuccess, "redeliver", organizationsFlag, destinationFlag, "--wait=5m", "--max-per-second=500")
	testconfig.AssertEqual(t, "result on stdout, and progress on stderr",
		[]bool{strings.Contains(outcome.Stdout, "resumed 1 subscription"), strings.Contains(outcome.Stderr, "Reading 2 Organizations")}, []bool{true, true})
	env.AssertEventsReceived(env.Receiver, outageEventIDs, secondCustomerEventIDs)
	testconfig.AssertEqual(t, "request count for the other vendor", env.Faults.CountRequests(otherVendorSubscription.ID), 0)
	testconfig.AssertEqual(t, "the other vendor's status", env.ListSubscriptions()[1].Status, webhooksv1.StatusPaused)

	w.RunMoonitoring(exitSuccess, "health", organizationsFlag, destinationFlag)
	w.RunMoonitoring(exitSuccess, "redeliver", organizationsFlag, destinationFlag, "--dry-run")
	w.RunMoonitoring(exitSuccess, "redeliver", organizationsFlag, destinationFlag).AssertOutputContains("nothing to resume or send")
}

func TestAccRedeliverCommand_ResendsOneEvent(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	eventIDs, subscriptionFlag := env.FailDeliveries(acctest.CalvingEventType, 3), "--subscription-id="+env.GetOnlySubscription().ID
	w.RunMoonitoring(exitSuccess, "redeliver", subscriptionFlag, "--event-id", eventIDs[1]).AssertOutputContains("queued 1 failed delivery")
	w.RunMoonitoring(exitProblemFound, "redeliver", subscriptionFlag, "--event-id=absent").AssertOutputContains("no failed delivery")
	w.RunMoonitoring(exitSuccess, "redeliver", subscriptionFlag, "--max-age=1m")
	env.AssertEventsReceived(env.Receiver, eventIDs[1:2])
}

func TestAccRedeliverCommand_ExitCodeDistinguishesFailures(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	env.FailDeliveries(acctest.CalvingEventType, 2)
	subscriptionFlag := "--subscription-id=" + env.GetOnlySubscription().ID
	for arguments, expectedText := range map[string]string{
		"":                                       "one of --destination and --subscription-id is required",
		destinationFlag + " " + subscriptionFlag: "one of --destination and --subscription-id is required",
		organizationsFlag + " " + subscriptionFlag:      "needs exactly one Organization",
		destinationFlag + " --max-per-second=0":         "at least 0.1",
		"--destination=https://old.example.com":         "Check --destination",
		"--subscription-id=" + testconfig.NonexistentID: "has none with the ID",
	} {
		w.RunMoonitoring(exitError, append([]string{"redeliver"}, strings.Fields(arguments)...)...).AssertOutputContains(expectedText)
	}
	testconfig.AssertEqual(t, "write count", env.Faults.CountRequests(fault.WriteRequest), 0)

	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	t.Log(w.RunMoonitoring(exitProblemFound, "redeliver", destinationFlag).AssertOutputContains("didn't recover").GetCombinedOutput())
	testconfig.AssertEqual(t, "redelivery count", env.Faults.CountRequests(fault.RedeliverRequest), 0)

	w.Setenv("MOONITORING_ACCESS_TOKEN", "expired")
	w.RunMoonitoring(exitError, "redeliver", destinationFlag).AssertOutputContains("401 Unauthorized")
}

func TestAccRedeliverCommand_ReportsProgressWhenInterrupted(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 30)
	runAndInterruptCommand(env, w, fault.RedeliverRequest, fault.PassThrough, "redeliver", destinationFlag, "--max-per-second=1").AssertOutputContains("signal received", "This run resumed 0 subscriptions and queued")
	w.RunMoonitoring(exitSuccess, "redeliver", destinationFlag)
	env.AssertEventsReceived(env.Receiver, eventIDs)
}
