package sandbox_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// TestMain sets rapid's flags for a short, deterministic run. Command-line flags take precedence.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.steps": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// retryWindow exceeds the duration of five delivery attempts, including backoff.
const retryWindow = 4 * time.Minute

var (
	eventTypeGenerator  = rapid.SampledFrom([]string{calvingEventType, calvingV2EventType, issueOpenedEventType})
	eventTypesGenerator = rapid.SliceOfNDistinct(eventTypeGenerator, 1, 3, rapid.ID)
	durationGenerator   = rapid.SampledFrom([]time.Duration{2 * time.Second, time.Minute, 20 * time.Minute, 11 * time.Hour, 3 * day, 8 * day})
)

// subscriptionState is the model's state for one subscription.
type subscriptionState struct {
	subscription
	addresses []string
	// removedTypes holds the event types that a patch removed since the last clock advance. Events of these types may still be
	// delivered.
	removedTypes    []string
	allowedEventIDs map[string]bool
	// pendingEvents maps each selected event that is neither delivered nor recorded as failed to its publish time.
	pendingEvents    map[string]time.Time
	lastInactiveTime time.Time
}

type model struct {
	testClient
	subscriptions []*subscriptionState
	hasOutage     bool
}

func TestModel_LosesNoSelectedEvent(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := &model{testClient: startUnvalidatedSandbox(t, sandbox.Config{})}
		m.addSubscription(m.createActivePush(inboxURL+"0", eventTypesGenerator.Draw(t, "types")...))
		m.addSubscription(m.createSubscription(newPushBody(inboxURL+"1", eventTypesGenerator.Draw(t, "types")...)))
		m.addSubscription(m.createSubscription(newPullBody(eventTypesGenerator.Draw(t, "types")...)))
		bindRandomSubscription := func(action func(*rapid.T, *subscriptionState)) func(*rapid.T) {
			return func(t *rapid.T) { action(t, m.subscriptions[rapid.IntRange(0, 2).Draw(t, "subscription")]) }
		}
		t.Repeat(map[string]func(*rapid.T){
			"":                     func(*rapid.T) { m.checkInvariants() },
			"publish":              func(t *rapid.T) { m.publishOneEvent(eventTypeGenerator.Draw(t, "type")) },
			"advance":              func(t *rapid.T) { m.advanceTime(durationGenerator.Draw(t, "wait")) },
			"outage":               func(t *rapid.T) { m.setOutage(rapid.Bool().Draw(t, "outage")) },
			"publish for 36 hours": m.publishEventsFor36Hours,
			"edit":                 bindRandomSubscription(m.changeEventTypes),
			"move":                 bindRandomSubscription(m.changeDestination),
			"disable":              bindRandomSubscription(func(_ *rapid.T, s *subscriptionState) { m.postAction("disable", s.subscription) }),
			"activate":             bindRandomSubscription(func(_ *rapid.T, s *subscriptionState) { m.activateSubscription(s) }),
			"pull":                 func(*rapid.T) { m.pullAllEvents(m.subscriptions[2]) },
		})

		// Pending events must be retained, and delivered after the outage ends.
		m.setOutage(false)
		for _, s := range m.subscriptions {
			m.activateSubscription(s)
		}
		m.checkInvariants()
		m.pullAllEvents(m.subscriptions[2])
		m.advanceTime(time.Hour)
		m.checkInvariants()
		for _, s := range m.subscriptions {
			assertEqual(t, "pending events", s.pendingEvents, nil)
			assertEqual(t, "still draining", s.DrainingSubscriptionNames, nil)
		}
	})
}

func (m *model) addSubscription(s subscription) {
	m.subscriptions = append(m.subscriptions, &subscriptionState{subscription: s, addresses: []string{s.URL}, allowedEventIDs: map[string]bool{}, pendingEvents: map[string]time.Time{}})
}

func (m *model) publishOneEvent(eventType string) {
	m.cloneWithToken(sandbox.OtherToken, sandbox.OtherOrganizationID).publishEvents(eventType, 1, "")
	now, id := m.advanceClock(0), m.publishEvents(eventType, 1, "")[0]
	for _, s := range m.subscriptions {
		if slices.Contains(s.EventTypes, eventType) {
			s.pendingEvents[id] = now
		}
		s.allowedEventIDs[id] = slices.Contains(s.EventTypes, eventType) || slices.Contains(s.removedTypes, eventType)
	}
}

func (m *model) advanceTime(d time.Duration) {
	m.advanceClock(d)
	for _, s := range m.subscriptions {
		s.removedTypes = nil
	}
}

// publishEventsFor36Hours publishes four events 9 hours apart, which pauses a failing subscription.
func (m *model) publishEventsFor36Hours(t *rapid.T) {
	eventType := eventTypeGenerator.Draw(t, "type")
	for range 4 {
		m.publishOneEvent(eventType)
		m.advanceTime(9 * time.Hour)
	}
}

func (m *model) setOutage(hasOutage bool) {
	m.hasOutage = hasOutage
	m.setInboxStatus(map[bool]int{false: 200, true: 503}[hasOutage])
}

func (m *model) changeEventTypes(t *rapid.T, s *subscriptionState) {
	s.removedTypes = append(s.removedTypes, s.EventTypes...)
	s.EventTypes = eventTypesGenerator.Draw(t, "types")
	m.patchBody(s.subscription, object{"event_types": s.EventTypes})
}

func (m *model) changeDestination(_ *rapid.T, s *subscriptionState) {
	addressSuffix := strconv.Itoa(len(s.addresses))
	s.addresses = append(s.addresses, s.addresses[0]+"/"+addressSuffix)
	patch := object{"url": s.addresses[len(s.addresses)-1]}
	if s.Kind == webhooksv1.KindPull {
		patch = object{"service_account": addressSuffix + serviceAccount}
	}
	m.assertResponse(m.sendRequest("PATCH", "subscriptions/"+s.ID, patch), s, s.Status == webhooksv1.StatusActive)
}

func (m *model) activateSubscription(s *subscriptionState) {
	action := "/resume"
	if s.Status == webhooksv1.StatusPendingVerification {
		action = "/verify"
	}
	m.assertResponse(m.sendRequest("POST", "subscriptions/"+s.ID+action, nil), s, s.Status != webhooksv1.StatusActive)
}

func (m *model) assertResponse(actual response, s *subscriptionState, expectsChallenge bool) {
	if expectsChallenge && m.hasOutage && s.Kind == webhooksv1.KindPush {
		actual.assertProblem(422, "verification-failed")
	} else {
		decodeResponse[object](actual, 200)
	}
}

func (m *model) pullAllEvents(s *subscriptionState) {
	if s.Status == webhooksv1.StatusActive {
		m.markEventsDelivered(s, m.pullEventIDs(s.subscription))
		s.removeExpiredEvents(m.advanceClock(0))
		assertEqual(m.t, "pending events after a pull", s.pendingEvents, nil)
	}
}

func (m *model) markEventsDelivered(s *subscriptionState, ids []string) {
	for _, id := range ids {
		if !s.allowedEventIDs[id] {
			m.t.Fatalf("subscription %s received event %s of an unselected type", s.ID, id)
		}
		delete(s.pendingEvents, id)
	}
}

func (s *subscriptionState) removeExpiredEvents(currentTime time.Time) {
	maps.DeleteFunc(s.pendingEvents, func(_ string, publishTime time.Time) bool { return currentTime.Sub(publishTime) >= 7*day })
}

// checkInvariants asserts that a push subscription has a pending event only while it is inactive or within retryWindow.
func (m *model) checkInvariants() {
	now, inbox := m.advanceClock(0), m.listInboxIDs()
	for _, s := range m.subscriptions {
		selectedTypes := s.EventTypes
		s.subscription = m.getSubscription(s.subscription)
		assertSameIDs(m.t, "event types", s.EventTypes, selectedTypes)
		if s.Kind == webhooksv1.KindPull {
			continue
		}
		m.markEventsDelivered(s, m.listFailedEventIDs("subscription_id="+s.ID))
		for _, address := range s.addresses {
			m.markEventsDelivered(s, inbox[address])
		}
		if s.Status != webhooksv1.StatusActive {
			s.lastInactiveTime = now
			s.removeExpiredEvents(now.Add(retryWindow))
		}
		for id, publishTime := range s.pendingEvents {
			if now.Sub(publishTime) > retryWindow && now.Sub(s.lastInactiveTime) > retryWindow {
				m.t.Fatalf("%s lost event %s", s.ID, id)
			}
		}
	}
}
