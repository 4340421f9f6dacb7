package provider_test

import (
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const oneDay = 24 * time.Hour

var lostPeriodsOutput = formatOutput("lost", resourceAddress+".lost_periods")

// assertLostPeriods asserts that the durations of lost_periods, rounded to hours, equal expectedLengths.
func assertLostPeriods(t *testing.T, w *acctest.Workspace, expectedLengths ...time.Duration) []webhook.Period {
	t.Helper()
	periods := acctest.ReadOutput[[]webhook.Period](w, "lost")
	var lengths []time.Duration
	for _, period := range periods {
		lengths = append(lengths, period.Until.Sub(period.From).Round(time.Hour))
	}
	assertEqual(t, "the lengths of lost_periods", lengths, expectedLengths)
	return periods
}

func getSandboxTime(env *acctest.Env) time.Time {
	return acctest.Must(env.Control.AdvanceClock(env.T.Context(), 0))(env.T)
}

// simulateOutageOfAge fails deliveries until the platform pauses the subscription, and advances the clock to startTime + age.
func simulateOutageOfAge(env *acctest.Env, age time.Duration) (startTime time.Time) {
	env.AdvanceClock(2 * time.Hour)
	startTime = getSandboxTime(env)
	env.SimulateOutage()
	env.AdvanceClock(startTime.Add(age).Sub(getSandboxTime(env)))
	return startTime
}

func TestAccLostPeriods_StartWithFailuresAndPersistAfterResume(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument)+lostPeriodsOutput)

	// The lost period ends at the apply, one day after the plan.
	startTime := simulateOutageOfAge(env, 8*oneDay)
	w.AssertPlanHasChanges("-out=plan").AssertOutputContains("Events for subscription " + env.GetOnlySubscription().ID + " published between")
	env.AdvanceClock(oneDay)
	w.RunApply("plan")
	if periodStart := assertLostPeriods(t, w, 49*time.Hour)[0].From; periodStart.After(startTime) {
		t.Errorf("the period starts at %s, after the outage's start at %s", periodStart, startTime)
	}

	// Resume the subscription through the API between plan and apply, as a redelivery in the same apply would.
	simulateOutageOfAge(env, 10*oneDay)
	w.AssertPlanHasChanges("-out=plan")
	acctest.Must(env.DirectClient.ResumeSubscription(t.Context(), webhook.NewRef(env.GetOnlySubscription())))(t)
	w.RunApply("plan")
	assertLostPeriods(t, w, 49*time.Hour, 73*time.Hour)
}

func TestAccLostPeriods_RecordPauseAfterSavedPlan(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument)+lostPeriodsOutput)
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument) + lostPeriodsOutput)
	w.AssertPlanHasChanges("-out=plan").AssertOutputOmits("lost_periods", "failed_delivery_count")
	simulateOutageOfAge(env, 9*oneDay)
	w.RunApply("plan").AssertOutputContains("may have expired")
	w.RunApply("-refresh-only")
	assertLostPeriods(t, w, 49*time.Hour)
}

func TestAccLostPeriods_RecordHoldChangedOutsideTerraform(t *testing.T) {
	t.Parallel()
	for name, testCase := range map[string]struct {
		// startHold stops deliveries and advances the clock by nine days.
		startHold      func(env *acctest.Env)
		expectedLength time.Duration
		expectedReport string
	}{
		"disabled and edited on day 4": {func(env *acctest.Env) {
			env.DisableSubscription(env.GetOnlySubscription())
			env.PublishEvents(acctest.CalvingEventType, 1)
			env.AdvanceClock(4 * oneDay)
			env.EditSubscription(env.GetOnlySubscription(), addAnimalEventType)
			env.AdvanceClock(5 * oneDay)
		}, 48 * time.Hour, "may be expiring now"},
		"paused and disabled on day 5": {func(env *acctest.Env) {
			simulateOutageOfAge(env, 5*oneDay)
			env.DisableSubscription(env.GetOnlySubscription())
			env.AdvanceClock(4 * oneDay)
		}, 49 * time.Hour, "have expired"},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument)+lostPeriodsOutput)
			testCase.startHold(env)
			w.RunMoonitoring(2, "health").AssertOutputContains(testCase.expectedReport)
			w.RunApply().AssertOutputContains("may have expired")
			assertLostPeriods(t, w, testCase.expectedLength)
		})
	}
}

func TestAccDisabledSubscription_WarnsOfExpiry(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, disabledArgument, forceDestroyArgument)+lostPeriodsOutput)
	env.PublishEvents(acctest.CalvingEventType, 1)
	env.AdvanceClock(4 * oneDay)
	w.AssertPlanEmpty("-refresh-only").AssertOutputOmits("Warning")

	// An update overwrites updated_at, the API's only indication of the hold's start time.
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument, disabledArgument, forceDestroyArgument) + lostPeriodsOutput)
	w.RunApply().AssertOutputOmits("lost_periods")
	w.AssertPlanEmpty("-refresh-only")
	env.AdvanceClock(2*oneDay + 23*time.Hour)
	w.AssertPlanEmpty().AssertOutputContains("expire soon", "enabled = true").AssertOutputOmits("have expired")
	w.AssertPlanHasChanges("-destroy").AssertOutputContains("expire soon")

	env.AdvanceClock(25 * time.Hour)
	w.RunApply().AssertOutputContains("have expired", "0 changed")
	assertLostPeriods(t, w, 24*time.Hour) // No event is older than the subscription.
	w.RunApply("-destroy").AssertOutputContains("have expired")
}

func TestAccPlan_ReportsEventTypePastSunset(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.Faults.InjectPersistentFault(fault.CatalogRequest, fault.RewriteResponse(func(page fault.JSONObject) {
		items := page["items"].([]any)
		for _, item := range items {
			item.(fault.JSONObject)["deprecated"], item.(fault.JSONObject)["sunset_at"] = true, "2020-03-01T00:00:00Z"
		}
		page["items"] = append(items, fault.JSONObject{"name": "calving.registered.v7"})
	}))
	w.AssertPlanEmpty().AssertOutputContains("Warning: Event type is past its sunset", "its events stopped on 2020-03-01", `newer version, "calving.registered.v7"`)
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
	w.AssertPlanFails().AssertOutputContains("Error: Event type is past its sunset", `"animal.registered.v1" is past its sunset`)
}

func TestAccImport_FindsReplacedName(t *testing.T) {
	env := acctest.StartEnv(t)
	originalSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))
	env.PublishEvents(acctest.CalvingEventType, 1)
	env.EditSubscription(originalSubscription, func(s *webhook.Settings) { s.EventTypes = append(s.EventTypes, acctest.AnimalEventType) })
	w := newAppliedWorkspace(env, formatBlock("import", "to = "+resourceAddress, formatStringArgument("id", originalSubscription.ID))+formatSubscription(accountArgument, bothTypesArgument)+formatDataSource("subscription", "read", formatStringArgument("id", originalSubscription.ID))+
		formatOutput("names", "["+resourceAddress+".subscription_names, data.moonitoring_webhook_subscription.read.subscription_names]"))
	expected := []string{env.GetOnlySubscription().SubscriptionName, originalSubscription.SubscriptionName}
	assertEqual(t, "the names of the resource and the data source", acctest.ReadOutput[[][]string](w, "names"), [][]string{expected, expected})
}
