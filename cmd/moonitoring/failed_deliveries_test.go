package main

import (
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

type failuresJSON struct {
	Deliveries []struct {
		ID             string
		EventID        string `json:"event_id"`
		OrganizationID string `json:"organization_id"`
	}
	HasMore               bool     `json:"has_more"`
	UnreadOrganizationIDs []string `json:"unread_organization_ids"`
}

func listFailuresAsJSON(t *testing.T, w *acctest.Workspace, exitCode int, args ...string) failuresJSON {
	t.Helper()
	return decodeJSON[failuresJSON](t, w.RunMoonitoring(exitCode, append([]string{"failed-deliveries", organizationsFlag, "--format=json"}, args...)...).Stdout)
}

func TestAccFailedDeliveriesCommand_FindsEventInAnyOrganization(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	w.RunMoonitoring(exitSuccess, "failed-deliveries", organizationsFlag).AssertOutputContains("Searched 2 Organizations, and found 0 failed deliveries")

	oldestEventID := failSecondCustomerDeliveries(env, 1)[0]
	failSecondCustomerDeliveries(env, 155)
	newestEventID := env.FailDeliveries(acctest.CalvingEventType, 1)[0]
	unfilteredResult := listFailuresAsJSON(t, w, exitProblemFound)
	testconfig.AssertEqual(t, "row count, has_more and first event", []any{len(unfilteredResult.Deliveries), unfilteredResult.HasMore, unfilteredResult.Deliveries[0].EventID}, []any{100, true, newestEventID})

	filteredResult := listFailuresAsJSON(t, w, exitProblemFound, "--event-id", " "+strings.ToUpper(oldestEventID))
	testconfig.AssertEqual(t, "row count and Organization", []any{len(filteredResult.Deliveries), filteredResult.Deliveries[0].OrganizationID}, []any{1, secondCustomerID})
	tableOutcome := w.RunMoonitoring(exitProblemFound, "failed-deliveries", organizationsFlag, "--event-id", oldestEventID, "--event-id=absent").
		AssertOutputContains("Birch Farm", "No failed delivery was found for absent.", "doesn't prove that an event arrived")
	testconfig.AssertEqual(t, "line count of standard output", strings.Count(tableOutcome.Stdout, "\n"), 2)

	// An ignored or redelivered event is listed, but the exit code is exitSuccess.
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", newestEventID)
	testconfig.AssertEqual(t, "ignored row count", len(listFailuresAsJSON(t, w, exitSuccess, "--event-id", newestEventID).Deliveries), 1)
	acctest.RequireNoError(t, env.DirectClient.RedeliverFailure(t.Context(), secondCustomerID, filteredResult.Deliveries[0].ID))
	testconfig.AssertEqual(t, "redelivered row count", len(listFailuresAsJSON(t, w, exitSuccess, "--event-id", oldestEventID).Deliveries), 1)
}

func TestAccFailedDeliveriesCommand_AppliesFilters(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	otherSubscription := env.CreateSubscription(acctest.NewPushSettings("https://other.preview.example.com", acctest.AnimalEventType))
	failSecondCustomerDeliveries(env, 2)
	env.AdvanceClock(2 * day)
	env.FailDeliveries(acctest.AnimalEventType, 3)
	for arguments, expectedCount := range map[string]int{
		"--limit=5":                                 5,
		"--destination=" + acctest.ReceiverURL:      2,
		"--subscription-id=" + otherSubscription.ID: 3,
		"--event-type=" + acctest.CalvingEventType:  2,
		"--max-age=1d":                              3,
	} {
		actual := listFailuresAsJSON(t, w, exitProblemFound, arguments)
		testconfig.AssertEqual(t, arguments, []any{len(actual.Deliveries), actual.HasMore}, []any{expectedCount, false})
	}
	w.RunMoonitoring(exitError, "failed-deliveries", "--event-type=calving.registred.v1").AssertOutputContains("Check its spelling")
	w.RunMoonitoring(exitError, "failed-deliveries", "--subscription-id", testconfig.NonexistentID).AssertOutputContains("has none with the ID")
	w.RunMoonitoring(exitError, "failed-deliveries", "--max-age=1h", "--until=2020-01-01T00:00:00Z").AssertOutputContains("nothing could match")
	w.RunMoonitoring(exitProblemFound, "failed-deliveries", "--destination=https://old.example.com").AssertOutputContains("A destination matches no subscription")
}

func TestAccFailedDeliveriesCommand_ReportsIncompleteSearch(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	runAndInterruptCommand(env, w, secondCustomerID, fault.StallRequest, "failed-deliveries", organizationsFlag).AssertOutputContains("interrupted")
	w.RunMoonitoring(exitError, "failed-deliveries", "--organizations-file", w.WriteFile("empty.json", "{}")).AssertOutputContains("nothing was searched")

	acctest.RequireNoError(t, env.Control.RevokeAccess(t.Context(), secondCustomerID))
	testconfig.AssertEqual(t, "unread Organizations", listFailuresAsJSON(t, w, exitProblemFound).UnreadOrganizationIDs, []string{secondCustomerID})
	w.RunMoonitoring(exitProblemFound, "failed-deliveries", organizationsFlag).AssertOutputContains("is incomplete", "Searched 1 of 2 Organizations")
	w.RunMoonitoring(exitError, "failed-deliveries", "--organization-id", secondCustomerID)
	w.RunMoonitoring(exitSuccess, "failed-deliveries", "--organization-id", sandbox.OrganizationID)
}
