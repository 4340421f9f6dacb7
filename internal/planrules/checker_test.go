package planrules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	organizationID = "o"
	typeA, typeB   = "a.b.v1", "c.d.v1"

	handoverError    = "no fixed order"
	duplicateError   = "A new resource is identical to subscription 1"
	identicalError   = "leaves two resources identical"
	overlapWarning   = "Two subscriptions send some of the same events"
	forcedWarning    = "Events may be lost while subscription 1 is handed over"
	uncertainWarning = "The plan can't check values that aren't known until apply"
)

type configOption = func(*planrules.Config)

func newPushSettings(url string, eventTypes ...string) webhook.Settings {
	return webhook.Settings{URL: "https://" + url, EventTypes: eventTypes, Enabled: true}
}

func newRef(id string) webhook.Ref { return webhook.Ref{OrganizationID: organizationID, ID: id} }

func newCreate(desiredSettings webhook.Settings, options ...configOption) planrules.Change {
	plannedConfig := &planrules.Config{OrganizationID: organizationID, DesiredSettings: desiredSettings}
	for _, applyOption := range options {
		applyOption(plannedConfig)
	}
	return planrules.Change{PlannedConfig: plannedConfig}
}

func newDestroy(id string, priorSettings webhook.Settings) planrules.Change {
	return planrules.Change{Ref: newRef(id), PriorSettings: priorSettings}
}

func newEdit(id string, priorSettings, desiredSettings webhook.Settings, options ...configOption) planrules.Change {
	return planrules.Change{Ref: newRef(id), PriorSettings: priorSettings, PlannedConfig: newCreate(desiredSettings, options...).PlannedConfig}
}

func newNoOp(id string, settings webhook.Settings) planrules.Change {
	return newEdit(id, settings, settings)
}

func withForce(change planrules.Change) planrules.Change {
	change.Force.IsEnabled = true
	return change
}

func withOrganization(id string) configOption {
	return func(c *planrules.Config) { c.OrganizationID = id }
}

func withAllowDuplicate(c *planrules.Config) { c.AllowDuplicate = true }

func withUnknownURL(c *planrules.Config) {
	c.DesiredSettings.URL, c.UnknownFields = "", []string{webhook.FieldURL}
}

func withUnknownTypes(c *planrules.Config) {
	c.DesiredSettings.EventTypes, c.UnknownFields = nil, []string{webhook.FieldEventTypes}
}

// messages holds the sorted texts of a plan's diagnostics.
type messages struct{ Errors, Warnings []string }

func (m *messages) addResult(result planrules.Result) {
	for _, err := range result.Errors {
		m.Errors = append(m.Errors, diagnostic.Explain(err)[0].Detail)
	}
	for _, warning := range result.Warnings {
		m.Warnings = append(m.Warnings, warning.Summary+"\n"+warning.Detail)
	}
	slices.Sort(m.Errors)
	slices.Sort(m.Warnings)
}

// runPlan refreshes and plans changes in order, as Terraform does. The simulated listing contains the subscriptions of
// changes and unmanagedChanges.
func runPlan(changes []planrules.Change, unmanagedChanges ...planrules.Change) messages {
	var checker planrules.Checker
	var reportedMessages messages
	for _, change := range changes {
		checker.RecordRefresh(change.Ref)
		if plannedConfig := change.PlannedConfig; plannedConfig != nil && plannedConfig.IsKnown() && !plannedConfig.AllowDuplicate && change.ChangesRouting() {
			for _, listedChange := range slices.Concat(changes, unmanagedChanges) {
				if listedChange.Ref.OrganizationID == plannedConfig.OrganizationID && listedChange.PriorSettings.GetDestination() == plannedConfig.DesiredSettings.GetDestination() {
					reportedMessages.addResult(checker.CheckListedSubscription(change, listedChange.Ref, listedChange.PriorSettings))
				}
			}
		}
		reportedMessages.addResult(checker.CheckChange(change))
	}
	return reportedMessages
}

// assertMessages requires each element of actual to contain expected. If expected is empty, actual must be empty.
func assertMessages(t *testing.T, actual []string, expected string) {
	t.Helper()
	isUnexpected := func(message string) bool { return !strings.Contains(message, expected) }
	if (expected == "") != (len(actual) == 0) || slices.ContainsFunc(actual, isUnexpected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestCheck_ReportsSameMessagesInEitherOrder(t *testing.T) {
	settingsA, settingsB, otherHostSettings := newPushSettings("hooks.example/a", typeA), newPushSettings("hooks.example/b", typeA), newPushSettings("new.example", typeA)
	settingsAWithBothTypes, settingsAWithTypeB, settingsBWithTypeB := newPushSettings("hooks.example/a", typeA, typeB), newPushSettings("hooks.example/a", typeB), newPushSettings("hooks.example/b", typeB)
	pullSettings := webhook.Settings{ServiceAccount: "a@b.gserviceaccount.com", EventTypes: []string{typeA}, Enabled: true}
	otherAudienceSettings, disabledSettings := settingsA, settingsA
	otherAudienceSettings.Audience, disabledSettings.Enabled = "herd", false
	crossOrganizationEdit := newEdit("2", settingsB, settingsB)
	crossOrganizationEdit.Ref.OrganizationID = "p"
	for name, test := range map[string]struct {
		firstChange, secondChange      planrules.Change
		expectedError, expectedWarning string
	}{
		"rename":                             {newDestroy("1", settingsA), newCreate(settingsA), duplicateError, ""},
		"rename with allow_duplicate":        {newDestroy("1", settingsA), newCreate(settingsA, withAllowDuplicate), handoverError, ""},
		"rename to another path":             {newDestroy("1", settingsA), newCreate(settingsB), "Only if the new resource is the same subscription", ""},
		"rename to another host":             {newDestroy("1", settingsA), newCreate(otherHostSettings), handoverError, ""},
		"rename to an unknown URL":           {newDestroy("1", settingsA), newCreate(settingsA, withUnknownURL), handoverError, ""},
		"rename with unknown types":          {newDestroy("1", settingsA), newCreate(settingsA, withUnknownTypes), "aren't known until apply", ""},
		"rename, Organization unknown":       {newDestroy("1", settingsA), newCreate(settingsA, withOrganization("")), handoverError, ""},
		"forced rename":                      {withForce(newDestroy("1", settingsA)), newCreate(settingsA), "A forced rename needs that too", forcedWarning},
		"forced rename with allow_duplicate": {withForce(newDestroy("1", settingsA)), newCreate(settingsA, withAllowDuplicate), "", forcedWarning},
		"force on the create only":           {newDestroy("1", settingsA), withForce(newCreate(settingsB)), handoverError, ""},
		"push to a separate pull resource":   {newDestroy("1", settingsA), newCreate(pullSettings), handoverError, ""},
		"split of event types":               {newEdit("1", settingsAWithBothTypes, settingsA), newCreate(settingsBWithTypeB), handoverError, ""},
		"merge of event types":               {newDestroy("1", settingsBWithTypeB), newEdit("2", settingsA, settingsAWithBothTypes), handoverError, ""},
		"merge into unknown types":           {newDestroy("1", settingsBWithTypeB), newEdit("2", settingsA, settingsA, withUnknownTypes), handoverError, ""},
		"count grows at the front":           {newEdit("1", settingsA, otherHostSettings), newCreate(settingsA), duplicateError, ""},
		"count shrinks at the front":         {newEdit("1", settingsA, settingsB), newDestroy("2", settingsB), "switch from count to for_each", overlapWarning},
		"swapped Organizations":              {newEdit("1", settingsA, settingsA, withOrganization("p")), crossOrganizationEdit, handoverError, ""},

		"one customer removed and another added": {newDestroy("1", settingsA), newCreate(settingsA, withOrganization("p")), "", ""},
		"destroy and create with other types":    {newDestroy("1", settingsA), newCreate(settingsAWithTypeB), "", ""},
		"new URL with a create":                  {newEdit("1", settingsA, otherHostSettings), newCreate(settingsB), "", ""},
		"new URL with a destroy":                 {newEdit("1", otherHostSettings, settingsB), newDestroy("2", settingsA), "", ""},
		"replacement by pull with a destroy":     {newEdit("1", settingsA, pullSettings), newDestroy("2", settingsB), "", ""},
		"unknown types that had the type":        {newDestroy("1", settingsB), newEdit("2", settingsA, settingsA, withUnknownTypes), "", ""},
		"every URL unknown":                      {newEdit("1", settingsA, settingsA, withUnknownURL), newEdit("2", settingsB, settingsB, withUnknownURL), "", uncertainWarning},
		"every event_types unknown":              {newEdit("1", settingsA, settingsA, withUnknownTypes), newEdit("2", settingsBWithTypeB, settingsB, withUnknownTypes), "", uncertainWarning},

		"import of a destroyed subscription": {newDestroy("1", settingsA), newNoOp("1", settingsA), "would delete the subscription that the other keeps", ""},
		"import with another URL":            {newNoOp("1", settingsA), newEdit("1", settingsA, settingsB), "each would overwrite", ""},
		"import with enabled = false":        {newNoOp("1", settingsA), newEdit("1", settingsA, disabledSettings), "each would overwrite", ""},
		"one edit planned twice":             {newEdit("1", settingsA, settingsB), newEdit("1", settingsA, settingsB), "", ""},

		"two identical creates":                     {newCreate(settingsA), newCreate(settingsA), identicalError, ""},
		"two identical pull creates":                {newCreate(pullSettings), newCreate(pullSettings), "its own copy", ""},
		"create identical to an unchanged resource": {newNoOp("1", settingsA), newCreate(settingsA), duplicateError, ""},
		"edit identical to an unchanged resource":   {newNoOp("1", settingsA), newEdit("2", settingsB, settingsA), identicalError, overlapWarning},
		"allowed on the existing resource only":     {newEdit("1", settingsA, settingsA, withAllowDuplicate), newCreate(settingsA), duplicateError, ""},
		"allowed on the new resource":               {newNoOp("1", settingsA), newCreate(settingsA, withAllowDuplicate), "", ""},
		"allowed on one of two creates":             {newCreate(settingsA), newCreate(settingsA, withAllowDuplicate), "", ""},
		"unchanged duplicates":                      {newNoOp("1", settingsA), newNoOp("2", settingsA), "", ""},
		"destroy of one of two duplicates":          {newNoOp("1", settingsA), newDestroy("2", settingsA), "", ""},
		"create that overlaps":                      {newNoOp("1", settingsA), newCreate(settingsAWithBothTypes), "", "One of them is subscription 1"},
		"edit that overlaps":                        {newNoOp("1", settingsA), newEdit("2", settingsAWithTypeB, settingsAWithBothTypes), "", "One of them is subscription 1"},
		"another audience":                          {newNoOp("1", settingsA), newCreate(otherAudienceSettings), "", overlapWarning},
		"overlap from before the plan":              {newNoOp("1", settingsA), newEdit("2", settingsAWithBothTypes, newPushSettings("hooks.example/a", typeA, "e.f.v1")), "", ""},
		"one URL with separate event types":         {newNoOp("1", settingsA), newCreate(settingsAWithTypeB), "", ""},
		"one URL in two Organizations":              {newNoOp("1", settingsA), newCreate(settingsA, withOrganization("p")), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			forwardMessages, reverseMessages := runPlan([]planrules.Change{test.firstChange, test.secondChange}), runPlan([]planrules.Change{test.secondChange, test.firstChange})
			if diff := cmp.Diff(forwardMessages, reverseMessages); diff != "" {
				t.Errorf("the messages depend on the order:\n%s", diff)
			}
			assertMessages(t, forwardMessages.Errors, test.expectedError)
			assertMessages(t, forwardMessages.Warnings, test.expectedWarning)
		})
	}
}

func TestCheckListed_ComparesWithSubscriptionOutsideState(t *testing.T) {
	settingsA, settingsAWithBothTypes, settingsAWithTypeB := newPushSettings("hooks.example", typeA), newPushSettings("hooks.example", typeA, typeB), newPushSettings("hooks.example", typeB)
	for name, test := range map[string]struct {
		change                         planrules.Change
		expectedError, expectedWarning string
	}{
		"identical create":   {newCreate(settingsA), "import {", ""},
		"overlapping create": {newCreate(settingsAWithBothTypes), "", ""},
		"identical edit":     {newEdit("2", settingsAWithBothTypes, settingsA), "", "One of them is subscription"},
		"overlapping edit":   {newEdit("2", settingsAWithTypeB, settingsAWithBothTypes), "", "One of them is subscription 1"},
		"separate types":     {newEdit("2", settingsAWithBothTypes, settingsAWithTypeB), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			reportedMessages := runPlan([]planrules.Change{test.change}, newNoOp("1", settingsA))
			assertMessages(t, reportedMessages.Errors, test.expectedError)
			assertMessages(t, reportedMessages.Warnings, test.expectedWarning)
		})
	}
}

func TestCheck_LimitsErrorsButWarnsOfEachForcedHandover(t *testing.T) {
	const renameCount = 1000
	for _, isForced := range []bool{false, true} {
		var checker planrules.Checker
		var errorCount, warningCount int
		for i := range renameCount {
			settings := newPushSettings(fmt.Sprint("hooks.example/", i), typeA)
			destroyChange := newDestroy(fmt.Sprint(i), settings)
			destroyChange.Force.IsEnabled = isForced
			for _, change := range []planrules.Change{newCreate(settings, withAllowDuplicate), destroyChange} {
				result := checker.CheckChange(change)
				errorCount, warningCount = errorCount+len(result.Errors), warningCount+len(result.Warnings)
			}
		}
		expected := map[bool][2]int{false: {3, 0}, true: {0, renameCount}}[isForced]
		if actual := [2]int{errorCount, warningCount}; actual != expected {
			t.Errorf("force %t: got %v errors and warnings, expected %v", isForced, actual, expected)
		}
	}
}

// URLs that were unknown at plan time may resolve to swapped values. Applying only one edit would remove a URL's only
// subscription.
func TestGetConflict_BlocksBothEditsOrNeither(t *testing.T) {
	settingsA, settingsB := newPushSettings("a.example", typeA), newPushSettings("b.example", typeA)
	for _, hasPriorWrite := range []bool{false, true} {
		var checker planrules.Checker
		checker.CheckChange(newEdit("1", settingsA, settingsB))
		if hasPriorWrite {
			checker.RecordWrite()
		}
		checker.CheckChange(newEdit("2", settingsB, settingsA))
		for _, id := range []string{"1", "2"} {
			if err := checker.GetConflict(newRef(id)); (err == nil) != hasPriorWrite {
				t.Errorf("hasPriorWrite %t: subscription %s has the conflict %v", hasPriorWrite, id, err)
			}
		}
	}
}

func TestCheckReplacement_RejectsIdenticalSubscription(t *testing.T) {
	settingsA := newPushSettings("hooks.example", typeA)
	for name, test := range map[string]struct {
		successorChange planrules.Change
		isForced        bool
		expectedError   string
	}{
		"identical":         {newCreate(settingsA), false, "allow_duplicate = true\n" + planrules.CreateFirstBlock},
		"forced":            {newCreate(settingsA), true, ""},
		"allow_duplicate":   {newCreate(settingsA, withAllowDuplicate), false, ""},
		"other event types": {newCreate(newPushSettings("hooks.example", typeB)), false, ""},
		"unknown URL":       {newCreate(settingsA, withUnknownURL), false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var checker planrules.Checker
			var reportedMessages messages
			checker.CheckChange(newNoOp("1", settingsA))
			if err := checker.CheckReplacement(newRef("1"), test.successorChange.PlannedConfig, diagnostic.Force{IsEnabled: test.isForced}); err != nil {
				reportedMessages.addResult(planrules.Result{Errors: []error{err}})
			}
			assertMessages(t, reportedMessages.Errors, test.expectedError)
		})
	}
}
