package webhook_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"
	"github.com/google/go-cmp/cmp"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const injectionEventType = "\"]}; return message; // </script>\u2028`${1}`"

var drainingTransform = webhook.Transform{
	SubscriptionID: "webhook-1",
	EventTypes:     []string{"calving.registered.v1", injectionEventType},
	Cutoff:         time.Date(2027, 1, 2, 8, 0, 5, 0, time.UTC),
}

func TestTransform_RetainsOnlySelectedEventTypes(t *testing.T) {
	const beforeCutoffTime, atCutoffTime, afterCutoffTime = "2027-01-02T08:00:04Z", "2027-01-02T08:00:05Z", "2027-01-02T08:00:06Z"
	type attributes = map[string]any
	selectedTypeAttributes := attributes{"event_type": "calving.registered.v1"}
	currentTransform := drainingTransform
	currentTransform.Cutoff = time.Time{}
	for name, test := range map[string]struct {
		transform   webhook.Transform
		attributes  attributes
		publishTime any
		isRetained  bool
	}{
		"selected type":                      {currentTransform, selectedTypeAttributes, afterCutoffTime, true},
		"another version":                    {currentTransform, attributes{"event_type": "calving.registered.v2"}, afterCutoffTime, false},
		"no type":                            {currentTransform, attributes{}, afterCutoffTime, false},
		"a type that contains code":          {currentTransform, attributes{"event_type": injectionEventType}, afterCutoffTime, true},
		"before the cutoff":                  {drainingTransform, selectedTypeAttributes, beforeCutoffTime, true},
		"in the cutoff's second":             {drainingTransform, selectedTypeAttributes, atCutoffTime, true},
		"after the cutoff":                   {drainingTransform, selectedTypeAttributes, afterCutoffTime, false},
		"no publish time":                    {drainingTransform, selectedTypeAttributes, nil, true},
		"redelivery to this subscription":    {drainingTransform, attributes{"event_type": "dropped.since.v1", "redeliver_to": "webhook-1"}, afterCutoffTime, true},
		"redelivery to another subscription": {currentTransform, attributes{"event_type": "calving.registered.v1", "redeliver_to": "webhook-2"}, afterCutoffTime, false},
	} {
		t.Run(name, func(t *testing.T) {
			vm := goja.New()
			if _, err := vm.RunString(test.transform.RenderJavaScript()); err != nil {
				t.Fatal(err)
			}
			callTransform, _ := goja.AssertFunction(vm.Get(webhook.TransformFunctionName))
			result, err := callTransform(nil, vm.ToValue(attributes{"attributes": test.attributes}), vm.ToValue(attributes{"publish_time": test.publishTime}))
			if err != nil {
				t.Fatal(err)
			}
			if isRetained := !goja.IsNull(result); isRetained != test.isRetained {
				t.Errorf("isRetained = %t, expected %t", isRetained, test.isRetained)
			}
		})
	}
}

func TestParseTransform_RejectsModifiedCode(t *testing.T) {
	code := drainingTransform.RenderJavaScript()
	if actual, ok := webhook.ParseTransform(code); !ok || !cmp.Equal(actual, drainingTransform) {
		t.Errorf("ParseTransform = %v, %t; expected %v", actual, ok, drainingTransform)
	}
	for _, modifiedCode := range []string{
		"",
		`{"subscription_id":"webhook-1","event_types":[]}`,
		code + "keepChosenEvents = m => m;",
		strings.Replace(code, "? message : null", "? null : message", 1),
		strings.Replace(code, `{"subscription_id"`, `{"extra":1,"subscription_id"`, 1),
	} {
		if _, ok := webhook.ParseTransform(modifiedCode); ok {
			t.Errorf("ParseTransform accepted %q", modifiedCode)
		}
	}
}
