// Package acctest supports tests that run a real CLI against a per-test sandbox.
package acctest

import (
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/contract"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// URLs, a service account and event types for test configurations.
const (
	ReceiverURL        = "https://hooks.example.com/moonitoring"
	SecondReceiverURL  = "https://new.example.com/moonitoring"
	InboxURL           = "https://inbox.example.com/moonitoring"
	ServiceAccount     = "reader@my-project.iam.gserviceaccount.com"
	CalvingEventType   = "calving.registered.v1"
	AnimalEventType    = "animal.registered.v1"
	DataIssueEventType = "data_issue.opened.v1"
)

// Env is one test's fixture: a sandbox behind fault middleware, and two receivers.
type Env struct {
	T       *testing.T
	Sandbox *sandbox.Sandbox
	// Endpoint is the URL of the API behind Faults. Each request and response is validated against the contract.
	Endpoint string
	Faults   *fault.Injector
	// Receiver handles requests to hooks.example.com and *.preview.example.com, and SecondReceiver to new.example.com.
	Receiver, SecondReceiver *Receiver
	// DirectClient and Control bypass Faults. DirectClient uses a partner token.
	DirectClient *client.Client
	Control      sandbox.Control
}

// StartEnv marks the test as parallel and returns an Env with the minimal API. DirectClient still uses the full API.
func StartEnv(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return NewEnv(t)
}

// NewEnv returns an Env with the minimal API without calling t.Parallel, for a test that needs several Envs.
func NewEnv(t *testing.T) *Env {
	t.Helper()
	return newEnv(t, true)
}

// StartFullAPIEnv marks the test as parallel and returns an Env with the full API, including optional operations and fields.
func StartFullAPIEnv(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return NewFullAPIEnv(t)
}

// NewFullAPIEnv returns an Env with the full API without calling t.Parallel, for a test that needs several Envs.
func NewFullAPIEnv(t *testing.T) *Env {
	t.Helper()
	return newEnv(t, false)
}

func newEnv(t *testing.T, isMinimal bool) *Env {
	t.Helper()
	e := &Env{T: t, Receiver: newReceiver(t), SecondReceiver: newReceiver(t)}
	e.Sandbox = Must(sandbox.Start(t.Context(), sandbox.Config{
		Routes:    map[string]string{"hooks.example.com": e.Receiver.server.URL, "new.example.com": e.SecondReceiver.server.URL, "*.preview.example.com": e.Receiver.server.URL},
		IsMinimal: isMinimal,
	}))(t)
	t.Cleanup(func() { _ = e.Sandbox.Close() })

	e.Faults = fault.NewInjector(contract.CheckRequests(t, contract.CheckResponses(t, e.Sandbox.Handler())))
	faultServer := httptest.NewServer(e.Faults)
	t.Cleanup(faultServer.Close)
	e.Endpoint = faultServer.URL
	fullAPIServer := httptest.NewServer(e.Sandbox.NewFullAPIHandler())
	t.Cleanup(fullAPIServer.Close)
	e.DirectClient = client.New(client.Config{Endpoint: fullAPIServer.URL, Credentials: credentials.NewStaticSource(sandbox.PartnerToken)})
	e.Control = sandbox.Control{Endpoint: e.Sandbox.Endpoint(), Token: sandbox.PartnerToken}
	return e
}

// Must returns a function that fails the test if err isn't nil, and otherwise returns value.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		RequireNoError(t, err)
		return value
	}
}

// RequireNoError fails the test immediately if err isn't nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ListSubscriptions returns the subscriptions of sandbox.OrganizationID, oldest first.
func (e *Env) ListSubscriptions() []*webhooksv1.Subscription {
	e.T.Helper()
	return Must(client.CollectAll(e.DirectClient.ListSubscriptions(e.T.Context(), sandbox.OrganizationID, client.SubscriptionFilter{})))(e.T)
}

// GetOnlySubscription returns the subscription of sandbox.OrganizationID, and fails the test unless exactly one exists.
func (e *Env) GetOnlySubscription() *webhooksv1.Subscription {
	e.T.Helper()
	subscriptions := e.ListSubscriptions()
	if len(subscriptions) != 1 {
		e.T.Fatalf("the server has %d subscriptions, expected 1", len(subscriptions))
	}
	return subscriptions[0]
}

// GetBacklog reads a subscription's undelivered backlog directly from the sandbox.
func (e *Env) GetBacklog(subscription *webhooksv1.Subscription) access.Backlog {
	e.T.Helper()
	return Must(e.Sandbox.GetBacklog(webhook.NewRef(subscription)))(e.T)
}

// CreatePendingSubscription creates a subscription outside Terraform, and doesn't verify it.
func (e *Env) CreatePendingSubscription(settings webhook.Settings) *webhooksv1.Subscription {
	e.T.Helper()
	return Must(e.DirectClient.CreateSubscription(e.T.Context(), sandbox.OrganizationID, settings))(e.T).Subscription
}

// CreateSubscription creates and verifies a subscription outside Terraform.
func (e *Env) CreateSubscription(settings webhook.Settings) *webhooksv1.Subscription {
	e.T.Helper()
	subscription := e.CreatePendingSubscription(settings)
	if subscription.Status != webhooksv1.StatusPendingVerification {
		return subscription
	}
	return Must(e.DirectClient.VerifySubscription(e.T.Context(), webhook.NewRef(subscription)))(e.T).Subscription
}

// NewPushSettings returns the settings of an enabled push subscription.
func NewPushSettings(url string, eventTypes ...string) webhook.Settings {
	return webhook.Settings{URL: url, EventTypes: eventTypes, Enabled: true}.NormalizeFields()
}

// NewPullSettings returns the settings of an enabled pull subscription for ServiceAccount.
func NewPullSettings(eventTypes ...string) webhook.Settings {
	return webhook.Settings{ServiceAccount: ServiceAccount, EventTypes: eventTypes, Enabled: true}.NormalizeFields()
}

// EditSubscription applies editSettings to the URL, service account or event types of subscription, outside Terraform.
func (e *Env) EditSubscription(subscription *webhooksv1.Subscription, editSettings func(*webhook.Settings)) {
	e.T.Helper()
	currentSubscription := Must(e.DirectClient.GetSubscription(e.T.Context(), webhook.NewRef(subscription)))(e.T)
	settings := webhook.ExtractSettings(currentSubscription.Subscription)
	editSettings(&settings)
	Must(e.DirectClient.UpdateSubscription(e.T.Context(), currentSubscription, settings.NormalizeFields()))(e.T)
}

// DisableSubscription disables a subscription outside Terraform.
func (e *Env) DisableSubscription(subscription *webhooksv1.Subscription) {
	e.T.Helper()
	Must(e.DirectClient.DisableSubscription(e.T.Context(), webhook.NewRef(subscription)))(e.T)
}

// DeleteSubscription deletes a subscription outside Terraform.
func (e *Env) DeleteSubscription(subscription *webhooksv1.Subscription) {
	e.T.Helper()
	RequireNoError(e.T, e.DirectClient.DeleteSubscription(e.T.Context(), webhook.NewRef(subscription)))
}

// PublishEvents publishes eventCount events of eventType in sandbox.OrganizationID, and returns their IDs.
func (e *Env) PublishEvents(eventType string, eventCount int) []string {
	e.T.Helper()
	return e.sendPublishRequest(sandbox.PublishRequest{Type: eventType, Count: eventCount})
}

func (e *Env) sendPublishRequest(request sandbox.PublishRequest) []string {
	e.T.Helper()
	request.OrganizationID = sandbox.OrganizationID
	return Must(e.Control.PublishEvents(e.T.Context(), request))(e.T)
}

// AdvanceClock advances the sandbox's clock by duration, and waits for the callbacks of expired timers.
func (e *Env) AdvanceClock(duration time.Duration) {
	e.T.Helper()
	Must(e.Control.AdvanceClock(e.T.Context(), duration))(e.T)
}

// SimulateOutage makes Receiver fail for 30 hours, with one event per hour, which pauses its subscriptions. It then
// restores the receiver and returns the event IDs.
func (e *Env) SimulateOutage() []string {
	e.T.Helper()
	e.Receiver.SetResponse(RespondWithStatus(503))
	defer e.Receiver.SetResponse(RespondWithSuccess)
	return e.sendPublishRequest(sandbox.PublishRequest{Type: CalvingEventType, Count: 30, Interval: "1h"})
}

// FailDeliveries makes Receiver reject events until they become failed deliveries, and returns their IDs.
func (e *Env) FailDeliveries(eventType string, eventCount int) []string {
	e.T.Helper()
	e.Receiver.SetResponse(RespondWithStatus(503))
	defer e.Receiver.SetResponse(RespondWithSuccess)
	eventIDs := e.PublishEvents(eventType, eventCount)
	e.AdvanceClock(time.Hour)
	return eventIDs
}

// ListReceivedIDs waits for in-flight pushes, and returns the sorted event IDs that a receiver accepted, including
// duplicates.
func (e *Env) ListReceivedIDs(receiver *Receiver) []string {
	e.T.Helper()
	e.AdvanceClock(0)
	return slices.Sorted(slices.Values(receiver.listAcceptedIDs()))
}

// AssertEventsReceived fails the test unless receiver accepted each event in eventIDGroups exactly once, and no other event.
func (e *Env) AssertEventsReceived(receiver *Receiver, eventIDGroups ...[]string) {
	e.T.Helper()
	expected := slices.Sorted(slices.Values(slices.Concat(eventIDGroups...)))
	if actual := e.ListReceivedIDs(receiver); !slices.Equal(actual, expected) {
		e.T.Fatalf("the receiver accepted %d events, expected %d:\nactual   %v\nexpected %v", len(actual), len(expected), actual, expected)
	}
}
