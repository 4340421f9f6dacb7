package provider

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	testOrganizationID = "aaaaaaaa-0000-4000-8000-000000000001"
	testID             = "cccccccc-0000-4000-8000-000000000003"
)

func newPushRow() *webhooksv1.Subscription {
	timestamp := time.Date(2027, 1, 31, 8, 0, 0, 0, time.UTC)
	return &webhooksv1.Subscription{
		ID: testID, OrganizationID: testOrganizationID, Kind: webhooksv1.KindPush, Status: webhooksv1.StatusActive,
		URL: "https://a.example.com", EventTypes: []string{"a.b.v1"}, SubscriptionName: "projects/p/subscriptions/s",
		CreatedBy: "owner", SystemVersion: json.RawMessage("1"), CreatedAt: timestamp, UpdatedAt: timestamp, VerifiedAt: timestamp,
	}
}

func newEventTypeSet(names ...attr.Value) types.Set {
	return types.SetValueMust(types.StringType, names)
}

// filterAttributeNames returns the sorted names of the attributes whose values in model and otherModel satisfy isMatch.
func filterAttributeNames(model, otherModel subscriptionModel, isMatch func(value, otherModel attr.Value) bool) string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeOf(model)) {
		getFieldValue := func(m subscriptionModel) attr.Value {
			return reflect.ValueOf(m).FieldByIndex(field.Index).Interface().(attr.Value)
		}
		if name := field.Tag.Get("tfsdk"); name != "" && isMatch(getFieldValue(model), getFieldValue(otherModel)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func isDifferent(value, otherValue attr.Value) bool { return !value.Equal(otherValue) }

// The TestSettingArguments tests fail if a step of "Add an argument" in CONTRIBUTING.md is omitted.

func TestSettingArguments_CoverEverySetting(t *testing.T) {
	var arguments, fields []string
	for _, argument := range settingArguments {
		arguments = append(arguments, argument.name)
	}
	for field := range reflect.TypeFor[settingsModel]().Fields() {
		fields = append(fields, field.Tag.Get("tfsdk"))
	}
	expected := slices.Sorted(slices.Values(webhook.ListSettingNames()))
	for description, actual := range map[string][]string{"settingArguments": arguments, "settingsModel": fields} {
		if diff := cmp.Diff(expected, slices.Sorted(slices.Values(actual))); diff != "" {
			t.Errorf("%s against the client's settings (-expected +actual):\n%s", description, diff)
		}
	}
}

func TestSettingArguments_MapToMatchingSetting(t *testing.T) {
	for i := range reflect.TypeFor[webhook.Settings]().NumField() {
		changedSettings := newSingleFieldSettings(i)
		emptyModel, model := newSettingsModel(webhook.Settings{}.NormalizeFields()), newSettingsModel(changedSettings)
		expected := strings.Join(changedSettings.ListChangedFields(webhook.Settings{}.NormalizeFields()), " ")
		actual := filterAttributeNames(subscriptionModel{settingsModel: model, SubscriptionNames: types.ListNull(types.StringType)},
			subscriptionModel{settingsModel: emptyModel, SubscriptionNames: types.ListNull(types.StringType)}, isDifferent)
		if actual != expected || expected == "" || !cmp.Equal(model.toSettings(), changedSettings) {
			t.Errorf("%+v changes the attributes %q and the settings %q, and reads back as %+v", changedSettings, actual, expected, model.toSettings())
		}
	}
}

func newSingleFieldSettings(fieldIndex int) webhook.Settings {
	var settings webhook.Settings
	switch field := reflect.ValueOf(&settings).Elem().Field(fieldIndex); field.Kind() {
	case reflect.Bool:
		field.SetBool(true)
	case reflect.Slice:
		field.Set(reflect.ValueOf([]string{"x"}))
	default:
		field.SetString("x")
	}
	return settings.NormalizeFields()
}

func TestRefresh_ReportsDriftAndIgnoresFormatting(t *testing.T) {
	state := newSubscriptionModel(newPushRow())
	state.URL, state.Kind = types.StringValue(" HTTPS://A.example.com:443/"), types.StringValue("Push")
	state.EventTypes = newEventTypeSet(types.StringValue("A.B.v1"))
	for name, testCase := range map[string]struct {
		editRow       func(*webhooksv1.Subscription)
		expectedDrift string
	}{
		"no change":            {func(*webhooksv1.Subscription) {}, ""},
		"server normalization": {func(s *webhooksv1.Subscription) { s.URL, s.ID = "https://a.example.com/", strings.ToUpper(s.ID) }, ""},
		"an echoed audience":   {func(s *webhooksv1.Subscription) { s.Audience = s.URL }, ""},
		"an audience":          {func(s *webhooksv1.Subscription) { s.Audience = "theirs" }, "audience"},
		"an address":           {func(s *webhooksv1.Subscription) { s.URL = "https://b.example.com" }, "url"},
		"an invalid address":   {func(s *webhooksv1.Subscription) { s.URL = "http://localhost" }, "url"},
		"a type":               {func(s *webhooksv1.Subscription) { s.EventTypes = []string{"a.b.v1", "a.c.v1"} }, "event_types"},
		"disabled":             {func(s *webhooksv1.Subscription) { s.Status = webhooksv1.StatusDisabled }, "enabled status"},
		"paused":               {func(s *webhooksv1.Subscription) { s.Status, s.PausedReason = webhooksv1.StatusPaused, "down" }, "paused_reason status"},
		"a user as an object":  {func(s *webhooksv1.Subscription) { s.CreatedBy = map[string]any{"id": "u"} }, "created_by"},
	} {
		row := newPushRow()
		testCase.editRow(row)
		if actual := filterAttributeNames(state.mergeAPIValues(row), state, isDifferent); actual != testCase.expectedDrift {
			t.Errorf("%s changes %q, expected %q", name, actual, testCase.expectedDrift)
		}
	}
}

func TestPlanUpdate_ReportsChangedAndReplacingAttributes(t *testing.T) {
	const writeAttributes = "system_version updated_at verified_at"
	newStringValue := types.StringValue
	for name, testCase := range map[string]struct {
		status                              webhooksv1.Status
		editPlan                            func(*subscriptionModel)
		changedAttributes, replacementPaths string
	}{
		"no change": {"active", func(*subscriptionModel) {}, "", ""},
		"formatting": {"active", func(m *subscriptionModel) {
			m.URL, m.Kind = newStringValue("https://A.example.com/"), newStringValue("PUSH")
		}, "", ""},
		"an audience":   {"active", func(m *subscriptionModel) { m.Audience = newStringValue("herd") }, "audience " + writeAttributes, ""},
		"unknown, null": {"active", func(m *subscriptionModel) { m.Audience = types.StringUnknown() }, "audience " + writeAttributes, ""},
		"disabling":     {"active", func(m *subscriptionModel) { m.Enabled = types.BoolValue(false) }, "enabled status system_version updated_at", ""},
		"a pause":       {"paused", func(*subscriptionModel) {}, "status " + writeAttributes, ""},
		"a new status":  {"quarantined", func(*subscriptionModel) {}, "", ""},
		"an unknown type": {"active", func(m *subscriptionModel) {
			m.EventTypes = newEventTypeSet(newStringValue("a.b.v1"), types.StringUnknown())
		},
			"event_types subscription_name subscription_names system_version updated_at", ""},
		"an unknown kind":      {"active", func(m *subscriptionModel) { m.Kind = types.StringUnknown() }, "kind", ""},
		"another Organization": {"active", func(m *subscriptionModel) { m.OrganizationID = newStringValue(testID) }, "organization_id", "organization_id"},
	} {
		row := newPushRow()
		row.Status = testCase.status
		priorState := newSubscriptionModel(row)
		plan := subscriptionModel{settingsModel: priorState.settingsModel, Kind: priorState.Kind, OrganizationID: priorState.OrganizationID}
		testCase.editPlan(&plan)
		replacementPaths := strings.Trim(planUpdate(new(diag.Diagnostics), &plan, &priorState).String(), "[]")
		if changedAttributes := filterAttributeNames(plan, priorState, isDifferent); changedAttributes != testCase.changedAttributes || replacementPaths != testCase.replacementPaths {
			t.Errorf("%s changes %q and is replaced for %q, expected %q and %q", name, changedAttributes, replacementPaths, testCase.changedAttributes, testCase.replacementPaths)
		}
	}
}
