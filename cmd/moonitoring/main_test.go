package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestMain(m *testing.M) { acctest.RunTests(m) }

const organizationsFlag = "--organizations-file=customers.json"

var secondCustomerID = testconfig.FormatCustomerID(1)

// newPartnerWorkspace creates a push subscription in each of two Organizations, which customers.json lists.
func newPartnerWorkspace(env *acctest.Env) *acctest.Workspace {
	t := env.T
	t.Helper()
	w := env.NewEmptyWorkspace()
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.WriteFile("customers.json", fmt.Sprintf(`{%q: "Alder Farm", %q: "Birch Farm"}`, sandbox.OrganizationID, secondCustomerID))
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	createResult := acctest.Must(env.DirectClient.CreateSubscription(t.Context(), secondCustomerID, acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)))(t)
	acctest.Must(env.DirectClient.VerifySubscription(t.Context(), webhook.NewRef(createResult.Subscription)))(t)
	return w
}

// failSecondCustomerDeliveries creates eventCount failed deliveries in the Organization secondCustomerID, and returns the event IDs.
func failSecondCustomerDeliveries(env *acctest.Env, eventCount int) []string {
	t := env.T
	t.Helper()
	env.Receiver.SetResponse(acctest.RespondWithStatus(503))
	defer env.Receiver.SetResponse(acctest.RespondWithSuccess)
	eventIDs := acctest.Must(env.Control.PublishEvents(t.Context(), sandbox.PublishRequest{OrganizationID: secondCustomerID, Type: acctest.CalvingEventType, Count: eventCount}))(t)
	env.AdvanceClock(time.Hour)
	return eventIDs
}

func decodeJSON[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	acctest.RequireNoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

// runAndInterruptCommand sends SIGINT when the first request that matches pattern arrives, and then applies nextFault to it.
func runAndInterruptCommand(env *acctest.Env, w *acctest.Workspace, pattern string, nextFault fault.Fault, args ...string) acctest.CommandOutcome {
	env.T.Helper()
	command, processStarted := w.NewMoonitoringCommand(args...), make(chan struct{})
	env.Faults.QueueFaults(pattern, fault.RunHookBefore(func() {
		<-processStarted
		_ = command.Process.Signal(os.Interrupt)
	}, nextFault))
	waitForExit := cli.StartCommand(command)
	close(processStarted)
	return w.WaitForExitCode(exitError, waitForExit)
}

func TestAccCommand_RejectsInvalidFlags(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewEmptyWorkspace()
	w.RunMoonitoring(exitSuccess).AssertOutputContains("health", "failed-deliveries", "Exit code")
	w.RunMoonitoring(exitSuccess, "health", "--help").AssertOutputContains("--organizations-file")
	for arguments, expectedText := range map[string]string{
		"helth":                           `did you mean "health"`,
		"health --format yaml":            "--format must be one of",
		"health --organization-id alder":  "isn't a UUID",
		"health --organization-id=":       "isn't a UUID",
		"health --organizations-file=":    "--organizations-file is invalid",
		"health --destination=":           "must be a URL prefix",
		"health --timeout 0s":             "greater than zero",
		"failed-deliveries --event-id=":   "the ID is empty",
		"failed-deliveries --limit 0":     "at least 1",
		"failed-deliveries --since today": "RFC 3339",
		"failed-deliveries --max-age 1h --since 2027-01-01T00:00:00Z": "can't be used together",
	} {
		outcome := w.RunMoonitoring(exitError, strings.Fields(arguments)...).AssertOutputContains(expectedText)
		testconfig.AssertEqual(t, "standard output of "+arguments, outcome.Stdout, "")
	}
	w.RunMoonitoring(exitError, "health", "--destination", "http://hooks.example.com/secret").AssertOutputOmits("secret")
	w.RunMoonitoring(exitError, "health", "https://hooks.example.com/secret").AssertOutputOmits("secret")
	w.Setenv("MOONITORING_ORGANIZATION_ID", "")
	w.RunMoonitoring(exitError, "health").AssertOutputContains("No Organization is set")
	testconfig.AssertEqual(t, "request count", env.Faults.CountRequests(fault.AnyRequest), 0)
}

func TestCommand_LinksNeitherSandboxNorTerraform(t *testing.T) {
	dependencies := string(acctest.Must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output())(t))
	for _, forbiddenDependency := range []string{"/internal/sandbox", "hashicorp/terraform"} {
		if strings.Contains(dependencies, forbiddenDependency) {
			t.Errorf("the command depends on %s", forbiddenDependency)
		}
	}
}
