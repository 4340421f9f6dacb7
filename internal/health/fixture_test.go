package health_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/health"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	organizationA, organizationB = "aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"
	calvingEventType             = "calving.registered.v1"
	day                          = 24 * time.Hour
)

var errInjected = errors.New("injected error")

// fixture is a fake API and a Scope. It starts healthy, with subscriptionA in organizationA and subscriptionB in organizationB.
type fixture struct {
	subscriptionA, subscriptionB *webhooksv1.Subscription
	// extraSubscriptions and failures belong to organizationA.
	extraSubscriptions []*webhooksv1.Subscription
	failures           []*webhooksv1.FailedDelivery
	catalog            map[string]webhooksv1.EventType
	deprecation        *client.Deprecation
	scope              health.Scope

	// isListBlocked and listErr apply only to the list request of organizationB.
	isListBlocked                    bool
	listErr, failuresErr, catalogErr error
}

func newFixture() *fixture {
	return &fixture{
		subscriptionA: newPushSubscription(organizationA, "a", "https://example.com"),
		subscriptionB: newPushSubscription(organizationB, "b", "https://example.com"),
		catalog:       map[string]webhooksv1.EventType{calvingEventType: {}},
		scope: health.Scope{
			OrganizationIDs: []string{organizationA, organizationB}, OrganizationNames: map[string]string{organizationA: "Alder Farm"}, Timeout: time.Minute,
		},
	}
}

func newPushSubscription(organizationID, id, url string) *webhooksv1.Subscription {
	return &webhooksv1.Subscription{
		OrganizationID: organizationID, ID: id, Kind: webhooksv1.KindPush, URL: url,
		EventTypes: []string{calvingEventType}, Status: webhooksv1.StatusActive, CreatedAt: subtractFromNow(day), UpdatedAt: subtractFromNow(day),
	}
}

func subtractFromNow(age time.Duration) time.Time { return time.Now().Add(-age) }

func (f *fixture) addSubscription(id, url string) *webhooksv1.Subscription {
	subscription := newPushSubscription(organizationA, id, url)
	f.extraSubscriptions = append(f.extraSubscriptions, subscription)
	return subscription
}

// addFailures adds one failed delivery to subscriptionA for each element of ages.
func (f *fixture) addFailures(ages ...time.Duration) {
	for _, age := range ages {
		f.failures = append(f.failures, &webhooksv1.FailedDelivery{SubscriptionID: "a", EventID: "event", FailedAt: subtractFromNow(age)})
	}
}

// setStatus sets the status of subscriptionA, and the ages of its created_at and updated_at.
func (f *fixture) setStatus(status webhooksv1.Status, createdAge, updatedAge time.Duration) {
	f.subscriptionA.Status, f.subscriptionA.CreatedAt, f.subscriptionA.UpdatedAt = status, subtractFromNow(createdAge), subtractFromNow(updatedAge)
}

func (f *fixture) setDestinations(destinationTexts ...string) {
	destinations, _ := webhook.ParseDestinations(destinationTexts)
	f.scope.Destinations = &destinations
}

// useDeprecatedType subscribes subscriptionA to the event type old.thing.v1, whose sunset is timeToSunset from now.
func (f *fixture) useDeprecatedType(timeToSunset time.Duration, newerVersions ...string) {
	f.catalog["old.thing.v1"] = webhooksv1.EventType{Deprecated: true, SunsetAt: time.Now().Add(timeToSunset)}
	f.subscriptionA.EventTypes = []string{"old.thing.v1"}
	for _, name := range newerVersions {
		f.catalog[name] = webhooksv1.EventType{}
	}
}

func (f *fixture) listSubscriptions(ctx context.Context, organizationID string) ([]*webhooksv1.Subscription, error) {
	switch {
	case organizationID == organizationA:
		return slices.Concat([]*webhooksv1.Subscription{f.subscriptionA}, f.extraSubscriptions), nil
	case f.isListBlocked:
		<-ctx.Done()
		return nil, ctx.Err()
	case f.subscriptionB == nil:
		return nil, nil
	}
	return []*webhooksv1.Subscription{f.subscriptionB}, f.listErr
}

func (f *fixture) listFailures(_ context.Context, organizationID string) ([]*webhooksv1.FailedDelivery, error) {
	if organizationID == organizationB {
		return nil, nil
	}
	return f.failures, f.failuresErr
}

func (f *fixture) getCatalog(context.Context) (map[string]webhooksv1.EventType, error) {
	return f.catalog, f.catalogErr
}

func (f *fixture) RunConcurrently(taskCount int, runTask func(int)) {
	var workers sync.WaitGroup
	for i := range taskCount {
		workers.Go(func() { runTask(i) })
	}
	workers.Wait()
}

func (f *fixture) GetServerTime() time.Time { return time.Now() }

func (f *fixture) GetDeprecation() (client.Deprecation, bool) {
	if f.deprecation == nil {
		return client.Deprecation{}, false
	}
	return *f.deprecation, true
}

func (f *fixture) runCheck(ctx context.Context) (health.Report, error) {
	return health.Check(ctx, health.Sources{API: f, ListSubscriptions: f.listSubscriptions, ListFailures: f.listFailures, GetCatalog: f.getCatalog}, f.scope)
}
