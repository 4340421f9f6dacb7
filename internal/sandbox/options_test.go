package sandbox_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestRateLimit_SetsRetryAfter(t *testing.T) {
	t.Parallel()
	for _, isMinimal := range []bool{false, true} {
		client := startSandbox(t, sandbox.Config{RateLimit: 1, IsMinimal: isMinimal})
		actual := client.sendRequest("GET", "subscriptions", nil)
		for attempt := 0; actual.Code == http.StatusOK && attempt < 100; attempt++ {
			actual = client.sendRequest("GET", "subscriptions", nil)
		}
		_, hasType := decodeResponse[object](actual, 429)["type"]
		assertEqual(t, "Retry-After, and whether the problem has a type", []any{actual.Header().Get("Retry-After"), hasType}, []any{"1", !isMinimal})
	}
}

func TestDeprecation_SetsResponseHeaders(t *testing.T) {
	t.Parallel()
	pastTime, futureTime := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 1, 0, 0, 0, time.FixedZone("", 3600))
	for expected, config := range map[string]sandbox.Config{
		"|":            {},
		"@1577836800|": {DeprecationTime: pastTime},
		"@1577836800|Fri, 01 Jan 2100 00:00:00 GMT": {DeprecationTime: pastTime, SunsetTime: futureTime, IsMinimal: true},
		"@1577836800|Wed, 01 Jan 2020 00:00:00 GMT": {SunsetTime: pastTime},
	} {
		header := startSandbox(t, config).sendRequest("GET", "/webhooks/v1/event-types", nil).Header()
		assertEqual(t, "Deprecation|Sunset", header.Get("Deprecation")+"|"+header.Get("Sunset"), expected)
	}
}

func TestInbox_RejectsConfiguredEventID(t *testing.T) {
	t.Parallel()
	client := startSandbox(t, sandbox.Config{})
	s := client.createActivePush(inboxURL, calvingEventType)
	client.postAction("disable", s)
	ids := client.publishEvents(calvingEventType, 3, "")
	requireNoError(t, client.newControlClient().SetInbox(t.Context(), sandbox.InboxSettings{Status: new(200), RejectEventID: " " + strings.ToUpper(ids[0])}))
	client.postAction("resume", s)
	client.advanceClock(time.Hour)
	assertSameIDs(t, "accepted", client.listInboxIDs()[s.URL], ids[1:])
	assertSameIDs(t, "failed", client.listFailedEventIDs(""), ids[:1])

	requireNoError(t, client.newControlClient().SetInbox(t.Context(), sandbox.InboxSettings{AcceptEventID: ids[0]}))
	client.redeliverFailure(client.listFailures("")[0])
	assertSameIDs(t, "accepted after redelivery", client.listInboxIDs()[s.URL], ids)
	for _, invalidBody := range []object{{}, {"status": 0}, {"refuse": ids[0], "accept": ids[0]}} {
		client.sendRequest("POST", "/sandbox/v1/inbox", invalidBody).assertProblem(422, "invalid-request")
	}
}

func TestWildcardRoute_PreservesHostAndExcludesInbox(t *testing.T) {
	t.Parallel()
	hosts := make(chan string, 2)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hosts <- r.Host
		echoChallenge(w, r)
	}))
	t.Cleanup(receiver.Close)
	client := startSandbox(t, sandbox.Config{Routes: map[string]string{"*.example.com": receiver.URL}})
	client.createActivePush(inboxURL, calvingEventType)
	client.createActivePush("https://pr-1.preview.example.com/hooks", calvingEventType)
	assertEqual(t, "Host header of the first request", <-hosts, "pr-1.preview.example.com")
}
