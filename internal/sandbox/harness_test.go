package sandbox_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
	"uuid"

	"cloud.google.com/go/pubsub/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/contract"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const (
	calvingEventType     = "calving.registered.v1"
	calvingV2EventType   = "calving.registered.v2"
	issueOpenedEventType = "data_issue.opened.v1"
	inboxURL             = "https://inbox.example.com/"
	serviceAccount       = "reader@my-project.iam.gserviceaccount.com"
	day                  = 24 * time.Hour
)

type (
	object       = map[string]any
	subscription = webhooksv1.Subscription
)

// testingT is the common subset of testing.TB and rapid.T.
type testingT interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// testClient sends API requests with one bearer token. startSandbox adds contract validation of every REST response.
type testClient struct {
	t              testingT
	sandbox        *sandbox.Sandbox
	apiHandler     http.Handler
	pubSub         *pubsub.Client
	token          string
	organizationID string
}

func startSandbox(t *testing.T, config sandbox.Config) testClient {
	t.Helper()
	client := startUnvalidatedSandbox(t, config)
	client.apiHandler = contract.CheckResponses(t, client.apiHandler)
	return client
}

// startUnvalidatedSandbox starts a sandbox whose responses aren't validated against the contract.
func startUnvalidatedSandbox(t testingT, config sandbox.Config) testClient {
	t.Helper()
	server, err := sandbox.Start(t.Context(), config)
	requireNoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	conn, err := grpc.NewClient(server.PubSubAddress(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	requireNoError(t, err)
	pubSubClient, err := pubsub.NewClient(t.Context(), "partner", option.WithGRPCConn(conn))
	requireNoError(t, err)
	t.Cleanup(func() { _ = pubSubClient.Close() })
	return testClient{t, server, server.Handler(), pubSubClient, sandbox.Token, sandbox.OrganizationID}
}

// startRoutedSandbox starts a sandbox that routes hooks.example.com to receiver.
func startRoutedSandbox(t *testing.T, receiver http.HandlerFunc) testClient {
	t.Helper()
	server := httptest.NewServer(receiver)
	t.Cleanup(server.Close)
	return startSandbox(t, sandbox.Config{Routes: map[string]string{"hooks.example.com": server.URL}})
}

// echoChallenge responds to a challenge and returns true. For a push request, it returns false without reading r.Body.
func echoChallenge(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Content-Type") != "application/cloudevents+json" {
		return false
	}
	var event struct{ Data json.RawMessage }
	_ = json.NewDecoder(r.Body).Decode(&event)
	_, _ = w.Write(event.Data)
	return true
}

func requireNoError(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func assertEqual[T any](t testingT, label string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", label, diff)
	}
}

// assertSameIDs compares actual and expected as multisets.
func assertSameIDs(t testingT, label string, actual, expected []string) {
	t.Helper()
	assertEqual(t, label, slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected)))
}

func (c testClient) cloneWithToken(token, organizationID string) testClient {
	c.token, c.organizationID = token, organizationID
	return c
}

type response struct {
	t testingT
	*httptest.ResponseRecorder
}

// sendRequest sends a request to apiHandler. target is an absolute path or relative to the Organization's path, body is a raw string or
// a value to encode as JSON, and headers holds name/value pairs. Idempotency-Key defaults to a new UUID.
func (c testClient) sendRequest(method, target string, body any, headers ...string) response {
	if !strings.HasPrefix(target, "/") {
		target = "/webhooks/v1/organizations/" + c.organizationID + "/" + target
	}
	var reader io.Reader
	if text, ok := body.(string); ok {
		reader = strings.NewReader(text)
	} else if body != nil {
		encodedBody, _ := json.Marshal(body)
		reader = strings.NewReader(string(encodedBody))
	}
	request := httptest.NewRequestWithContext(c.t.Context(), method, target, reader)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Idempotency-Key", uuid.New().String())
	for headerPair := range slices.Chunk(headers, 2) {
		request.Header.Set(headerPair[0], headerPair[1])
	}
	recorder := httptest.NewRecorder()
	c.apiHandler.ServeHTTP(recorder, request)
	return response{c.t, recorder}
}

func decodeResponse[T any](resp response, status int) (body T) {
	resp.t.Helper()
	if resp.Code != status {
		resp.t.Fatalf("got %d %s, expected %d", resp.Code, resp.Body, status)
	}
	requireNoError(resp.t, json.Unmarshal(resp.Body.Bytes(), &body))
	return body
}

func (resp response) assertProblem(status int, code string) webhooksv1.Problem {
	resp.t.Helper()
	problem := decodeResponse[webhooksv1.Problem](resp, status)
	assertEqual(resp.t, "problem type", path.Base(problem.Type), code)
	return problem
}

func newPushBody(address string, eventTypes ...string) object {
	return object{"kind": "push", "url": address, "event_types": eventTypes}
}

func newPullBody(eventTypes ...string) object {
	return object{"kind": "pull", "service_account": serviceAccount, "event_types": eventTypes}
}

func (c testClient) createSubscription(body object) subscription {
	c.t.Helper()
	return decodeResponse[subscription](c.sendRequest("POST", "subscriptions", body), 201)
}

func (c testClient) createActivePush(address string, eventTypes ...string) subscription {
	c.t.Helper()
	return c.postAction("verify", c.createSubscription(newPushBody(address, eventTypes...)))
}

func (c testClient) postAction(action string, s subscription) subscription {
	c.t.Helper()
	return decodeResponse[subscription](c.sendRequest("POST", "subscriptions/"+s.ID+"/"+action, nil), 200)
}

func (c testClient) getSubscription(s subscription) subscription {
	c.t.Helper()
	return decodeResponse[subscription](c.sendRequest("GET", "subscriptions/"+s.ID, nil), 200)
}

func (c testClient) patchBody(s subscription, patchBody object) subscription {
	c.t.Helper()
	return decodeResponse[subscription](c.sendRequest("PATCH", "subscriptions/"+s.ID, patchBody), 200)
}

// listAllItems reads all pages of target, and calls onPageBoundary after each page except the last.
func listAllItems[T any](client testClient, target string, onPageBoundary func()) (items []T) {
	client.t.Helper()
	for cursor := ""; ; onPageBoundary() {
		page := decodeResponse[struct {
			Items      []T
			NextCursor string `json:"next_cursor"`
		}](client.sendRequest("GET", target+"&cursor="+url.QueryEscape(cursor), nil), 200)
		items, cursor = append(items, page.Items...), page.NextCursor
		if cursor == "" {
			return items
		}
	}
}

func (c testClient) listFailures(query string) []webhooksv1.FailedDelivery {
	c.t.Helper()
	return listAllItems[webhooksv1.FailedDelivery](c, "failed-deliveries?limit=200&"+query, func() {})
}

func (c testClient) listFailedEventIDs(query string) (ids []string) {
	c.t.Helper()
	for _, failure := range c.listFailures(query) {
		ids = append(ids, failure.EventID)
	}
	return ids
}

func (c testClient) redeliverFailure(failure webhooksv1.FailedDelivery) response {
	return c.sendRequest("POST", "failed-deliveries/"+failure.ID+"/redeliver", nil)
}
