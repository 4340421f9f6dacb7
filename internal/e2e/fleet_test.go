package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccOrganizationIDs_DoNotAffectRefreshResult(t *testing.T) {
	const fleetSize = 100
	env := acctest.StartEnv(t)
	var refs []webhook.Ref
	for i := range fleetSize {
		createdSubscription := acctest.Must(env.DirectClient.CreateSubscription(t.Context(), formatCustomerID(i), acctest.NewPullSettings(acctest.CalvingEventType)))(t)
		refs = append(refs, webhook.NewRef(createdSubscription.Subscription))
	}
	const idExpressionFormat = `format("dddddddd-0000-4000-8000-%%012d", %s)`
	formatIDRange := func(startIndex, endIndex int) string {
		return fmt.Sprintf("[for i in range(%d, %d) : "+idExpressionFormat+"]", startIndex, endIndex, "i")
	}
	fleetConfig := formatSubscription(fmt.Sprint("count = ", fleetSize), "organization_id = "+fmt.Sprintf(idExpressionFormat, "count.index"), accountArgument, calvingTypeArgument) + formatUnknownValue("ids", formatIDRange(0, fleetSize))
	w := env.NewWorkspace(fleetConfig)
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	acctest.RequireNoError(t, w.WriteImportedState("herd", refs))
	w.RunApply("-refresh-only")

	// Prefetching must detect each kind of drift, and a listing alone must not confirm a deletion.
	acctest.Must(env.DirectClient.DisableSubscription(t.Context(), refs[70]))(t)
	acctest.RequireNoError(t, env.DirectClient.DeleteSubscription(t.Context(), refs[80]))
	runPlan := func(providerBlock string, args ...string) (plannedChanges string) {
		t.Helper()
		env.Faults.Reset()
		w.WriteConfig(providerBlock + fleetConfig)
		_, plannedChanges, _ = strings.Cut(w.AssertPlanHasChanges(args...).Stdout, "will perform the following actions")
		plannedChanges, _, _ = strings.Cut(plannedChanges, "to destroy.")
		return plannedChanges
	}
	expected := runPlan("")
	if !strings.HasSuffix(expected, "Plan: 2 to add, 1 to change, 0 ") || env.Faults.CountRequests(fault.GetRequest) < fleetSize {
		t.Fatalf("without organization_ids, the plan sent %d GET requests by ID and printed:\n%s", env.Faults.CountRequests(fault.GetRequest), expected)
	}

	assertPrefetch := func(hintSource, providerBlock string) {
		t.Helper()
		assertEqual(t, "the plan with "+hintSource, runPlan(providerBlock), expected)
		if getCount, requestCount := env.Faults.CountRequests(fault.GetRequest), env.Faults.CountRequests(fault.AnyRequest); getCount > fleetSize/2 || requestCount > 2*fleetSize+15 {
			t.Errorf("with %s, %d Organizations caused %d requests, including %d GET requests by ID", hintSource, fleetSize, requestCount, getCount)
		}
	}
	assertPrefetch("organization_ids", formatOrganizationIDs(formatIDRange(0, fleetSize)))
	assertEqual(t, "the plan with unknown organization_ids", runPlan(formatOrganizationIDs("terraform_data.ids.output")), expected)
	assertEqual(t, "the plan with incorrect organization_ids", runPlan(formatOrganizationIDs(`concat(["alder"], `+formatIDRange(60, 130)+")")), expected)

	runPlan(formatOrganizationIDs(formatIDRange(0, fleetSize)), "-target="+resourceAddress+"[70]")
	if requestCount := env.Faults.CountRequests(fault.AnyRequest); requestCount > 4 {
		t.Errorf("a plan with one -target sent %d requests, expected at most 4", requestCount)
	}

	var uppercaseIDs []string
	for _, ref := range refs {
		uppercaseIDs = append(uppercaseIDs, strings.ToUpper(ref.OrganizationID))
	}
	w.Setenv("MOONITORING_ORGANIZATION_IDS", strings.Join(uppercaseIDs, ", "))
	assertPrefetch("MOONITORING_ORGANIZATION_IDS", "")
}

func TestAccEventLoss_IsReportedAtPlanAndApply(t *testing.T) {
	const day = 24 * time.Hour
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	eventIDs := env.SimulateOutage()
	// The delivery failures started at the subscription's creation time, so any event since then may be held.
	backlog, createdAt := env.GetBacklog(env.GetOnlySubscription()), env.GetOnlySubscription().CreatedAt
	deadlineText := "may expire from " + webhook.FormatTime(createdAt.Add(7*day))
	w.AssertPlanHasChanges().AssertOutputContains(deadlineText).AssertOutputOmits("have expired")

	env.AdvanceClock(5 * day)
	unexpiredEventIDs := env.PublishEvents(acctest.CalvingEventType, 2)
	env.AdvanceClock(3 * day)
	// The loss period ends seven days before the sandbox's current time, which advances while runCommand runs.
	assertLossReported := func(runCommand func() acctest.CommandOutcome) {
		t.Helper()
		getRetentionCutoff := func() time.Time { return acctest.Must(env.Control.AdvanceClock(t.Context(), 0))(t).Add(-7 * day) }
		minEndTime := webhook.FormatTime(getRetentionCutoff().Add(-client.MaxClockError))
		outcome := runCommand().AssertOutputContains("Any undelivered events", "have expired", "read the records that changed").AssertOutputOmits("start to expire", "may expire from")
		maxEndTime := webhook.FormatTime(getRetentionCutoff().Add(client.MaxClockError))
		_, endTime, _ := strings.Cut(strings.Join(strings.Fields(outcome.GetCombinedOutput()), " "), "between "+webhook.FormatTime(createdAt)+" and ")
		endTime = fmt.Sprintf("%.*s", len(maxEndTime), endTime)
		if endTime < minEndTime || endTime > maxEndTime {
			t.Fatalf("expected a period from %s to %s:\n%s", createdAt, maxEndTime, outcome.GetCombinedOutput())
		}
	}
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument))
	assertLossReported(func() acctest.CommandOutcome { return w.AssertPlanHasChanges("-out=plan") })
	assertLossReported(func() acctest.CommandOutcome { return w.RunApply("plan") })
	env.AssertEventsReceived(env.Receiver, eventIDs[:len(eventIDs)-backlog.UndeliveredCount], unexpiredEventIDs)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
}
