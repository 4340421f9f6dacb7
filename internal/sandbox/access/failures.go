package access

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"
	"uuid"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Pub/Sub pushes dead letters to DeadLetterAddress. Subscriptions can't use DeadLetterHost, because URL validation rejects
// Moonitoring's domain.
const (
	DeadLetterHost    = "dead-letters.access.moonitoring.com"
	DeadLetterAddress = "https://" + DeadLetterHost
)

// ReceiveDeadLetter is the handler at DeadLetterAddress. It records a failed delivery.
func (s *Service) ReceiveDeadLetter(w http.ResponseWriter, request *http.Request) {
	defer w.WriteHeader(http.StatusNoContent) // Always acknowledge: a retry would fail with the same error.
	var body push.Body
	var event struct {
		ID, Type string
		Time     time.Time
	}
	if err := cmp.Or(json.NewDecoder(request.Body).Decode(&body), json.Unmarshal(body.Message.Data, &event)); err != nil {
		s.config.Log.Warn("dropped a dead letter that isn't a CloudEvent", "cause", err)
		return
	}
	attributes := body.Message.Attributes
	attemptCount, _ := strconv.Atoi(attributes[push.SourceDeliveryCount])
	f := &failure{
		ID: uuid.New().String(), EventID: event.ID, EventType: event.Type, EventTime: event.Time, Attempts: attemptCount,
		organizationID: attributes[webhook.OrganizationAttribute],
		event:          body.Message.Data,
	}
	if s.recordFailure(attributes[push.SourceSubscription], f) {
		s.config.Log.Warn("dead letter", "type", event.Type, "event", event.ID, "subscription", f.SubscriptionID, "attempts", attemptCount)
	}
}

func (s *Service) recordFailure(pubSubID string, f *failure) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.rowsByPubSubID[pubSubID]
	if r == nil || r.record.OrganizationID != f.organizationID {
		return false
	}
	f.SubscriptionID = r.record.ID
	s.failures.addFailure(f, s.getCurrentTime())
	s.extendFailurePeriod(r, f.FailedAt)
	return true
}

// FailureFilter selects failed deliveries. A zero-valued field matches every failed delivery.
type FailureFilter struct {
	SubscriptionID, EventType string
	StartTime, EndTime        time.Time
	IsRedelivered             *bool
}

func (filter FailureFilter) matchesFailure(f *failure) bool {
	return (filter.EventType == "" || filter.EventType == f.EventType) &&
		(filter.IsRedelivered == nil || *filter.IsRedelivered != f.RedeliveredAt.IsZero())
}

// ListFailures returns a page of an Organization's failed deliveries, newest first.
func (s *Service) ListFailures(organizationID string, filter FailureFilter, request PageRequest) Page[webhooksv1.FailedDelivery] {
	startPosition, endPosition := max(s.findMinRetainedPosition(), computePosition(filter.StartTime)), cmp.Or(request.AfterPosition, maxPosition)
	if !filter.EndTime.IsZero() {
		endPosition = min(endPosition, computePosition(filter.EndTime))
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	page := newPage[webhooksv1.FailedDelivery](request)
	s.failures.scanFailuresDescending(Key{organizationID, filter.SubscriptionID}, startPosition, endPosition, func(f *failure) bool {
		return page.visitRow(f.position, filter.matchesFailure(f), func() webhooksv1.FailedDelivery { return f.FailedDelivery })
	})
	return page
}

// findMinRetainedPosition returns the position below which failed deliveries have expired, even if they aren't yet deleted.
func (s *Service) findMinRetainedPosition() int64 {
	return computePosition(s.getCurrentTime().Add(-failureRetention))
}

// RedeliverFailure republishes the event of the failed delivery key, targeted at only its original subscription.
func (s *Service) RedeliverFailure(ctx context.Context, key Key) (webhooksv1.FailedDelivery, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.mu.RLock()
	f := s.failures.failuresByID[key.ID]
	s.mu.RUnlock()
	if f == nil || f.organizationID != key.OrganizationID || f.position < s.findMinRetainedPosition() {
		return webhooksv1.FailedDelivery{}, problem.NewNotFound("failed delivery", key.ID)
	}
	_, target, err := s.findRow(Key{key.OrganizationID, f.SubscriptionID})
	if err != nil {
		return webhooksv1.FailedDelivery{}, err
	}
	if target.Status != webhooksv1.StatusActive {
		return webhooksv1.FailedDelivery{}, problem.NewStatusConflict("subscription %s is %s; make it active before you redeliver", target.ID, target.Status)
	}
	if s.config.Quota.IsExhausted() {
		return webhooksv1.FailedDelivery{}, problem.NewInvalidRequest(http.StatusUnprocessableEntity, "redeliveries have reached twice the limit: %s", s.config.Quota.DescribeLimit())
	}
	event := envelope.Event{OrganizationID: key.OrganizationID, Type: f.EventType}
	message := &pubsubpb.PubsubMessage{Data: f.event, Attributes: event.BuildAttributes()}
	message.Attributes[webhook.RedeliveryAttribute] = target.formatPubSubID(target.generation)
	request := &pubsubpb.PublishRequest{Topic: EventsTopic, Messages: []*pubsubpb.PubsubMessage{message}}
	if _, err := s.config.PubSub.TopicAdminClient.Publish(context.WithoutCancel(ctx), request); err != nil {
		return webhooksv1.FailedDelivery{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.RedeliveredAt = s.getCurrentTime()
	return f.FailedDelivery, nil
}
