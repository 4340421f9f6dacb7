package conformance

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/google/go-cmp/cmp"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func setField(name string, value any) fault.Fault {
	return fault.RewriteSubscriptions(func(s fault.JSONObject) { s[name] = value })
}

func dropField(name string) fault.Fault {
	return fault.RewriteSubscriptions(func(s fault.JSONObject) { delete(s, name) })
}

func editItems(editItem func(fault.JSONObject)) fault.Fault {
	return fault.RewriteResponse(func(page fault.JSONObject) {
		for _, item := range page["items"].([]any) {
			editItem(item.(fault.JSONObject))
		}
	})
}

func dropItemField(name string) fault.Fault {
	return editItems(func(item fault.JSONObject) { delete(item, name) })
}

func editRequest(modifyRequest func(*http.Request)) fault.Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		modifyRequest(r)
		api.ServeHTTP(w, r)
	}
}

func replaceInBody(oldText, replacement string) fault.Fault {
	return editRequest(func(r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(oldText), []byte(replacement))))
	})
}

func setIdempotencyKey(newKey func() uuid.UUID) fault.Fault {
	return editRequest(func(r *http.Request) { r.Header.Set("Idempotency-Key", newKey().String()) })
}

func deleteAfterCreate(w http.ResponseWriter, r *http.Request, api http.Handler) {
	fault.RewriteSubscriptions(func(s fault.JSONObject) {
		deleteRequest := httptest.NewRequest(http.MethodDelete, r.URL.Path+"/"+s["id"].(string), nil)
		deleteRequest.Header = r.Header
		api.ServeHTTP(httptest.NewRecorder(), deleteRequest)
	})(w, r, api)
}

func listOtherOrganizationAsEmpty(w http.ResponseWriter, r *http.Request, api http.Handler) {
	if strings.Contains(r.URL.Path, sandbox.OrganizationID) {
		api.ServeHTTP(w, r)
		return
	}
	fault.RespondWithBody(http.StatusOK, "application/json", `{"items": []}`)(w, r, api)
}

const fixedTime = "2026-01-01T00:00:00Z"

// violation is a test case: a fault that violates the assumption id, and the expected substring of Result.Detail.
type violation struct {
	id, operation  string
	fault          fault.Fault
	expectedDetail string
}

var violations = []violation{
	{"paths", fault.ListRequest, fault.RespondWithBody(200, "text/html", "Sign in"), "isn't the expected JSON"},
	{"paths", fault.ListRequest, fault.RespondWithProblem(400, "invalid-request"), "subscriptions returned 400"},
	{"paths", fault.DisableRequest, fault.RespondWithProblem(405, "invalid-request"), "disable returned 405 Method Not Allowed: injected"},
	{"paths", fault.PatchRequest, fault.RespondWithCustomProblem(webhooksv1.Problem{Status: 400, Detail: "rejected " + sandbox.ClientSecret + " for s3cr3t-path"}), "rejected [redacted]"},
	{"subscription-shape", fault.GetRequest, dropField("event_types"), "event_types"},
	{"subscription-shape", fault.GetRequest, setField("status", "live"), "unknown status"},
	{"url-unmasked", fault.ListRequest, setField("url", "https://hooks.example.com/***"), "as it was sent"},
	{"default-audience", fault.CreateRequest, setField("audience", "moonitoring"), "neither absent nor the URL"},
	{"utc-times", fault.GetRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		createdAt, _ := time.Parse(time.RFC3339, s["created_at"].(string))
		s["created_at"] = createdAt.Add(time.Hour).Format(time.DateTime)
	}), "1h0m0s from the current time"},
	{"read-lag", fault.CreateRequest, deleteAfterCreate, "neither readable nor listed"},
	{"paging", fault.ListRequest, fault.RemoveQueryParameter("cursor", fault.PassThrough), "cursor is ignored"},
	{"paging", fault.ListRequest, fault.RewriteResponse(func(page fault.JSONObject) { delete(page, "next_cursor") }), "no next_cursor"},
	{"other-organization", fault.ListRequest, listOtherOrganizationAsEmpty, "returned 200"},
	{"idempotency-key", fault.CreateRequest, setIdempotencyKey(uuid.New), "second subscription"},
	{"verify", fault.VerifyRequest, dropField("verified_at"), "no verified_at"},
	{"verify-active", fault.VerifyRequest, setField("verified_at", fixedTime), "newer verified_at"},
	{"verification-failed", fault.VerifyRequest, fault.RespondWithGatewayPage(422), "Content-Type"},
	{"url-update", fault.PatchRequest, setField("url", receiverURL), "doesn't set url"},
	{"event-types-update", fault.PatchRequest, setField("id", uuid.Nil().String()), "another id"},
	{"disable-resume", fault.ResumeRequest, fault.RespondWithProblem(409, "wrong-status"), "resume returned 409"},
	{"delete", fault.GetRequest, fault.RespondWithGatewayPage(404), "Content-Type"},
	{"failed-deliveries", fault.FailedDeliveriesRequest, dropItemField("subscription_id"), "subscription_id"},
	{"failed-deliveries", fault.FailedDeliveriesRequest, dropItemField("failed_at"), "failed_at"},
	{"failure-lag", fault.FailedDeliveriesRequest, editItems(func(item fault.JSONObject) { item["event_time"] = fixedTime }), "Raise drain_time"},
	{"redelivery", fault.FailedDeliveriesRequest, fault.RemoveQueryParameter("redelivered", dropItemField("redelivered_at")), "without redelivered_at"},

	{"token-scope", fault.TokenRequest, fault.RewriteResponse(func(token fault.JSONObject) { token["scope"] = "other" }), "lacks the scope"},
	{"catalog", fault.CatalogRequest, dropItemField("name"), "name"},
	{"delivery-identity", fault.IdentityRequest, fault.RewriteResponse(func(identity fault.JSONObject) { delete(identity, "jwks_uri") }), "jwks_uri"},
	{"date-header", fault.ListRequest, fault.AddResponseHeader("Date", "", fault.RespondWithBody(200, "application/json", `{"items": []}`)), "no valid Date"},
	{"pubsub-name", fault.GetRequest, setField("subscription_name", "short"), "projects/P"},
	{"shared-url", fault.CreateRequest, setIdempotencyKey(uuid.Nil), "the first subscription"},
	{"list-filters", fault.ListRequest, fault.RemoveQueryParameter("event_type", fault.PassThrough), "event_type is ignored"},
	{"failure-filters", fault.FailedDeliveriesRequest, fault.RemoveQueryParameter("until", fault.PassThrough), "until is ignored"},
	{"failure-details", fault.FailedDeliveriesRequest, dropItemField("event_id"), "event_id"},
	{"problem-types", fault.GetRequest, fault.RespondWithProblem(404, "missing"), "type not-found"},
	{"wrong-status", fault.VerifyRequest, fault.RespondWithProblem(400, webhooksv1.ProblemCodeInvalidRequest), "expected the status 409"},
	{"verification-reason", fault.VerifyRequest, fault.RespondWithProblem(422, webhooksv1.ProblemCodeVerificationFailed), "no known reason"},
	{"field-errors", fault.CreateRequest, fault.RespondWithProblem(422, webhooksv1.ProblemCodeInvalidRequest), "pointer /url"},
	{"create-disabled", fault.CreateRequest, replaceInBody(`"enabled":false`, `"enabled":true`), `status "active"`},
	{"etag", fault.PatchRequest, editRequest(func(r *http.Request) { r.Header.Del("If-Match") }), "expected the status 412"},
	{"atomic-move", fault.GetRequest, setField("audience", mismatchedAudience), "took effect"},
	{"status-updates", "/subscriptions", setField("updated_at", fixedTime), "doesn't advance updated_at"},
	{"draining-names", fault.PatchRequest, dropField("draining_subscription_names"), "lacks a replaced name"},
	{"replaced-names", fault.PatchRequest, setField("system_version", 2), "can't find a replaced name"},
}

func TestCheck_FailsOnViolation(t *testing.T) {
	t.Parallel()
	options := pushAndPullOptions
	options.AllowsRedelivery = true
	for _, v := range violations {
		t.Run(v.id, func(t *testing.T) {
			f := newFixture(t)
			f.useClientCredentials()
			f.Faults.InjectPersistentFault(v.operation, v.fault)
			f.assertResult(options, v.id, AssumptionFails, v.expectedDetail)
			f.assertSubscriptionsUnchanged()
		})
	}
	t.Run("token-endpoint", func(t *testing.T) {
		f := newFixture(t)
		f.Faults.InjectPersistentFault(fault.TokenRequest, fault.RespondWithGatewayPage(http.StatusNotFound))
		f.assertResult(Options{}, "token-endpoint", AssumptionFails, "404")
	})
}

func TestAssumptions_MatchContractGuide(t *testing.T) {
	guide := string(acctest.Must(os.ReadFile("../../templates/guides/api-contract.md"))(t))
	requiredSection, optionalSection, _ := strings.Cut(guide, "### Optional")
	for section, isRequired := range map[string]bool{requiredSection: true, optionalSection: false} {
		var documentedIDs, checkedIDs []string
		for _, row := range regexp.MustCompile("(?m)^\\| `([a-z][a-z-]*)` \\|").FindAllStringSubmatch(section, -1) {
			documentedIDs = append(documentedIDs, row[1])
		}
		for _, a := range slices.DeleteFunc(slices.Clone(assumptions), func(a assumption) bool { return (a.optionalFeature == requiredAssumption) != isRequired }) {
			checkedIDs = append(checkedIDs, a.id)
		}
		if diff := cmp.Diff(documentedIDs, checkedIDs); diff != "" {
			t.Errorf("required: %t; the IDs differ (-guide +checks):\n%s", isRequired, diff)
		}
	}
}
