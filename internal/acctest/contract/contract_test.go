package contract_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/contract"
)

type errorSpy struct {
	testing.TB
	hasReportedError bool
}

func (s *errorSpy) Errorf(string, ...any) { s.hasReportedError = true }

func TestMiddleware_ReportsOnlyViolations(t *testing.T) {
	const (
		subscriptionsPath = "/webhooks/v1/organizations/aaaaaaaa-0000-4000-8000-000000000001/subscriptions"
		createBody        = `{"kind":"push","event_types":["calving.registered.v1"]}`
	)
	for name, test := range map[string]struct {
		middleware         func(testing.TB, http.Handler) http.Handler
		method, path, body string
		expectsError       bool
	}{
		"valid response":   {contract.CheckResponses, "GET", subscriptionsPath, `{"items":[]}`, false},
		"invalid response": {contract.CheckResponses, "GET", subscriptionsPath, `{"items":null}`, true},
		"unknown path":     {contract.CheckResponses, "GET", "/webhooks/v1/other", `{}`, true},
		"control API":      {contract.CheckResponses, "GET", "/sandbox/v1/inbox", `{}`, false},
		"keys":             {contract.CheckResponses, "GET", "/.well-known/jwks.json", `{}`, false},
		"valid request":    {contract.CheckRequests, "POST", subscriptionsPath, createBody, false},
		"invalid request":  {contract.CheckRequests, "POST", subscriptionsPath, `{"kind":"push"}`, true},
		"limit too large":  {contract.CheckRequests, "GET", subscriptionsPath + "?limit=201", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			echoHandler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.Copy(w, r.Body)
			})
			request := httptest.NewRequest(test.method, test.path, strings.NewReader(test.body))
			request.Header.Set("Content-Type", "application/json")
			request.Header.Set("Idempotency-Key", "cccccccc-0000-4000-8000-000000000003")
			reporter, response := &errorSpy{TB: t}, httptest.NewRecorder()
			test.middleware(reporter, echoHandler).ServeHTTP(response, request)
			if reporter.hasReportedError != test.expectsError || response.Body.String() != test.body {
				t.Errorf("reported = %t and body = %q, expected %t and %q", reporter.hasReportedError, response.Body, test.expectsError, test.body)
			}
		})
	}
}
