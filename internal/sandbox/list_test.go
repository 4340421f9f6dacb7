package sandbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestList_PaginationSurvivesInsertsAndDeletes(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	var createdSubscriptions []subscription
	addSubscription := func() {
		createdSubscriptions = append(createdSubscriptions, client.createSubscription(newPullBody(issueOpenedEventType)))
	}
	for range 7 {
		addSubscription()
	}
	deletedCount := 0
	listedSubscriptions := listAllItems[subscription](client, "subscriptions?limit=3", func() {
		addSubscription()
		client.sendRequest("DELETE", "subscriptions/"+createdSubscriptions[deletedCount].ID, nil)
		deletedCount++
	})
	assertEqual(t, "subscriptions, oldest first", listedSubscriptions, createdSubscriptions)

	client.createActivePush(inboxURL+"a", calvingEventType)
	client.setInboxStatus(503)
	eventIDs := client.publishEvents(calvingEventType, 10, "5m")
	slices.Reverse(eventIDs)
	var failedEventIDs []string
	for _, failure := range listAllItems[webhooksv1.FailedDelivery](client, "failed-deliveries?limit=3", func() { client.publishEvents(calvingEventType, 2, "5m") }) {
		failedEventIDs = append(failedEventIDs, failure.EventID)
	}
	assertEqual(t, "failed deliveries, newest first", failedEventIDs, eventIDs)
	assertEqual(t, "event types", len(listAllItems[webhooksv1.EventType](client, "/webhooks/v1/event-types?limit=2", func() {})), 7)
}

func TestList_AppliesFilters(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	firstSubscription, secondSubscription := client.createActivePush(inboxURL, calvingEventType), client.createActivePush(inboxURL, issueOpenedEventType)
	pullSubscription := client.postAction("disable", client.createSubscription(newPullBody(calvingEventType)))
	for query, expected := range map[string][]subscription{
		"kind=push":                        {firstSubscription, secondSubscription},
		"status=disabled":                  {pullSubscription},
		"event_type=Calving.Registered.v1": {firstSubscription, pullSubscription},
		"kind=pull&status=active":          nil,
	} {
		assertEqual(t, query, listAllItems[subscription](client, "subscriptions?limit=1&"+query, func() {}), expected)
	}

	client.setInboxStatus(503)
	eventIDs := slices.Concat(client.publishEvents(calvingEventType, 2, "1h"), client.publishEvents(issueOpenedEventType, 1, "1h"))
	medianFailureTime := client.listFailures("")[1].FailedAt.Format(time.RFC3339Nano)
	for query, expected := range map[string][]string{
		"subscription_id=" + firstSubscription.ID:              eventIDs[:2],
		"subscription_id=" + uuid.New().String():               nil,
		"event_type=" + issueOpenedEventType:                   eventIDs[2:],
		"since=" + medianFailureTime:                           eventIDs[1:],
		"until=" + medianFailureTime:                           eventIDs[:1],
		fmt.Sprintf("since=%s&until=%[1]s", medianFailureTime): nil,
	} {
		assertSameIDs(t, query, client.listFailedEventIDs(query), expected)
	}
}
