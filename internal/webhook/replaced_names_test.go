package webhook_test

import (
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestParseReplacedNames_ExtractsNamesFromSystemVersion(t *testing.T) {
	const namePrefix = "projects/p/subscriptions/"
	longestID := strings.Repeat("a", 255)
	for _, test := range []struct{ currentName, systemVersion, expected string }{
		{namePrefix + "now", `{"number": 3, "previous_subscription_names": ["IN/one", "IN/two", "IN/one"]}`, "IN/one IN/two"},
		{namePrefix + "now", `{"history": [{"changes": {"x": {"old": "IN/one", "new": "IN/now"}}}]}`, "IN/one"},
		{namePrefix + "now", `{"oldSubscriptionName": "one", "author": "somebody"}`, "IN/one"},
		{"now", `{"previous_subscription_names": ["IN/one", "two", "IN/now"]}`, "one two"},
		{namePrefix + "now", `{"topic": "projects/p/topics/one", "note": "was IN/one", "subscription_name": "not a name"}`, ""},
		{"now", `["IN/` + longestID + `", "IN/` + longestID + `x"]`, longestID},
		{namePrefix + "now", `7`, ""},
		{namePrefix + "now", ``, ""},
	} {
		expandPrefix := strings.NewReplacer("IN/", namePrefix).Replace
		actual := webhook.ParseReplacedNames(&webhooksv1.Subscription{SubscriptionName: test.currentName, SystemVersion: []byte(expandPrefix(test.systemVersion))})
		if strings.Join(actual, " ") != expandPrefix(test.expected) {
			t.Errorf("%s: got %q, expected %q", test.systemVersion, actual, expandPrefix(test.expected))
		}
	}
}
