package broker_test

import (
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/broker"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	topic              = "projects/p/topics/events"
	subscriptionPrefix = "projects/p/subscriptions/"
	// maxLeaseSeconds is the maximum ack deadline. A shorter deadline could expire in real time during a test.
	maxLeaseSeconds = 600
)

// fixture holds an official Pub/Sub client that is connected to a server with one topic.
type fixture struct {
	*testing.T
	*pubsub.Client
	clock *clock.Clock // Nil for pstest, which supports neither this clock nor IAM.
}

func newFixture(t *testing.T, address string, c *clock.Clock) fixture {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	f := fixture{T: t, clock: c}
	f.requireNoError(err)
	f.Client, err = pubsub.NewClient(t.Context(), "p", option.WithGRPCConn(conn))
	f.requireNoError(err)
	t.Cleanup(func() { _ = f.Close() })
	f.createTopic(topic)
	return f
}

func startBroker(t *testing.T) fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := clock.New()
	server := broker.New(broker.Config{Clock: c, Quota: &quota.Quota{Limit: quota.DefaultLimit}, OnExpiry: func(string) {}}).NewServer()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(c.Stop)
	t.Cleanup(server.Stop)
	return newFixture(t, listener.Addr().String(), c)
}

// runOnBrokerAndPstest calls runTest against the broker and against pstest, the reference implementation.
func runOnBrokerAndPstest(t *testing.T, runTest func(fixture)) {
	t.Parallel()
	t.Run("broker", func(t *testing.T) { runTest(startBroker(t)) })
	t.Run("pstest", func(t *testing.T) {
		server := pstest.NewServerWithAddress("127.0.0.1:0")
		t.Cleanup(func() { _ = server.Close() })
		runTest(newFixture(t, server.Addr, nil))
	})
}

func (f fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) assertEqual(label string, actual, expected any) {
	f.Helper()
	if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("%s (-expected +got):\n%s", label, diff)
	}
}

func (f fixture) createTopic(name string) {
	_, err := f.TopicAdminClient.CreateTopic(f.Context(), &pubsubpb.Topic{Name: name})
	f.requireNoError(err)
}

func (f fixture) createSubscription(id string, config *pubsubpb.Subscription) string {
	f.Helper()
	config.Name, config.AckDeadlineSeconds = subscriptionPrefix+id, maxLeaseSeconds
	if config.Topic == "" {
		config.Topic = topic
	}
	_, err := f.SubscriptionAdminClient.CreateSubscription(f.Context(), config)
	f.requireNoError(err)
	if f.clock != nil {
		policy := &iampb.Policy{Bindings: []*iampb.Binding{{Role: webhook.SubscriberRole, Members: []string{"user:a@example.com"}}}}
		_, err = f.SubscriptionAdminClient.SetIamPolicy(f.Context(), &iampb.SetIamPolicyRequest{Resource: config.Name, Policy: policy})
		f.requireNoError(err)
	}
	return config.Name
}

// publishMessages sends one message per text, with the text as its data and as the attribute "text".
func (f fixture) publishMessages(texts ...string) []string {
	f.Helper()
	request := &pubsubpb.PublishRequest{Topic: topic}
	for _, text := range texts {
		request.Messages = append(request.Messages, &pubsubpb.PubsubMessage{Data: []byte(text), Attributes: map[string]string{"text": text}})
	}
	response, err := f.TopicAdminClient.Publish(f.Context(), request)
	f.requireNoError(err)
	return response.GetMessageIds()
}

// assertPulled asserts that the pulled messages' data equals expected, and returns them keyed by data.
func (f fixture) assertPulled(name string, expected ...string) map[string]*pubsubpb.ReceivedMessage {
	f.Helper()
	response, err := f.SubscriptionAdminClient.Pull(f.Context(), &pubsubpb.PullRequest{Subscription: name, MaxMessages: 100, ReturnImmediately: true}) //nolint:staticcheck // No other field makes an empty pull return at once.
	f.requireNoError(err)
	messages := map[string]*pubsubpb.ReceivedMessage{}
	for _, receivedMessage := range response.GetReceivedMessages() {
		messages[string(receivedMessage.GetMessage().GetData())] = receivedMessage
	}
	f.assertEqual("pulled from "+name, slices.Sorted(maps.Keys(messages)), expected)
	return messages
}

func (f fixture) acknowledgeMessage(name string, m *pubsubpb.ReceivedMessage) {
	f.requireNoError(f.SubscriptionAdminClient.Acknowledge(f.Context(), &pubsubpb.AcknowledgeRequest{Subscription: name, AckIds: []string{m.GetAckId()}}))
}

func (f fixture) setAckDeadline(name string, m *pubsubpb.ReceivedMessage, seconds int32) {
	request := &pubsubpb.ModifyAckDeadlineRequest{Subscription: name, AckIds: []string{m.GetAckId()}, AckDeadlineSeconds: seconds}
	f.requireNoError(f.SubscriptionAdminClient.ModifyAckDeadline(f.Context(), request))
}

func TestPublish_DeliversToMatchingSubscriptions(t *testing.T) {
	runOnBrokerAndPstest(t, func(f fixture) {
		unfilteredName := f.createSubscription("all", &pubsubpb.Subscription{})
		filteredName := f.createSubscription("filtered", &pubsubpb.Subscription{Filter: `attributes.text = "b"`})
		ids := f.publishMessages("a", "b")
		lateSubscriptionName := f.createSubscription("late", &pubsubpb.Subscription{})

		firstMessage := f.assertPulled(unfilteredName, "a", "b")["a"].GetMessage()
		f.assertEqual("ID", firstMessage.GetMessageId(), ids[0])
		f.assertEqual("attributes", firstMessage.GetAttributes(), map[string]string{"text": "a"})
		f.assertEqual("has a publish time", firstMessage.GetPublishTime().IsValid(), true)
		f.assertPulled(filteredName, "b")
		f.assertPulled(lateSubscriptionName)
	})
}

func TestPull_AckRemovesAndNackRequeuesMessage(t *testing.T) {
	runOnBrokerAndPstest(t, func(f fixture) {
		name, otherName := f.createSubscription("own", &pubsubpb.Subscription{}), f.createSubscription("neighbour", &pubsubpb.Subscription{})
		f.publishMessages("acked", "leased", "nacked")
		messages := f.assertPulled(name, "acked", "leased", "nacked")
		f.assertPulled(name)
		f.acknowledgeMessage(name, messages["acked"])
		f.setAckDeadline(name, messages["acked"], 0)
		f.setAckDeadline(name, messages["nacked"], 0)
		f.assertPulled(name, "nacked")
		f.assertPulled(otherName, "acked", "leased", "nacked")
	})
}

func TestPull_HonorsMaxMessagesAndAckDeadline(t *testing.T) {
	runOnBrokerAndPstest(t, func(f fixture) {
		name := f.createSubscription("own", &pubsubpb.Subscription{})
		f.publishMessages("a", "b")
		pullOneMessage := func() []*pubsubpb.ReceivedMessage {
			response, err := f.SubscriptionAdminClient.Pull(f.Context(), &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1})
			f.requireNoError(err)
			return response.GetReceivedMessages()
		}
		firstBatch, secondBatch := pullOneMessage(), pullOneMessage()
		f.assertEqual("sizes", []int{len(firstBatch), len(secondBatch)}, []int{1, 1})
		f.acknowledgeMessage(name, secondBatch[0])
		f.setAckDeadline(name, firstBatch[0], 1)
		var redeliveredMessages []*pubsubpb.ReceivedMessage
		for attemptCount := 0; len(redeliveredMessages) == 0 && attemptCount < 10; attemptCount++ {
			redeliveredMessages = pullOneMessage()
		}
		if len(redeliveredMessages) == 0 {
			f.Fatal("the message was not redelivered after its ack deadline")
		}
		f.assertEqual("ID", redeliveredMessages[0].GetMessage().GetMessageId(), firstBatch[0].GetMessage().GetMessageId())
	})
}

func TestStreamingPull_RedeliversAfterNack(t *testing.T) {
	runOnBrokerAndPstest(t, func(f fixture) {
		name := f.createSubscription("own", &pubsubpb.Subscription{})
		expected := map[string]int{}
		for i := range 20 {
			expected[strconv.Itoa(i)] = 1
		}
		f.publishMessages(slices.Collect(maps.Keys(expected))...)
		expected["7"] = 2

		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		var mu sync.Mutex
		actual, deliveryCount := map[string]int{}, 0
		f.requireNoError(f.Subscriber(name).Receive(ctx, func(_ context.Context, m *pubsub.Message) {
			mu.Lock()
			defer mu.Unlock()
			actual[string(m.Data)]++
			if string(m.Data) == "7" && actual["7"] == 1 {
				m.Nack()
			} else {
				m.Ack()
			}
			deliveryCount++
			if deliveryCount == 21 {
				cancel()
			}
		}))
		f.assertEqual("deliveries", actual, expected)
	})
}

func TestMissingAndDuplicateNames_ReturnErrors(t *testing.T) {
	runOnBrokerAndPstest(t, func(f fixture) {
		adminClient, name := f.SubscriptionAdminClient, f.createSubscription("own", &pubsubpb.Subscription{})
		_, err := adminClient.CreateSubscription(f.Context(), &pubsubpb.Subscription{Name: name, Topic: topic, AckDeadlineSeconds: 10})
		f.assertEqual("duplicate create", status.Code(err), codes.AlreadyExists)
		_, err = f.TopicAdminClient.Publish(f.Context(), &pubsubpb.PublishRequest{Topic: topic + "-missing"})
		f.assertEqual("publish to a nonexistent topic", status.Code(err), codes.NotFound)
		f.requireNoError(adminClient.DeleteSubscription(f.Context(), &pubsubpb.DeleteSubscriptionRequest{Subscription: name}))
		_, err = adminClient.Pull(f.Context(), &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1})
		f.assertEqual("a pull after the delete", status.Code(err), codes.NotFound)
	})
}
