package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const day = 24 * time.Hour

type healthJSON struct {
	Healthy  bool
	Error    string
	Report   string
	Findings []findingJSON
}

type findingJSON struct {
	Kind, Severity        string
	OrganizationName      string `json:"organization_name"`
	Count                 int
	Deadline, From, Until time.Time
}

func runHealthCommandAsJSON(t *testing.T, w *acctest.Workspace, exitCode int, args ...string) healthJSON {
	t.Helper()
	return decodeJSON[healthJSON](t, w.RunMoonitoring(exitCode, append([]string{"health", "--format=json"}, args...)...).Stdout)
}

// parseMetrics returns the sample values in text, keyed by the metric name without metricPrefix plus the label values.
func parseMetrics(t *testing.T, text string) map[string]float64 {
	t.Helper()
	parser, samples := expfmt.NewTextParser(model.LegacyValidation), map[string]float64{}
	for name, family := range acctest.Must(parser.TextToMetricFamilies(strings.NewReader(text)))(t) {
		for _, metric := range family.GetMetric() {
			key := strings.TrimPrefix(name, metricPrefix)
			for _, label := range metric.GetLabel() {
				key += "," + label.GetValue()
			}
			samples[key] = metric.GetGauge().GetValue()
		}
	}
	if age := time.Since(time.Unix(int64(samples["check_timestamp_seconds"]), 0)); age.Abs() > time.Hour {
		t.Errorf("check_timestamp_seconds is %s old", age)
	}
	delete(samples, "check_timestamp_seconds")
	return samples
}

func TestAccHealthCommand_ReportsIncompleteCoverage(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	// The minimal API has no event type catalog. The report must contain no notice about the missing catalog.
	healthyOutcome := w.RunMoonitoring(exitSuccess, "health", organizationsFlag, "--destination", acctest.ReceiverURL)
	testconfig.AssertEqual(t, "output", []string{healthyOutcome.Stdout, healthyOutcome.Stderr}, []string{"Healthy: 2 subscriptions in 2 Organizations.\n", ""})

	pullSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))
	w.RunMoonitoring(exitProblemFound, "health", "--destination=https://old.example.com", "--destination", acctest.ServiceAccount).
		AssertOutputContains("Warning: a destination matches no subscription", "destinations[0]")
	env.DeleteSubscription(pullSubscription)

	// An empty file must not fall back on MOONITORING_ORGANIZATION_ID.
	w.RunMoonitoring(exitProblemFound, "health", "--organizations-file", w.WriteFile("empty.json", "{}")).AssertOutputContains("The list of Organizations is empty")

	env.DeleteSubscription(env.GetOnlySubscription())
	w.RunMoonitoring(exitProblemFound, "health", organizationsFlag).AssertOutputContains("Alder Farm: It has no subscriptions")
	w.RunMoonitoring(exitProblemFound, "health", organizationsFlag, "--destination", acctest.ReceiverURL).AssertOutputContains("Alder Farm: None of its subscriptions")
	w.Setenv("MOONITORING_ORGANIZATION_IDS", secondCustomerID)
	w.RunMoonitoring(exitSuccess, "health")
}

func TestAccHealthCommand_WarnsOfAPISunset(t *testing.T) {
	env := acctest.StartEnv(t)
	w, sunsetTime := newPartnerWorkspace(env), time.Now().UTC().Add(3*day).Truncate(time.Second)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.AddResponseHeader("Sunset", sunsetTime.Format(http.TimeFormat), fault.PassThrough))
	testconfig.AssertEqual(t, "findings", runHealthCommandAsJSON(t, w, exitProblemFound).Findings, []findingJSON{{Kind: "deprecated_api", Severity: "warning", Deadline: sunsetTime}})
}

func TestAccHealthCommand_DescribesOutage(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	env.FailDeliveries(acctest.CalvingEventType, 2)
	env.FailDeliveries(acctest.CalvingEventType, 1)
	failSecondCustomerDeliveries(env, 4)
	actual := runHealthCommandAsJSON(t, w, exitProblemFound, organizationsFlag)
	firstCustomerFinding, secondCustomerFinding := actual.Findings[0], actual.Findings[1]
	testconfig.AssertEqual(t, "counts", []int{firstCustomerFinding.Count, secondCustomerFinding.Count}, []int{3, 4})
	testconfig.AssertEqual(t, "time from first to latest failure", firstCustomerFinding.Until.Sub(firstCustomerFinding.From).Round(time.Hour), time.Hour)
	expectedTotal := fmt.Sprintf("In total, 7 failed deliveries are waiting for a redelivery. First failure: %s. Latest failure: %s. If deliveries keep failing, a pause is due at %s",
		webhook.FormatTime(firstCustomerFinding.From), webhook.FormatTime(secondCustomerFinding.Until), webhook.FormatTime(firstCustomerFinding.From.Add(day)))
	if !strings.Contains(actual.Report, expectedTotal) {
		t.Errorf("the report doesn't contain %q:\n%s", expectedTotal, actual.Report)
	}
	testconfig.AssertEqual(t, "write count", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccHealthCommand_WritesMetrics(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	w.WriteFile("customers.json", `{"`+sandbox.OrganizationID+`": "Ærø \"Farm\"} 1\r\nmoonitoring_webhook_healthy \u001b\u202e1 \\"}`)
	runAndReadMetrics := func(exitCode int) map[string]float64 {
		t.Helper()
		testconfig.AssertEqual(t, "standard output", w.RunMoonitoring(exitCode, "health", organizationsFlag, "--format=prometheus", "--output=webhooks.prom").Stdout, "")
		return parseMetrics(t, w.ReadFile("webhooks.prom"))
	}
	testconfig.AssertEqual(t, "healthy metrics", runAndReadMetrics(exitSuccess), map[string]float64{"check_success": 1, "healthy": 1, "subscriptions": 1})
	path := filepath.Join(w.Dir, "webhooks.prom")
	firstFileInfo := acctest.Must(os.Stat(path))(t)
	testconfig.AssertEqual(t, "file mode", firstFileInfo.Mode(), outputFileMode)

	// Two findings with the same labels must form one sample.
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL+"/second", acctest.CalvingEventType))
	env.FailDeliveries(acctest.CalvingEventType, 1)
	testconfig.AssertEqual(t, "unhealthy metrics", runAndReadMetrics(exitProblemFound), map[string]float64{"check_success": 1, "healthy": 0, "subscriptions": 2,
		"findings,failed_deliveries," + sandbox.OrganizationID + `,Ærø "Farm"} 1 moonitoring_webhook_healthy 1 \,critical`: 2})
	testconfig.AssertEqual(t, "the file was overwritten in place", os.SameFile(firstFileInfo, acctest.Must(os.Stat(path))(t)), false)

	w.WriteFile("customers.json", "")
	testconfig.AssertEqual(t, "metrics after an invalid file", runAndReadMetrics(exitError), map[string]float64{"check_success": 0})
	testconfig.AssertEqual(t, "file count", len(acctest.Must(os.ReadDir(w.Dir))(t)), 2)
}

func TestAccHealthCommand_RecordsFailedCheck(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env)
	w.RunMoonitoring(exitError, "health", "--output=absent/report.txt").AssertOutputContains("couldn't be written")

	w.WriteFile("report.txt", "Healthy")
	runAndInterruptCommand(env, w, fault.ListRequest, fault.StallRequest, "health", "--output=report.txt").AssertOutputContains("interrupted", "health is unknown")
	testconfig.AssertEqual(t, "report.txt", w.ReadFile("report.txt"), "The check failed: the run was interrupted.\n")

	w.Setenv("MOONITORING_ACCESS_TOKEN", "expired")
	testconfig.AssertEqual(t, "standard output", w.RunMoonitoring(exitError, "health").AssertOutputContains("401 Unauthorized").Stdout, "")
	actual := runHealthCommandAsJSON(t, w, exitError)
	testconfig.AssertEqual(t, "healthy, and whether error names the 401", []bool{actual.Healthy, strings.Contains(actual.Error, "401")}, []bool{false, true})
}
