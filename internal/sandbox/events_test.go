package sandbox_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	eventsv1 "github.com/moonitoring/terraform-provider-moonitoring/api/events/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
)

const internalType = "sync.committed.v1"

func (c testClient) getDeliveries(filter sandbox.DeliveryFilter) []sandbox.Delivery {
	c.t.Helper()
	listing, err := c.newControlClient().ListDeliveries(c.t.Context(), filter)
	requireNoError(c.t, err)
	return listing.Items
}

func TestRequests_MatchEventsContract(t *testing.T) {
	t.Parallel()
	var document object
	requireNoError(t, yaml.Unmarshal(eventsv1.Contract, &document))
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	requireNoError(t, compiler.AddResource("contract", document))
	assertMatchesSchema := func(pointer string, encodedJSON []byte) {
		t.Helper()
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(encodedJSON))
		requireNoError(t, err)
		requireNoError(t, compiler.MustCompile("contract#/components/"+pointer).Validate(value))
	}

	client := startSandbox(t, sandbox.Config{})
	var catalogTypes, contractTypes []string
	for _, eventType := range listAllItems[struct{ Name string }](client, "/webhooks/v1/event-types?", func() {}) {
		catalogTypes = append(catalogTypes, eventType.Name)
	}
	for name := range document["channels"].(object)["external"].(object)["messages"].(object) {
		contractTypes = append(contractTypes, name)
	}
	assertSameIDs(t, "the catalog", catalogTypes, contractTypes)

	client.createActivePush(inboxURL, catalogTypes...)
	client.setInboxStatus(500)
	client.publishEvents(calvingEventType, 1, "1h")
	client.setInboxStatus(200)
	client.redeliverFailure(client.listFailures("")[0])
	for _, name := range catalogTypes {
		client.publishEvents(name, 1, "")
	}
	deliveries := client.getDeliveries(sandbox.DeliveryFilter{})
	assertEqual(t, "the challenge, five attempts, a redelivery and each type", len(deliveries), 7+len(catalogTypes))
	for _, d := range deliveries {
		assertMatchesSchema("messages/"+d.EventType+"/payload", d.Request.Event)
		if d.Attempt > 0 {
			assertMatchesSchema("schemas/Push", d.Request.Body)
		}
	}
}

func TestPublish_MergesDataIntoExample(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	client.createActivePush(inboxURL, calvingV2EventType)
	publishWithData := func(data string) response {
		return client.sendRequest("POST", "/sandbox/v1/events", object{"type": calvingV2EventType, "data": json.RawMessage(data)})
	}
	for data, expected := range map[string]string{
		`{"farm_id": 12}`:        "farm_id must be of type string, not number",
		`{"farm_id": null}`:      "not null",
		`{"calf_ids": ["a", 2]}`: "calf_ids/1 must be of type string",
		`{"Farm_ID": "f1"}`:      `write "Farm_ID" as "farm_id"`,
		`["f1"]`:                 "a JSON object",
	} {
		if actual := publishWithData(data).assertProblem(422, "invalid-request").Detail; !strings.Contains(actual, expected) {
			t.Errorf("%s: detail = %q, expected %q", data, actual, expected)
		}
	}
	decodeResponse[object](publishWithData(`{"farm_id": "f1", "added": 12345678901234567890}`), 200)
	items, err := client.newControlClient().ListInboxItems(t.Context())
	requireNoError(t, err)
	assertEqual(t, "events", len(items), 1)
	for _, expected := range []string{`"farm_id":"f1"`, `"added":12345678901234567890`, `"calving_id":"c0000000-`} {
		assertEqual(t, "the event has "+expected, bytes.Contains(items[0].Event, []byte(expected)), true)
	}
}

func TestRelay_DelaysOrDuplicatesEvents(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL+"a", calvingEventType)
	publishWithCrash := func(crashPoint string) []string {
		ids, err := client.newControlClient().PublishEvents(t.Context(), sandbox.PublishRequest{Type: calvingEventType, Count: 2, CrashPoint: crashPoint})
		requireNoError(t, err)
		return ids
	}
	delayedIDs, duplicatedIDs := publishWithCrash("before-publish"), publishWithCrash(" After-Publish")
	assertSameIDs(t, "before the relay", client.listInboxIDs()[s.URL], duplicatedIDs)
	client.advanceClock(time.Minute)
	assertSameIDs(t, "after the relay", client.listInboxIDs()[s.URL], slices.Concat(delayedIDs, duplicatedIDs, duplicatedIDs))

	client.setInboxStatus(500)
	delayedIDs = publishWithCrash("before-publish")
	client.advanceClock(time.Hour)
	assertSameIDs(t, "delayed events fail within the same advance", client.listFailedEventIDs(""), delayedIDs)
}

func TestPublish_SkipsInternalEvents(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	client.sendRequest("POST", "subscriptions", newPullBody(internalType)).assertProblem(422, "invalid-request")
	_, err := client.pubSub.SubscriptionAdminClient.CreateSubscription(t.Context(), &pubsubpb.Subscription{
		Name: "projects/partner/subscriptions/everything", Topic: access.EventsTopic, PushConfig: &pubsubpb.PushConfig{PushEndpoint: inboxURL},
	})
	requireNoError(t, err)
	for _, crashPoint := range []string{"", "before-publish"} {
		_, err := client.newControlClient().PublishEvents(t.Context(), sandbox.PublishRequest{Type: internalType, CrashPoint: crashPoint})
		requireNoError(t, err)
	}
	externalEventIDs := client.publishEvents(calvingEventType, 1, "1h")
	assertSameIDs(t, "events published to the topic", client.listInboxIDs()[inboxURL], externalEventIDs)
}

func TestDeliveries_ListsAttemptsPerOrganization(t *testing.T) {
	t.Parallel()
	client := startRoutedSandbox(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/wrong" || echoChallenge(w, r) {
			return
		}
		http.Error(w, "the database is down"+strings.Repeat(".", 5000), http.StatusServiceUnavailable)
	})
	client.sendRequest("POST", "subscriptions/"+client.createSubscription(newPushBody("https://hooks.example.com/wrong", calvingEventType)).ID+"/verify", nil)
	failingSubscription, healthySubscription := client.createActivePush("https://hooks.example.com/a", calvingEventType), client.createActivePush(inboxURL+"a", calvingEventType)
	id := client.publishEvents(calvingEventType, 1, "1h")[0]

	failedAttempts := client.getDeliveries(sandbox.DeliveryFilter{FailedOnly: true})
	assertEqual(t, "failed attempt count (one challenge, five pushes)", len(failedAttempts), 6)
	assertEqual(t, "the challenge", []any{failedAttempts[0].EventType, failedAttempts[0].Status}, []any{"subscription.verification.v1", 200})
	lastAttempt := failedAttempts[5]
	assertEqual(t, "the last push",
		[]any{lastAttempt.EventID, lastAttempt.Attempt, lastAttempt.Status, lastAttempt.Response[:20], len(lastAttempt.Response), lastAttempt.Request.URL, lastAttempt.Request.Claims["aud"], lastAttempt.DurationMilliseconds > 0},
		[]any{id, int32(5), 503, "the database is down", 1024, failingSubscription.URL, failingSubscription.URL, true})
	assertEqual(t, "the event's attempts", len(client.getDeliveries(sandbox.DeliveryFilter{EventID: strings.ToUpper(id)})), 6)

	otherClient := client.cloneWithToken(sandbox.OtherToken, sandbox.OtherOrganizationID)
	assertEqual(t, "deliveries visible to another Organization", otherClient.getDeliveries(sandbox.DeliveryFilter{}), nil)
	otherClient.sendRequest("POST", "/sandbox/v1/resends", object{"event_id": id}).assertProblem(404, "not-found")
	requireNoError(t, client.newControlClient().ResendEvent(t.Context(), " "+strings.ToUpper(id)))
	assertSameIDs(t, "resent", client.listInboxIDs()[healthySubscription.URL], []string{id, id})
}

func TestAdvance_IgnoresConcurrentPublishes(t *testing.T) {
	t.Parallel()
	receivedPushes := make(chan chan struct{})
	client := startRoutedSandbox(t, func(w http.ResponseWriter, r *http.Request) {
		if echoChallenge(w, r) {
			return
		}
		releaseChannel := make(chan struct{})
		receivedPushes <- releaseChannel
		select {
		case <-releaseChannel:
		case <-t.Context().Done():
		}
	})
	client.createActivePush("https://hooks.example.com", calvingEventType)
	client.publishEvents(calvingEventType, 1, "")
	inFlightPush := <-receivedPushes
	advanceResult := make(chan error)
	go func() {
		_, err := client.newControlClient().AdvanceClock(t.Context(), time.Second)
		advanceResult <- err
	}()
	// Release each push only after the next push is received, so that one push is always in flight.
	for deadline := time.After(30 * time.Second); ; {
		client.publishEvents(calvingEventType, 1, "")
		nextPush := <-receivedPushes
		close(inFlightPush)
		inFlightPush = nextPush
		select {
		case err := <-advanceResult:
			requireNoError(t, err)
			return
		case <-deadline:
			t.Fatal("the clock advance did not return within 30s")
		default:
		}
	}
}
