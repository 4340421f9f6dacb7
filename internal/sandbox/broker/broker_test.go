package broker_test

import (
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// These tests cover the features that pstest doesn't implement.

func (f fixture) advanceClock(d time.Duration) {
	f.requireNoError(f.clock.AdvanceTime(f.Context(), d, func() error { return nil }))
}

func (f fixture) createDeadLetterSubscription() (name string, policy *pubsubpb.DeadLetterPolicy) {
	f.createTopic(topic + "-dead")
	return f.createSubscription("dead", &pubsubpb.Subscription{Topic: topic + "-dead"}), &pubsubpb.DeadLetterPolicy{DeadLetterTopic: topic + "-dead"}
}

func newTransforms(code string) []*pubsubpb.MessageTransform {
	return []*pubsubpb.MessageTransform{{Transform: &pubsubpb.MessageTransform_JavascriptUdf{
		JavascriptUdf: &pubsubpb.JavaScriptUDF{FunctionName: "f", Code: code},
	}}}
}

func TestNack_BacksOffExponentiallyThenDeadLetters(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	deadLetterName, policy := f.createDeadLetterSubscription()
	name := f.createSubscription("own", &pubsubpb.Subscription{DeadLetterPolicy: policy, RetryPolicy: &pubsubpb.RetryPolicy{MinimumBackoff: durationpb.New(2 * time.Minute)}})
	f.publishMessages("a")
	for i, backoffMinutes := range []int{2, 4, 8, 10} {
		receivedMessage := f.assertPulled(name, "a")["a"]
		f.assertEqual("attempt", receivedMessage.GetDeliveryAttempt(), int32(i+1))
		f.setAckDeadline(name, receivedMessage, 0)
		f.advanceClock(time.Duration(backoffMinutes-1) * time.Minute)
		f.assertPulled(name)
		f.advanceClock(time.Minute)
	}
	publishTime := f.assertPulled(name, "a")["a"].GetMessage().GetPublishTime().AsTime()
	f.advanceClock(time.Hour)
	f.assertPulled(name)
	f.assertEqual("attributes", f.assertPulled(deadLetterName, "a")["a"].GetMessage().GetAttributes(), map[string]string{
		"text": "a",
		"CloudPubSubDeadLetterSourceSubscription":        "own",
		"CloudPubSubDeadLetterSourceSubscriptionProject": "p",
		"CloudPubSubDeadLetterSourceDeliveryCount":       "5",
		"CloudPubSubDeadLetterSourceTopicPublishTime":    publishTime.Format(time.RFC3339Nano),
	})
}

func TestModifyAckDeadline_IgnoresStaleLease(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	name := f.createSubscription("own", &pubsubpb.Subscription{})
	f.publishMessages("a")
	staleLease := f.assertPulled(name, "a")["a"]
	f.advanceClock(maxLeaseSeconds * time.Second)
	f.setAckDeadline(name, f.assertPulled(name, "a")["a"], maxLeaseSeconds)
	f.setAckDeadline(name, staleLease, 0)
	f.advanceClock(5 * time.Minute)
	f.assertPulled(name)
	f.acknowledgeMessage(name, staleLease)
	f.advanceClock(time.Hour)
	f.assertPulled(name)
}

func TestTransform_ModifiesDropsOrDeadLetters(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	deadLetterName, policy := f.createDeadLetterSubscription()
	untransformedName := f.createSubscription("plain", &pubsubpb.Subscription{})
	name := f.createSubscription("own", &pubsubpb.Subscription{DeadLetterPolicy: policy, MessageTransforms: newTransforms(`function f(message, metadata) {
		if (message.data === "drop") return null;
		if (message.data === "throw") throw new Error();
		if (message.data === "recurse") return f(message);
		while (message.data === "spin") {}
		message.data += metadata.message_id;
		message.attributes.text = "changed";
		return message;
	}`)})
	ids := f.publishMessages("drop", "throw", "recurse", "spin", "keep")
	f.assertPulled(name, "keep"+ids[4])
	f.assertPulled(deadLetterName, "recurse", "spin", "throw")
	unmodifiedMessage := f.assertPulled(untransformedName, "drop", "keep", "recurse", "spin", "throw")["keep"]
	f.assertEqual("the other subscription's attribute", unmodifiedMessage.GetMessage().GetAttributes()["text"], "keep")
}

func TestUpdateSubscription_AppliesMaskAtomically(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	_, policy := f.createDeadLetterSubscription()
	name := f.createSubscription("own", &pubsubpb.Subscription{DeadLetterPolicy: policy})
	updateSubscription := func(config *pubsubpb.Subscription, paths ...string) (*pubsubpb.Subscription, error) {
		config.Name = name
		request := &pubsubpb.UpdateSubscriptionRequest{Subscription: config, UpdateMask: &fieldmaskpb.FieldMask{Paths: paths}}
		return f.SubscriptionAdminClient.UpdateSubscription(f.Context(), request)
	}
	for path, test := range map[string]struct {
		config   *pubsubpb.Subscription
		expected codes.Code
	}{
		"filter":               {&pubsubpb.Subscription{Filter: `attributes.a = "b"`}, codes.InvalidArgument},
		"message_transforms":   {&pubsubpb.Subscription{MessageTransforms: newTransforms("function g() {}")}, codes.InvalidArgument},
		"ack_deadline_seconds": {&pubsubpb.Subscription{AckDeadlineSeconds: 601}, codes.InvalidArgument},
		"dead_letter_policy":   {&pubsubpb.Subscription{DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: topic + "-missing"}}, codes.NotFound},
	} {
		_, err := updateSubscription(test.config, path)
		f.assertEqual("updating "+path, status.Code(err), test.expected)
	}

	f.publishMessages("old")
	f.advanceClock(2 * time.Hour)
	f.publishMessages("new")
	updatedSubscription, err := updateSubscription(&pubsubpb.Subscription{MessageRetentionDuration: durationpb.New(time.Hour), AckDeadlineSeconds: 60}, "message_retention_duration", "dead_letter_policy")
	f.requireNoError(err)
	f.assertEqual("ack deadline", updatedSubscription.GetAckDeadlineSeconds(), int32(maxLeaseSeconds))
	f.assertEqual("has a dead-letter policy", updatedSubscription.GetDeadLetterPolicy() != nil, false)
	f.assertPulled(name, "new")

	_, err = f.SubscriptionAdminClient.CreateSubscription(f.Context(), &pubsubpb.Subscription{Name: subscriptionPrefix + "ordered", Topic: topic, EnableMessageOrdering: true})
	f.assertEqual("unsupported setting", status.Code(err), codes.Unimplemented)
}

// The expected status codes match Google's Pub/Sub emulator.
func TestInvalidRequests_ReturnInvalidArgument(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	adminClient := f.SubscriptionAdminClient
	for name, config := range map[string]*pubsubpb.Subscription{
		"a push endpoint without a scheme": {PushConfig: &pubsubpb.PushConfig{PushEndpoint: "not a url"}},
		"a push endpoint without a host":   {PushConfig: &pubsubpb.PushConfig{PushEndpoint: "https:///path"}},
		"a minimum backoff above the maximum": {
			RetryPolicy: &pubsubpb.RetryPolicy{MinimumBackoff: durationpb.New(time.Minute), MaximumBackoff: durationpb.New(time.Second)},
		},
	} {
		config.Name, config.Topic = subscriptionPrefix+"invalid", topic
		_, err := adminClient.CreateSubscription(f.Context(), config)
		f.assertEqual(name, status.Code(err), codes.InvalidArgument)
	}
	_, err := adminClient.GetSubscription(f.Context(), &pubsubpb.GetSubscriptionRequest{Subscription: "malformed"})
	f.assertEqual("a malformed subscription name", status.Code(err), codes.InvalidArgument)
	_, err = f.TopicAdminClient.GetTopic(f.Context(), &pubsubpb.GetTopicRequest{Topic: "malformed"})
	f.assertEqual("a malformed topic name", status.Code(err), codes.InvalidArgument)
}

func TestPublish_AcceptsFiveMegabytes(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	name := f.createSubscription("own", &pubsubpb.Subscription{})
	_, err := f.TopicAdminClient.Publish(f.Context(), &pubsubpb.PublishRequest{Topic: topic, Messages: []*pubsubpb.PubsubMessage{{Data: make([]byte, 5<<20)}}})
	f.requireNoError(err)
	response, err := f.SubscriptionAdminClient.Pull(f.Context(), &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1}, gax.WithGRPCOptions(grpc.MaxCallRecvMsgSize(6<<20)))
	f.requireNoError(err)
	f.assertEqual("pulled bytes", len(response.GetReceivedMessages()[0].GetMessage().GetData()), 5<<20)
}

func TestStreamingPull_HandlesKeepalivesAndFlowControl(t *testing.T) {
	t.Parallel()
	f := startBroker(t)
	name := f.createSubscription("own", &pubsubpb.Subscription{})
	f.publishMessages("a", "b", "c")
	stream, err := f.SubscriptionAdminClient.StreamingPull(f.Context())
	f.requireNoError(err)
	exchangeMessages := func(request *pubsubpb.StreamingPullRequest, expectedCount int) []*pubsubpb.ReceivedMessage {
		f.requireNoError(stream.Send(request))
		response, err := stream.Recv()
		f.requireNoError(err)
		f.assertEqual("messages", len(response.GetReceivedMessages()), expectedCount)
		return response.GetReceivedMessages()
	}
	messages := exchangeMessages(&pubsubpb.StreamingPullRequest{Subscription: name, StreamAckDeadlineSeconds: maxLeaseSeconds, MaxOutstandingMessages: 2, ProtocolVersion: 1}, 2)
	f.advanceClock(time.Hour) // Streaming leases use the wall clock, so none expires.
	exchangeMessages(&pubsubpb.StreamingPullRequest{}, 0)
	exchangeMessages(&pubsubpb.StreamingPullRequest{AckIds: []string{messages[0].GetAckId()}}, 1)

	f.requireNoError(f.SubscriptionAdminClient.DeleteSubscription(f.Context(), &pubsubpb.DeleteSubscriptionRequest{Subscription: name}))
	_, err = stream.Recv()
	f.assertEqual("final stream status", status.Code(err), codes.NotFound)
}
