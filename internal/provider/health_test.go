package provider_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

type healthOutput struct {
	Healthy      bool
	NextDeadline time.Time `json:"next_deadline"`
	Report       string
	Findings     []healthFinding
}

type healthFinding struct {
	Kind, Severity        string
	OrganizationName      string `json:"organization_name"`
	SubscriptionID        string `json:"subscription_id"`
	Count                 int
	Deadline, From, Until time.Time
}

func applyAndReadHealth(w *acctest.Workspace) healthOutput {
	w.RunApply()
	return acctest.ReadOutput[healthOutput](w, "h")
}

func TestAccHealth_ReportsFindingsInOrder(t *testing.T) {
	const week, month = 7 * 24 * time.Hour, 30 * 24 * time.Hour
	env := acctest.StartFullAPIEnv(t)
	expiredSubscription := env.CreatePendingSubscription(acctest.NewPushSettings(acctest.SecondReceiverURL+"/never", acctest.DataIssueEventType))
	env.AdvanceClock(week)
	pausedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	pullSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))
	env.SimulateOutage()
	originalSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.AnimalEventType))
	duplicateSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.AnimalEventType))
	unmanagedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.InboxURL+"/secret-path", acctest.CalvingEventType))
	acctest.RequireNoError(t, env.Control.RevokeAccess(t.Context(), formatCustomerID(1)))
	sunsetTime := time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)
	env.Faults.InjectPersistentFault(fault.CatalogRequest, fault.RewriteResponse(func(page fault.JSONObject) {
		for _, item := range page["items"].([]any) {
			if eventType := item.(fault.JSONObject); eventType["name"] == acctest.DataIssueEventType {
				eventType["deprecated"], eventType["sunset_at"] = true, sunsetTime
			}
		}
	}))
	env.Faults.InjectPersistentFault(formatCustomerID(2), fault.RespondWithGatewayPage(http.StatusForbidden))

	w := env.NewWorkspace(formatOrganizationIDs(fmt.Sprintf("[%q, %q, %q]", sandbox.OrganizationID, formatCustomerID(1), formatCustomerID(2))) + formatDataSource("health", "h",
		fmt.Sprintf("subscription_ids = [upper(%q), %q, %q, %q, %q]", expiredSubscription.ID, pausedSubscription.ID, pullSubscription.ID, originalSubscription.ID, duplicateSubscription.ID), "report_unmanaged = true",
		fmt.Sprintf("organization_names = { (upper(%q)) = \"Birch Farm\", %q = null }", formatCustomerID(1), formatCustomerID(2))))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	failures := acctest.Must(client.CollectAll(env.DirectClient.ListFailedDeliveries(t.Context(), sandbox.OrganizationID, client.FailureFilter{})))(t)
	firstFailureTime := failures[len(failures)-1].FailedAt
	lossStartTime := expiredSubscription.CreatedAt.Truncate(time.Second)
	expected := []healthFinding{
		{Kind: "expired", Severity: "critical", SubscriptionID: expiredSubscription.ID, From: lossStartTime},
		{Kind: "unverified", Severity: "critical", SubscriptionID: expiredSubscription.ID},
		{Kind: "paused", Severity: "critical", SubscriptionID: pausedSubscription.ID},
		{Kind: "failed_deliveries", Severity: "critical", SubscriptionID: pausedSubscription.ID, Count: len(failures),
			Deadline: firstFailureTime.Add(month), From: firstFailureTime, Until: failures[0].FailedAt},
		{Kind: "unmanaged", Severity: "warning", SubscriptionID: unmanagedSubscription.ID},
		{Kind: "inaccessible", Severity: "warning", OrganizationName: "Birch Farm"},
		{Kind: "unchecked", Severity: "warning"},
		{Kind: "duplicate", Severity: "warning", SubscriptionID: duplicateSubscription.ID},
		{Kind: "unchecked", Severity: "notice", Count: 1},
		{Kind: "deprecated_event_type", Severity: "notice", SubscriptionID: expiredSubscription.ID, Deadline: sunsetTime},
	}
	w.RunApply().AssertOutputContains("10 findings for 5 subscriptions in 3 Organizations").AssertOutputOmits("secret-path", "Warning: Check")
	actual := acctest.ReadOutput[healthOutput](w, "h")
	// The hold's duration is 7 days plus the 30-hour outage.
	expected[0].Until = actual.Findings[0].Until
	// The tests of internal/health cover the deadlines of holds.
	expected[1].Deadline, expected[2].Deadline = actual.Findings[1].Deadline, actual.Findings[2].Deadline
	assertEqual(t, "the lost period's length", expected[0].Until.Sub(lossStartTime).Round(time.Hour), 30*time.Hour)
	assertEqual(t, "health", actual, healthOutput{NextDeadline: expected[1].Deadline, Report: actual.Report, Findings: expected})
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccHealth_SelectsByDestination(t *testing.T) {
	env := acctest.StartEnv(t)
	healthConfig := formatDataSource("health", "h", fmt.Sprintf("destinations = [%q, %q]", "HTTPS://Hooks.example.com/", acctest.ServiceAccount),
		fmt.Sprintf("organization_names = { %q = \"Alder Farm\" }", sandbox.OrganizationID)) +
		formatBlock(`check "health"`, formatBlock("assert", "condition = data.moonitoring_webhook_health.h.healthy", "error_message = data.moonitoring_webhook_health.h.report"))
	env.CreateSubscription(acctest.NewPullSettings(acctest.AnimalEventType))
	env.CreatePendingSubscription(acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.CalvingEventType)) // A subscription of another vendor.
	w := newAppliedWorkspace(env, formatOrganizationIDs(fmt.Sprintf("[%q]", sandbox.OrganizationID))+formatSubscription(urlArgument, calvingTypeArgument)+healthConfig)

	actual := applyAndReadHealth(w)
	assertEqual(t, "list request count for refresh and health", env.Faults.CountRequests(fault.ListRequest), 1)
	// The notice finding reports the pull subscription's unchecked backlog. The missing catalog produces no finding.
	assertEqual(t, "health", actual, healthOutput{Healthy: true, Report: actual.Report, Findings: []healthFinding{{Kind: "unchecked", Severity: "notice", Count: 1}}})

	// The health data source is read at plan time with a read-only token, although the plan creates a subscription.
	failedEventIDs := env.FailDeliveries(acctest.CalvingEventType, 1)
	w.WriteFile("added.tf", formatBlock(`resource "moonitoring_webhook_subscription" "added"`, formatStringArgument("url", acctest.ReceiverURL+"/added"), calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.ReadToken)
	w.AssertPlanHasChanges().AssertOutputContains("Check block assertion failed", "Critical: deliveries have failed", "Alder Farm, subscription").AssertOutputOmits("will be read during apply")
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", failedEventIDs[0])
	w.AssertPlanHasChanges().AssertOutputContains("failed deliveries of ignored events").AssertOutputOmits("Check block assertion failed")

	// A token for another Organization must not produce a healthy report.
	otherWorkspace := env.NewWorkspace(formatDataSource("health", "h", fmt.Sprintf("organization_ids = [%q]", sandbox.OtherOrganizationID)))
	assertEqual(t, "findings", applyAndReadHealth(otherWorkspace).Findings, []healthFinding{{Kind: "inaccessible", Severity: "warning"}})
}

func TestAccHealth_ContinuesAfterUnreadableOrganizationOrRow(t *testing.T) {
	env := acctest.StartEnv(t)
	pausedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	unreadableSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.AnimalEventType))
	env.SimulateOutage()
	env.Faults.InjectPersistentFault(fault.ListRequest, fault.RewriteSubscriptions(func(row fault.JSONObject) {
		if row["id"] == unreadableSubscription.ID {
			row["kind"] = "queue"
		}
	}))
	env.Faults.InjectPersistentFault(formatCustomerID(1), fault.RespondWithGatewayPage(http.StatusServiceUnavailable))
	w := env.NewWorkspace(formatDataSource("health", "h"))
	var actualFindings []string
	for _, finding := range applyAndReadHealth(w).Findings {
		actualFindings = append(actualFindings, finding.Kind+" "+finding.SubscriptionID)
	}
	assertEqual(t, "findings", actualFindings, []string{"paused " + pausedSubscription.ID, "failed_deliveries " + pausedSubscription.ID, "unchecked " + unreadableSubscription.ID})

	// Use a separate run, so that the 2s timeout can't apply to the catalog request that all data blocks share.
	w.WriteConfig(formatDataSource("health", "h", fmt.Sprintf("organization_ids = [%q]", formatCustomerID(1)), formatStringArgument("timeout", " 2s ")))
	assertEqual(t, "findings after the timeout", applyAndReadHealth(w).Findings, []healthFinding{{Kind: "unchecked", Severity: "warning"}})
}

// A data source that refers to a new subscription is read during the apply, after the duplicate check has listed the Organization.
func TestAccHealth_IncludesSubscriptionCreatedInSameApply(t *testing.T) {
	w := newAppliedWorkspace(acctest.StartEnv(t), formatSubscription(urlArgument, calvingTypeArgument)+formatDataSource("health", "h", "subscription_ids = ["+resourceAddress+".id]", "report_unmanaged = true"))
	assertEqual(t, "report", acctest.ReadOutput[healthOutput](w, "h").Report, "Healthy: 1 subscription in 1 Organization.")
}

func TestAccHealth_ReportsUnknownOrInvalidScope(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatDataSource("health", "h", fmt.Sprintf("subscription_ids = [%q]", nonexistentID)))
	assertEqual(t, "findings", applyAndReadHealth(w).Findings, []healthFinding{{Kind: "unchecked", Severity: "warning", SubscriptionID: nonexistentID}})

	w.WriteConfig(formatUnknownValue("ids", fmt.Sprintf("[%q]", sandbox.OrganizationID)) + formatOrganizationIDs("terraform_data.ids.output") + formatDataSource("health", "h"))
	w.AssertPlanHasChanges().AssertOutputContains("1 unchecked", "won't be known until apply")

	w.WriteConfig(formatDataSource("health", "h", "report_unmanaged = true"))
	w.AssertPlanFails().AssertOutputContains("needs subscription_ids")

	w.WriteConfig(formatDataSource("health", "h", `organization_names = { "Alder Farm" = "x" }`, formatStringArgument("timeout", "0s")))
	w.AssertPlanFails().AssertOutputContains(`"alder farm" isn't a UUID`, "must be above zero")

	w.WriteConfig(formatDataSource("health", "h"))
	w.Setenv("MOONITORING_ACCESS_TOKEN", "expired")
	w.AssertPlanFails().AssertOutputContains("401 Unauthorized")
	w.Setenv("MOONITORING_ORGANIZATION_ID", "")
	w.AssertPlanFails().AssertOutputContains("No Organization is set")
}

func TestAccSubscription_ResumesPauseDespiteIgnoreChanges(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, formatBlock("lifecycle", "ignore_changes = all")))
	env.SimulateOutage()
	w.RunApply().AssertOutputContains(`"paused" -> "active"`)
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
}

func TestAccHealth_EmptyOrganizationListIsUnhealthy(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	w := env.NewWorkspace(formatDataSource("health", "h", "organization_ids = []"))
	assertUncheckedFinding := func(expectedText string) {
		t.Helper()
		actual := applyAndReadHealth(w)
		assertEqual(t, "health", actual, healthOutput{Report: actual.Report, Findings: []healthFinding{{Kind: "unchecked", Severity: "warning"}}})
		assertEqual(t, "the report contains "+expectedText, strings.Contains(actual.Report, expectedText), true)
	}
	assertUncheckedFinding("The list of Organizations is empty")

	// Without a default Organization, the data source uses the provider's empty organization_ids.
	w.Setenv("MOONITORING_ORGANIZATION_ID", "")
	w.WriteConfig(formatOrganizationIDs("[]") + formatDataSource("health", "h"))
	assertUncheckedFinding("The list of Organizations is empty")
	w.WriteConfig(formatOrganizationIDs(`[""]`) + formatDataSource("health", "h"))
	assertUncheckedFinding("isn't a UUID")
}

func TestAccHealth_WarnsOfUnmatchedDestinationDeletedSubscriptionAndAPISunset(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	sunsetTime := time.Now().UTC().AddDate(0, 0, 3).Truncate(time.Second)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.AddResponseHeader("Sunset", sunsetTime.Format(http.TimeFormat), fault.PassThrough))
	w := env.NewWorkspace(formatDataSource("health", "h", fmt.Sprintf("organization_ids = [%q, %q]", sandbox.OrganizationID, formatCustomerID(1)),
		fmt.Sprintf(`destinations = ["https://old.example.com", %q]`, acctest.ReceiverURL), fmt.Sprintf(`organization_names = { %q = "Birch\r\u001bFarm\u202e" }`, formatCustomerID(1))))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	actual := applyAndReadHealth(w)
	assertEqual(t, "health", actual, healthOutput{NextDeadline: sunsetTime, Report: actual.Report, Findings: []healthFinding{
		{Kind: "unchecked", Severity: "warning"},
		{Kind: "unchecked", Severity: "warning", OrganizationName: "Birch Farm"},
		{Kind: "deprecated_api", Severity: "warning", Deadline: sunsetTime},
	}})
}
