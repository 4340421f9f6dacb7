package doctest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccScenarioDriftJob(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newScenarioRunner(env, "drift-job")
	r.WaitForExitCode(0, cli.StartCommand(r.NewCommand(t.Context(), acctest.FetchTool(t, "ACTIONLINT"), "nightly.yml")))
	var nightlyWorkflow workflow
	acctest.RequireNoError(t, yaml.Unmarshal([]byte(r.ReadFile("nightly.yml")), &nightlyWorkflow))
	steps := nightlyWorkflow.Jobs["drift"].Steps
	planStep, healthStep := steps[len(steps)-2].Run, steps[len(steps)-1].Run

	r.runSection("Set up", 0)
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.ReadToken)
	r.runSection("Run the job", 0).AssertOutputContains("No changes", "Healthy")

	unmanagedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	r.runShellScript(planStep, 2).AssertOutputContains(unmanagedSubscription.ID)
	env.DeleteSubscription(unmanagedSubscription)

	// The job needs no health block in the configuration.
	r.WriteFile("unmanaged.tf", "")
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.Token)
	r.runSection("Fail three deliveries", 0)
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.ReadToken)
	r.runShellScript(healthStep, 2).AssertOutputContains("3 failed deliveries")

	env.EditSubscription(env.GetOnlySubscription(), func(s *webhook.Settings) { s.EventTypes = []string{acctest.AnimalEventType} })
	r.runShellScript(planStep, 2).AssertOutputContains("1 to change")
}

func TestAccScenarioMonitoring(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newScenarioRunner(env, "monitoring")
	r.runSection("Set up", 0)
	r.runSection("Run the monitor", 0).AssertOutputContains("Healthy: 1 subscription in 1 Organization.")
	r.runSection("Fail one delivery", 0)
	r.runSection("Run the monitor", 2).AssertOutputContains("Critical: deliveries have failed", "Alder Farm")

	// Run the crontab's command with its files in the workspace.
	_, cronCommand, _ := strings.Cut(r.ReadFile("crontab"), "* monitor ")
	r.runShellScript(strings.NewReplacer("/etc/moonitoring/", "", "/var/lib/node_exporter/textfile/", "").Replace(cronCommand), 2)
	metricNamePattern := regexp.MustCompile(`moonitoring_webhook_\w+`)
	listMetrics := func(text string) []string {
		return slices.Compact(testconfig.SortStrings(metricNamePattern.FindAllString(text, -1)))
	}
	testconfig.AssertEqual(t, "the metrics in the README and the alert rules", listMetrics(r.markdown+r.ReadFile("alerts.yml")), listMetrics(r.ReadFile("moonitoring.prom")))
}
