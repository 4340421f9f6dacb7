package doctest

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

func TestAccScenarioPullConsumer(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newScenarioRunner(env, "pull-consumer")
	readSubscriptionNames := func() []string { return strings.Fields(acctest.ReadOutput[string](r.Workspace, "subscription_names")) }

	publishOutput := r.runSection("Subscribe, and leave three events unread", 0).Stdout
	publishOutput += r.runSection("Add a type", 0).AssertOutputContains("Pull consumers must read all of subscription_names").Stdout
	eventIDs := runConsumer(r, acctest.ReadOutput[string](r.Workspace, "id"), 5)
	for _, id := range eventIDs {
		if !strings.Contains(publishOutput, id) {
			t.Errorf("the consumer handled %s, which wasn't published", id)
		}
	}
	r.runSection("Let the old one go", 0)
	if actual, expected := readSubscriptionNames(), []string{env.GetOnlySubscription().SubscriptionName}; !slices.Equal(actual, expected) {
		t.Errorf("after the drain, subscription_names is %v, expected %v", actual, expected)
	}
}

// runConsumer runs the example consumer until it has handled eventCount distinct events, and returns their IDs.
func runConsumer(r pageRunner, subscriptionID string, eventCount int) []string {
	t := r.t
	t.Helper()
	executablePath := filepath.Join(t.TempDir(), "consumer")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", executablePath, "./consumer").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	consumer := r.NewCommand(ctx, executablePath, subscriptionID)
	stderr := acctest.Must(consumer.StderrPipe())(t)
	acctest.RequireNoError(t, consumer.Start())
	var eventIDs []string
	for scanner := bufio.NewScanner(stderr); scanner.Scan(); {
		if _, lineSuffix, isEventLine := strings.Cut(scanner.Text(), "event id="); isEventLine {
			eventIDs = append(eventIDs, strings.Fields(lineSuffix)[0])
			if len(eventIDs) == eventCount {
				// SIGINT lets the consumer flush its pending acknowledgements before it exits.
				acctest.RequireNoError(t, consumer.Process.Signal(os.Interrupt))
			}
		}
	}
	acctest.RequireNoError(t, consumer.Wait())
	eventIDs = slices.Compact(slices.Sorted(slices.Values(eventIDs)))
	if len(eventIDs) != eventCount {
		t.Fatalf("the consumer handled %d distinct events, expected %d", len(eventIDs), eventCount)
	}
	return eventIDs
}

func TestAccScenarioModuleTest(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureTestCommand)
	r := newScenarioRunner(acctest.StartEnv(t), "module-test")
	r.runSection("Run the test", 0).AssertOutputContains("4 passed, 0 failed", "unread events")

	// The module's test must fail if an event isn't delivered.
	r.WriteConfig(strings.Replace(r.ReadFile("main.tf"), acctest.CalvingEventType, acctest.AnimalEventType, 1))
	r.runSection("Run the test", 1).AssertOutputContains("local-exec provisioner error", "1 passed, 1 failed")
}
