package config

import (
	"strings"
	"testing"
	"time"
)

func TestResolve_Force(t *testing.T) {
	const id, otherID = "aaaaaaaa-0000-4000-8000-00000000000a", "bbbbbbbb-0000-4000-8000-00000000000b"
	for name, test := range map[string]struct {
		arguments            Arguments
		variables            variables
		resourceForceDestroy *bool
		expectedSetting      string
	}{
		"nothing is set":                 {},
		"another ID":                     {variables: variables{"force_destroy_ids": otherID}},
		"unnormalized IDs":               {variables: variables{"force_destroy_ids": otherID + ",\r\n " + strings.ToUpper(id)}, expectedSetting: "MOONITORING_FORCE_DESTROY_IDS"},
		"an import ID":                   {arguments: Arguments{"force_destroy_ids": {otherID + "/" + id}}, expectedSetting: "provider's force_destroy_ids"},
		"the variable adds IDs":          {arguments: Arguments{"force_destroy_ids": {otherID}}, variables: variables{"force_destroy_ids": id}, expectedSetting: "MOONITORING_FORCE_DESTROY_IDS"},
		"an ID overrides the resource":   {variables: variables{"force_destroy_ids": id}, resourceForceDestroy: new(false), expectedSetting: "MOONITORING_FORCE_DESTROY_IDS"},
		"the resource overrides the run": {variables: variables{"force_destroy": "true"}, resourceForceDestroy: new(false)},
		"the whole run":                  {variables: variables{"force_destroy": "true"}, expectedSetting: "MOONITORING_FORCE_DESTROY"},
	} {
		settings, err := ResolveSettings(test.arguments, test.variables.getenv)
		force := settings.Force.ResolveForce(id, test.resourceForceDestroy)
		if err != nil || force.IsEnabled != (test.expectedSetting != "") || !strings.HasSuffix(force.Setting, test.expectedSetting) || force.SubscriptionID != id {
			t.Errorf("%s: got %+v and the error %v", name, force, err)
		}
	}
	if _, err := ResolveSettings(nil, variables{"force_destroy_ids": "true"}.getenv); err == nil || !strings.Contains(err.Error(), "MOONITORING_FORCE_DESTROY_IDS is invalid") {
		t.Errorf("a value that isn't an ID returned the error %v", err)
	}
}

func TestResolve_DrainTime(t *testing.T) {
	const untrimmedUpperCase = " 20S\n"
	for text, expected := range map[string]time.Duration{"": 12 * time.Minute, "0": 0, untrimmedUpperCase: 20 * time.Second} {
		if settings, err := ResolveSettings(nil, variables{"drain_time": text}.getenv); err != nil || settings.DrainTime != expected {
			t.Errorf("%q: got %s and the error %v, expected %s", text, settings.DrainTime, err, expected)
		}
	}
}
