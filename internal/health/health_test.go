package health_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/health"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// checkCase runs at synctest's start time, 2000-01-01 00:00 UTC.
type checkCase struct {
	setUpFixture func(*fixture)
	// expectedFindings is the comma-separated output of formatFinding. expectedText is a substring of the report.
	expectedFindings, expectedText string
}

// formatFinding returns the severity, kind, subscription, count, deadline and period of a finding, where set.
func formatFinding(f health.Finding) string {
	text := strings.TrimSpace(string(f.Severity) + " " + string(f.Kind) + " " + f.SubscriptionID)
	if f.Count > 0 {
		text += fmt.Sprint(" x", f.Count)
	}
	if !f.Deadline.IsZero() {
		text += fmt.Sprintf(" in %gh", time.Until(f.Deadline).Hours())
	}
	if !f.Period.From.IsZero() {
		text += fmt.Sprintf(" from %gh to %gh ago", time.Since(f.Period.From).Hours(), time.Since(f.Period.Until).Hours())
	}
	return text
}

func runCheckCases(t *testing.T, cases map[string]checkCase) {
	t.Helper()
	for name, testCase := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture()
				testCase.setUpFixture(f)
				report, err := f.runCheck(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				var actual []string
				for _, finding := range report.Findings {
					actual = append(actual, formatFinding(finding))
				}
				if diff := cmp.Diff(testCase.expectedFindings, strings.Join(actual, ", ")); diff != "" {
					t.Errorf("findings (-expected +actual):\n%s", diff)
				}
				if expected := !strings.Contains(testCase.expectedFindings, "critical") && !strings.Contains(testCase.expectedFindings, "warning"); report.IsHealthy() != expected {
					t.Errorf("IsHealthy() is %t, expected %t", report.IsHealthy(), expected)
				}
				if !strings.Contains(report.FormatText(), testCase.expectedText) {
					t.Errorf("the report lacks %q:\n%s", testCase.expectedText, report.FormatText())
				}
			})
		})
	}
}

func TestCheck_ReportsStatus(t *testing.T) {
	const statusPaused, statusDisabled, statusUnverified = webhooksv1.StatusPaused, webhooksv1.StatusDisabled, webhooksv1.StatusPendingVerification
	runCheckCases(t, map[string]checkCase{
		"active":                 {func(*fixture) {}, "", "Healthy: 2 subscriptions in 2 Organizations."},
		"paused":                 {func(f *fixture) { f.setStatus(statusPaused, 2*day, 2*day) }, "critical paused a in 120h", "Alder Farm, subscription a: Paused by the platform: no reason was given"},
		"paused for nine days":   {func(f *fixture) { f.setStatus(statusPaused, 9*day, 9*day) }, "critical expired a from 216h to 168h ago, critical paused a in 0h", "read the records that changed"},
		"unverified":             {func(f *fixture) { f.setStatus(statusUnverified, day, day) }, "critical unverified a in 144h", "challenge"},
		"disabled for an hour":   {func(f *fixture) { f.setStatus(statusDisabled, time.Hour, time.Hour) }, "notice backlog a in 167h", "Healthy: 2 subscriptions in 2 Organizations, with 1 notice."},
		"disabled for five days": {func(f *fixture) { f.setStatus(statusDisabled, 5*day, 5*day) }, "critical backlog a in 48h", "enabled = true"},
		"disabled, edited on day 5 and read on day 9": {func(f *fixture) { f.setStatus(statusDisabled, 9*day, 4*day) },
			"warning backlog a in 0h", "stopped delivering between"},
		"unknown status": {func(f *fixture) { f.subscriptionA.Status = "throttled" }, "warning unchecked a", `"throttled"`},
	})
}

func TestCheck_ReportsFailedDeliveries(t *testing.T) {
	runCheckCases(t, map[string]checkCase{
		"ongoing outage": {func(f *fixture) { f.addFailures(0, time.Hour, 3*time.Hour) }, "critical failed_deliveries a x3 in 717h from 3h to 0h ago",
			"First failure: 1999-12-31 21:00 UTC. Latest failure: 2000-01-01 00:00 UTC. If deliveries keep failing, a pause is due at 2000-01-01 21:00 UTC"},
		"older outage doesn't count towards the pause": {func(f *fixture) { f.addFailures(2*time.Hour, 10*day) },
			"critical failed_deliveries a x2 in 480h from 240h to 2h ago", "a pause is due at 2000-01-01 22:00 UTC"},
		"no pause is due after a day without failures": {func(f *fixture) { f.addFailures(2 * day) },
			"critical failed_deliveries a x1 in 672h from 48h to 48h ago", "Latest failure: 1999-12-30 00:00 UTC.\n"},
		"total over subscriptions": {func(f *fixture) {
			f.addSubscription("c", "https://c.example.com")
			f.addFailures(time.Hour, 2*time.Hour, 5*time.Hour)
			f.failures[2].SubscriptionID = "c"
		}, "critical failed_deliveries c x1 in 715h from 5h to 5h ago, critical failed_deliveries a x2 in 718h from 2h to 1h ago",
			"In total, 3 failed deliveries are waiting for a redelivery. First failure: 1999-12-31 19:00 UTC. Latest failure: 1999-12-31 23:00 UTC."},
		"expires_at, missing times and another subscription": {func(f *fixture) {
			f.failures = []*webhooksv1.FailedDelivery{{SubscriptionID: "a", ExpiresAt: time.Now().Add(day)}, {SubscriptionID: "a"}, {SubscriptionID: "deleted"}}
		}, "critical failed_deliveries a x2 in 24h", "2 failed deliveries are waiting"},
		"redelivered": {func(f *fixture) {
			f.addFailures(day)
			f.failures[0].RedeliveredAt = time.Now()
		}, "", "Healthy"},
		"ignored event": {func(f *fixture) {
			f.addFailures(day)
			f.scope.IgnoredEventIDs = webhook.NewEventIDs("event")
		}, "notice failed_deliveries a x1 from 24h to 24h ago", "ignored_event_ids"},
		"sorted by deadline": {func(f *fixture) {
			f.setStatus(webhooksv1.StatusPaused, day, day)
			f.failures = []*webhooksv1.FailedDelivery{{SubscriptionID: "a", ExpiresAt: time.Now().Add(day)}}
		}, "critical failed_deliveries a x1 in 24h, critical paused a in 144h", "2 findings for 2 subscriptions in 2 Organizations: 1 paused, 1 failed_deliveries."},
	})
}

func TestCheck_ReportsDuplicatesAndUnmanagedSubscriptions(t *testing.T) {
	const otherType = "other.thing.v1"
	runCheckCases(t, map[string]checkCase{
		"duplicate": {func(f *fixture) { f.addSubscription("c", "https://EXAMPLE.com/") }, "warning duplicate c", "as subscription a"},
		"one shared event type": {func(f *fixture) {
			f.addSubscription("c", f.subscriptionA.URL)
			f.catalog[otherType], f.subscriptionA.EventTypes = webhooksv1.EventType{}, []string{otherType, calvingEventType}
		}, "warning duplicate c", "It sends " + calvingEventType + " to the same destination"},
		"no shared event type": {func(f *fixture) {
			f.addSubscription("c", f.subscriptionA.URL)
			f.catalog[otherType], f.subscriptionA.EventTypes = webhooksv1.EventType{}, []string{otherType}
		}, "", "Healthy"},
		"disabled duplicate": {func(f *fixture) { f.addSubscription("c", f.subscriptionA.URL).Status = webhooksv1.StatusDisabled }, "notice backlog c in 144h", "Healthy"},
		"unselected duplicates": {func(f *fixture) {
			f.addSubscription("c", "https://c.com")
			f.addSubscription("d", "https://c.com")
			f.scope.SubscriptionIDs = []string{"A"}
		}, "", "1 subscription in"},
		"unmanaged": {func(f *fixture) {
			f.subscriptionB.URL, f.subscriptionB.Status = "https://b.example.com/secret", webhooksv1.StatusPaused
			f.scope.SubscriptionIDs, f.scope.ShouldReportUnmanaged = []string{"a"}, true
		}, "warning unmanaged b", "for b.example.com, and paused"},
		"all unmanaged": {func(f *fixture) { f.scope.SubscriptionIDs, f.scope.ShouldReportUnmanaged = []string{}, true }, "warning unmanaged a, warning unmanaged b", "0 subscriptions"},
		"destinations restrict unmanaged": {func(f *fixture) {
			f.addSubscription("c", "https://vendor.net")
			f.scope.SubscriptionIDs, f.scope.ShouldReportUnmanaged = []string{"a"}, true
			f.setDestinations("https://example.com")
		}, "warning unmanaged b", "2 subscriptions"},
	})
}

func TestCheck_ReportsIncompleteCoverage(t *testing.T) {
	runCheckCases(t, map[string]checkCase{
		"repeated Organization ID": {func(f *fixture) {
			f.scope.OrganizationIDs = []string{organizationA, " " + strings.ToUpper(organizationA)}
		}, "", "1 subscription in 1 Organization."},
		"no Organizations":           {func(f *fixture) { f.scope.OrganizationIDs = []string{} }, "warning unchecked", "The list of Organizations is empty."},
		"invalid Organization ID":    {func(f *fixture) { f.scope.OrganizationIDs = []string{organizationA, "birch"} }, "warning unchecked", `"birch" isn't a UUID`},
		"empty subscription_ids":     {func(f *fixture) { f.scope.SubscriptionIDs = []string{} }, "warning unchecked", "subscription_ids is empty"},
		"unknown subscription ID":    {func(f *fixture) { f.scope.SubscriptionIDs = []string{"a", "z"} }, "warning unchecked z", "None of the Organizations"},
		"deleted subscription":       {func(f *fixture) { f.subscriptionB = nil }, "warning unchecked", organizationB + ": It has no subscriptions."},
		"one unmatched destination":  {func(f *fixture) { f.setDestinations("https://example.com", "https://old.example.com") }, "warning unchecked", "No subscription delivers to destinations[1]"},
		"only unmatched destination": {func(f *fixture) { f.setDestinations("https://old.example.com") }, "warning unchecked, warning unchecked, warning unchecked", "No subscription delivers"},
		"unmatched destination with subscription_ids": {func(f *fixture) {
			f.scope.SubscriptionIDs = []string{"a", "b"}
			f.setDestinations("https://old.example.com")
		}, "warning unchecked", "No subscription delivers"},
		"another vendor's subscription": {func(f *fixture) {
			f.addSubscription("c", "https://example.com.vendor.net").Status = webhooksv1.StatusPaused
			f.setDestinations("https://example.com")
		}, "", "Healthy: 2 subscriptions"},
		"Organization without a matching subscription": {func(f *fixture) {
			f.subscriptionA.URL = "https://vendor.net"
			f.setDestinations("https://example.com")
		}, "warning unchecked", "Alder Farm: None of its subscriptions delivers"},
		"the only match may be in an unlisted Organization": {func(f *fixture) {
			f.subscriptionA.URL, f.listErr = "https://vendor.net", errInjected
			f.setDestinations("https://example.com")
		}, "warning unchecked, warning unchecked", "couldn't be listed"},
		"pull subscription": {func(f *fixture) {
			pullSubscription := f.addSubscription("c", "")
			pullSubscription.Kind, pullSubscription.ServiceAccount, pullSubscription.SubscriptionName = webhooksv1.KindPull, "reader@p.iam.gserviceaccount.com", "projects/p/subscriptions/c"
		}, "notice unchecked x1", "1 pull subscription"},
	})
}

func TestCheck_ReportsDeprecations(t *testing.T) {
	runCheckCases(t, map[string]checkCase{
		"distant sunset": {func(f *fixture) { f.useDeprecatedType(42 * day) }, "notice deprecated_event_type a in 1008h", "its events stop on 2000-02-12"},
		"near sunset":    {func(f *fixture) { f.useDeprecatedType(14*day, "old.thing.v2", "old.thing.v10") }, "warning deprecated_event_type a in 336h", `newer version is "old.thing.v10"`},
		"past sunset":    {func(f *fixture) { f.useDeprecatedType(-14*day, "old.thing.v2") }, "critical deprecated_event_type a", "its events stopped on 1999-12-18"},
		"past sunset after migration": {func(f *fixture) {
			f.useDeprecatedType(-day, "old.thing.v2")
			f.subscriptionA.EventTypes = append(f.subscriptionA.EventTypes, "old.thing.v2")
		}, "notice deprecated_event_type a", "Remove it from event_types"},
		"withdrawn type":            {func(f *fixture) { f.subscriptionB.EventTypes = []string{"gone.thing.v1"} }, "warning deprecated_event_type b", "no longer in Moonitoring's catalog"},
		"no catalog":                {func(f *fixture) { f.catalog, f.catalogErr = nil, &client.APIError{Status: http.StatusNotFound} }, "", "Healthy: 2 subscriptions in 2 Organizations."},
		"near API sunset":           {func(f *fixture) { f.deprecation = &client.Deprecation{SunsetTime: time.Now().Add(3 * day)} }, "warning deprecated_api in 72h", "shut down at 2000-01-04"},
		"distant API sunset":        {func(f *fixture) { f.deprecation = &client.Deprecation{SunsetTime: time.Now().Add(15 * day)} }, "notice deprecated_api in 360h", "Healthy"},
		"API deprecated, no sunset": {func(f *fixture) { f.deprecation = &client.Deprecation{DeprecationTime: time.Now()} }, "notice deprecated_api", "no shutdown date"},
	})
}

func TestCheck_ReportsReadErrors(t *testing.T) {
	runCheckCases(t, map[string]checkCase{
		"unreadable row doesn't mask a pause": {func(f *fixture) {
			f.setStatus(webhooksv1.StatusPaused, day, day)
			f.addSubscription("c", "").Kind = "queue"
		}, "critical paused a in 144h, warning unchecked c", "kind"},
		"unreadable row outside the scope": {func(f *fixture) {
			f.addSubscription("c", "").Kind = "queue"
			f.setDestinations("https://example.com")
		}, "notice unchecked c", "Healthy"},
		"unreadable row that may be in the scope": {func(f *fixture) {
			f.addSubscription("c", "")
			f.setDestinations("https://example.com")
		}, "warning unchecked c", "url"},
		"unreadable row in the scope": {func(f *fixture) { f.subscriptionA.Kind, f.scope.SubscriptionIDs = "queue", []string{"a"} }, "warning unchecked a", "kind"},
		"inaccessible Organization": {func(f *fixture) {
			f.listErr, f.scope.SubscriptionIDs = &client.OrganizationError{}, []string{"a", "b", "b2"}
		}, "warning inaccessible", organizationB},
		"list timeout":  {func(f *fixture) { f.isListBlocked = true }, "warning unchecked", organizationB + ": The subscriptions couldn't be listed: the timeout ran out."},
		"proxy's 403":   {func(f *fixture) { f.listErr = &client.APIError{Status: http.StatusForbidden} }, "warning unchecked", "couldn't be listed"},
		"catalog error": {func(f *fixture) { f.catalog, f.catalogErr = nil, errInjected }, "warning unchecked", "no event type was checked: injected error."},
		"partial list of failed deliveries": {func(f *fixture) {
			f.failures, f.failuresErr = []*webhooksv1.FailedDelivery{{SubscriptionID: "a"}}, errInjected
		}, "critical failed_deliveries a x1, warning unchecked", "At least 1 failed delivery"},
	})
}

func TestCheck_SanitizesOrganizationNames(t *testing.T) {
	f := newFixture()
	f.subscriptionB = nil
	f.scope.OrganizationNames = map[string]string{strings.ToUpper(organizationB): " Ærø\r\nFa\x1brm\u202e ", organizationB: "می\u200cرود"}
	report, err := f.runCheck(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := report.Findings[0].OrganizationName, "Ærø Farm / می\u200cرود"; actual != expected {
		t.Errorf("OrganizationName is %q, expected %q", actual, expected)
	}
}

func TestCheck_FailsOnCancellationOrRejectedToken(t *testing.T) {
	f := newFixture()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.runCheck(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context returned %v", err)
	}
	f.listErr = &client.APIError{Status: http.StatusUnauthorized}
	if _, err := f.runCheck(t.Context()); !errors.Is(err, f.listErr) {
		t.Errorf("a 401 returned %v", err)
	}
}
