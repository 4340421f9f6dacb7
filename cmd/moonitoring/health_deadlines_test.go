package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// readFindings runs the health command, expects exitProblemFound, and returns the findings.
// It asserts that the health data source returns the same findings.
func readFindings(t *testing.T, w *acctest.Workspace) []findingJSON {
	t.Helper()
	w.RunApply()
	findings, dataSourceFindings := runHealthCommandAsJSON(t, w, exitProblemFound).Findings, acctest.ReadOutput[healthJSON](w, "h").Findings
	// Don't compare Deadline: an expired deadline is reported as the current time, which differs between the two runs.
	listKinds := func(findings []findingJSON) (kinds []string) {
		for _, finding := range findings {
			kinds = append(kinds, fmt.Sprint(finding.Severity, " ", finding.Kind, " ", finding.From))
		}
		return kinds
	}
	testconfig.AssertEqual(t, "the data source's findings", listKinds(dataSourceFindings), listKinds(findings))
	return findings
}

func getFindingByKind(t *testing.T, findings []findingJSON, kind string) findingJSON {
	t.Helper()
	index := slices.IndexFunc(findings, func(finding findingJSON) bool { return finding.Kind == kind })
	if index < 0 {
		t.Fatalf("no finding has the kind %s: %v", kind, findings)
	}
	return findings[index]
}

func TestAccHealthCommand_EditDoesNotPostponeExpiry(t *testing.T) {
	env := acctest.StartEnv(t)
	subscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	env.DisableSubscription(subscription)
	env.PublishEvents(acctest.CalvingEventType, 3)
	env.AdvanceClock(4*day + 12*time.Hour)
	env.EditSubscription(subscription, func(s *webhook.Settings) { s.EventTypes = []string{acctest.CalvingEventType, acctest.AnimalEventType} })
	env.AdvanceClock(4*day + 12*time.Hour)
	testconfig.AssertEqual(t, "count of unexpired events", env.GetBacklog(subscription).UndeliveredCount, 0)

	finding := getFindingByKind(t, readFindings(t, env.NewWorkspace(testconfig.FormatDataSource("health", "h"))), "backlog")
	testconfig.AssertEqual(t, "days from creation to the deadline", finding.Deadline.Sub(subscription.CreatedAt).Round(day), 9*day)
}

func TestAccHealthCommand_PauseDeadlineCountsFromFirstFailure(t *testing.T) {
	env := acctest.StartEnv(t)
	subscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	env.AdvanceClock(10 * day)
	env.SimulateOutage()
	w := env.NewWorkspace(testconfig.FormatDataSource("health", "h"))
	findings := readFindings(t, w)
	firstFailureTime, deadline := getFindingByKind(t, findings, "failed_deliveries").From, getFindingByKind(t, findings, "paused").Deadline
	// A high-traffic subscription may hold events from the time of its first failure, so retention starts at firstFailureTime.
	if margin := firstFailureTime.Add(webhook.Retention).Sub(deadline); margin < 0 || margin > 3*time.Hour {
		t.Errorf("the deadline is %s, expected shortly before seven days after the first failure at %s", deadline, firstFailureTime)
	}

	env.AdvanceClock(4 * day)
	env.DisableSubscription(subscription)
	if actual := getFindingByKind(t, readFindings(t, w), "backlog").Deadline; actual.After(deadline) {
		t.Errorf("disabling the paused subscription moved its deadline from %s to %s", deadline, actual)
	}

	env.AdvanceClock(3 * day)
	if expiredPeriodStart := getFindingByKind(t, readFindings(t, w), "expired").From; expiredPeriodStart.After(firstFailureTime) {
		t.Errorf("the expired period starts at %s, after the first failure at %s", expiredPeriodStart, firstFailureTime)
	}
}
