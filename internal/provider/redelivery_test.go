package provider_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func formatAction(actionName string, argumentLines ...string) string {
	return formatBlock(fmt.Sprintf(`action "moonitoring_webhook_%s" "a"`, actionName), formatBlock("config", argumentLines...))
}

func formatInvokeFlag(actionName string) string {
	return "-invoke=action.moonitoring_webhook_" + actionName + ".a"
}

func TestAccRedelivery_RecoversOutageInOneApply(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.CreateSubscription(acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.CalvingEventType))
	eventIDs := env.SimulateOutage()
	w.AssertPlanHasChanges().AssertOutputContains(`"paused" -> "active"`, env.ListSubscriptions()[0].PausedReason, "seven days", "moonitoring_webhook_redelivery")

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument))
	w.AssertPlanHasChanges("-out=plan")
	w.RunApply("plan").AssertOutputContains("Redelivery result", "queued 25 failed deliveries").AssertOutputOmits("Fix the receiver")
	assertEqual(t, "events", len(eventIDs), 30)
	env.AssertEventsReceived(env.Receiver, eventIDs)
	env.AssertEventsReceived(env.SecondReceiver, eventIDs)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
}

func TestAccRedelivery_FinishesAfterPartialFailure(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	var allEventIDs []string
	// The first round creates the resource, and the second changes it.
	for round := range 2 {
		allEventIDs = append(allEventIDs, env.FailDeliveries(acctest.CalvingEventType, 60)...)
		w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument, fmt.Sprintf("triggers = { round = %d }", round)))
		badGatewayFault := fault.RespondWithGatewayPage(http.StatusBadGateway)
		env.Faults.QueueFaults(fault.RedeliverRequest, fault.InjectAfterCommit(badGatewayFault))
		env.Faults.InjectFaultAfter(25, fault.RedeliverRequest, badGatewayFault)
		w.AssertApplyFails().AssertOutputContains("of 60 were queued", "sends only what has failed again or wasn't queued")
		if actual := len(env.ListReceivedIDs(env.Receiver)); actual == len(allEventIDs) {
			t.Fatal("the first apply delivered every event, expected a partial failure")
		}
		env.Faults.Reset()
		w.RunApply()
		env.AssertEventsReceived(env.Receiver, allEventIDs)
	}
}

func TestAccRedelivery_SendsNoDuplicateUnderFaults(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 100)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.FailRandomRequests(1, 0.2))
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument))
	w.RunApply()
	assertEqual(t, "queued_count", acctest.ReadOutput[int](w, "queued"), 100)
	env.AssertEventsReceived(env.Receiver, eventIDs)
}

func TestAccRedelivery_SelectsByFilterOrID(t *testing.T) {
	env := acctest.StartEnv(t)
	baseConfig := formatSubscription(urlArgument, bothTypesArgument)
	w := newAppliedWorkspace(env, baseConfig)
	calvingEventIDs, animalEventIDs := env.FailDeliveries(acctest.CalvingEventType, 2), env.FailDeliveries(acctest.AnimalEventType, 3)
	assertQueuedCount := func(expectedCount int, argumentLines ...string) {
		t.Helper()
		w.WriteConfig(baseConfig + formatDataSource("failed_deliveries", "f", "include_redelivered = true") + formatRedelivery(append(argumentLines, subscriptionIDArgument)...))
		w.RunApply()
		assertEqual(t, "queued_count", acctest.ReadOutput[int](w, "queued"), expectedCount)
	}
	assertQueuedCount(0, "failed_delivery_ids = []")
	assertQueuedCount(2, formatStringArgument("event_type", acctest.CalvingEventType))
	env.AssertEventsReceived(env.Receiver, calvingEventIDs)

	// Select the newest ID twice, unnormalized, and the oldest, which is already redelivered.
	failedDeliveryIDs, eventIDs := extractColumn(w, "f", "deliveries", "id"), extractColumn(w, "f", "deliveries", "event_id")
	assertQueuedCount(1, fmt.Sprintf("failed_delivery_ids = [%q, upper(%q), %q]", failedDeliveryIDs[0], failedDeliveryIDs[0], failedDeliveryIDs[4]))
	env.AssertEventsReceived(env.Receiver, calvingEventIDs, eventIDs[:1])
	assertQueuedCount(1, fmt.Sprintf("event_ids = [%q]", eventIDs[1]))
	env.AssertEventsReceived(env.Receiver, calvingEventIDs, eventIDs[:2])
	assertQueuedCount(1)
	env.AssertEventsReceived(env.Receiver, calvingEventIDs, animalEventIDs)

	env.Faults.Reset()
	w.WriteConfig(baseConfig)
	w.RunApply().AssertOutputContains("1 destroyed")
	assertEqual(t, "writes of a destroy", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccRedeliverAction_QueuesAndResumes(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureActions)
	env := acctest.StartEnv(t)
	id := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)).ID
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 3)
	w := env.NewWorkspace(formatAction("redeliver", formatStringArgument("subscription_id", nonexistentID)))
	w.AssertPlanFails(formatInvokeFlag("redeliver")).AssertOutputContains("has none with the ID")

	w.WriteConfig(formatAction("redeliver", formatStringArgument("subscription_id", id), fmt.Sprintf("event_ids = [%q]", eventIDs[0])))
	w.RunApply(formatInvokeFlag("redeliver")).AssertOutputContains("queued 1 failed delivery")
	env.Faults.Reset()
	w.WriteConfig(formatAction("redeliver", formatStringArgument("subscription_id", id)))
	w.AssertPlanHasChanges(formatInvokeFlag("redeliver"))
	assertEqual(t, "writes of a plan", env.Faults.CountRequests(fault.WriteRequest), 0)
	env.Faults.QueueFaults(fault.RedeliverRequest, fault.InjectAfterCommit(fault.DropConnection))
	w.RunApply(formatInvokeFlag("redeliver")).AssertOutputContains("queued 2 failed deliveries")
	w.RunApply(formatInvokeFlag("redeliver")).AssertOutputContains("nothing to resume or send")
	env.AssertEventsReceived(env.Receiver, eventIDs)

	// With destinations set, the action selects and resumes the paused subscription.
	outageEventIDs := env.SimulateOutage()
	w.WriteConfig(formatAction("redeliver", allDestinationsArgument))
	w.RunApply(formatInvokeFlag("redeliver")).AssertOutputContains("Redelivery preview", "25 failed deliveries of 1 subscription", "resumed 1 subscription and queued 25")
	env.AssertEventsReceived(env.Receiver, eventIDs, outageEventIDs)
}

func TestAccRedeliverAction_RunsAfterResume(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureActions)
	env := acctest.StartEnv(t)
	triggerBlock := formatBlock("lifecycle", formatBlock("action_trigger", "events = [after_update]", "actions = [action.moonitoring_webhook_redeliver.a]"))
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, triggerBlock)+formatAction("redeliver", subscriptionIDArgument))
	eventIDs := env.SimulateOutage()
	w.RunApply()
	env.AssertEventsReceived(env.Receiver, eventIDs)
}

func TestAccRedelivery_AutomaticRecoversEachOutage(t *testing.T) {
	env := acctest.StartEnv(t)
	// The URL ends in base64 padding, and is used unchanged as an element of destinations.
	formatConfig := func(host string) string {
		url := "https://" + host + "/in/a2V5MQ=="
		return formatSubscription(formatStringArgument("url", url), calvingTypeArgument) + formatOutput("resumed", "moonitoring_webhook_redelivery.r.resumed_count") +
			formatRedelivery(fmt.Sprintf("destinations = [%q]", url), "automatic = true", `wait_for_delivery = "15m"`, "max_per_second = 1000")
	}
	env.CreateSubscription(acctest.NewPullSettings(acctest.AnimalEventType))
	w := env.NewWorkspace(formatConfig("hooks.example.com"))
	w.RunApply().AssertOutputContains("selects no subscription", "2 added")
	w.AssertPlanEmpty().AssertOutputOmits("Warning")

	// The watch must end after the 1s drain time; the 15m wait_for_delivery would exceed the test timeout.
	w.Setenv("MOONITORING_DRAIN_TIME", "1s")
	firstOutageEventIDs := env.SimulateOutage()
	w.RunApply().AssertOutputContains("resumed 1 subscription and queued 25 failed deliveries", "doesn't report arrivals")
	assertEqual(t, "resumed_count", acctest.ReadOutput[int](w, "resumed"), 1)
	env.AssertEventsReceived(env.Receiver, firstOutageEventIDs)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")

	secondOutageEventIDs := env.FailDeliveries(acctest.CalvingEventType, 3)
	w.AssertPlanHasChanges().AssertOutputContains("3 failed deliveries of 1 subscription")
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	env.Faults.Reset()
	w.AssertApplyFails().AssertOutputContains("failed verification", "queued 0 failed deliveries")
	assertEqual(t, "redelivery count for an unavailable receiver", env.Faults.CountRequests(fault.RedeliverRequest), 0)

	// The URL update and the redelivery run concurrently, so a second apply may be needed to queue the events.
	w.WriteConfig(formatConfig("new.example.com"))
	w.RunApply()
	w.RunApply()
	env.AssertEventsReceived(env.SecondReceiver, secondOutageEventIDs)
}

func TestAccRedelivery_WithoutAutomaticExplainsEachNoOp(t *testing.T) {
	env := acctest.StartEnv(t)
	formatConfig := func(url, incident string) string {
		return formatSubscription(formatStringArgument("url", url), calvingTypeArgument) + formatRedelivery(fmt.Sprintf("destinations = [%q]", url), `max_age = "24h"`, fmt.Sprintf("triggers = { incident = %q }", incident))
	}
	w := env.NewWorkspace(formatConfig(acctest.ReceiverURL, "none"))
	w.RunApply().AssertOutputContains("There was nothing to resume or send")

	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 5)
	w.AssertPlanEmpty().AssertOutputContains("triggers")

	w.WriteConfig(formatConfig(acctest.SecondReceiverURL, "first"))
	w.AssertApplyFails().AssertOutputContains("No subscription matches destinations", "apply that first, with -target")
	w.RunApply("-target=" + resourceAddress)

	w.AssertPlanHasChanges("-out=plan").AssertOutputContains("5 failed deliveries of 1 subscription")
	env.AdvanceClock(25 * time.Hour)
	w.RunApply("plan").AssertOutputContains("max_age now excludes 5 older failed deliveries", "Raise max_age")
	w.WriteConfig(strings.Replace(formatConfig(acctest.SecondReceiverURL, "first"), "24h", "7d", 1))
	w.RunApply()
	env.AssertEventsReceived(env.SecondReceiver, eventIDs)
}

func TestAccRedelivery_TargetedApplyRecordsLostPeriods(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.SimulateOutage()
	pausedAt := env.GetOnlySubscription().UpdatedAt
	env.AdvanceClock(9 * 24 * time.Hour)
	for _, rate := range []string{"1000", "999"} { // The second run must preserve lost_periods.
		w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(formatStringArgument("subscription_id", env.GetOnlySubscription().ID), formatStringArgument("organization_id", sandbox.OrganizationID), "max_per_second = "+rate) +
			formatOutput("lost", "moonitoring_webhook_redelivery.r.lost_periods"))
		w.RunApply("-target=moonitoring_webhook_redelivery.r")
		if periods := acctest.ReadOutput[[]webhook.Period](w, "lost"); len(periods) != 1 || periods[0].From.After(pausedAt) || periods[0].Until.Before(pausedAt.Add(48*time.Hour)) {
			t.Fatalf("lost_periods is %v, expected two days from %s", periods, pausedAt)
		}
	}
}

// exhaustRetriesBeforeWatch advances the clock past Pub/Sub's retries before each poll of failed deliveries in the next apply.
// It assumes one Organization.
func exhaustRetriesBeforeWatch(env *acctest.Env) {
	const selectionCount = 2 // One list request each for the plan and the apply.
	env.Faults.Reset()
	env.Faults.InjectFaultAfter(selectionCount, fault.FailedDeliveriesRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		_, _ = env.Control.AdvanceClock(r.Context(), time.Minute)
		api.ServeHTTP(w, r)
	})
}

func TestAccRedelivery_WatchesEventsOfInterruptedApply(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	config := formatRedelivery(allDestinationsArgument, "automatic = true", `wait_for_delivery = "1s"`)
	w := newAppliedWorkspace(env, config)
	w.Setenv("MOONITORING_DRAIN_TIME", "10m")
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 1)
	env.Receiver.SetResponse(acctest.RejectEvents)
	assertEqual(t, "exit code", signalGroupOnRequest(env, w, fault.RedeliverRequest, syscall.SIGINT).ExitCode, 1)

	exhaustRetriesBeforeWatch(env)
	w.AssertApplyFails().AssertOutputContains("1 redelivered event failed again")
	ignoredEventsArgument := fmt.Sprintf("ignored_event_ids = [%q]", eventIDs[0])
	w.AssertPlanHasChanges().AssertOutputContains(ignoredEventsArgument)

	env.Faults.Reset()
	w.WriteConfig(config + formatBlock(`provider "moonitoring"`, ignoredEventsArgument))
	w.RunApply()
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
}

func TestAccRedelivery_RequeuesRepeatedFailures(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 30)
	// The receiver returns 429 from the 11th event until the second redelivery round begins.
	var receivedCount atomic.Int64
	env.Receiver.SetResponse(func(w http.ResponseWriter, r *http.Request, challenge string) {
		if challenge == "" && receivedCount.Add(1) > 10 && env.Faults.CountRequests(fault.RedeliverRequest) <= 30 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		acctest.RespondWithSuccess(w, r, challenge)
	})
	exhaustRetriesBeforeWatch(env)
	env.NewWorkspace(formatRedelivery(allDestinationsArgument, `wait_for_delivery = "1h"`)).RunApply().AssertOutputContains("queued = 30")
	env.AssertEventsReceived(env.Receiver, eventIDs)
	assertEqual(t, "redeliveries of both rounds", env.Faults.CountRequests(fault.RedeliverRequest), 30+20)
}

func TestAccVerifyAction_ActivatesSubscriptionOrReportsError(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureActions)
	env := acctest.StartEnv(t)
	pushSubscription := env.CreatePendingSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	w := env.NewWorkspace(formatAction("verify", formatStringArgument("subscription_id", pushSubscription.ID)))

	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusUnauthorized))
	w.AssertApplyFails(formatInvokeFlag("verify")).AssertOutputContains("HTTP 401", "delivery service account")
	env.Receiver.SetResponse(acctest.RespondWithSuccess)
	w.RunApply(formatInvokeFlag("verify")).AssertOutputContains(`Verified; the status is "active"`)
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
	assertEqual(t, "audiences", env.Receiver.ListChallengeAudiences(), slices.Repeat([]string{acctest.ReceiverURL}, 2))

	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.ReadToken)
	w.AssertApplyFails(formatInvokeFlag("verify")).AssertOutputContains("403 Forbidden")
	env.DisableSubscription(pushSubscription)
	w.AssertApplyFails(formatInvokeFlag("verify")).AssertOutputContains("is disabled", "enabled = true")
	w.WriteConfig(formatAction("verify", formatStringArgument("subscription_id", env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType)).ID)))
	w.AssertPlanFails(formatInvokeFlag("verify")).AssertOutputContains("has no address to verify")
}

// The timeout of 30 seconds applies to each page, so a list of two pages at 16 seconds each succeeds.
func TestAccRedelivery_WatchAcceptsListSlowerThanRequestTimeout(t *testing.T) {
	const selectionCount = 2 // One list request each for the plan and the apply.
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 2)
	env.Faults.InjectFaultAfter(selectionCount, fault.FailedDeliveriesRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		query := r.URL.Query()
		query.Set("limit", "1")
		r.URL.RawQuery = query.Encode()
		fault.DelayRequest(16*time.Second)(w, r, api)
	})
	env.NewWorkspace(formatRedelivery(allDestinationsArgument, `wait_for_delivery = "5m"`)).RunApply().AssertOutputContains("The watch found no new failed delivery")
	assertEqual(t, "list requests", env.Faults.CountRequests(fault.FailedDeliveriesRequest), selectionCount+2)
	env.AssertEventsReceived(env.Receiver, eventIDs)
}
