package conformance

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const receiverURL = acctest.ReceiverURL + "/s3cr3t-path"

var (
	pushOptions        = Options{URL: receiverURL}
	pullOptions        = Options{ServiceAccount: acctest.ServiceAccount}
	pushAndPullOptions = Options{URL: receiverURL, ServiceAccount: acctest.ServiceAccount}
)

// fixture is a sandbox whose receiver checks the audience of each challenge.
type fixture struct {
	*acctest.Env
	variables map[string]string
	// preexistingSubscriptions holds the subscriptions that a run must leave unchanged.
	preexistingSubscriptions []*subscription
}

func newEmptyFixture(env *acctest.Env) *fixture {
	f := &fixture{Env: env}
	// Use a separate server, because Env's server fails the test on requests that intentionally violate the contract.
	f.Faults = fault.NewInjector(f.Sandbox.Handler())
	server := httptest.NewServer(f.Faults)
	f.T.Cleanup(server.Close)
	f.variables = map[string]string{"ENDPOINT": server.URL, "ORGANIZATION_ID": sandbox.OrganizationID, "ACCESS_TOKEN": sandbox.Token, "MAX_RETRIES": "0"}
	f.requireAudience()
	return f
}

// newFixture starts the full API with two failed deliveries, and a subscription for each destination in pushAndPullOptions.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := newEmptyFixture(acctest.StartFullAPIEnv(t))
	f.CreateSubscription(acctest.NewPushSettings(receiverURL, acctest.CalvingEventType))
	f.CreateSubscription(acctest.NewPullSettings(acctest.AnimalEventType))
	f.FailDeliveries(acctest.CalvingEventType, 2)
	f.requireAudience()
	f.preexistingSubscriptions = f.ListSubscriptions()
	return f
}

func (f *fixture) requireAudience() {
	f.Receiver.SetResponse(func(w http.ResponseWriter, r *http.Request, challenge string) {
		if audiences := f.Receiver.ListChallengeAudiences(); challenge != "" && audiences[len(audiences)-1] != receiverURL {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		acctest.RespondWithSuccess(w, r, challenge)
	})
}

func (f *fixture) useClientCredentials() {
	f.variables["ACCESS_TOKEN"], f.variables["CLIENT_ID"], f.variables["CLIENT_SECRET"] = "", sandbox.ClientID, sandbox.ClientSecret
	f.variables["SCOPES"] = "webhooks"
}

// secretPattern matches the sandbox's tokens, its client's secret and Basic header, and the receiver's path.
var secretPattern = regexp.MustCompile(`sandbox-(token|secret|\w+-token|[A-Z2-7]{26})|c2FuZGJveC1jbGllbnQ6|s3cr3t`)

// runChecksWithContext checks the assumptions with the given IDs, or all. It fails the test if the report has a secret.
func (f *fixture) runChecksWithContext(ctx context.Context, options Options, ids ...string) (Report, error) {
	f.T.Helper()
	selectedAssumptions := slices.DeleteFunc(slices.Clone(assumptions), func(a assumption) bool { return len(ids) > 0 && !slices.Contains(ids, a.id) })
	settings := acctest.Must(config.ResolveSettings(nil, func(name string) string { return f.variables[strings.TrimPrefix(name, "MOONITORING_")] }))(f.T)
	report, err := runChecks(ctx, settings, options, selectedAssumptions)
	if encodedReport := acctest.Must(json.Marshal(report))(f.T); secretPattern.Match(encodedReport) {
		f.T.Errorf("the report contains a secret: %s", encodedReport)
	}
	return report, err
}

func (f *fixture) mustRunChecks(options Options, ids ...string) Report {
	f.T.Helper()
	return acctest.Must(f.runChecksWithContext(f.T.Context(), options, ids...))(f.T)
}

// assertResult runs the check of assumption id, and asserts expectedStatus and the substring expectedDetail.
func (f *fixture) assertResult(options Options, id string, expectedStatus Status, expectedDetail string) {
	f.T.Helper()
	if result := f.mustRunChecks(options, id).Results[0]; result.Status != expectedStatus || !strings.Contains(result.Detail, expectedDetail) {
		f.T.Errorf("got %+v, expected %s and %q", result, expectedStatus, expectedDetail)
	}
}

func (f *fixture) assertSubscriptionsUnchanged() {
	f.T.Helper()
	if diff := cmp.Diff(f.preexistingSubscriptions, f.ListSubscriptions()); diff != "" {
		f.T.Errorf("the subscriptions changed (-before +after):\n%s", diff)
	}
}

func assertVerdict(t *testing.T, report Report, expected Verdict, expectedTexts ...string) {
	t.Helper()
	summary := strings.Join(report.Summary, "\n")
	for _, text := range expectedTexts {
		if !strings.Contains(summary, text) {
			t.Errorf("the summary doesn't contain %q:\n%s", text, summary)
		}
	}
	if report.Verdict != expected || len(report.CleanupWarnings) > 0 {
		t.Errorf("got %s and the cleanup warnings %q, expected %s and none:\n%s", report.Verdict, report.CleanupWarnings, expected, summary)
	}
}

// assertIDsWithStatus asserts that the IDs of the results with status equal expected. It omits assumptions that no API caller can check.
func assertIDsWithStatus(t *testing.T, report Report, status Status, expected ...string) {
	t.Helper()
	results := slices.DeleteFunc(slices.Clone(report.Results), func(r Result) bool {
		return r.Status != status || (status == AssumptionUnchecked && len(r.MissingPreconditions) == 0)
	})
	var actual []string
	for _, result := range results {
		actual = append(actual, result.ID)
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("status %s (-expected +actual):\n%s\n%+v", status, diff, results)
	}
}

func TestRun_FullSandboxFailsNoAssumption(t *testing.T) {
	f := newFixture(t)
	f.useClientCredentials()
	options := pushAndPullOptions
	options.AllowsRedelivery = true
	report := f.mustRunChecks(options)
	assertVerdict(t, report, VerdictCompatible, "The provider works", "Without --customer: many-organizations", "disabled-holds-events, challenge-format")
	assertIDsWithStatus(t, report, AssumptionFails)
	assertIDsWithStatus(t, report, AssumptionUnchecked, "many-organizations", "read-only-rights")
	if receivedIDs := f.ListReceivedIDs(f.Receiver); len(receivedIDs) != 1 {
		t.Errorf("%d events were redelivered, expected 1", len(receivedIDs))
	}
	f.assertSubscriptionsUnchanged()
}

func TestRun_EmptyMinimalSandboxIsCompatible(t *testing.T) {
	f := newEmptyFixture(acctest.StartEnv(t))
	assertVerdict(t, f.mustRunChecks(pushAndPullOptions), VerdictInconclusive, "no subscription was created", "Without --event-type:")

	options := pushAndPullOptions
	options.EventTypes = []string{acctest.CalvingEventType, acctest.AnimalEventType}
	report := f.mustRunChecks(options)
	assertVerdict(t, report, VerdictCompatible, "The provider works", "Missing conveniences: the catalog of event types; ", "Without a failed delivery")
	assertIDsWithStatus(t, report, AssumptionFails, "catalog", "delivery-identity", "list-filters", "problem-types", "wrong-status", "verification-reason", "field-errors", "create-disabled", "etag", "draining-names")
	assertIDsWithStatus(t, report, AssumptionUnchecked, "failed-deliveries", "failure-lag", "redelivery", "token-scope", "many-organizations", "read-only-rights", "failure-filters", "failure-details")
	f.assertSubscriptionsUnchanged()
}

func TestRun_AlternativeDeploymentIsCompatible(t *testing.T) {
	f := newFixture(t)
	f.Faults.InjectPersistentFault(fault.AnyRequest, fault.SimulateOtherDeployment)
	report := f.mustRunChecks(pushAndPullOptions)
	assertVerdict(t, report, VerdictCompatible, "The provider works", "full Pub/Sub names", "details of failed deliveries", "Without --redeliver: redelivery")
	assertIDsWithStatus(t, report, AssumptionUnchecked, "redelivery", "token-scope", "many-organizations", "read-only-rights")
	if redeliveryCount := f.Faults.CountRequests(fault.RedeliverRequest); redeliveryCount > 0 {
		t.Errorf("%d redeliveries without Options.AllowsRedelivery", redeliveryCount)
	}
	f.assertSubscriptionsUnchanged()
}

func TestRun_RenamedFieldIsIncompatible(t *testing.T) {
	f := newFixture(t)
	f.Faults.InjectPersistentFault(fault.AnyRequest, fault.RenameField("url", "target_url"))
	assertVerdict(t, f.mustRunChecks(pushAndPullOptions), VerdictIncompatible, "doesn't work", "subscription-shape: ", "its url is missing")
	f.assertSubscriptionsUnchanged()
}

func TestRun_RenamedPathIsIncompatible(t *testing.T) {
	t.Parallel()
	for segment, expected := range map[string]string{
		"subscriptions":     "paths: GET /webhooks/v1/organizations/{organization_id}/subscriptions returned 404",
		"failed-deliveries": "paths: GET /webhooks/v1/organizations/{organization_id}/failed-deliveries returned 404",
		"verify":            "verify: POST /webhooks/v1/organizations/{organization_id}/subscriptions/{id}/verify returned 404",
	} {
		t.Run(segment, func(t *testing.T) {
			f := newFixture(t)
			f.Faults.InjectPersistentFault(fault.AnyRequest, fault.RenamePathSegment(segment, "renamed"))
			assertVerdict(t, f.mustRunChecks(pushOptions), VerdictIncompatible, "doesn't work", expected)
			f.assertSubscriptionsUnchanged()
		})
	}
}

func TestRun_FailingCreateIsReportedOnce(t *testing.T) {
	f := newFixture(t)
	f.Faults.InjectPersistentFault(fault.CreateRequest, fault.RespondWithProblem(http.StatusBadRequest, "unknown"))
	report := f.mustRunChecks(pushAndPullOptions)
	assertVerdict(t, report, VerdictIncompatible, "paths: POST /webhooks/v1/organizations/{organization_id}/subscriptions returned 400", "Without a working create")
	assertIDsWithStatus(t, report, AssumptionFails, "paths")
}

func TestRun_WithoutDestinationCreatesNoSubscription(t *testing.T) {
	f := newFixture(t)
	report := f.mustRunChecks(Options{CustomerID: sandbox.OrganizationID})
	assertVerdict(t, report, VerdictInconclusive, "Without --url or --service-account:")
	assertIDsWithStatus(t, report, AssumptionFails)
	f.assertSubscriptionsUnchanged()
}

func TestRun_ChecksPartnerAndReadOnlyCredentials(t *testing.T) {
	f := newFixture(t)
	customerOptions := Options{CustomerID: sandbox.OtherOrganizationID}
	f.assertResult(customerOptions, "many-organizations", AssumptionFails, "404")
	f.variables["ACCESS_TOKEN"] = sandbox.PartnerToken
	f.assertResult(customerOptions, "many-organizations", AssumptionHolds, "")

	f.variables["ACCESS_TOKEN"] = sandbox.ReadToken
	report := f.mustRunChecks(pushAndPullOptions)
	assertVerdict(t, report, VerdictInconclusive, "Without credentials that may manage webhooks")
	assertIDsWithStatus(t, report, AssumptionFails)
	f.assertResult(Options{}, "read-only-rights", AssumptionHolds, "")
	f.Faults.InjectPersistentFault(fault.FailedDeliveriesRequest, fault.RespondWithProblem(http.StatusForbidden, "forbidden"))
	f.assertResult(Options{}, "read-only-rights", AssumptionFails, "403")
}

func TestRun_FailingReceiverFailsNoAssumption(t *testing.T) {
	f := newFixture(t)
	f.assertResult(Options{URL: "https://unrouted.example.com"}, "verify", AssumptionUnchecked, "no route")
	f.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	f.assertResult(pushOptions, "verify", AssumptionUnchecked, "HTTP 503")
	f.assertSubscriptionsUnchanged()
}

func TestRun_ReturnsErrorForInvalidConfiguration(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		variable, value, expected string
		options                   Options
	}{
		"invalid token":        {"ACCESS_TOKEN", "sandbox-wrong-token", "401", Options{}},
		"no Organization":      {"ORGANIZATION_ID", "", "no Organization is set", Options{}},
		"another Organization": {"ORGANIZATION_ID", sandbox.OtherOrganizationID, "can't be listed", Options{}},
		"mistyped event type":  {expected: "isn't in the API's catalog", options: Options{EventTypes: []string{"calving.registred.v1"}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newEmptyFixture(acctest.StartFullAPIEnv(t))
			f.variables[test.variable] = test.value
			if report, err := f.runChecksWithContext(t.Context(), test.options); err == nil || !strings.Contains(err.Error(), test.expected) || report.Verdict != "" {
				t.Errorf("got %v and the verdict %q, expected %q and none", err, report.Verdict, test.expected)
			}
		})
	}
}
