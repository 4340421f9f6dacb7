package sandbox_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/broker"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestPubSubSubscription_MatchesSpec(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL+"a", calvingEventType)
	pubSubConfig, err := client.getPubSubSubscription(s.SubscriptionName)
	requireNoError(t, err)
	assertEqual(t, "topic", pubSubConfig.GetTopic(), "projects/moonitoring-sandbox/topics/platform.external.v1")
	assertEqual(t, "dead letters", pubSubConfig.GetDeadLetterPolicy().GetDeadLetterTopic(), "projects/moonitoring-sandbox/topics/platform.external.dead.v1")
	assertEqual(t, "filter", pubSubConfig.GetFilter(), `attributes.organization_id = "`+client.organizationID+`"`)
	assertEqual(t, "retention", pubSubConfig.GetMessageRetentionDuration().AsDuration(), 7*day)
	assertEqual(t, "expires", pubSubConfig.GetExpirationPolicy().GetTtl() != nil, false)
	assertEqual(t, "address", pubSubConfig.GetPushConfig().GetPushEndpoint(), s.URL)
	transform, _ := webhook.ParseTransform(pubSubConfig.GetMessageTransforms()[0].GetJavascriptUdf().GetCode())
	assertEqual(t, "event types", transform.EventTypes, s.EventTypes)

	pubSubConfig, err = client.getPubSubSubscription(client.postAction("disable", s).SubscriptionName)
	requireNoError(t, err)
	assertEqual(t, "address while disabled", pubSubConfig.GetPushConfig().GetPushEndpoint(), "")
}

func TestIAMBinding_TracksAccountAndStatus(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createSubscription(newPullBody(calvingEventType))
	eventIDs := client.publishEvents(calvingEventType, 2, "")
	s = client.patchBody(s, object{"event_types": []string{issueOpenedEventType}})
	names := []string{s.DrainingSubscriptionNames[0], s.SubscriptionName}
	assertBindings := func(expected ...string) {
		t.Helper()
		for _, name := range names {
			policy, err := client.pubSub.SubscriptionAdminClient.GetIamPolicy(t.Context(), &iampb.GetIamPolicyRequest{Resource: name})
			requireNoError(t, err)
			var actual []string
			for _, binding := range policy.GetBindings() {
				actual = append(actual, binding.GetRole()+" "+strings.Join(binding.GetMembers(), " "))
			}
			assertEqual(t, "IAM bindings on "+name, actual, expected)
		}
	}
	assertBindings("roles/pubsub.subscriber serviceAccount:" + serviceAccount)
	client.patchBody(s, object{"service_account": "next-" + serviceAccount})
	assertBindings("roles/pubsub.subscriber serviceAccount:next-" + serviceAccount)
	client.postAction("disable", s)
	assertBindings()
	_, err := client.tryPullMessages(names[0])
	assertEqual(t, "a pull while disabled", status.Code(err), codes.PermissionDenied)

	client.advanceClock(day)
	client.postAction("resume", s)
	assertSameIDs(t, "pulled", client.pullEventIDs(s), eventIDs)
	client.advanceClock(5 * time.Minute)
	assertEqual(t, "draining", client.getSubscription(s).DrainingSubscriptionNames, nil)
}

func TestUnacknowledgedPulls_DeadLetterWithoutPause(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createSubscription(newPullBody(calvingEventType))
	var eventIDs []string
	for range 6 {
		eventIDs = append(eventIDs, client.publishEvents(calvingEventType, 1, "")...)
		for range 5 {
			_, err := client.tryPullMessages(s.SubscriptionName)
			requireNoError(t, err)
			client.advanceClock(time.Hour)
		}
	}
	assertSameIDs(t, "failed", client.listFailedEventIDs(""), eventIDs)
	assertEqual(t, "status", client.getSubscription(s).Status, webhooksv1.StatusActive)
	decodeResponse[object](client.redeliverFailure(client.listFailures("")[0]), 202)
	assertSameIDs(t, "redelivered", client.pullEventIDs(s), eventIDs[5:])
}

func TestOfficialClient_ConnectsWithEnvironmentVariables(t *testing.T) {
	apiClient := startSandbox(t, sandbox.Config{})
	for _, variable := range apiClient.sandbox.ListEnvironmentVariables() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	pubSubClient, err := pubsub.NewClient(t.Context(), "partner")
	requireNoError(t, err)
	defer func() { _ = pubSubClient.Close() }()
	s := apiClient.createSubscription(newPullBody(calvingEventType))
	receivedPayloads, receiveResult := make(chan []byte, 200), make(chan error)
	go func() {
		receiveResult <- pubSubClient.Subscriber(s.SubscriptionName).Receive(t.Context(), func(_ context.Context, m *pubsub.Message) {
			receivedPayloads <- m.Data
			m.Ack()
		})
	}()
	eventIDs := apiClient.publishEvents(calvingEventType, 30, "1h")
	var receivedIDs []string
	for range eventIDs {
		receivedIDs = append(receivedIDs, parseEventID(t, <-receivedPayloads))
	}
	assertSameIDs(t, "received", receivedIDs, eventIDs)
	assertEqual(t, "failed deliveries", apiClient.listFailures(""), nil)
	apiClient.postAction("disable", s)
	assertEqual(t, "final stream status", status.Code(<-receiveResult), codes.PermissionDenied)
}

func TestDeletedPubSubSubscription_IsToleratedAndNotRecreated(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	for _, s := range []subscription{client.createActivePush(inboxURL, issueOpenedEventType), client.createSubscription(newPullBody(issueOpenedEventType))} {
		s = client.patchBody(s, object{"event_types": []string{calvingEventType}})
		for _, name := range append(s.DrainingSubscriptionNames, s.SubscriptionName) {
			requireNoError(t, client.pubSub.SubscriptionAdminClient.DeleteSubscription(t.Context(), &pubsubpb.DeleteSubscriptionRequest{Subscription: name}))
		}
		client.publishEvents(calvingEventType, 1, "1d")
		assertEqual(t, "status", client.postAction("resume", client.postAction("disable", s)).Status, webhooksv1.StatusActive)
		_, err := client.getPubSubSubscription(s.SubscriptionName)
		assertEqual(t, "GetSubscription status", status.Code(err), codes.NotFound)
		assertEqual(t, "delete", client.sendRequest("DELETE", "subscriptions/"+s.ID, nil).Code, 204)
		client.sendRequest("GET", "subscriptions/"+s.ID, nil).assertProblem(404, "not-found")
	}
}

func TestSubscriptionLimit_RejectsCreateAndPatch(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createSubscription(newPullBody(calvingEventType))
	pubSubConfig, err := client.getPubSubSubscription(s.SubscriptionName)
	requireNoError(t, err)
	for i := range broker.MaxSubscriptions - 1 {
		requireNoError(t, client.sandbox.AddPubSubSubscription(t.Context(), s.SubscriptionName+"-filler-"+strconv.Itoa(i), pubSubConfig.GetTopic()))
	}
	apiProblem := client.sendRequest("POST", "subscriptions", newPullBody(calvingEventType)).assertProblem(422, "invalid-request")
	assertEqual(t, "problem detail contains the limit", strings.Contains(apiProblem.Detail, "10000"), true)
	client.sendRequest("PATCH", "subscriptions/"+s.ID, object{"event_types": []string{issueOpenedEventType}}).assertProblem(422, "invalid-request")
	assertEqual(t, "subscriptions", listAllItems[subscription](client, "subscriptions?", nil), []subscription{s})
	client.sendRequest("DELETE", "subscriptions/"+s.ID, nil)
	client.createSubscription(newPullBody(calvingEventType))
}
