package webhook_test

import (
	"slices"
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestDestinations_MatchWholeHostsAndSegments(t *testing.T) {
	const host, account = "https://hooks.example.com", "reader@p.iam.gserviceaccount.com"
	for _, test := range []struct {
		destination, url, account string
		expected                  bool
	}{
		{destination: host, url: host, expected: true},
		{destination: host, url: host + "/a/b", expected: true},
		{destination: host, url: host + "?key=1", expected: true},
		{destination: " HTTPS://Hooks.Example.com:443/\r\n", url: "https://HOOKS.example.com/a", expected: true},
		{destination: host, url: host + ".example.org/a"},
		{destination: host, url: host + ":8443/a"},
		{destination: host + "/farm", url: host + "/farm/1", expected: true},
		{destination: host + "/farm/", url: host + "/farm", expected: true},
		{destination: host + "/farm", url: host + "/farm?key=1", expected: true},
		{destination: host + "/farm", url: host + "/farmers"},
		{destination: host + "/farm", url: host + "/farm=1"},
		{destination: host + "/farm", url: host + "/farm%2F1"},
		{destination: host + "/farm", url: host + "/Farm"},
		{destination: host + "/farm", url: host},
		{destination: host + "/in?farm=", url: host + "/in?farm=7", expected: true},
		{destination: host + "/in?farm=7", url: host + "/in?farm=7&key=1", expected: true},
		{destination: host + "/in?farm=7", url: host + "/in?farm=70"},
		{destination: "serviceAccount:" + strings.ToUpper(account), account: account, expected: true},
		{destination: account, account: "other-" + account},
		{destination: host},
	} {
		destinations, err := webhook.ParseDestinations([]string{test.destination})
		if err != nil {
			t.Fatal(err)
		}
		if actual := destinations.Matches(&webhooksv1.Subscription{URL: test.url, ServiceAccount: test.account}); actual != test.expected {
			t.Errorf("%q matches %q: got %t, expected %t", test.destination, test.url+test.account, actual, test.expected)
		}
	}
}

func TestDescribeUnmatched_ReportsIndexes(t *testing.T) {
	const host, unmatchedURL = "https://hooks.example.com", "https://hoks.example.com/s3cret"
	for expected, destinationTexts := range map[string][]string{
		"":                                 {host, host + "/farm", host + "/"},
		"destinations[0], destinations[2]": {unmatchedURL, host, "reader@p.iam.gserviceaccount.com"},
		"destinations[0], destinations[1], destinations[2], destinations[3], destinations[4] and 2 more": slices.Repeat([]string{unmatchedURL}, 7),
	} {
		destinations, err := webhook.ParseDestinations(destinationTexts)
		if actual := destinations.DescribeUnmatchedDestinations([]*webhooksv1.Subscription{{URL: host + "/farm/1"}}); actual != expected || err != nil {
			t.Errorf("%q: got %q and %v, expected %q", destinationTexts, actual, err, expected)
		}
	}
}

func TestParseDestination_OmitsPathFromError(t *testing.T) {
	for _, text := range []string{"", "hooks.example.com/s3cret", "http://hooks.example.com/s3cret", "https://hooks.example.com/s3cret/*", "https://hooks.example.com/s3cret%zz"} {
		if _, err := webhook.ParseDestinations([]string{text}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("ParseDestinations(%q) returned the error %v", text, err)
		}
	}
}

func TestEventIDs_IgnoresCaseAndWhitespace(t *testing.T) {
	ids := webhook.NewEventIDs(" AB-1\n", "")
	if !ids.Contains("ab-1") || ids.Contains("ab-2") || ids.Contains("") || (webhook.EventIDs{}).Contains("ab-1") {
		t.Errorf("the set is %v", ids)
	}
}
