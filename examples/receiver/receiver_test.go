package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	testURL            = "https://hooks.example.com/moonitoring"
	testEvent          = `{"specversion":"1.0","id":"e1","type":"calving.registered.v1","source":"` + testSource + `","data":{}}`
	testOrganizationID = "aaaaaaaa-0000-4000-8000-000000000001"
	testSource         = "//moonitoring.com/organizations/" + testOrganizationID
)

var testTokenConfig = tokenConfig{audience: testURL, serviceAccount: "unused"}

func requireValue[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wrapInPushBody(data string, attributes map[string]string) string {
	return string(requireValue(json.Marshal(map[string]any{"message": map[string]any{"data": []byte(data), "attributes": attributes}})))
}

func postRequest(rc *receiver, header map[string]string, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, testURL, strings.NewReader(body))
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response := httptest.NewRecorder()
	rc.ServeHTTP(response, request)
	return response
}

// newUnauthenticatedReceiver returns a receiver that skips token verification.
func newUnauthenticatedReceiver(handleEvent func(context.Context, event) error) *receiver {
	rc := requireValue(newReceiver(settings{token: testTokenConfig, organizationIDs: "bbbbbbbb" + testOrganizationID[8:] + ", " + strings.ToUpper(testOrganizationID)}, handleEvent))
	rc.authenticateRequest = func(*http.Request) error { return nil }
	return rc
}

func TestNewReceiver_RejectsInvalidSettings(t *testing.T) {
	for expected, s := range map[string]settings{
		"-service-account":           {token: tokenConfig{audience: testURL}, organizationIDs: testOrganizationID},
		"-audience":                  {token: tokenConfig{audience: " ", serviceAccount: "a@example.com"}, organizationIDs: testOrganizationID},
		"-organizations is required": {token: testTokenConfig, organizationIDs: " ,"},
		"not a UUID":                 {token: testTokenConfig, organizationIDs: testOrganizationID + ";" + testOrganizationID},
	} {
		if _, err := newReceiver(s, storeEvent); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("newReceiver(%+v) returned %v, expected %q", s, err, expected)
		}
	}
}

func TestServeHTTP_ParsesBodyFormats(t *testing.T) {
	const challenge = `{"id":"c1","type":"subscription.verification.v1","source":"` + testSource + `","data":{"challenge":"moo"}}`
	newBinaryAttributes := func(id, eventType string) map[string]string {
		return map[string]string{"ce-specversion": "1.0", "ce-id": id, "ce-type": eventType, "ce-source": testSource, "content-type": "application/json"}
	}
	structuredAttributes := newBinaryAttributes("other", "other")
	structuredAttributes["content-type"] = "application/cloudevents+json; charset=utf-8"
	replaceOrganization := strings.NewReplacer(testOrganizationID, "cccccccc"+testOrganizationID[8:]).Replace
	for name, test := range map[string]struct {
		body     string
		header   map[string]string
		expected int
	}{
		"unwrapped event":                  {testEvent, nil, 204},
		"wrapped event":                    {wrapInPushBody(testEvent, nil), nil, 204},
		"binary event":                     {`{"message":{}}`, newBinaryAttributes("e1", "calving.registered.v1"), 204},
		"wrapped binary event":             {wrapInPushBody("{}", newBinaryAttributes("e1", "calving.registered.v1")), nil, 204},
		"structured, with attributes too":  {wrapInPushBody(testEvent, structuredAttributes), nil, 204},
		"unwrapped challenge":              {challenge, nil, 200},
		"wrapped challenge":                {wrapInPushBody(challenge, nil), nil, 200},
		"binary challenge":                 {`{"challenge":"moo"}`, newBinaryAttributes("c1", challengeType), 200},
		"empty challenge":                  {`{}`, newBinaryAttributes("c1", challengeType), 400},
		"another Organization's event":     {wrapInPushBody(replaceOrganization(testEvent), nil), nil, 403},
		"another Organization's challenge": {replaceOrganization(challenge), nil, 403},
		"no source":                        {`{"id":"e1","type":"calving.registered.v1"}`, nil, 403},
		"no ID":                            {`{"type":"calving.registered.v1"}`, nil, 400},
		"not JSON":                         {wrapInPushBody("moo", nil), nil, 400},
		"too large":                        {testEvent + strings.Repeat(" ", maxBodyBytes), nil, 400},
	} {
		t.Run(name, func(t *testing.T) {
			var id string
			response := postRequest(newUnauthenticatedReceiver(func(_ context.Context, e event) error { id = e.ID; return nil }), test.header, test.body)
			if response.Code != test.expected || (id == "e1") != (test.expected == 204) {
				t.Errorf("status %d, handled %q; expected status %d", response.Code, id, test.expected)
			}
			if test.expected == 200 && response.Body.String() != "moo" {
				t.Errorf("responded to the challenge with %q", response.Body)
			}
		})
	}
}

func TestChallenge_FailsWhileStoreFails(t *testing.T) {
	const challenge = `{"id":"c1","type":"subscription.verification.v1","source":"` + testSource + `","data":{"challenge":"moo"}}`
	var storeErr error
	rc := newUnauthenticatedReceiver(func(context.Context, event) error { return storeErr })
	if response := postRequest(rc, nil, challenge); response.Code != http.StatusOK {
		t.Errorf("status %d with a working store, expected 200", response.Code)
	}
	storeErr = errors.New("no such table: events")
	if response := postRequest(rc, nil, challenge); response.Code != http.StatusInternalServerError || strings.Contains(response.Body.String(), "moo") {
		t.Errorf("status %d and body %q with a failing store, expected 500 without the challenge", response.Code, response.Body)
	}
}

func TestRejectRequest_LogsStatusReasonAndEventID(t *testing.T) {
	var logOutput strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&logOutput, nil)))
	for _, test := range []struct {
		body     string
		tokenErr error
		expected string
	}{
		{"{}", nil, `status=400 reason=.*CloudEvent.* event_id=""`},
		{testEvent, errors.New("token expired"), `status=401 reason="token expired" event_id=e1`},
		{strings.Replace(testEvent, "aaaaaaaa", "cccccccc", 1), nil, `status=403 reason=.*cccccccc.*-organizations" event_id=e1`},
		{testEvent, nil, `status=500 reason="disk full" event_id=e1`},
	} {
		logOutput.Reset()
		rc := newUnauthenticatedReceiver(func(context.Context, event) error { return errors.New("disk full") })
		rc.authenticateRequest = func(*http.Request) error { return test.tokenErr }
		postRequest(rc, nil, test.body)
		if !regexp.MustCompile(test.expected).MatchString(logOutput.String()) {
			t.Errorf("logged %q, expected a match of %s", logOutput.String(), test.expected)
		}
	}
}

func TestSettings_DefaultToEnvironmentAndGoogle(t *testing.T) {
	for name, value := range map[string]string{
		"AUDIENCE": testURL, "ORGANIZATION_IDS": testOrganizationID, "MOONITORING_DELIVERY_SERVICE_ACCOUNT": "a@example.com",
		"MOONITORING_DELIVERY_ISSUER": "", "MOONITORING_DELIVERY_JWKS_URI": "",
	} {
		t.Setenv(name, value)
	}
	var s settings
	_ = s.newFlagSet().Parse(nil)
	expected := tokenConfig{issuer: "https://accounts.google.com", jwksURI: "https://www.googleapis.com/oauth2/v3/certs", serviceAccount: "a@example.com", audience: testURL}
	if s.token != expected || s.organizationIDs != testOrganizationID {
		t.Errorf("got %+v, expected %+v and the Organization %s", s, expected, testOrganizationID)
	}
}

func TestHandleEventOnce_CachesIDOnlyAfterSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		callCount := 0
		rc := newUnauthenticatedReceiver(func(context.Context, event) error {
			time.Sleep(time.Second)
			callCount++
			if callCount == 1 {
				return errors.New("the database is down")
			}
			return nil
		})

		statuses := make([]int, 3)
		for round, expected := range []int{500, 204, 204} {
			var requests sync.WaitGroup
			for i := range statuses {
				requests.Go(func() { statuses[i] = postRequest(rc, nil, testEvent).Code })
			}
			requests.Wait()
			if !slices.Equal(statuses, []int{expected, expected, expected}) {
				t.Errorf("round %d: statuses %v, expected all %d", round, statuses, expected)
			}
		}
		if callCount != 2 {
			t.Errorf("handled %d times, expected one failure and one success", callCount)
		}
	})
}
