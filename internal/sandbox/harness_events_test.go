package sandbox_test

import (
	"encoding/json"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func (c testClient) newControlClient() sandbox.Control {
	return sandbox.Control{Endpoint: c.sandbox.Endpoint(), Token: c.token}
}

func (c testClient) publishEvents(eventType string, count int, interval string) []string {
	c.t.Helper()
	ids, err := c.newControlClient().PublishEvents(c.t.Context(), sandbox.PublishRequest{OrganizationID: c.organizationID, Type: eventType, Count: count, Interval: interval})
	requireNoError(c.t, err)
	return ids
}

func (c testClient) advanceClock(duration time.Duration) time.Time {
	c.t.Helper()
	now, err := c.newControlClient().AdvanceClock(c.t.Context(), duration)
	requireNoError(c.t, err)
	return now
}

func (c testClient) setInboxStatus(status int) {
	c.t.Helper()
	requireNoError(c.t, c.newControlClient().SetInboxStatus(c.t.Context(), status))
}

func parseEventID(t testingT, event []byte) string {
	t.Helper()
	var fields struct{ ID string }
	requireNoError(t, json.Unmarshal(event, &fields))
	return fields.ID
}

// listInboxIDs returns the IDs of the events that the inbox acknowledged, keyed by push URL.
func (c testClient) listInboxIDs() map[string][]string {
	c.t.Helper()
	items, err := c.newControlClient().ListInboxItems(c.t.Context())
	requireNoError(c.t, err)
	ids := map[string][]string{}
	for _, item := range items {
		ids[item.URL] = append(ids[item.URL], parseEventID(c.t, item.Event))
	}
	return ids
}

func (c testClient) tryPullMessages(name string) ([]*pubsubpb.ReceivedMessage, error) {
	request := &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1000, ReturnImmediately: true} //nolint:staticcheck // No other field makes an empty pull return at once.
	response, err := c.pubSub.SubscriptionAdminClient.Pull(c.t.Context(), request)
	return response.GetReceivedMessages(), err
}

// pullEventIDs pulls and acknowledges every ready message of the current and draining Pub/Sub subscriptions.
func (c testClient) pullEventIDs(s subscription) (ids []string) {
	c.t.Helper()
	s = c.getSubscription(s)
	for _, name := range append(s.DrainingSubscriptionNames, s.SubscriptionName) {
		messages, err := c.tryPullMessages(name)
		requireNoError(c.t, err)
		ackRequest := &pubsubpb.AcknowledgeRequest{Subscription: name}
		for _, receivedMessage := range messages {
			ids, ackRequest.AckIds = append(ids, parseEventID(c.t, receivedMessage.GetMessage().GetData())), append(ackRequest.AckIds, receivedMessage.GetAckId())
		}
		requireNoError(c.t, c.pubSub.SubscriptionAdminClient.Acknowledge(c.t.Context(), ackRequest))
	}
	return ids
}

func (c testClient) getPubSubSubscription(name string) (*pubsubpb.Subscription, error) {
	return c.pubSub.SubscriptionAdminClient.GetSubscription(c.t.Context(), &pubsubpb.GetSubscriptionRequest{Subscription: name})
}
