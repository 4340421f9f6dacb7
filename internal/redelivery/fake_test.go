package redelivery_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	hooksURL  = "https://hooks.example.com"
	drainTime = 12 * time.Minute
	// retryDuration is the duration for which Pub/Sub retries a rejected event.
	retryDuration = 3 * time.Minute
)

var errChallenge = fmt.Errorf("%w: status 503", lifecycle.ErrChallengeFailed)

// fakeAPI runs on synctest's clock. Customer i has the Organization getOrganizationID(i) and the subscription si.
type fakeAPI struct {
	// acceptsEvent is called when an event is queued, and reports whether the delivery succeeds.
	acceptsEvent func(eventID string) bool
	// interceptRedelivery and interceptList inject latency or an error into a redeliver request and a list request.
	interceptRedelivery func(ctx context.Context, customerIndex int, failedDeliveryID string) error
	interceptList       func(ctx context.Context, customerIndex int) error
	// failuresLatency is the latency of ListFailures.
	failuresLatency time.Duration
	ignoredEventIDs []string
	limiter         ratelimit.Limiter

	mu            sync.Mutex
	subscriptions []*webhooksv1.Subscription
	// challengeFailureCounts maps a subscription ID to the remaining number of challenges that fail.
	challengeFailureCounts map[string]int
	// failures holds each customer's failed deliveries, including rows whose FailedAt is in the future.
	failures                   [][]*webhooksv1.FailedDelivery
	failureCount, requestCount int
	sentEvents                 []sentEvent
	activityTimes              map[string]time.Time
}

type sentEvent struct {
	eventID string
	sentAt  time.Time
}

func getOrganizationID(customerIndex int) string {
	return fmt.Sprintf("00000000-0000-4000-8000-%012d", customerIndex)
}

func parseCustomerIndex(organizationID string) int {
	_, digits, _ := strings.CutLast(organizationID, "-")
	customerIndex, _ := strconv.Atoi(digits)
	return customerIndex
}

// newFakeAPI returns a fakeAPI with failureCount failed deliveries (f0, f1, ...) of the events e0, e1, ..., distributed
// round-robin over customerCount customers.
func newFakeAPI(customerCount, failureCount int) *fakeAPI {
	f := &fakeAPI{
		acceptsEvent:           func(string) bool { return true },
		interceptRedelivery:    func(context.Context, int, string) error { return nil },
		interceptList:          func(context.Context, int) error { return nil },
		challengeFailureCounts: map[string]int{}, activityTimes: map[string]time.Time{}, failures: make([][]*webhooksv1.FailedDelivery, customerCount),
	}
	for i := range customerCount {
		f.subscriptions = append(f.subscriptions, &webhooksv1.Subscription{
			ID: fmt.Sprint("s", i), OrganizationID: getOrganizationID(i), Kind: webhooksv1.KindPush, URL: fmt.Sprint(hooksURL, "/secret-path/", i),
			Status: webhooksv1.StatusActive, EventTypes: []string{"a.b.v1"}, UpdatedAt: time.Now(),
		})
	}
	for i := range failureCount {
		f.addFailure(i%customerCount, fmt.Sprint("e", i), -time.Hour+time.Duration(i)*time.Millisecond)
	}
	return f
}

func (f *fakeAPI) newService() *redelivery.Service {
	return redelivery.New(f, f, f, redelivery.Options{IgnoredEventIDs: webhook.NewEventIDs(f.ignoredEventIDs...), DrainTime: drainTime})
}

func (f *fakeAPI) newJob(watchTimeout time.Duration) redelivery.Job {
	job := redelivery.Job{WatchTimeout: watchTimeout}
	job.Destinations, _ = webhook.ParseDestinations([]string{hooksURL})
	for _, subscription := range f.subscriptions {
		job.OrganizationIDs = append(job.OrganizationIDs, subscription.OrganizationID)
	}
	return job
}

func (f *fakeAPI) addFailure(customerIndex int, eventID string, timeOffset time.Duration) {
	f.failures[customerIndex] = append(f.failures[customerIndex], &webhooksv1.FailedDelivery{
		ID: fmt.Sprint("f", f.failureCount), SubscriptionID: fmt.Sprint("s", customerIndex), EventID: eventID, EventType: "a.b.v1", FailedAt: time.Now().Add(timeOffset),
	})
	f.failureCount++
}

func (f *fakeAPI) rejectEvents(eventIDs ...string) {
	f.acceptsEvent = func(id string) bool { return !slices.Contains(eventIDs, id) }
}

// beginRequest locks mu, increments requestCount, and returns the unlock function.
func (f *fakeAPI) beginRequest() func() {
	f.mu.Lock()
	f.requestCount++
	return f.mu.Unlock
}

func (f *fakeAPI) GetCachedSubscription(ctx context.Context, ref webhook.Ref) (*webhooksv1.Subscription, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.DefaultTimeout)
	defer cancel()
	if err := f.interceptList(ctx, parseCustomerIndex(ref.OrganizationID)); err != nil {
		return nil, err
	}
	defer f.beginRequest()()
	return new(*f.subscriptions[parseCustomerIndex(ref.OrganizationID)]), nil
}

func (f *fakeAPI) GetSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error) {
	subscription, err := f.GetCachedSubscription(ctx, ref)
	return client.VersionedSubscription{Subscription: subscription}, err
}

func (f *fakeAPI) ListCachedSubscriptions(ctx context.Context, organizationID string, _ time.Duration) ([]*webhooksv1.Subscription, error) {
	subscription, err := f.GetCachedSubscription(ctx, webhook.Ref{OrganizationID: organizationID})
	if err != nil {
		return nil, err
	}
	return []*webhooksv1.Subscription{subscription}, nil
}

func (f *fakeAPI) ListFailures(ctx context.Context, organizationID string, _ time.Duration) (listcache.FailureList, error) {
	err := transport.Sleep(ctx, f.failuresLatency)
	defer f.beginRequest()()
	var listedFailures []*webhooksv1.FailedDelivery
	for _, failure := range slices.Backward(f.failures[parseCustomerIndex(organizationID)]) {
		if !failure.FailedAt.After(time.Now()) {
			listedFailures = append(listedFailures, new(*failure))
		}
	}
	return listcache.NewFailureList(listedFailures), err
}

func (*fakeAPI) ListEventTypes(context.Context) (map[string]webhooksv1.EventType, error) {
	return nil, &client.APIError{Status: http.StatusNotFound}
}

func (f *fakeAPI) RedeliverFailure(ctx context.Context, organizationID, id string) error {
	customerIndex := parseCustomerIndex(organizationID)
	err := f.interceptRedelivery(ctx, customerIndex, id)
	defer f.beginRequest()()
	if err != nil {
		return err
	}
	if f.subscriptions[customerIndex].Status == webhooksv1.StatusDisabled {
		return &client.APIError{Status: http.StatusConflict}
	}
	failure := f.failures[customerIndex][slices.IndexFunc(f.failures[customerIndex], func(failure *webhooksv1.FailedDelivery) bool { return failure.ID == id })]
	failure.RedeliveredAt = time.Now()
	f.sentEvents = append(f.sentEvents, sentEvent{failure.EventID, time.Now()})
	if !f.acceptsEvent(failure.EventID) {
		f.addFailure(customerIndex, failure.EventID, retryDuration)
	}
	return nil
}

func (f *fakeAPI) VerifyReceiver(_ context.Context, subscription *webhooksv1.Subscription) (*webhooksv1.Subscription, error) {
	defer f.beginRequest()()
	if f.challengeFailureCounts[subscription.ID] > 0 {
		f.challengeFailureCounts[subscription.ID]--
		return nil, errChallenge
	}
	return subscription, nil
}

func (f *fakeAPI) ResumeSubscription(ctx context.Context, listedSubscription *webhooksv1.Subscription, _ ratelimit.Rate, retryTimeout time.Duration) (lifecycle.ResumeResult, error) {
	if listedSubscription.Status != webhooksv1.StatusPaused {
		return lifecycle.ResumeResult{Subscription: listedSubscription}, nil
	}
	if _, err := f.VerifyReceiver(ctx, listedSubscription); err != nil {
		_ = transport.Sleep(ctx, retryTimeout)
		return lifecycle.ResumeResult{Subscription: listedSubscription}, err
	}
	defer f.beginRequest()()
	storedSubscription := f.subscriptions[parseCustomerIndex(listedSubscription.OrganizationID)]
	storedSubscription.Status = webhooksv1.StatusActive
	return lifecycle.ResumeResult{Subscription: new(*storedSubscription), PausedSubscription: listedSubscription}, nil
}

func (f *fakeAPI) GetRateLimiter() *ratelimit.Limiter { return &f.limiter }

func (f *fakeAPI) RecordActivity(ref webhook.Ref) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.activityTimes[ref.ID] = time.Now()
}

// ConfirmAccessRevoked treats the credentials as valid if the list request for customer 0 succeeds.
func (f *fakeAPI) ConfirmAccessRevoked(ctx context.Context, _ string, err error, _ ...string) error {
	if client.IsInaccessible(err) && f.interceptList(ctx, 0) == nil {
		return nil
	}
	if client.IsInaccessible(err) {
		return errors.New("the credentials may be wrong")
	}
	return err
}

func (*fakeAPI) RunConcurrently(taskCount int, runTask func(int)) {
	var workers sync.WaitGroup
	for i := range taskCount {
		workers.Go(func() { runTask(i) })
	}
	workers.Wait()
}

func (*fakeAPI) GetServerTime() time.Time { return time.Now() }
