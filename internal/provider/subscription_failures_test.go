package provider_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const failedDeliveriesWarning = "Warning: Failed deliveries are waiting for a redelivery"

func TestAccFailedDeliveries_WarnUntilExpiryIsRecorded(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument)+lostPeriodsOutput)
	env.AdvanceClock(oneDay)
	publishTime := getSandboxTime(env)
	env.FailDeliveries(acctest.CalvingEventType, 3)
	expiryDate := publishTime.Add(webhook.FailureRetention).UTC().Format(time.DateOnly)
	w.AssertPlanEmpty().AssertOutputContains(failedDeliveriesWarning, "has 3 failed deliveries", "The first expires on "+expiryDate, "automatic = true")
	w.RunApply().AssertOutputContains("0 changed")
	env.AdvanceClock(29 * oneDay)
	w.AssertPlanEmpty("-refresh-only").AssertOutputContains(failedDeliveriesWarning)

	env.AdvanceClock(2 * oneDay)
	w.RunApply().AssertOutputContains("may have expired", "0 changed").AssertOutputOmits(failedDeliveriesWarning)
	if lostPeriod := assertLostPeriods(t, w, time.Hour)[0]; lostPeriod.From.After(publishTime) || lostPeriod.Until.Before(publishTime) {
		t.Errorf("the period %v doesn't cover the publication at %s", lostPeriod, publishTime)
	}
	w.AssertPlanEmpty("-refresh-only").AssertOutputOmits("Warning")
}

func TestAccFailedDeliveries_RedeliveryPreventsLossWarning(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument)+lostPeriodsOutput+
		formatRedelivery(subscriptionIDArgument, "automatic = true"))
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 2)
	w.RunApply().AssertOutputContains(failedDeliveriesWarning, "1 changed")
	env.AssertEventsReceived(env.Receiver, eventIDs)
	env.AdvanceClock(31 * oneDay)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
}

func TestAccFailedDeliveries_ConsolidatesWarningsAndReportsLowerBound(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription("count = 3", indexedURLArgument, calvingTypeArgument)+formatOutput("counts", resourceAddress+"[*].failed_delivery_count"))
	assertCounts := func(expected ...any) {
		t.Helper()
		assertEqual(t, "failed_delivery_count", acctest.ReadOutput[[]any](w, "counts"), expected)
	}
	assertCounts(0.0, 0.0, 0.0)
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 3)
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", eventIDs[0])
	env.Faults.Reset()
	outcome := w.RunApply().AssertOutputContains("2 more similar warnings", "0 changed")
	assertEqual(t, "warnings", strings.Count(outcome.Stdout, failedDeliveriesWarning), 1)
	assertEqual(t, "list requests", env.Faults.CountRequests(fault.FailedDeliveriesRequest), 1)
	assertCounts(2.0, 2.0, 2.0)

	// An empty page is followed by eight of the nine rows, and the next page fails.
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", "")
	forbiddenFault := fault.RespondWithProblem(http.StatusForbidden, "forbidden")
	env.Faults.Reset()
	env.Faults.QueueFaults(fault.FailedDeliveriesRequest, fault.ServeShortPages(8), fault.ServeShortPages(8), forbiddenFault, forbiddenFault)
	w.RunApply().AssertOutputContains("weren't fully counted", "has at least")
	failureCounts := acctest.ReadOutput[[]int](w, "counts")
	assertEqual(t, "sum of the lower bounds", failureCounts[0]+failureCounts[1]+failureCounts[2], 8)
	w.RunApply().AssertOutputContains("weren't fully counted").AssertOutputOmits(failedDeliveriesWarning)
	assertCounts(nil, nil, nil)
}
