package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const subscriptionID = "bbbbbbbb-0000-4000-8000-000000000002"

const row = `{"id": "` + subscriptionID + `", "organization_id": "o", "kind": "pull", "status": "active", "service_account": "a", "subscription_name": "n", "event_types": ["t"]}`

var ref = webhook.Ref{OrganizationID: "o", ID: subscriptionID}

// responder is an in-process HTTP server stub, so that synctest's fake clock can skip delays.
type responder func(*http.Request) (*http.Response, error)

func newResponder(status int, body string, header ...string) responder {
	return func(req *http.Request) (*http.Response, error) {
		if trace := httptrace.ContextClientTrace(req.Context()); trace != nil {
			trace.WroteHeaders()
		}
		response := &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)), Request: req}
		if status >= http.StatusBadRequest {
			response.Header.Set("Content-Type", "application/problem+json; charset=utf-8")
		}
		for pair := range slices.Chunk(header, 2) {
			response.Header.Set(pair[0], pair[1])
		}
		return response, nil
	}
}

func blockUntilCanceled(req *http.Request) (*http.Response, error) {
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil {
		trace.WroteHeaders()
	}
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func refuseConnection(*http.Request) (*http.Response, error) {
	return nil, errors.New("connection refused")
}

// scriptedTransport is an http.RoundTripper that calls its responders in order, and then repeats the last responder.
type scriptedTransport struct {
	responders   []responder
	requests     []*http.Request
	requestTimes []time.Time
}

func (s *scriptedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	s.requests, s.requestTimes = append(s.requests, req), append(s.requestTimes, time.Now())
	return s.responders[min(len(s.requests), len(s.responders))-1](req)
}

func newScriptedClient(source credentials.Source, responders ...responder) (*Client, *scriptedTransport) {
	s := &scriptedTransport{responders: responders}
	return New(Config{Endpoint: "http://127.0.0.1:1", Credentials: source, MaxRetries: 2, Transport: s}), s
}

func TestGetSubscription_RetriesOnlyTransientErrors(t *testing.T) {
	respondOK := newResponder(200, row)
	for name, testCase := range map[string]struct {
		responders           []responder
		expectedAttemptCount int
		err                  string
	}{
		"408, 429":                {[]responder{newResponder(408, ""), newResponder(429, ""), respondOK}, 3, ""},
		"stall":                   {[]responder{blockUntilCanceled, respondOK}, 2, ""},
		"persistent stall":        {[]responder{newResponder(503, ""), blockUntilCanceled}, 3, "no complete response came within 30s"},
		"persistent 503":          {[]responder{newResponder(503, `{"title": "Down"}`)}, 3, "503 Service Unavailable: Down"},
		"no connection":           {[]responder{refuseConnection}, 3, "no response came from 127.0.0.1:1"},
		"400":                     {[]responder{newResponder(400, `{"status": "400", "detail": "bad\u001b\n token t0ken"}`)}, 1, "400 Bad Request: bad token [redacted]"},
		"401":                     {[]responder{newResponder(401, "{}")}, 1, "401 Unauthorized"},
		"409 with no key":         {[]responder{newResponder(409, `{"type": "request-in-progress"}`)}, 1, "409 Conflict"},
		"501":                     {[]responder{newResponder(501, "")}, 1, "501"},
		"empty object":            {[]responder{newResponder(200, "{}")}, 1, "its id is missing"},
		"large body":              {[]responder{newResponder(200, strings.Repeat(" ", transport.MaxResponseBytes-len(row))+row)}, 1, ""},
		"too large":               {[]responder{newResponder(200, strings.Repeat(" ", transport.MaxResponseBytes)+row)}, 1, "larger than the limit"},
		"mismatched type":         {[]responder{newResponder(200, `{"id": "`+subscriptionID+`", "kind": "push", "status": "active", "event_types": ["t"], "url": 7}`)}, 1, "its url is missing or can't be read"},
		"placeholder ID":          {[]responder{newResponder(200, strings.Replace(row, subscriptionID, "string", 1))}, 1, "its id is missing or can't be read"},
		"problem with instance":   {[]responder{newResponder(400, `{"title": "Bad", "instance": "https://a.example.com/errors/7?t=t0ken"}`)}, 1, "Bad (reference for Moonitoring's support: https://a.example.com/errors/7?t=[redacted])"},
		"407":                     {[]responder{newResponder(407, "")}, 1, "the proxy refused"},
		"mismatched ID":           {[]responder{newResponder(200, strings.Replace(row, "bbbbbbbb", "cccccccc", 1))}, 1, "another subscription"},
		"overflowing Retry-After": {[]responder{newResponder(429, "", "Retry-After", "99999999999999999999999")}, 1, "beyond the timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api, s := newScriptedClient(credentials.NewStaticSource("t0ken"), testCase.responders...)
				_, err := api.GetSubscription(t.Context(), ref)
				if len(s.requests) != testCase.expectedAttemptCount || (err == nil) != (testCase.err == "") || !strings.Contains(fmt.Sprint(err), testCase.err) {
					t.Fatalf("%d attempts and %v; expected %d and %q", len(s.requests), err, testCase.expectedAttemptCount, testCase.err)
				}
			})
		})
	}
}

func TestRetryAfter_AcceptsSecondsAndDate(t *testing.T) {
	for _, header := range [][]string{
		{"Retry-After", "40"},
		{"Retry-After", "Sat, 02 Jan 2027 08:00:40 GMT", "Date", "Sat, 02 Jan 2027 08:00:00 GMT"},
	} {
		synctest.Test(t, func(t *testing.T) {
			api, s := newScriptedClient(credentials.NewStaticSource("t"), newResponder(429, "", header...), newResponder(200, row))
			if _, err := api.GetSubscription(t.Context(), ref); err != nil {
				t.Fatal(err)
			}
			if delay := s.requestTimes[1].Sub(s.requestTimes[0]); delay < 40*time.Second || delay > 41*time.Second {
				t.Fatalf("%v waited %s", header, delay)
			}
			wasThrottled := api.IsThrottled()
			time.Sleep(30 * time.Second)
			if !wasThrottled || api.IsThrottled() {
				t.Fatalf("throttled: %t, and later %t", wasThrottled, api.IsThrottled())
			}
		})
	}
}

func TestRetryDelay_EndsOnCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, s := newScriptedClient(credentials.NewStaticSource("t"), newResponder(429, "", "Retry-After", "60"))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := api.CreateSubscription(ctx, "o", webhook.Settings{})
		if !errors.Is(err, context.Canceled) || time.Since(s.requestTimes[0]) != time.Second || len(s.requests) != 1 {
			t.Fatalf("%v after %s and %d attempts", err, time.Since(s.requestTimes[0]), len(s.requests))
		}
	})
}

func TestCreateSubscription_ReportsUnknownOutcome(t *testing.T) {
	for name, testCase := range map[string]struct {
		responders       []responder
		isOutcomeUnknown bool
	}{
		"never connected":              {[]responder{refuseConnection}, false},
		"persistent 429":               {[]responder{newResponder(429, "")}, false},
		"409 on first attempt":         {[]responder{newResponder(409, "{}")}, false},
		"timeout, then 422":            {[]responder{blockUntilCanceled, newResponder(422, "{}")}, false},
		"timeout, then 429":            {[]responder{blockUntilCanceled, newResponder(429, "")}, true},
		"502, then 403":                {[]responder{newResponder(502, ""), newResponder(403, "{}")}, true},
		"timeout, then persistent 409": {[]responder{blockUntilCanceled, newResponder(409, "{}")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api, s := newScriptedClient(credentials.NewStaticSource("t"), testCase.responders...)
				_, err := api.CreateSubscription(t.Context(), "o", webhook.Settings{})
				if _, isOutcomeUnknown := errors.AsType[*UnknownOutcomeError](err); err == nil || isOutcomeUnknown != testCase.isOutcomeUnknown {
					t.Fatalf("unknown outcome: %t, expected %t (%v)", isOutcomeUnknown, testCase.isOutcomeUnknown, err)
				}
				for _, req := range s.requests {
					if key := req.Header.Get("Idempotency-Key"); key == "" || key != s.requests[0].Header.Get("Idempotency-Key") {
						t.Fatalf("an attempt has the key %q", key)
					}
				}
			})
		})
	}
}

func TestOAuthToken_IsRenewedBeforeExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuedTokenCount := 0
		api, _ := newScriptedClient(&credentials.OAuthClient{ID: "id", Secret: "secret", TokenURL: "http://127.0.0.1:1" + webhooksv1.CreateToken.Path}, func(req *http.Request) (*http.Response, error) {
			if req.URL.Path != webhooksv1.CreateToken.Path {
				return newResponder(200, row)(req)
			}
			issuedTokenCount++
			return newResponder(200, `{"access_token": "t", "expires_in": 3600}`)(req)
		})
		for _, step := range []struct {
			delay            time.Duration
			issuedTokenCount int
		}{{0, 1}, {45 * time.Minute, 1}, {6 * time.Minute, 2}} {
			time.Sleep(step.delay)
			if _, err := api.GetSubscription(t.Context(), ref); err != nil || issuedTokenCount != step.issuedTokenCount {
				t.Fatalf("%d tokens and %v, expected %d", issuedTokenCount, err, step.issuedTokenCount)
			}
		}
	})
}

// endpointCases maps each input of ParseEndpoint to the expected result. An empty result means that an error is expected.
var endpointCases = map[string]string{
	"\tHTTPS://Access.Example.com/webhooks/v1/\n": "https://access.example.com",
	"https://gateway.example.com/Access/":         "https://gateway.example.com/Access",
	"http://LOCALHOST:8480":                       "http://localhost:8480",
	"http://[::1]:8480/":                          "http://[::1]:8480",
	"http://access.example.com":                   "",
	"http://127.0.0.1.example.com":                "",
	"https://me:secret@access.example.com":        "",
	"https://access.example.com?secret":           "",
	"access.example.com":                          "",
}

func TestParseEndpoint(t *testing.T) {
	for text, expected := range endpointCases {
		if actual, err := ParseEndpoint(text); actual != expected || (err != nil) != (expected == "") {
			t.Errorf("ParseEndpoint(%q) = %q, %v; expected %q", text, actual, err, expected)
		}
	}
}
