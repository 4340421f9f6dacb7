package check_test

import (
	"strings"
	"testing"
)

func TestAdvice_DependsOnResponse(t *testing.T) {
	const contentType = "application/cloudevents+json"
	for _, test := range []struct {
		checkName string
		status    int
		body      string
		expected  string
	}{
		{"challenge", 400, "", contentType},
		{"challenge", 415, `{"code":"FST_ERR_CTP_INVALID_MEDIA_TYPE"}`, contentType},
		{"challenge", 500, "<html><pre>TypeError: Cannot read properties of undefined</pre></html>", contentType},
		{"challenge", 204, "", contentType},
		{"challenge", 200, `"CHALLENGE"`, "without quotes"},
		{"challenge", 201, "CHALLENGE", "200 exactly"},
		{"challenge", 308, "", "Redirects aren't followed"},
		{"challenge", 401, "", "MOONITORING_DELIVERY_*"},
		{"challenge", 401, "No pem found for envelope", "MOONITORING_DELIVERY_CERTS_URI"},
		{"challenge", 0, "", "closed the connection"},
		{"event", 400, "Invalid token", "MOONITORING_DELIVERY_*"},
		{"event", 400, "no cloud event detected", "Decode message.data"},
		{"event", 404, "", "Handle POST"},
		{"event", 206, "", "200, 201, 202 or 204"},
		{"event", 429, "", "rate limit"},
		{"event", 504, "", "ten seconds"},
	} {
		rc := &receiver{overrideResponse: func(r request, getDefaultResponse func() response) response {
			if r.isChallenge() != (test.checkName == "challenge") {
				return getDefaultResponse()
			}
			return response{status: test.status, body: strings.ReplaceAll(test.body, "CHALLENGE", r.Data["challenge"])}
		}}
		if result := rc.runChecks(t).findResult(test.checkName); !strings.Contains(result.Fix, test.expected) {
			t.Errorf("case %+v: result = %+v", test, result)
		}
	}
}

func TestExcerpt_StripsMarkupAndSecrets(t *testing.T) {
	page := "<html><head><title>Error</title></head>\n<pre>Cannot&nbsp;POST /secret-path?key=secret-key\x1b[0m secret-key</pre>" + strings.Repeat("x", 1000)
	detail := newConditionalReceiver(matchAllRequests, response{status: 404, body: page}).runChecks(t).findResult("event").Detail
	if !strings.HasPrefix(detail, `the response was HTTP 404 with "Cannot POST /[path]?[query]\x1b[0m [query] x`) || len(detail) > 200 {
		t.Error(detail)
	}
}
