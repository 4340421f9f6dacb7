package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// deliveryRoute is a pair of an event type and its destination, which is a URL or a service account.
type deliveryRoute struct{ destination, eventType string }

func listDeliveryRoutes(s webhook.Settings) []deliveryRoute {
	var routes []deliveryRoute
	for _, eventType := range s.EventTypes {
		routes = append(routes, deliveryRoute{s.URL + s.ServiceAccount, eventType})
	}
	return routes
}

// lossDetector detects lost events during one apply. It serializes writes and publishes events after each one, so that
// it detects every delivery gap.
type lossDetector struct {
	env       *acctest.Env
	startTime time.Time
	// retainedRoutes holds the routes that existed before the apply and are still configured.
	retainedRoutes []deliveryRoute

	mu                 sync.Mutex
	publishedIDsByType map[string][]string
	pulledIDsByAccount map[string][]string
	losses             []string
}

func startLossDetector(env *acctest.Env, expected []webhook.Settings, managedIDs []string) *lossDetector {
	l := &lossDetector{env: env, publishedIDsByType: map[string][]string{}, pulledIDsByAccount: map[string][]string{}}
	l.startTime = acctest.Must(env.Control.AdvanceClock(env.T.Context(), 0))(env.T)
	for _, s := range env.ListSubscriptions() {
		for _, route := range listDeliveryRoutes(webhook.ExtractSettings(s)) {
			isExpected := slices.ContainsFunc(expected, func(expected webhook.Settings) bool { return slices.Contains(listDeliveryRoutes(expected), route) })
			if isExpected && slices.Contains(managedIDs, s.ID) && s.Status != webhooksv1.StatusPendingVerification {
				l.retainedRoutes = append(l.retainedRoutes, route)
			}
		}
	}
	env.Faults.InjectPersistentFault(fault.WriteRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if r.Method == http.MethodDelete {
			l.checkDelete(path.Base(r.URL.Path))
		}
		api.ServeHTTP(w, r)
		l.publishProbeEvents()
	})
	return l
}

// countUndeliveredEvents reads the backlog directly from the sandbox. It also returns the publish time of the oldest event.
func (l *lossDetector) countUndeliveredEvents(subscription *webhooksv1.Subscription) (undeliveredCount, failedCount int, oldestPublishTime time.Time) {
	t, backlog := l.env.T, l.env.GetBacklog(subscription)
	failures := acctest.Must(client.CollectAll(l.env.DirectClient.ListFailedDeliveries(t.Context(), subscription.OrganizationID, client.FailureFilter{SubscriptionID: subscription.ID})))(t)
	return backlog.UndeliveredCount, len(failures), backlog.OldestPublishedAt
}

// checkDelete records a loss if the subscription id has failed deliveries, or undelivered events from before startTime. Like
// the provider's deletion protection, it exempts a subscription that was never active.
func (l *lossDetector) checkDelete(id string) {
	for _, s := range l.env.ListSubscriptions() {
		if s.ID != id || (s.Status == webhooksv1.StatusPendingVerification && s.VerifiedAt.IsZero()) {
			continue
		}
		if undeliveredCount, failedCount, oldestPublishTime := l.countUndeliveredEvents(s); failedCount > 0 || (undeliveredCount > 0 && !oldestPublishTime.After(l.startTime)) {
			l.losses = append(l.losses, fmt.Sprintf("%d undelivered and %d failed events were deleted with %s", undeliveredCount, failedCount, id))
		}
	}
}

func (l *lossDetector) listRouteSubscriptions(route deliveryRoute) []*webhooksv1.Subscription {
	return slices.DeleteFunc(l.env.ListSubscriptions(), func(s *webhooksv1.Subscription) bool {
		return !slices.Contains(listDeliveryRoutes(webhook.ExtractSettings(s)), route)
	})
}

func (l *lossDetector) publishProbeEvents() {
	var eventTypes []string
	for _, route := range l.retainedRoutes {
		eventTypes = append(eventTypes, route.eventType)
		if len(l.listRouteSubscriptions(route)) == 0 {
			l.losses = append(l.losses, fmt.Sprintf("route %v has no subscription", route))
		}
	}
	for _, eventType := range webhook.NormalizeEventTypes(eventTypes) {
		l.publishedIDsByType[eventType] = append(l.publishedIDsByType[eventType], l.env.PublishEvents(eventType, 1)...)
	}
	// Drain each pull subscription, so that the probe events don't block a delete.
	l.env.AdvanceClock(0)
	for _, s := range l.env.ListSubscriptions() {
		if s.Kind == webhooksv1.KindPull && s.Status == webhooksv1.StatusActive {
			l.pulledIDsByAccount[s.ServiceAccount] = append(l.pulledIDsByAccount[s.ServiceAccount], l.env.PullAllEvents(webhook.ListPubSubNames(s)...)...)
		}
	}
}

// findLosses returns the recorded losses, plus each probe event of retainedRoutes that is neither delivered nor held by a
// subscription.
func (l *lossDetector) findLosses() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, route := range l.retainedRoutes {
		isHeld := slices.ContainsFunc(l.listRouteSubscriptions(route), func(s *webhooksv1.Subscription) bool {
			undeliveredCount, failedCount, _ := l.countUndeliveredEvents(s)
			return undeliveredCount+failedCount > 0
		})
		for _, id := range l.publishedIDsByType[route.eventType] {
			if !isHeld && !l.isEventDelivered(route.destination, id) {
				l.losses = append(l.losses, fmt.Sprintf("event %s was not delivered to %s", id, route.destination))
			}
		}
	}
	return l.losses
}

func (l *lossDetector) isEventDelivered(destination, eventID string) bool {
	destinationURL := acctest.Must(url.Parse(destination))(l.env.T)
	receiver := map[string]*acctest.Receiver{"hooks.example.com": l.env.Receiver, "new.example.com": l.env.SecondReceiver}[destinationURL.Host]
	if receiver == nil {
		return slices.Contains(l.pulledIDsByAccount[destination], eventID)
	}
	return receiver.HasAcceptedEvent(destinationURL.Path, eventID)
}
