package sandbox_test

import (
	"net/http"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func (c testClient) getBacklog(s subscription) access.Backlog {
	c.t.Helper()
	backlog, err := c.sandbox.GetBacklog(webhook.Ref{OrganizationID: s.OrganizationID, ID: s.ID})
	requireNoError(c.t, err)
	return backlog
}

func TestGetBacklog_SumsCurrentAndDraining(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createSubscription(newPullBody(calvingEventType))
	assertEqual(t, "empty", client.getBacklog(s), access.Backlog{})

	earliestPublishTime := client.advanceClock(0)
	client.publishEvents(calvingEventType, 2, "")
	latestPublishTime := client.advanceClock(0)
	client.publishEvents(issueOpenedEventType, 1, "1h")
	client.cloneWithToken(sandbox.OtherToken, sandbox.OtherOrganizationID).publishEvents(calvingEventType, 1, "")
	client.patchBody(s, object{"event_types": []string{issueOpenedEventType}})
	client.publishEvents(issueOpenedEventType, 3, "")
	_, err := client.tryPullMessages(client.getSubscription(s).SubscriptionName)
	requireNoError(t, err)
	actual := client.getBacklog(s)
	assertEqual(t, "ready and leased count", actual.UndeliveredCount, 5)
	if actual.OldestPublishedAt.Before(earliestPublishTime) || actual.OldestPublishedAt.After(latestPublishTime) {
		t.Errorf("OldestPublishedAt = %s, expected from %s to %s", actual.OldestPublishedAt, earliestPublishTime, latestPublishTime)
	}

	client.advanceClock(7*day - 30*time.Minute)
	assertEqual(t, "after the first two expired", client.getBacklog(s).UndeliveredCount, 3)
	client.pullEventIDs(s)
	assertEqual(t, "acknowledged", client.getBacklog(s), access.Backlog{})
}

func TestGetBacklog_CountsUnrecordedDeadLetters(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL, calvingEventType)
	const deadLetterSubscriptionName = "projects/moonitoring-sandbox/subscriptions/access-dead-letters"
	deadLetterSubscription, err := client.getPubSubSubscription(deadLetterSubscriptionName)
	requireNoError(t, err)
	setPushConfig := func(config *pubsubpb.PushConfig) {
		requireNoError(t, client.pubSub.SubscriptionAdminClient.ModifyPushConfig(t.Context(), &pubsubpb.ModifyPushConfigRequest{Subscription: deadLetterSubscriptionName, PushConfig: config}))
	}
	getCounts := func() []int { return []int{client.getBacklog(s).UndeliveredCount, len(client.listFailures(""))} }

	setPushConfig(nil)
	client.setInboxStatus(500)
	client.publishEvents(calvingEventType, 2, "")
	backlogDuringBackoff := client.getBacklog(s)
	assertEqual(t, "counts during backoff", getCounts(), []int{2, 0})
	client.patchBody(s, object{"event_types": []string{issueOpenedEventType}})
	client.advanceClock(time.Hour)
	assertEqual(t, "on the dead-letter topic", client.getBacklog(s), backlogDuringBackoff)
	setPushConfig(deadLetterSubscription.GetPushConfig())
	client.advanceClock(0)
	assertEqual(t, "recorded", getCounts(), []int{0, 2})
	setPushConfig(nil) // Keeps the counts constant if the redelivery's retries elapse in real time.
	client.redeliverFailure(client.listFailures("")[0])
	assertEqual(t, "redelivered", getCounts(), []int{1, 2})
}

func TestDateHeader_UsesSandboxClock(t *testing.T) {
	t.Parallel()
	client := startUnvalidatedSandbox(t, sandbox.Config{})
	now := client.advanceClock(10 * day).Truncate(time.Second)
	for _, target := range []string{"subscriptions", "/nowhere", "/.well-known/openid-configuration"} {
		date, err := http.ParseTime(client.sendRequest("GET", target, nil).Header().Get("Date"))
		if err != nil || date.Before(now) || date.After(client.advanceClock(0)) {
			t.Errorf("%s: Date = %s (%v), expected approximately %s", target, date, err, now)
		}
	}
}
