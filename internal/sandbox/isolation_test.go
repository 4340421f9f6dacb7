package sandbox_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestDelivery_FiltersByOrganizationAndType(t *testing.T) {
	t.Parallel()
	ownerClient := startSandbox(t, sandbox.Config{})
	otherClient := ownerClient.cloneWithToken(sandbox.OtherToken, sandbox.OtherOrganizationID)
	ownerPushSubscription, ownerPullSubscription := ownerClient.createActivePush(inboxURL+"ours", calvingEventType), ownerClient.createSubscription(newPullBody(calvingEventType))
	otherPushSubscription, otherPullSubscription := otherClient.createActivePush(inboxURL+"theirs", calvingV2EventType, issueOpenedEventType), otherClient.createSubscription(newPullBody(calvingV2EventType, issueOpenedEventType))

	ownerEventIDs := ownerClient.publishEvents(calvingEventType, 2, "")
	otherEventIDs := slices.Concat(otherClient.publishEvents(calvingV2EventType, 2, ""), otherClient.publishEvents(issueOpenedEventType, 1, ""))
	ownerClient.publishEvents(calvingV2EventType, 1, "")
	ownerClient.publishEvents(issueOpenedEventType, 1, "")
	otherClient.publishEvents(calvingEventType, 1, "")
	ownerClient.advanceClock(time.Hour)

	eventIDsByURL := ownerClient.cloneWithToken(sandbox.PartnerToken, "").listInboxIDs()
	assertSameIDs(t, "owner's pushed events", eventIDsByURL[ownerPushSubscription.URL], ownerEventIDs)
	assertSameIDs(t, "other Organization's pushed events", eventIDsByURL[otherPushSubscription.URL], otherEventIDs)
	assertSameIDs(t, "owner's pulled events", ownerClient.pullEventIDs(ownerPullSubscription), ownerEventIDs)
	assertSameIDs(t, "other Organization's pulled events", otherClient.pullEventIDs(otherPullSubscription), otherEventIDs)
	assertSameIDs(t, "other Organization's inbox items visible to the owner", ownerClient.listInboxIDs()[otherPushSubscription.URL], nil)
}

func TestTokens_AreScopedToOrganization(t *testing.T) {
	t.Parallel()
	ownerClient := startSandbox(t, sandbox.Config{})
	s := ownerClient.createActivePush(inboxURL+"a", calvingEventType)
	ownerClient.setInboxStatus(503)
	ownerClient.publishEvents(calvingEventType, 1, "1h")
	failures := ownerClient.listFailures("")

	otherClient := ownerClient.cloneWithToken(sandbox.OtherToken, sandbox.OrganizationID)
	otherOrganizationClient := ownerClient.cloneWithToken(sandbox.OtherToken, sandbox.OtherOrganizationID)
	readOnlyClient := ownerClient.cloneWithToken(sandbox.ReadToken, sandbox.OrganizationID)
	for _, testCase := range []struct {
		method, path  string
		body          any
		hasResourceID bool
	}{
		{"GET", "subscriptions", nil, false},
		{"POST", "subscriptions", newPullBody(calvingEventType), false},
		{"GET", "failed-deliveries", nil, false},
		{"POST", "/sandbox/v1/events", object{"organization_id": sandbox.OrganizationID, "type": calvingEventType}, false},
		{"GET", "subscriptions/" + s.ID, nil, true},
		{"POST", "/sandbox/v1/checks", object{"organization_id": sandbox.OrganizationID, "url": inboxURL}, false},
		{"PATCH", "subscriptions/" + s.ID, object{"event_types": []string{issueOpenedEventType}}, true},
		{"DELETE", "subscriptions/" + s.ID, nil, true},
		{"POST", "subscriptions/" + s.ID + "/verify", nil, true},
		{"POST", "subscriptions/" + s.ID + "/disable", nil, true},
		{"POST", "subscriptions/" + s.ID + "/resume", nil, true},
		{"POST", "failed-deliveries/" + failures[0].ID + "/redeliver", nil, true},
	} {
		otherClient.sendRequest(testCase.method, testCase.path, testCase.body).assertProblem(404, "not-found")
		ownerClient.cloneWithToken("revoked", sandbox.OrganizationID).sendRequest(testCase.method, testCase.path, testCase.body).assertProblem(401, "unauthenticated")
		if testCase.hasResourceID {
			otherOrganizationClient.sendRequest(testCase.method, testCase.path, testCase.body).assertProblem(404, "not-found")
		}
		if testCase.method == "GET" {
			decodeResponse[object](readOnlyClient.sendRequest(testCase.method, testCase.path, nil), 200)
		} else {
			readOnlyClient.sendRequest(testCase.method, testCase.path, testCase.body).assertProblem(403, "forbidden")
		}
	}
	assertEqual(t, "other Organization's subscriptions", listAllItems[subscription](otherOrganizationClient, "subscriptions?", nil), nil)
	assertEqual(t, "owner's failures listed in the other Organization", otherOrganizationClient.listFailures("subscription_id="+s.ID), nil)

	ownerClient.advanceClock(time.Hour)
	partnerClient := ownerClient.cloneWithToken(sandbox.PartnerToken, sandbox.OrganizationID)
	assertEqual(t, "owner's subscriptions", listAllItems[subscription](partnerClient, "subscriptions?", nil), []subscription{s})
	assertEqual(t, "owner's failures", partnerClient.listFailures(""), failures)
}

func TestRevoke_AffectsOnlyPartnerToken(t *testing.T) {
	t.Parallel()
	ownerClient := startSandbox(t, sandbox.Config{})
	partnerClient := ownerClient.cloneWithToken(sandbox.PartnerToken, sandbox.OrganizationID)
	s := partnerClient.createActivePush(inboxURL+"a", calvingEventType)

	requireNoError(t, partnerClient.newControlClient().RevokeAccess(t.Context(), " "+strings.ToUpper(sandbox.OrganizationID)))
	partnerClient.sendRequest("GET", "subscriptions", nil).assertProblem(404, "not-found")
	partnerClient.sendRequest("GET", "subscriptions/"+s.ID, nil).assertProblem(404, "not-found")
	partnerClient.cloneWithToken(sandbox.PartnerToken, sandbox.OtherOrganizationID).createSubscription(newPullBody(calvingEventType))
	publishedIDs := ownerClient.publishEvents(calvingEventType, 1, "")
	assertSameIDs(t, "still delivered", ownerClient.listInboxIDs()[s.URL], publishedIDs)
	assertEqual(t, "the partner's inbox", partnerClient.listInboxIDs(), nil)

	requireNoError(t, partnerClient.newControlClient().RestoreAccess(t.Context(), sandbox.OrganizationID))
	assertEqual(t, "subscription after access is restored", partnerClient.getSubscription(s), s)
}
