package sandbox_test

import (
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
	"uuid"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/oauth2/clientcredentials"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAPI_ImplementsEveryContractOperation(t *testing.T) {
	t.Parallel()
	document, err := openapi3.NewLoader().LoadFromData(webhooksv1.Contract)
	requireNoError(t, err)
	client := startSandbox(t, sandbox.Config{})
	bodies := map[string]any{
		"createToken":        url.Values{"grant_type": {"client_credentials"}, "client_id": {sandbox.ClientID}, "client_secret": {sandbox.ClientSecret}}.Encode(),
		"createSubscription": newPullBody(calvingEventType),
		"updateSubscription": object{"audience": "herd"},
	}
	client.createActivePush(inboxURL+"failing", calvingEventType)
	client.setInboxStatus(503)
	client.publishEvents(calvingEventType, 1, "1h")
	client.setInboxStatus(200)
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			target := strings.NewReplacer(
				"{organization_id}", client.organizationID,
				"subscriptions/{id}", "subscriptions/"+client.createActivePush(inboxURL+"a", calvingEventType).ID,
				"failed-deliveries/{id}", "failed-deliveries/"+client.listFailures("")[0].ID,
			).Replace(path)
			var headers []string
			if operation.OperationID == "createToken" {
				headers = []string{"Content-Type", "application/x-www-form-urlencoded"}
			}
			if actual := client.sendRequest(method, target, bodies[operation.OperationID], headers...); actual.Code/100 != 2 {
				t.Errorf("%s: %d %s", operation.OperationID, actual.Code, actual.Body)
			}
		}
	}
}

func TestAPI_EnforcesStatusTransitions(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	markDisabled := func(body object) object { body["enabled"] = false; return body }
	const statusConflictCode = "wrong-status"
	for _, test := range []struct {
		body     object
		expected [4]string // The initial status, then the result of verify, disable and resume.
	}{
		{newPushBody(inboxURL, calvingEventType), [4]string{"pending_verification", "active", "disabled", statusConflictCode}},
		{markDisabled(newPushBody(inboxURL, calvingEventType)), [4]string{"disabled", statusConflictCode, "disabled", "active"}},
		{newPullBody(calvingEventType), [4]string{"active", statusConflictCode, "disabled", "active"}},
		{markDisabled(newPullBody(calvingEventType)), [4]string{"disabled", statusConflictCode, "disabled", "active"}},
	} {
		for i, action := range []string{"verify", "disable", "resume"} {
			s := client.createSubscription(test.body)
			assertEqual(t, "initial status", string(s.Status), test.expected[0])
			if expected := test.expected[i+1]; expected == statusConflictCode {
				client.sendRequest("POST", "subscriptions/"+s.ID+"/"+action, nil).assertProblem(409, statusConflictCode)
			} else {
				assertEqual(t, action+" on "+test.expected[0], string(client.postAction(action, s).Status), expected)
			}
		}
	}

	s := client.createActivePush(inboxURL, calvingEventType)
	client.setInboxStatus(401)
	client.sendRequest("POST", "subscriptions/"+s.ID+"/verify", nil).assertProblem(422, "verification-failed")
	assertEqual(t, "resume of an active subscription", client.postAction("resume", s), s)
}

func TestPatch_ChecksIfMatch(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	target := "subscriptions/" + client.createSubscription(newPullBody(calvingEventType, issueOpenedEventType)).ID
	initialETag := client.sendRequest("GET", target, nil).Header().Get("ETag")
	patchEventTypes := func(types ...string) response {
		return client.sendRequest("PATCH", target, object{"event_types": types}, "If-Match", initialETag)
	}
	assertEqual(t, "ETag after a no-op patch", patchEventTypes(issueOpenedEventType, calvingEventType).Header().Get("ETag"), initialETag)
	decodeResponse[object](patchEventTypes(issueOpenedEventType), 200)
	patchEventTypes(calvingEventType).assertProblem(412, "version-mismatch")
}

func TestAPI_NormalizesOrRejectsFields(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	pullSubscription := client.createSubscription(object{"kind": "pull", "service_account": " serviceAccount:" + strings.ToUpper(serviceAccount), "event_types": []string{issueOpenedEventType, " Calving.Registered.V1", calvingEventType}})
	assertEqual(t, "normalized fields", append([]string{pullSubscription.ServiceAccount}, pullSubscription.EventTypes...), []string{serviceAccount, calvingEventType, issueOpenedEventType})
	pushSubscription := client.cloneWithToken(client.token, strings.ToUpper(client.organizationID)).createSubscription(newPushBody("HTTPS://Inbox.Example.com:443/", calvingEventType))
	assertEqual(t, "normalized fields", []string{pushSubscription.URL, pushSubscription.OrganizationID}, []string{"https://inbox.example.com", client.organizationID})

	for _, test := range []struct {
		method, path string
		body         any
		pointer      string
	}{
		{"POST", "subscriptions", newPushBody("https://10.0.0.1/", calvingEventType), "/url"},
		{"POST", "subscriptions", newPushBody("https://farm.moonitoring.com/", calvingEventType), "/url"},
		{"POST", "subscriptions", newPushBody(inboxURL, calvingEventType, "calving.registered.v9"), "/event_types/1"},
		{"POST", "subscriptions", object{"kind": "push", "url": inboxURL}, "/event_types"},
		{"POST", "subscriptions", object{"kind": "pull", "event_types": []string{calvingEventType}}, "/service_account"},
		{"POST", "subscriptions", object{"kind": "email"}, "/kind"},
		{"PATCH", "subscriptions/" + pullSubscription.ID, object{"url": inboxURL}, "/url"},
		{"PATCH", "subscriptions/" + pullSubscription.ID, object{"event_types": []string{}}, "/event_types"},
		{"PATCH", "subscriptions/" + pullSubscription.ID, object{"event_types": calvingEventType}, "/event_types"},
		{"PATCH", "subscriptions/" + pushSubscription.ID, object{"url": nil}, "/url"},
		{"PATCH", "subscriptions/" + pushSubscription.ID, object{"audience": ""}, "/audience"},
		{"PATCH", "subscriptions/" + pushSubscription.ID, object{"a/b": 1}, "/a~1b"},
		{"POST", "/sandbox/v1/events", object{"type": "no.such.v1"}, "/type"},
		{"POST", "/sandbox/v1/events", object{"type": calvingEventType, "count": 100_001}, "/count"},
		{"POST", "/sandbox/v1/events", object{"type": calvingEventType, "count": 367, "every": "1d"}, "/every"},
		{"POST", "/sandbox/v1/events", object{"type": calvingEventType, "data": []int{1}}, "/data"},
		{"POST", "/sandbox/v1/events", object{"type": calvingEventType, "data": object{"id": strings.Repeat("a", 5000)}}, "/data"},
		{"POST", "/sandbox/v1/clock", object{"advance": "367d"}, "/advance"},
		{"POST", "/sandbox/v1/clock", object{"advance": "-1h"}, "/advance"},
		{"POST", "/sandbox/v1/clock", object{"advance": "soon"}, "/advance"},
		{"POST", "/sandbox/v1/inbox", object{"status": 42}, "/status"},
	} {
		fieldErrors := client.sendRequest(test.method, test.path, test.body).assertProblem(422, "invalid-request").Errors
		if len(fieldErrors) != 1 || fieldErrors[0].Pointer != test.pointer {
			t.Errorf("%.80v: got %v, expected one error at %s", test.body, fieldErrors, test.pointer)
		}
	}
	client.sendRequest("POST", "subscriptions", "{").assertProblem(400, "invalid-request")
	client.sendRequest("POST", "subscriptions", newPullBody(calvingEventType), "Idempotency-Key", "").assertProblem(400, "invalid-request")
	client.sendRequest("POST", "subscriptions", strings.Repeat(" ", 65<<10)).assertProblem(413, "invalid-request")
	client.sendRequest("PUT", "/sandbox/v1/inbox", nil).assertProblem(405, "invalid-request")
	for _, query := range []string{"subscriptions?limit=201", "subscriptions?cursor=7", "subscriptions?status=up", "failed-deliveries?since=today"} {
		client.sendRequest("GET", query, nil).assertProblem(400, "invalid-request")
	}
	assertEqual(t, "subscriptions", listAllItems[subscription](client, "subscriptions?", nil), []subscription{pullSubscription, pushSubscription})
}

func TestAPI_HandlesMalformedRequests(t *testing.T) {
	t.Parallel()
	client := startUnvalidatedSandbox(t, sandbox.Config{})
	target := "subscriptions/" + client.createSubscription(newPushBody(inboxURL, calvingEventType)).ID
	patchAudience := func(body string) string {
		return decodeResponse[subscription](client.sendRequest("PATCH", target, body), 200).Audience
	}
	assertEqual(t, "audience from a file with a byte order mark", patchAudience("\uFEFF{\"audience\": \"herd\"}\r\n"), "herd")
	assertEqual(t, "cleared audience", patchAudience(`{"Audience": null}`), "")
	decodeResponse[object](client.sendRequest("GET", "failed-deliveries?redelivered=tRUE", nil), 200)
	detail := client.sendRequest("PATCH", target, `{"audience": "a",}`).assertProblem(400, "invalid-request").Detail
	assertEqual(t, "byte offset in "+detail, strings.HasSuffix(detail, "at byte 18"), true)
}

func TestClientTokens_AreDistinctCallersAndExpire(t *testing.T) {
	t.Parallel()
	apiClient := startSandbox(t, sandbox.Config{})
	oauthConfig := clientcredentials.Config{ClientID: sandbox.ClientID, ClientSecret: sandbox.ClientSecret, TokenURL: apiClient.sandbox.Endpoint() + "/oauth/v1/token"}
	idempotencyKey := uuid.New().String()
	var tokenClient testClient
	for range 2 {
		token, err := oauthConfig.Token(t.Context())
		requireNoError(t, err)
		tokenClient = apiClient.cloneWithToken(token.AccessToken, apiClient.organizationID)
		decodeResponse[object](tokenClient.sendRequest("POST", "subscriptions", newPullBody(calvingEventType), "Idempotency-Key", idempotencyKey), 201)
	}
	apiClient.advanceClock(59 * time.Minute)
	assertEqual(t, "subscriptions", len(listAllItems[subscription](tokenClient, "subscriptions?", nil)), 2)
	apiClient.advanceClock(time.Minute)
	tokenClient.sendRequest("GET", "subscriptions", nil).assertProblem(401, "unauthenticated")

	oauthConfig.ClientSecret = "wrong"
	if _, err := oauthConfig.Token(t.Context()); err == nil || !strings.Contains(err.Error(), "invalid_client") {
		t.Errorf("Token with an incorrect secret returned %v, expected invalid_client", err)
	}
}

func TestCreate_IsIdempotentUnderConcurrentRetries(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	idempotencyKey := uuid.New().String()
	tokens := []string{sandbox.Token, sandbox.PartnerToken}
	createWithKey := func(token, idempotencyKey string, body object) response {
		return client.cloneWithToken(token, client.organizationID).sendRequest("POST", "subscriptions", body, "Idempotency-Key", idempotencyKey)
	}
	responses := make([]response, 40)
	var retryGroup sync.WaitGroup
	for i := range responses {
		retryGroup.Go(func() { responses[i] = createWithKey(tokens[i%2], idempotencyKey, newPullBody(calvingEventType)) })
	}
	retryGroup.Wait()

	createdSubscriptions := listAllItems[subscription](client, "subscriptions?", nil)
	assertEqual(t, "subscriptions, one for each token", len(createdSubscriptions), 2)
	for _, s := range createdSubscriptions {
		client.postAction("disable", s) // A replay returns the original response, not the current state.
	}
	for i, actual := range responses {
		replayResponse := createWithKey(tokens[i%2], `"`+strings.ToUpper(idempotencyKey)+`"`, newPullBody(calvingEventType))
		if actual.Code == 409 {
			actual.assertProblem(409, "request-in-progress")
			continue
		}
		assertEqual(t, "replay", decodeResponse[subscription](replayResponse, 201), decodeResponse[subscription](actual, 201))
		assertEqual(t, "replayed ETag", replayResponse.Header().Get("ETag"), actual.Header().Get("ETag"))
	}
	createWithKey(sandbox.Token, idempotencyKey, newPullBody(issueOpenedEventType)).assertProblem(422, "idempotency-key-reused")
	client.cloneWithToken(sandbox.PartnerToken, sandbox.OtherOrganizationID).sendRequest("POST", "subscriptions", newPullBody(calvingEventType), "Idempotency-Key", idempotencyKey).assertProblem(422, "idempotency-key-reused")
}

func TestRedeliver_IsIdempotent(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL+"a", calvingEventType)
	client.setInboxStatus(503)
	eventIDs := client.publishEvents(calvingEventType, 1, "1h")
	client.setInboxStatus(200)
	target, idempotencyKey := "failed-deliveries/"+client.listFailures("")[0].ID+"/redeliver", uuid.New().String()
	var retryGroup sync.WaitGroup
	for range 10 {
		retryGroup.Go(func() { client.sendRequest("POST", target, nil, "Idempotency-Key", idempotencyKey) })
	}
	retryGroup.Wait()
	assertSameIDs(t, "redelivered", client.listInboxIDs()[s.URL], eventIDs)
}
