package sandbox_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestChallengesAndPushes_AreSignedAndRouted(t *testing.T) {
	t.Parallel()
	type receivedRequest struct {
		address, token string
		body           object
	}
	receivedRequests := make(chan receivedRequest, 10)
	client := startRoutedSandbox(t, func(w http.ResponseWriter, r *http.Request) {
		a := receivedRequest{address: "https://" + r.Host + r.RequestURI, token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
		if !echoChallenge(w, r) {
			_ = json.NewDecoder(r.Body).Decode(&a.body)
		}
		receivedRequests <- a
	})
	identity := decodeResponse[webhooksv1.DeliveryIdentity](client.sendRequest("GET", "/webhooks/v1/delivery-identity", nil), 200)
	provider, err := oidc.NewProvider(t.Context(), identity.Issuer)
	requireNoError(t, err)
	const address = "https://hooks.example.com:8443/a%2Fb?key=c%26d"
	receiveRequest := func(audience string) object {
		a := <-receivedRequests
		assertEqual(t, "address", a.address, address)
		token, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(t.Context(), a.token)
		requireNoError(t, err)
		var claims object
		requireNoError(t, token.Claims(&claims))
		assertEqual(t, "e-mail", []any{claims["email"], claims["email_verified"]}, []any{identity.ServiceAccount, true})
		return a.body
	}

	client.advanceClock(2 * day) // Token timestamps must use the wall clock.
	s := client.createActivePush(address, calvingEventType)
	receiveRequest(address)
	client.patchBody(s, object{"audience": "herd"})
	receiveRequest("herd")
	client.publishEvents(calvingEventType, 1, "")
	body := receiveRequest("herd")
	message := body["message"].(object)
	assertEqual(t, "envelope", []any{body["subscription"], body["deliveryAttempt"]}, []any{s.SubscriptionName, 1.0})
	assertEqual(t, "attributes", message["attributes"], any(object{
		"content-type": "application/cloudevents+json", "Content-Type": "application/cloudevents+json",
		"organization_id": sandbox.OrganizationID, "event_type": calvingEventType,
	}))
	assertEqual(t, "camelCase and snake_case fields", []any{message["messageId"], message["publishTime"]}, []any{message["message_id"], message["publish_time"]})
	client.patchBody(s, object{"audience": nil})
	receiveRequest(address)
}

func TestFailedChallenge_ReturnsReasonAndPreservesState(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/forbidden":
			w.WriteHeader(http.StatusForbidden)
		case "/redirect":
			http.Redirect(w, r, "/good", http.StatusTemporaryRedirect)
		case "/good":
			echoChallenge(w, r)
		case "/wrong":
			_, _ = io.WriteString(w, `{"challenge": "guess"}`)
		case "/hang-up":
			panic(http.ErrAbortHandler)
		}
	}))
	defer receiver.Close()
	selfSignedServer := httptest.NewUnstartedServer(nil)
	selfSignedServer.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSignedServer.StartTLS()
	defer selfSignedServer.Close()
	client := startSandbox(t, sandbox.Config{Routes: map[string]string{"Hooks.Example.com": receiver.URL + "/", "tls.example.com": selfSignedServer.URL}})
	activeSubscription := client.createActivePush("https://hooks.example.com/good", calvingEventType)

	for address, expected := range map[string]struct{ code, reason, detail string }{
		"hooks.example.com/forbidden": {"verification-failed", "status", "403"},
		"hooks.example.com/redirect":  {"verification-failed", "status", "307"},
		"hooks.example.com/wrong":     {"verification-failed", "wrong_challenge", "something other"},
		"hooks.example.com/empty":     {"verification-failed", "wrong_challenge", "empty"},
		"hooks.example.com/hang-up":   {"verification-failed", "unreachable", "reached"},
		"tls.example.com/":            {"verification-failed", "certificate", "x509"},
		"other.example.com/":          {"invalid-request", "", "--route other.example.com="},
	} {
		address = "https://" + address + "?key=hidden"
		pendingSubscription := client.createSubscription(newPushBody(address, calvingEventType))
		for _, errorResponse := range []response{
			client.sendRequest("POST", "subscriptions/"+pendingSubscription.ID+"/verify", nil),
			client.sendRequest("PATCH", "subscriptions/"+activeSubscription.ID, object{"url": address, "event_types": []string{issueOpenedEventType}}),
		} {
			actual := errorResponse.assertProblem(422, expected.code)
			if string(actual.Reason) != expected.reason || !strings.Contains(actual.Detail, expected.detail) || strings.Contains(actual.Detail, "hidden") {
				t.Errorf("%s: got %+v, expected %+v", address, actual, expected)
			}
			assertEqual(t, address+": receiver_status", actual.ReceiverStatus, map[string]int{"403": 403, "307": 307}[expected.detail])
		}
		assertEqual(t, "the pending subscription", client.getSubscription(pendingSubscription), pendingSubscription)
		assertEqual(t, "the active subscription", client.getSubscription(activeSubscription), activeSubscription)
	}
}

func TestFailedURLChange_PreservesOldURL(t *testing.T) {
	t.Parallel()
	client := startRoutedSandbox(t, http.NotFound)
	s := client.createActivePush(inboxURL+"old", calvingEventType)
	client.sendRequest("PATCH", "subscriptions/"+s.ID, object{"url": "https://hooks.example.com"}).assertProblem(422, "verification-failed")
	oldURLEventIDs := client.publishEvents(calvingEventType, 1, "1m")
	updatedSubscription := client.patchBody(s, object{"url": inboxURL + "new"})
	newURLEventIDs := client.publishEvents(calvingEventType, 1, "")
	assertEqual(t, "inbox", client.listInboxIDs(), map[string][]string{s.URL: oldURLEventIDs, updatedSubscription.URL: newURLEventIDs})
	assertEqual(t, "VerifiedAt is updated", updatedSubscription.VerifiedAt.Sub(s.VerifiedAt) >= time.Minute, true)
	assertEqual(t, "Pub/Sub subscription", updatedSubscription.SubscriptionName, s.SubscriptionName)
}
