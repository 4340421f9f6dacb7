package lifecycle

import (
	"reflect"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestUpdate_ConvergesOrReportsError(t *testing.T) {
	disableSettings := func(s webhook.Settings) webhook.Settings {
		s.Enabled = false
		return s
	}
	failNewAddress := func(f *fakeAPI) {
		challengeErr := newChallengeError("wrong_challenge", 200)
		f.getChallengeError = func(address string) error {
			if address == secondReceiverURL {
				return challengeErr
			}
			return nil
		}
	}
	skipSetup := func(*fakeAPI) {}
	for name, c := range map[string]struct {
		status          webhooksv1.Status
		desiredSettings webhook.Settings
		setUpAPI        func(*fakeAPI)
		expectedWrites  string
		expectedTexts   []string
	}{
		"no changes":                 {"active", newPushSettings(receiverURL), skipSetup, "", nil},
		"URL change":                 {"active", newPushSettings(secondReceiverURL), skipSetup, "patch", nil},
		"paused":                     {"paused", newPushSettings(receiverURL), skipSetup, "resume", nil},
		"pending verification":       {"pending_verification", newPushSettings(receiverURL), skipSetup, "verify", nil},
		"disable precedes patch":     {"active", disableSettings(newPushSettings(secondReceiverURL)), skipSetup, "disable patch", nil},
		"resume follows patch":       {"disabled", newPushSettings(secondReceiverURL), skipSetup, "patch resume", nil},
		"unknown status, no edit":    {"quarantined", newPushSettings(receiverURL), skipSetup, "", nil},
		"an unknown status and edit": {"quarantined", newPushSettings(secondReceiverURL), skipSetup, "", []string{`"quarantined"`}},
		"concurrent delete":          {"active", newPushSettings(secondReceiverURL), func(f *fakeAPI) { f.rows = nil }, "", []string{"deleted after the plan"}},
		"concurrent edit":            {"active", newPushSettings(secondReceiverURL), func(f *fakeAPI) { f.rows[0].Audience = "theirs" }, "", []string{"changed the argument audience", "Nothing was changed"}},
		"rejected URL change":        {"active", newPushSettings(secondReceiverURL), failNewAddress, "patch patch patch", []string{"old address keeps receiving"}},
		"rejected resume":            {"paused", newPushSettings(secondReceiverURL), failNewAddress, "patch resume resume resume", []string{"still paused"}},
		"rolled-back URL change": {"active", newPushSettings(secondReceiverURL), func(f *fakeAPI) {
			failNewAddress(f)
			f.defersVerification = true
		}, "patch verify verify verify patch verify", []string{"old address was restored"}},
		"persistent 412": {"active", newPushSettings(secondReceiverURL), func(f *fakeAPI) { f.errorsByCall["patch"] = newPersistentFault(newProblemError(412, "")) }, "patch patch patch patch patch", []string{"412"}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				ref := f.seedSubscription(newPushSettings(receiverURL), c.status)
				priorSettings := webhook.ExtractSettings(f.rows[0])
				c.setUpAPI(f)
				result, err := m.UpdateSubscription(newOperationContext(t), Change{Ref: ref, PriorSettings: priorSettings, PriorStatus: c.status, DesiredSettings: c.desiredSettings})
				assertError(t, err, c.expectedTexts...)
				if f.listWrites() != c.expectedWrites {
					t.Errorf("the writes are %q, expected %q", f.listWrites(), c.expectedWrites)
				}
				if err == nil && c.expectedWrites != "" && !isConverged(client.VersionedSubscription{Subscription: result.Subscription}, c.desiredSettings) {
					t.Errorf("the subscription didn't converge: %+v", result.Subscription)
				}
			})
		})
	}
}

func TestVerify_RejectsPausedAndActivatesPending(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		f.seedSubscription(newPushSettings(receiverURL), "paused")
		f.seedSubscription(newPushSettings(receiverURL), "pending_verification")
		_, err := m.VerifyReceiver(t.Context(), f.rows[0])
		assertError(t, err, "is paused")
		f.errorsByCall["verify"] = newTransientFault(time.Second, newChallengeError("certificate", 0))
		_, err = m.VerifyReceiver(t.Context(), f.rows[1])
		assertError(t, err, "valid certificate")
		time.Sleep(time.Second)
		if verifiedSubscription, err := m.VerifyReceiver(t.Context(), f.rows[1]); err != nil || verifiedSubscription.Status != webhooksv1.StatusActive {
			t.Fatalf("got %v, %v", verifiedSubscription, err)
		}
	})
}

func TestTrackDraining_DerivesReplacedNames(t *testing.T) {
	now := time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)
	firstName, secondName := DrainingName{"first", now.Add(time.Hour)}, DrainingName{"second", now.Add(webhook.Retention)}
	rowWithoutNames := webhooksv1.Subscription{Kind: webhooksv1.KindPull, SubscriptionName: "current"}
	rowWithNames := rowWithoutNames
	rowWithNames.DrainingSubscriptionNames = []string{}
	for name, c := range map[string]struct {
		knownNames          []DrainingName
		previousName        string
		currentSubscription webhooksv1.Subscription
		expected            []DrainingName
	}{
		"no change":              {nil, "current", rowWithoutNames, nil},
		"a second change":        {[]DrainingName{firstName}, "second", rowWithoutNames, []DrainingName{firstName, secondName}},
		"past the retention":     {[]DrainingName{{"first", now.Add(-time.Second)}}, "current", rowWithoutNames, nil},
		"an API that lists them": {[]DrainingName{firstName}, "second", rowWithNames, nil},
	} {
		if actual := TrackDrainingNames(c.knownNames, c.previousName, &c.currentSubscription, now); !reflect.DeepEqual(actual, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, actual, c.expected)
		}
	}
}
