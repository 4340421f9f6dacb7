package client

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// This test fails if a field of webhook.Settings has no row in settingTable, or a row has an incorrect JSON field name.
func TestBodies_RoundTripEverySetting(t *testing.T) {
	for field := range reflect.TypeFor[webhook.Settings]().Fields() {
		expected := webhook.Settings{EventTypes: []string{}, Enabled: true}
		switch value := reflect.ValueOf(&expected).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.Bool:
			continue // The API reports Enabled through the status field.
		case reflect.Slice:
			value.Set(reflect.ValueOf([]string{"x"}))
		default:
			value.SetString("x")
		}
		for name, body := range map[string]map[string]any{"create": buildCreateBody(expected), "patch": buildPatchBody(expected, &webhooksv1.Subscription{})} {
			var rawRow subscriptionRow
			encodedBody, _ := json.Marshal(body)
			err := json.Unmarshal(encodedBody, &rawRow)
			row, _ := rawRow.decodeFields("") // The body lacks the fields that only a response has.
			if err != nil || !reflect.DeepEqual(webhook.ExtractSettings(&row), expected) {
				t.Errorf("%s: the %s %s decodes to %+v, %v", field.Name, name, encodedBody, webhook.ExtractSettings(&row), err)
			}
		}
	}
}

func TestPatchBody_ContainsOnlyChangedFields(t *testing.T) {
	currentSubscription := &webhooksv1.Subscription{URL: "https://A.example.com/", Audience: "https://a.example.com", EventTypes: []string{"B", "a"}, Status: webhooksv1.StatusActive}
	for expected, editSettings := range map[string]func(*webhook.Settings){
		`{}`:                    func(s *webhook.Settings) { s.Enabled, s.Audience = false, "https://a.example.com" },
		`{"audience":"herd"}`:   func(s *webhook.Settings) { s.Audience = "herd" },
		`{"event_types":["a"]}`: func(s *webhook.Settings) { s.EventTypes = []string{"a"} },
		`{"audience":null,"url":"https://b.example.com"}`: func(s *webhook.Settings) { s.URL = "https://b.example.com" },
	} {
		settings := webhook.ExtractSettings(currentSubscription)
		editSettings(&settings)
		if actual, _ := json.Marshal(buildPatchBody(settings, currentSubscription)); string(actual) != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func TestContract_HasFieldForEverySetting(t *testing.T) {
	for _, body := range []reflect.Type{reflect.TypeFor[webhooksv1.SubscriptionCreate](), reflect.TypeFor[webhooksv1.SubscriptionPatch]()} {
		memberNames := []string{webhook.FieldEnabled} // Changed by the disable and resume operations, not by a patch.
		for field := range body.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			memberNames = append(memberNames, name)
		}
		for _, name := range webhook.ListSettingNames() {
			if !slices.Contains(memberNames, cmp.Or(jsonNames[name], name)) {
				t.Errorf("%s has no member %s", body.Name(), name)
			}
		}
	}
}
