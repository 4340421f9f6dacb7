package sandbox_test

import (
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
)

func startSandboxWithQuota(t *testing.T, maxEventCount int64) testClient {
	t.Helper()
	client := startSandbox(t, sandbox.Config{})
	client.sandbox.SetQuotaLimit(quota.Usage{EventCount: maxEventCount, ByteCount: 1 << 20})
	return client
}

// assertCapacity requests 1,000 events, and asserts a quota error after expectedCount events.
func (c testClient) assertCapacity(expectedCount, crashPoint string) {
	c.t.Helper()
	_, err := c.newControlClient().PublishEvents(c.t.Context(), sandbox.PublishRequest{Type: calvingEventType, Count: 1000, CrashPoint: crashPoint})
	if expected := ". Events published: " + expectedCount + " of 1000"; err == nil || !strings.HasSuffix(err.Error(), expected) {
		c.t.Fatalf("got %v, expected %q", err, expected)
	}
}

func TestQuota_LimitsUndeliveredEvents(t *testing.T) {
	t.Parallel()
	client := startSandboxWithQuota(t, 20)
	firstSubscription, secondSubscription := client.createSubscription(newPullBody(calvingEventType)), client.createSubscription(newPullBody(calvingEventType))
	client.assertCapacity("10", "")
	ids := client.pullEventIDs(firstSubscription)
	client.assertCapacity("5", "before-publish")
	client.assertCapacity("0", "")
	client.sendRequest("POST", "/sandbox/v1/resends", object{"event_id": ids[0]}).assertProblem(422, "invalid-request")
	client.advanceClock(time.Minute)
	assertEqual(t, "held after the relay", client.getBacklog(secondSubscription).UndeliveredCount, 15)
	client.sendRequest("DELETE", "subscriptions/"+secondSubscription.ID, nil)
	client.assertCapacity("15", "")
	client.advanceClock(8 * day)
	client.assertCapacity("20", "")
}

func TestQuota_ExcludesDeliveredEvents(t *testing.T) {
	t.Parallel()
	client := startSandboxWithQuota(t, 20)
	s := client.createActivePush(inboxURL, calvingEventType)
	ids := client.publishEvents(calvingEventType, 200, "")
	assertSameIDs(t, "delivered", client.listInboxIDs()[s.URL], ids)
}

func TestQuota_AllowsRedeliveryAtLimit(t *testing.T) {
	t.Parallel()
	client := startSandboxWithQuota(t, 5)
	client.createActivePush(inboxURL, calvingEventType)
	client.setInboxStatus(503)
	client.assertCapacity("5", "")
	client.advanceClock(time.Hour)
	client.assertCapacity("0", "")
	failures := client.listFailures("")
	for _, failure := range failures {
		decodeResponse[object](client.redeliverFailure(failure), 202)
	}
	apiProblem := client.redeliverFailure(failures[0]).assertProblem(422, "invalid-request")
	assertEqual(t, "problem detail contains the limit", strings.Contains(apiProblem.Detail, "its limit is 5 or 1 MiB"), true)
	_, err := client.pubSub.TopicAdminClient.Publish(t.Context(), &pubsubpb.PublishRequest{Topic: access.EventsTopic, Messages: []*pubsubpb.PubsubMessage{{Data: []byte("x")}}})
	assertEqual(t, "a publish through Pub/Sub", status.Code(err), codes.FailedPrecondition)
	client.advanceClock(31 * day)
	client.assertCapacity("5", "")
}
