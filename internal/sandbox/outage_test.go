package sandbox_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestOutage_ResumeAndRedeliveryRecoverAllEvents(t *testing.T) {
	t.Parallel()
	var output bytes.Buffer
	client := startSandbox(t, sandbox.Config{Log: slog.New(slog.NewTextHandler(&output, nil))})
	failingSubscription := client.createActivePush(inboxURL+"broken?key=hidden", calvingEventType)
	otherPullSubscription := client.createSubscription(newPullBody(calvingEventType))
	otherPushSubscription := client.postAction("disable", client.createActivePush(inboxURL+"neighbour", calvingEventType))

	client.setInboxStatus(503)
	eventIDs := client.publishEvents(calvingEventType, 30, "1h")
	failingSubscription = client.getSubscription(failingSubscription)
	assertEqual(t, "status", failingSubscription.Status, webhooksv1.StatusPaused)
	assertEqual(t, "PausedReason contains the threshold", strings.Contains(failingSubscription.PausedReason, "24 hours"), true)
	assertSameIDs(t, "failed deliveries", client.listFailedEventIDs(""), eventIDs[:25])
	failures := client.listFailures("")
	client.redeliverFailure(failures[0]).assertProblem(409, "wrong-status")
	client.sendRequest("POST", "subscriptions/"+failingSubscription.ID+"/resume", nil).assertProblem(422, "verification-failed")
	assertEqual(t, "after a failed resume", client.getSubscription(failingSubscription), failingSubscription)

	client.setInboxStatus(200)
	client.postAction("resume", otherPushSubscription)
	assertEqual(t, "reason after the resume", client.postAction("resume", failingSubscription).PausedReason, "")
	assertSameIDs(t, "held events", client.listInboxIDs()[failingSubscription.URL], eventIDs[25:])
	for _, failure := range failures {
		assertEqual(t, "attempts", failure.Attempts, 5)
		decodeResponse[object](client.redeliverFailure(failure), 202)
	}
	client.advanceClock(2 * day)
	assertSameIDs(t, "all delivered events", client.listInboxIDs()[failingSubscription.URL], eventIDs)
	assertSameIDs(t, "the other push subscription's events", client.listInboxIDs()[otherPushSubscription.URL], eventIDs)
	assertSameIDs(t, "the pull subscription's events", client.pullEventIDs(otherPullSubscription), eventIDs)
	assertEqual(t, "not redelivered", client.listFailures("redelivered=false"), nil)
	assertEqual(t, "status", client.getSubscription(failingSubscription).Status, webhooksv1.StatusActive)

	requireNoError(t, client.sandbox.Close())
	for line, expectedCount := range map[string]int{"notice to the owner": 1, `msg="dead letter"`: 25, `msg="delivery failed"`: 125, "msg=delivered": 60, "hidden": 0} {
		assertEqual(t, "lines with "+line, strings.Count(output.String(), line), expectedCount)
	}
}

func TestPause_Requires24HoursOfContinuousFailures(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		simulateOutage func(testClient, subscription)
		expected       webhooksv1.Status
	}{
		"one failure, then no events": {func(client testClient, _ subscription) { client.publishEvents(calvingEventType, 1, "3d") }, webhooksv1.StatusActive},
		"23 hours of failures":        {func(client testClient, _ subscription) { client.publishEvents(calvingEventType, 24, "1h") }, webhooksv1.StatusActive},
		"failures 12 hours apart":     {func(client testClient, _ subscription) { client.publishEvents(calvingEventType, 3, "12h") }, webhooksv1.StatusPaused},
		"failures 13 hours apart":     {func(client testClient, _ subscription) { client.publishEvents(calvingEventType, 6, "13h") }, webhooksv1.StatusActive},
		"successful push between failures": {func(client testClient, _ subscription) {
			client.publishEvents(calvingEventType, 4, "5h")
			client.setInboxStatus(204)
			client.publishEvents(calvingEventType, 1, "")
			client.setInboxStatus(503)
			client.publishEvents(calvingEventType, 4, "5h")
		}, webhooksv1.StatusActive},
		"resume between failures": {func(client testClient, s subscription) {
			client.publishEvents(calvingEventType, 4, "5h")
			client.setInboxStatus(200)
			client.postAction("resume", client.postAction("disable", s))
			client.setInboxStatus(503)
			client.publishEvents(calvingEventType, 4, "5h")
		}, webhooksv1.StatusActive},
		"patch between failures": {func(client testClient, s subscription) {
			client.publishEvents(calvingEventType, 4, "5h")
			client.patchBody(s, object{"event_types": []string{issueOpenedEventType}})
			client.publishEvents(issueOpenedEventType, 4, "5h")
		}, webhooksv1.StatusPaused},
	} {
		t.Run(name, func(t *testing.T) {
			client := startSandbox(t, sandbox.Config{})
			s := client.createActivePush(inboxURL+"a", calvingEventType)
			client.setInboxStatus(503)
			test.simulateOutage(client, s)
			client.advanceClock(day)
			assertEqual(t, "status", client.getSubscription(s).Status, test.expected)
		})
	}
}

func TestHeldEvents_ExpireAfterSevenDays(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	pushSubscription, pullSubscription := client.createSubscription(newPushBody(inboxURL+"a", calvingEventType)), client.createSubscription(newPullBody(calvingEventType))
	client.publishEvents(calvingEventType, 1, "2m")
	retainedEventIDs := client.publishEvents(calvingEventType, 1, "")
	client.advanceClock(7*day - time.Minute)
	assertEqual(t, "pushed before the verification", client.listInboxIDs(), nil)
	client.postAction("verify", pushSubscription)
	assertSameIDs(t, "pushed", client.listInboxIDs()[pushSubscription.URL], retainedEventIDs)
	assertSameIDs(t, "pulled", client.pullEventIDs(pullSubscription), retainedEventIDs)
	assertEqual(t, "failed deliveries", client.listFailures(""), nil)
}

func TestFailedDeliveries_ExpireAfterThirtyDays(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	client.createActivePush(inboxURL+"a", calvingEventType)
	client.setInboxStatus(500)
	client.publishEvents(calvingEventType, 1, "1h")
	failures := client.listFailures("")
	assertEqual(t, "retention period", failures[0].ExpiresAt.Sub(failures[0].FailedAt), 30*day)
	client.advanceClock(failures[0].ExpiresAt.Sub(client.advanceClock(0)) - time.Minute)
	assertEqual(t, "one minute before expiry", client.listFailures(""), failures)
	client.advanceClock(time.Minute)
	assertEqual(t, "at the expiry", client.listFailures(""), nil)
	client.redeliverFailure(failures[0]).assertProblem(404, "not-found")
}

func TestPatch_WhilePausedPreservesEvents(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL+"old", calvingEventType)
	client.setInboxStatus(503)
	heldEventIDs := client.publishEvents(calvingEventType, 30, "1h")[25:]
	var replacedNames []string
	for _, eventType := range []string{issueOpenedEventType, calvingV2EventType} {
		replacedNames = append(replacedNames, s.SubscriptionName)
		s = client.patchBody(s, object{"event_types": []string{eventType}})
		client.advanceClock(time.Hour)
		heldEventIDs = append(heldEventIDs, client.publishEvents(eventType, 2, "1h")...)
		client.publishEvents(calvingEventType, 1, "")
	}
	s = client.patchBody(s, object{"url": inboxURL + "new"})
	assertEqual(t, "status", s.Status, webhooksv1.StatusPaused)
	assertEqual(t, "draining", s.DrainingSubscriptionNames, replacedNames)

	client.setInboxStatus(200)
	client.postAction("resume", s)
	client.advanceClock(time.Hour)
	assertSameIDs(t, "at the new address", client.listInboxIDs()[s.URL], heldEventIDs)
	s = client.getSubscription(s)
	assertEqual(t, "draining", s.DrainingSubscriptionNames, nil)
	for _, name := range replacedNames {
		_, err := client.getPubSubSubscription(name)
		assertEqual(t, "reading "+name, status.Code(err), codes.NotFound)
		assertEqual(t, "system_version contains "+name, bytes.Contains(s.SystemVersion, []byte(name)), true)
	}

	failure := client.listFailures("")[0]
	decodeResponse[object](client.redeliverFailure(failure), 202)
	assertSameIDs(t, "with a redelivery of a removed type", client.listInboxIDs()[s.URL], append(heldEventIDs, failure.EventID))
}

func TestPatch_DuringPublishPreservesEvents(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createSubscription(newPullBody(calvingEventType))
	var eventIDs []string
	var publishErr error
	publishDone := make(chan struct{})
	go func() {
		defer close(publishDone)
		eventIDs, publishErr = client.newControlClient().PublishEvents(t.Context(), sandbox.PublishRequest{Type: calvingEventType, Count: 200, Interval: "2s"})
	}()
	for i := range 10 {
		client.patchBody(s, object{"event_types": []string{calvingEventType, []string{issueOpenedEventType, calvingV2EventType}[i%2]}})
	}
	<-publishDone
	requireNoError(t, publishErr)
	assertSameIDs(t, "pulled", slices.Compact(slices.Sorted(slices.Values(client.pullEventIDs(s)))), eventIDs)
}

func TestDeadLetter_RecordedForReplacedSubscription(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL+"a", calvingEventType)
	client.setInboxStatus(503)
	eventIDs := client.publishEvents(calvingEventType, 1, "")
	client.patchBody(s, object{"event_types": []string{issueOpenedEventType}})
	client.advanceClock(time.Hour)
	assertSameIDs(t, "failed", client.listFailedEventIDs("subscription_id="+s.ID), eventIDs)

	decodeResponse[object](client.redeliverFailure(client.listFailures("")[0]), 202)
	client.advanceClock(time.Hour)
	assertSameIDs(t, "failed again", client.listFailedEventIDs("redelivered=false"), eventIDs)
	assertSameIDs(t, "redelivered", client.listFailedEventIDs("redelivered=true"), eventIDs)

	assertEqual(t, "delete", client.sendRequest("DELETE", "subscriptions/"+s.ID, nil).Code, 204)
	assertEqual(t, "after the delete", client.listFailures(""), nil)
}

func TestSlowReceiver_DoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	requestReceived, releaseChannel := make(chan struct{}, 100), make(chan struct{})
	defer close(releaseChannel)
	client := startRoutedSandbox(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stuck" || !echoChallenge(w, r) {
			requestReceived <- struct{}{}
			<-releaseChannel
		}
	})
	client.createActivePush("https://hooks.example.com/slow", calvingEventType)
	blockedSubscription := client.createSubscription(newPushBody("https://hooks.example.com/stuck", calvingEventType))
	verifyResponses := make(chan response, 1)
	go func() {
		verifyResponses <- client.sendRequest("POST", "subscriptions/"+blockedSubscription.ID+"/verify", nil)
	}()
	t.Cleanup(func() { <-verifyResponses })
	<-requestReceived

	fastSubscription := client.createActivePush(inboxURL+"quick", calvingEventType)
	eventIDs := client.publishEvents(calvingEventType, 40, "")
	assertSameIDs(t, "events at the fast receiver", client.listInboxIDs()[fastSubscription.URL], eventIDs)
	assertEqual(t, "disabling during a challenge", client.postAction("disable", blockedSubscription).Status, webhooksv1.StatusDisabled)
	assertEqual(t, "completed challenge count", len(verifyResponses), 0)
}
