package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

// parallelismFlags lists the -parallelism values at which tests repeat a plan, to check that its result is deterministic.
var parallelismFlags = []string{"-parallelism=1", "-parallelism=10"}

// assertPlanFails requires the plan to fail with the expected texts at each parallelism.
func assertPlanFails(w *acctest.Workspace, expected ...string) {
	for _, flag := range parallelismFlags {
		w.AssertPlanFails(flag).AssertOutputContains(expected...)
	}
}

// assertSingleError requires the plan to fail with exactly one error, identical at each parallelism, and returns its detail.
func assertSingleError(t *testing.T, w *acctest.Workspace) string {
	t.Helper()
	var details []string
	for _, flag := range parallelismFlags {
		var errorDetails []string
		for line := range strings.Lines(w.AssertPlanFails("-json", flag).Stdout) {
			var message struct {
				Diagnostic struct{ Severity, Detail string }
			}
			acctest.RequireNoError(t, json.Unmarshal([]byte(line), &message))
			if message.Diagnostic.Severity == "error" {
				errorDetails = append(errorDetails, message.Diagnostic.Detail)
			}
		}
		if len(errorDetails) != 1 {
			t.Fatalf("with %s, the plan has %d errors, expected 1: %q", flag, len(errorDetails), errorDetails)
		}
		details = append(details, errorDetails[0])
	}
	assertEqual(t, "the error at the other parallelism", details[1], details[0])
	return details[0]
}

func TestAccPlan_FleetEditMinimizesDiffAndDeduplicatesErrors(t *testing.T) {
	const customerCount = 12
	env := acctest.StartFullAPIEnv(t)
	w := newPartnerWorkspace(env, formatCustomerFleet(customerCount, calvingTypeArgument))
	w.WriteConfig(formatCustomerFleet(customerCount, bothTypesArgument))
	for _, flag := range parallelismFlags {
		var changedNames []string
		for line := range strings.Lines(w.AssertPlanHasChanges(flag).Stdout) {
			if fields := strings.Fields(line); strings.HasPrefix(line, "      ~ ") {
				changedNames = append(changedNames, fields[1])
			}
		}
		changedNames = slices.Compact(sortStrings(changedNames))
		assertEqual(t, "changed attributes", changedNames, []string{"event_types", "subscription_name", "subscription_names", "system_version", "updated_at"})
	}

	w.WriteConfig(formatCustomerFleet(customerCount, `event_types = ["calving.registred.v1"]`))
	if detail := assertSingleError(t, w); !strings.Contains(detail, `Did you mean "calving.registered.v1"?`) {
		t.Errorf("the error suggests no event type: %s", detail)
	}
}

func TestAccApply_InvalidComputedEventTypeBlocksCreates(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace(formatUnknownValue("type", `"calving.registred.v1"`) + formatSubscription("count = 3", indexedURLArgument, "event_types = [terraform_data.type.output]"))
	w.AssertApplyFails().AssertOutputContains("Unknown event type")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccPlan_MissingCatalogCausesNoWarning(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace("")
	for _, eventTypes := range []string{calvingTypeArgument, bothTypesArgument} {
		w.WriteConfig(formatSubscription(urlArgument, eventTypes))
		w.AssertPlanHasChanges("-parallelism=1").AssertOutputOmits("Warning")
		w.RunApply().AssertOutputOmits("Warning")
	}
	w.WriteConfig(formatSubscription(urlArgument, `event_types = ["calving.registred.v1"]`))
	w.AssertApplyFails().AssertOutputContains("calving.registred.v1 isn't in the catalog").AssertOutputOmits("Warning")
}

func TestAccApply_UpdateSkipsPlanTimeChecks(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace("")
	for _, step := range []struct {
		name, config string
		// expected counts the requests for the catalog, for the list and in total.
		expected [3]int
	}{
		// A provider can't distinguish a create's plan phase from its apply phase. The catalog and list requests run
		// concurrently.
		{"create", formatSubscription(urlArgument, calvingTypeArgument), [3]int{1, 1, 4}},
		{"edit of event_types", formatSubscription(urlArgument, bothTypesArgument), [3]int{0, 0, 2}},
		{"edit of url", formatSubscription(secondURLArgument, bothTypesArgument), [3]int{0, 0, 2}},
	} {
		w.WriteConfig(step.config)
		w.AssertPlanHasChanges("-out=plan")
		env.Faults.Reset()
		w.RunApply("plan")
		assertEqual(t, "requests of the "+step.name, [3]int{env.Faults.CountRequests(fault.CatalogRequest), env.Faults.CountRequests(fault.ListRequest), env.Faults.CountRequests(fault.AnyRequest)}, step.expected)
	}
}

func TestAccEventTypes_LimitsResultCount(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	var items []jsonObject
	for i := range 8000 {
		items = append(items, jsonObject{"name": fmt.Sprintf("group%d.type%d.v1", i/1000, i)})
	}
	env.Faults.InjectPersistentFault(fault.CatalogRequest, fault.RespondWithBody(http.StatusOK, "application/json", string(acctest.Must(json.Marshal(jsonObject{"items": items}))(t))))
	w := env.NewWorkspace(formatDataSource("event_types", "all"))
	w.AssertPlanFails().AssertOutputContains("8000 event types match", "at most 1000", "Set prefix")
	w.WriteConfig(formatBlock(`data "moonitoring_webhook_event_types" "all"`, `prefix = "group7."`) + formatOutput("count", "length(data.moonitoring_webhook_event_types.all.names)"))
	w.AssertPlanHasChanges().AssertOutputContains("count = 1000")
}
