package openapidiff

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/conformance"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeDocument(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "open api #1.yaml")
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// compareEditedFixture compares the compatible document after the replacements, which are pairs of old and new text.
func compareEditedFixture(t *testing.T, replacements ...string) Report {
	t.Helper()
	content, err := os.ReadFile("testdata/compatible-3.1.yaml")
	requireNoError(t, err)
	report, err := CompareFile(writeDocument(t, strings.NewReplacer(replacements...).Replace(string(content))))
	requireNoError(t, err)
	return report
}

func formatDifferences(report Report, severity Severity) []string {
	prefixRemover := strings.NewReplacer("/api/webhooks/v1/organizations/{org}", "", "/webhooks/v1/organizations/{organization_id}", "")
	var lines []string
	for _, difference := range report.Differences {
		if difference.Severity == severity {
			lines = append(lines, prefixRemover.Replace(difference.String()))
		}
	}
	return lines
}

func TestCompareFile_ContractMatchesItselfInEveryEncoding(t *testing.T) {
	contract, err := openapi3.NewLoader().LoadFromData(webhooksv1.Contract)
	requireNoError(t, err)
	jsonContent, err := json.MarshalIndent(contract, "", "\t")
	requireNoError(t, err)
	utf16Content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(jsonContent)
	requireNoError(t, err)
	for name, content := range map[string]string{
		"YAML":                 string(webhooksv1.Contract),
		"YAML with BOM + CRLF": "\uFEFF" + strings.ReplaceAll(string(webhooksv1.Contract), "\n", "\r\n"),
		"JSON":                 string(jsonContent),
		"JSON in UTF-16":       string(utf16Content),
	} {
		report, err := CompareFile(writeDocument(t, content))
		if err != nil || report.Verdict != conformance.VerdictCompatible || len(report.Differences) > 0 {
			t.Errorf("%s: got %+v, %v; expected no difference", name, report, err)
		}
	}
}

func TestCompareFile_MinimalAPIHasOnlyOptionalDifferences(t *testing.T) {
	report := compareEditedFixture(t)
	expected := []string{
		"operation GET /webhooks/v1/delivery-identity is missing",
		"operation GET /webhooks/v1/event-types is missing",
		"query parameter subscription_id of listFailedDeliveries is missing",
		"query parameter event_type of listFailedDeliveries is missing",
		"query parameter since of listFailedDeliveries is missing",
		"query parameter until of listFailedDeliveries is missing",
		"query parameter redelivered of listFailedDeliveries is missing",
		"field FailedDelivery.attempts is missing",
		"field FailedDelivery.event_time is missing",
		"field FailedDelivery.expires_at is missing",
		"query parameter kind of listSubscriptions is missing",
		"query parameter status of listSubscriptions is missing",
		"query parameter event_type of listSubscriptions is missing",
		"field Subscription.draining_subscription_names is missing",
		"field SubscriptionCreate.enabled is missing",
		"response header ETag of getSubscription is missing",
		"header parameter If-Match of updateSubscription is missing",
	}
	if diff := cmp.Diff(expected, formatDifferences(report, SeverityOptional)); diff != "" || len(report.Differences) != len(expected) {
		t.Errorf("the differences are %v (-expected +actual):\n%s", report.Differences, diff)
	}
	if report.Verdict != conformance.VerdictCompatible {
		t.Errorf("got the verdict %q", report.Verdict)
	}
}

func TestCompareFile_ReportsRequiredDifferences(t *testing.T) {
	for name, test := range map[string]struct{ replacements, expected []string }{
		"renamed field": {[]string{"url: {type", "targetUrl: {type", "kind, url]", "kind, targetUrl]"}, []string{
			"field Subscription.url is missing; likely counterpart: targetUrl",
			"field SubscriptionCreate.url is missing; likely counterpart: targetUrl",
			"field SubscriptionPatch.url is missing; likely counterpart: targetUrl",
		}},
		"renamed collection": {[]string{"/subscriptions", "/receivers", "/disable", "/pause"}, []string{
			"operation GET /subscriptions is missing; likely counterpart: GET /receivers",
			"operation POST /subscriptions is missing; likely counterpart: POST /receivers",
			"operation DELETE /subscriptions/{id} is missing; likely counterpart: DELETE /receivers/{hookId}",
			"operation GET /subscriptions/{id} is missing; likely counterpart: GET /receivers/{hookId}",
			"operation PATCH /subscriptions/{id} is missing; likely counterpart: PATCH /receivers/{hookId}",
			"operation POST /subscriptions/{id}/disable is missing; likely counterpart: POST /receivers/{hookId}/pause",
			"operation POST /subscriptions/{id}/resume is missing; likely counterpart: POST /receivers/{hookId}/resume",
			"operation POST /subscriptions/{id}/verify is missing; likely counterpart: POST /receivers/{hookId}/verify",
		}},
		"custom method":           {[]string{"}/redeliver:", "}:retry:"}, []string{"operation POST /failed-deliveries/{id}/redeliver is missing; likely counterpart: POST /failed-deliveries/{failureId}:retry"}},
		"no counterpart":          {[]string{"/verify", "/archive"}, []string{"operation POST /subscriptions/{id}/verify is missing"}},
		"PUT instead of PATCH":    {[]string{"patch:", "put:"}, []string{"operation PATCH /subscriptions/{id} is missing; likely counterpart: PUT /subscriptions/{hookId}"}},
		"another media type":      {[]string{"merge-patch+json", "json"}, []string{"request body of updateSubscription doesn't accept application/merge-patch+json; likely counterpart: application/json"}},
		"verify returns no body":  {[]string{"verify:\n    post: {responses: *hook", "verify:\n    post: {responses: {'204': {description: Done.}}"}, []string{"response of verifySubscription has no body"}},
		"another type":            {[]string{"subscription_name: {type: string}", "subscription_name: {type: object}"}, []string{"field Subscription.subscription_name has the type object, expected string"}},
		"another enum value":      {[]string{"PENDING_VERIFICATION", "PENDING"}, []string{"field Subscription.status lacks the value pending_verification; likely counterpart: PENDING"}},
		"no redelivered_at":       {[]string{"redelivered_at", "replayed_at"}, []string{"field FailedDelivery.redelivered_at is missing; likely counterpart: replayed_at"}},
		"another mandatory field": {[]string{"required: [kind,", "required: [name, kind,"}, []string{"field SubscriptionCreate.name is mandatory, but the provider may omit it"}},
		"another paging convention": {[]string{"name: cursor", "name: page_token", "next_cursor: {type: [string, \"null\"]}", "meta: {properties: {next_cursor: {type: string}}}", "properties: {items:", "properties: {rows:"}, []string{
			"query parameter cursor of listFailedDeliveries is missing; likely counterpart: page_token (in: query)",
			"field FailedDeliveryPage.items is missing; likely counterpart: rows",
			"field FailedDeliveryPage.next_cursor is missing; likely counterpart: meta.next_cursor",
			"query parameter cursor of listSubscriptions is missing; likely counterpart: page_token (in: query)",
			"field SubscriptionPage.items is missing; likely counterpart: rows",
			"field SubscriptionPage.next_cursor is missing; likely counterpart: meta.next_cursor",
		}},
		"smaller pages": {[]string{"maximum: 500", "maximum: 100"}, []string{
			"query parameter limit of listFailedDeliveries has the maximum 100, but the provider sends 200",
			"query parameter limit of listSubscriptions has the maximum 100, but the provider sends 200",
		}},
		"another mandatory header": {[]string{"operationId: Hooks_Remove", "parameters: [{name: X-Reason, in: header, required: true}]"}, []string{
			"header parameter X-Reason of deleteSubscription is mandatory, but the provider doesn't send it",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			report := compareEditedFixture(t, test.replacements...)
			if diff := cmp.Diff(test.expected, formatDifferences(report, SeverityRequired)); diff != "" || report.Verdict != conformance.VerdictIncompatible {
				t.Errorf("verdict: %s; required differences (-expected +actual):\n%s", report.Verdict, diff)
			}
		})
	}
}

func TestCompareFile_UndescribedSchemaIsUnchecked(t *testing.T) {
	report := compareEditedFixture(t, `{$ref: "#/components/schemas/DeadLetter"}`, "{type: object}")
	if len(formatDifferences(report, SeverityUnchecked)) != 1 || report.Verdict != conformance.VerdictInconclusive {
		t.Errorf("got %+v, expected one unchecked difference and the verdict inconclusive", report)
	}
}

func TestCompareFile_ReturnsErrorForInvalidDocument(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the comparison made a network request") }))
	defer server.Close()
	for content, expected := range map[string]string{
		"":                        `no "openapi" field`,
		"<html>Sign in</html>":    "can't be read",
		`{"swagger": "2.0"}`:      "Swagger 2.0",
		"asyncapi: 3.0.0":         `no "openapi" field`,
		"openapi: 3.1.0":          `no "paths"`,
		"openapi: 3.0.3\n\tpaths": "line 2",
		"openapi: 3.0.3\npaths: {/a: {$ref: missing.yaml}}":             "each $ref to another file",
		"openapi: 3.0.3\npaths: {/a: {$ref: '" + server.URL + "/a'}}\n": "only local files",
	} {
		_, err := CompareFile(writeDocument(t, content))
		if err == nil || !strings.Contains(diagnostic.Explain(err)[0].Detail, expected) {
			t.Errorf("%q: got %v, expected %q", content, err, expected)
		}
	}
}
