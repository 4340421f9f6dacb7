package lifecycle

import (
	"errors"
	"slices"
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func listSummaries(warnings ...[]diagnostic.Warning) string {
	var summaries []string
	for _, warning := range slices.Concat(warnings...) {
		summaries = append(summaries, warning.Summary)
	}
	return strings.Join(summaries, "; ")
}

func withEventTypes(settings webhook.Settings, eventTypes ...string) webhook.Settings {
	settings.EventTypes = eventTypes
	return settings
}

func TestCheckListedDuplicates_AllowsCreate(t *testing.T) {
	for name, test := range map[string]struct {
		setUpTest       func(*fakeAPI, *Manager)
		expectedWarning string
	}{
		"empty list": {func(*fakeAPI, *Manager) {}, ""},
		"tainted predecessor": {func(f *fakeAPI, m *Manager) {
			m.run.Rules.RecordRefresh(f.seedSubscription(newPullSettings(), webhooksv1.StatusActive))
		}, ""},
		"apply that is writing": {func(f *fakeAPI, m *Manager) {
			f.seedSubscription(newPullSettings(), webhooksv1.StatusActive)
			m.run.recordWrite()
		}, ""},
		"list fails": {func(f *fakeAPI, _ *Manager) { f.errorsByCall["list"] = newPersistentFault(newProblemError(500, "")) }, "Not checked for an identical subscription"},
		"list is denied": {func(f *fakeAPI, _ *Manager) { f.errorsByCall["list"] = newPersistentFault(&client.OrganizationError{}) },
			"Organization o can't be read with these credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				test.setUpTest(f, m)
				result := m.CheckListedDuplicates(t.Context(), planrules.Change{PlannedConfig: new(newCreation(newPullSettings()))})
				if actual := listSummaries(result.Warnings); actual != test.expectedWarning || len(result.Errors) > 0 {
					t.Fatalf("got %q and %v, expected %q", actual, result.Errors, test.expectedWarning)
				}
			})
		})
	}
}

func TestCheckListedDuplicates_RejectionBlocksDeleteOfDuplicate(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		duplicateRef := f.seedSubscription(newPullSettings(), webhooksv1.StatusActive)
		result := m.CheckListedDuplicates(t.Context(), planrules.Change{PlannedConfig: new(newCreation(newPullSettings()))})
		assertError(t, errors.Join(result.Errors...), "is identical to subscription "+duplicateRef.ID)
		_, err := m.DeleteSubscription(newOperationContext(t), Deletion{Ref: duplicateRef, Force: diagnostic.Force{IsEnabled: true}}, transport.DefaultTimeout)
		assertError(t, err, "without a subscription")
	})
}
