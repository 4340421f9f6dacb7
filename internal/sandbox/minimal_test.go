package sandbox_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func listMembers(o object) string { return strings.Join(slices.Sorted(maps.Keys(o)), " ") }

func TestMinimalAPI_OmitsOptionalFeatures(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{IsMinimal: true})
	body := newPullBody(issueOpenedEventType)
	body["enabled"], body["Enabled"] = false, false
	assertEqual(t, "the status of a create with enabled = false", client.createSubscription(body).Status, webhooksv1.StatusActive)
	s := client.createActivePush(inboxURL, calvingEventType)
	for _, path := range []string{"/webhooks/v1/event-types", "/webhooks/v1/delivery-identity"} {
		decodeResponse[object](client.sendRequest("GET", path, nil), 404)
	}

	patchResponse := client.sendRequest("PATCH", "subscriptions/"+s.ID, object{"event_types": []string{calvingEventType, issueOpenedEventType}}, "If-Match", `"stale"`)
	assertEqual(t, "ETag", patchResponse.Header().Get("ETag"), "")
	const expectedMembers = "created_at created_by event_types id kind organization_id status subscription_name system_version updated_at url verified_at"
	assertEqual(t, "a subscription's members", listMembers(decodeResponse[object](patchResponse, 200)), expectedMembers)
	assertEqual(t, "system_version has the replaced name", strings.Contains(string(client.getSubscription(s).SystemVersion), s.SubscriptionName), true)
	rows := listAllItems[object](client, "subscriptions?kind=push&limit=1", func() {})
	assertEqual(t, "rows, since the filter is ignored", len(rows), 2)
	assertEqual(t, "a row's members", listMembers(rows[1]), expectedMembers)

	client.advanceClock(time.Hour)
	client.setInboxStatus(503)
	assertEqual(t, "a problem", decodeResponse[object](client.sendRequest("POST", "subscriptions/"+s.ID+"/verify", nil), 422),
		object{"title": "Unprocessable Entity", "status": 422.0, "detail": "the receiver returned HTTP 503"})
	decodeResponse[object](client.sendRequest("POST", "subscriptions", "{"), 400)
	ids := client.publishEvents(calvingEventType, 1, "1h")
	failures := listAllItems[object](client, "failed-deliveries?redelivered=true", func() {})
	assertEqual(t, "a failed delivery's members", listMembers(failures[0]), "event_id event_type failed_at id subscription_id")

	client.setInboxStatus(200)
	decodeResponse[object](client.redeliverFailure(client.listFailures("")[0]), 202)
	client.advanceClock(0)
	assertSameIDs(t, "redelivered", client.listInboxIDs()[s.URL], ids)
	eventTypes, err := client.newControlClient().ListEventTypes(t.Context(), calvingEventType)
	requireNoError(t, err)
	assertEqual(t, "the control API's catalog", len(eventTypes), 1)
}
