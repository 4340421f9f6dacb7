package check_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

const (
	issuerURL        = "https://issuer.example.com"
	receiverURL      = "https://hooks.example.com/secret-path?key=secret-key"
	serviceAccount   = "delivery@project.iam.gserviceaccount.com"
	organizationID   = "aaaaaaaa-0000-4000-8000-000000000001"
	calvingEventType = "calving.registered.v1"

	// handlerDuration is the simulated processing time of one event.
	handlerDuration = 150 * time.Millisecond
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// request holds the fields that the receiver parses from an HTTP request.
type request struct {
	ID, Type, Source string
	Time             time.Time
	Data             map[string]string

	ctx                      context.Context
	sequenceNumber           int
	messageID, authorization string
}

func (r request) isChallenge() bool { return r.Data["challenge"] != "" }

// response is a mock HTTP response. A zero status simulates a connection reset.
type response struct {
	status int
	body   string
	// isUnbounded appends one byte per second to body, indefinitely.
	isUnbounded bool
}

// receiver is a mock receiver that satisfies every rule except those named in defects. It implements http.RoundTripper.
type receiver struct {
	defects []string
	// overrideResponse, if non-nil, builds the response. It may call getDefaultResponse.
	overrideResponse func(r request, getDefaultResponse func() response) response
	// claimComparators maps a claim name to a function that replaces the equality comparison.
	claimComparators map[string]func(actual, expected string) bool

	key          jose.JSONWebKey
	mu           sync.Mutex
	requestCount int
	seenKeys     map[string]bool
	handledLog   strings.Builder
}

func newFaultyReceiver(defects ...string) *receiver { return &receiver{defects: defects} }

func (rc *receiver) hasDefect(defect string) bool { return slices.Contains(rc.defects, defect) }

// detectsViolation reports whether the request violates a rule that this receiver checks.
func (rc *receiver) detectsViolation(rule string, isViolated bool) bool {
	return isViolated && !rc.hasDefect(rule)
}

func (rc *receiver) matchesClaim(claim, actual, expected string) bool {
	if compareClaim := rc.claimComparators[claim]; compareClaim != nil {
		return compareClaim(actual, expected)
	}
	return actual == expected
}

func (rc *receiver) acceptsToken(authorization string) bool {
	token, hasBearerPrefix := strings.CutPrefix(authorization, "Bearer ")
	parts := strings.Split(token, ".")
	switch {
	case rc.hasDefect("no-token-check"):
		return true
	case !hasBearerPrefix:
		return rc.hasDefect("token-missing")
	case len(parts) != 3:
		return rc.hasDefect("token-malformed")
	}
	var fields struct {
		Alg, Kid, Iss, Aud, Email string
		Exp                       int64
		IsEmailVerified           bool `json:"email_verified"`
	}
	for _, part := range parts[:2] {
		_ = json.Unmarshal(mustSucceed(base64.RawURLEncoding.DecodeString(part)), &fields)
	}
	signedToken, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.RS256})
	if err == nil {
		_, err = signedToken.Verify(rc.key)
	}
	isKnownKey := fields.Kid == rc.key.KeyID
	return !slices.Contains([]bool{
		rc.detectsViolation("token-unsigned", fields.Alg == "none"),
		rc.detectsViolation("token-algorithm", fields.Alg != "none" && fields.Alg != "RS256"),
		rc.detectsViolation("token-key", isKnownKey && fields.Alg == "RS256" && err != nil),
		rc.detectsViolation("token-key-id", !isKnownKey),
		rc.detectsViolation("token-expired", fields.Exp < time.Now().Unix()),
		rc.detectsViolation("token-issuer", fields.Iss != issuerURL),
		rc.detectsViolation("token-audience", !rc.matchesClaim("aud", fields.Aud, receiverURL)),
		rc.detectsViolation("token-email-missing", fields.Email == ""),
		rc.detectsViolation("token-email", fields.Email != "" && !rc.matchesClaim("email", fields.Email, serviceAccount)),
		rc.detectsViolation("token-email-verified", fields.Email != "" && !fields.IsEmailVerified),
	}, true)
}

func (rc *receiver) buildResponse(r request) response {
	isOtherOrganization, isOldEvent := !strings.HasSuffix(r.Source, organizationID), time.Since(r.Time) > time.Hour
	switch {
	case !rc.acceptsToken(r.authorization):
		if rc.hasDefect("ignores-refused") && !r.isChallenge() {
			rc.handleEvent(r)
		}
		return response{status: http.StatusUnauthorized}
	case rc.detectsViolation("other-organization-challenge", isOtherOrganization && r.isChallenge()), rc.detectsViolation("other-organization", isOtherOrganization && !r.isChallenge()):
		return response{status: http.StatusForbidden}
	case r.isChallenge() && !rc.hasDefect("challenge"):
		return response{status: http.StatusOK, body: r.Data["challenge"]}
	case r.isChallenge(), rc.hasDefect("acts-on-all") && isOldEvent:
	case rc.hasDefect("event"),
		rc.hasDefect("unknown-type") && r.Type != calvingEventType,
		rc.hasDefect("added-fields") && len(r.Data) > 1,
		rc.hasDefect("old-event") && isOldEvent,
		rc.hasDefect("repeat") && rc.isLateDuplicate(r):
		return response{status: http.StatusBadRequest}
	default:
		rc.handleEvent(r)
	}
	return response{status: http.StatusOK}
}

func (rc *receiver) isLateDuplicate(r request) bool {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return strings.Contains(rc.handledLog.String(), strings.ToUpper(r.ID))
}

func (rc *receiver) handleEvent(r request) {
	key := r.ID
	if rc.hasDefect("acts-once") {
		key = r.messageID
	}
	rc.mu.Lock()
	isDuplicate := rc.seenKeys[key]
	rc.seenKeys[key] = isDuplicate || !rc.hasDefect("acts-once-parallel")
	rc.mu.Unlock()
	if isDuplicate {
		return
	}
	time.Sleep(handlerDuration)
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.seenKeys[key] = true
	if !rc.hasDefect("records-nothing") {
		rc.handledLog.WriteString(strings.ToUpper(r.ID) + "\r\n")
	}
}

func (rc *receiver) RoundTrip(httpRequest *http.Request) (*http.Response, error) {
	body := mustSucceed(io.ReadAll(httpRequest.Body))
	var pushBody push.Body
	if json.Unmarshal(body, &pushBody) == nil && pushBody.Message.Data != nil {
		body = pushBody.Message.Data
	}
	r := request{ctx: httpRequest.Context(), messageID: pushBody.Message.ID, authorization: httpRequest.Header.Get("Authorization")}
	if err := errors.Join(json.Unmarshal(body, &r), r.ctx.Err()); err != nil {
		return nil, err
	}
	rc.mu.Lock()
	rc.requestCount++
	r.sequenceNumber = rc.requestCount
	rc.mu.Unlock()

	getDefaultResponse := func() response { return rc.buildResponse(r) }
	var reply response
	if rc.overrideResponse == nil {
		reply = getDefaultResponse()
	} else {
		reply = rc.overrideResponse(r, getDefaultResponse)
	}
	if reply.status == 0 || r.ctx.Err() != nil {
		return nil, errors.New("connection reset")
	}
	var content io.Reader = strings.NewReader(reply.body)
	if reply.isUnbounded {
		content = io.MultiReader(content, unboundedReader{r.ctx})
	}
	return &http.Response{StatusCode: reply.status, Body: io.NopCloser(content)}, nil
}

type unboundedReader struct{ ctx context.Context }

func (e unboundedReader) Read(p []byte) (int, error) {
	select {
	case <-e.ctx.Done():
		return 0, e.ctx.Err()
	case <-time.After(time.Second):
		return copy(p, " "), nil
	}
}

// runResult holds the Report that check.ReadReport decoded, as in the CLI.
type runResult struct {
	check.Report
	err error
	// resultTimes holds the elapsed time at which each result was decoded.
	resultTimes []time.Duration
}

// runWithoutHandledFile runs the checks under synctest, without evaluating the --handled file.
func (rc *receiver) runWithoutHandledFile(t *testing.T) (report runResult) {
	tokenIssuer, mux, keysResponse := issuer.New(issuerURL), http.NewServeMux(), httptest.NewRecorder()
	tokenIssuer.RegisterRoutes(mux)
	mux.ServeHTTP(keysResponse, httptest.NewRequestWithContext(t.Context(), http.MethodGet, tokenIssuer.KeysURL(), nil))
	var keySet jose.JSONWebKeySet
	if err := json.Unmarshal(keysResponse.Body.Bytes(), &keySet); err != nil {
		t.Fatal(err)
	}
	rc.key, rc.seenKeys = keySet.Keys[0], map[string]bool{}
	target := check.Target{URL: receiverURL, Audience: receiverURL, OrganizationID: organizationID, EventType: calvingEventType, Data: map[string]json.RawMessage{"calving_id": []byte(`"c1"`)}}

	synctest.Test(t, func(t *testing.T) {
		startTime := time.Now()
		checkRun, err := check.Sender{Transport: rc, Issuer: tokenIssuer, Account: serviceAccount}.StartRun(t.Context(), target, check.DefaultTimeout)
		if report.err = err; err != nil {
			return
		}
		reader, writer := io.Pipe()
		defer reader.Close()
		go func() { _ = writer.CloseWithError(checkRun.WriteReport(t.Context(), writer)) }()
		report.Report, report.err = check.ReadReport(reader, func(check.Report) { report.resultTimes = append(report.resultTimes, time.Since(startTime)) })
	})
	return report
}

func (rc *receiver) runChecks(t *testing.T) runResult {
	t.Helper()
	report := rc.runWithoutHandledFile(t)
	if report.err != nil {
		t.Fatal(report.err)
	}
	report.EvaluateHandledFile(rc.handledLog.String())
	for _, result := range report.Results {
		if (result.Verdict == check.Fail) != (result.Fix != "") || (result.Verdict == check.Pass) != (result.Detail == "") {
			t.Errorf("only a failure has a fix, and only a pass has no detail: %+v", result)
		}
	}
	// The CLI's exit status relies on this invariant: with a --handled file, an Unknown verdict implies a Fail or a timeout.
	if report.CountResults(check.Unknown) > 0 && report.CountResults(check.Fail) == 0 && !report.HasTimedOut {
		t.Errorf("%v are unknown, but nothing failed", report.listNamesWithVerdict(check.Unknown))
	}
	return report
}

func (report runResult) listNamesWithVerdict(verdict check.Verdict) (names []string) {
	for _, result := range report.Results {
		if result.Verdict == verdict {
			names = append(names, result.Name)
		}
	}
	return names
}

func (report runResult) findResult(name string) check.Result {
	return report.Results[slices.IndexFunc(report.Results, func(result check.Result) bool { return result.Name == name })]
}
