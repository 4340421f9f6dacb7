package access

import (
	"context"
	"slices"
	"time"
	"uuid"

	"github.com/google/btree"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

// Key identifies a subscription or a failed delivery within its Organization.
type Key struct{ OrganizationID, ID string }

// SubscriptionFilter selects subscriptions. An empty field matches every subscription.
type SubscriptionFilter struct {
	Kind      webhooksv1.Kind
	Status    webhooksv1.Status
	EventType string
}

func (f SubscriptionFilter) matchesRecord(r *record) bool {
	return (f.Kind == "" || f.Kind == r.Kind) &&
		(f.Status == "" || f.Status == r.Status) &&
		(f.EventType == "" || slices.Contains(r.EventTypes, f.EventType))
}

// ListSubscriptions returns a page of an Organization's subscriptions, oldest first.
func (s *Service) ListSubscriptions(organizationID string, filter SubscriptionFilter, request PageRequest) Page[webhooksv1.Subscription] {
	s.mu.RLock()
	defer s.mu.RUnlock()
	page := newPage[webhooksv1.Subscription](request)
	if rows := s.rowsByOrganization[organizationID]; rows != nil {
		rows.AscendGreaterOrEqual(&row{position: request.AfterPosition + 1}, func(r *row) bool {
			return page.visitRow(r.position, filter.matchesRecord(&r.record), func() webhooksv1.Subscription { return r.record.Subscription })
		})
	}
	return page
}

// GetSubscription returns the subscription identified by key.
func (s *Service) GetSubscription(key Key) (Subscription, error) {
	_, currentRecord, err := s.findRow(key)
	return currentRecord.toSubscription(), err
}

// Backlog describes the events that are neither delivered nor recorded as failed. No API operation returns a Backlog.
type Backlog struct {
	UndeliveredCount  int
	OldestPublishedAt time.Time
}

// GetBacklog counts a subscription's undelivered events, over its current and its draining Pub/Sub subscriptions.
func (s *Service) GetBacklog(key Key) (Backlog, error) {
	// Acquire writeMu: during an event_types update, events are enqueued on a Pub/Sub subscription that the record doesn't list
	// yet.
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	_, currentRecord, err := s.findRow(key)
	if err != nil {
		return Backlog{}, err
	}
	undeliveredCount, oldestPublishTime := s.config.Monitor.CountUndeliveredMessages(deadLetterSubscription, currentRecord.listPubSubNames()...)
	return Backlog{UndeliveredCount: undeliveredCount, OldestPublishedAt: oldestPublishTime}, nil
}

func (s *Service) findRow(key Key) (*row, record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.rowsByID[key.ID]
	if r == nil || r.record.OrganizationID != key.OrganizationID {
		return nil, record{}, problem.NewNotFound("subscription", key.ID)
	}
	return r, r.record, nil
}

// CreateSubscription creates a subscription and its Pub/Sub subscription. It sends no challenge.
func (s *Service) CreateSubscription(ctx context.Context, organizationID, user string, request webhooksv1.SubscriptionCreate) (Subscription, error) {
	createdRecord, err := s.parseCreateRequest(request)
	if err != nil {
		return Subscription{}, err
	}
	createdRecord.ID, createdRecord.OrganizationID, createdRecord.CreatedBy = uuid.New().String(), organizationID, user
	createdRecord.generation = 1

	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err := s.createPubSubSubscription(context.WithoutCancel(ctx), &createdRecord); err != nil {
		return Subscription{}, err
	}
	createdRecord.CreatedAt = s.getCurrentTime()
	createdRecord.incrementVersion(createdRecord.CreatedAt)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.createdCount++
	r := &row{position: s.createdCount, record: createdRecord}
	if s.rowsByOrganization[organizationID] == nil {
		s.rowsByOrganization[organizationID] = btree.NewG(32, func(a, b *row) bool { return a.position < b.position })
	}
	s.rowsByOrganization[organizationID].ReplaceOrInsert(r)
	s.rowsByID[createdRecord.ID] = r
	s.rowsByPubSubID[createdRecord.formatPubSubID(1)] = r
	return createdRecord.toSubscription(), nil
}

// DeleteSubscription removes a subscription with its Pub/Sub subscriptions and failed deliveries.
func (s *Service) DeleteSubscription(ctx context.Context, key Key) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	r, currentRecord, err := s.findRow(key)
	if err != nil {
		return err
	}
	for _, name := range currentRecord.listPubSubNames() {
		if err := s.deletePubSubSubscription(context.WithoutCancel(ctx), name); err != nil {
			return err
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.rowsByOrganization[key.OrganizationID].Delete(r)
	delete(s.rowsByID, key.ID)
	delete(s.sweepSet, r)
	for generation := range currentRecord.generation {
		delete(s.rowsByPubSubID, currentRecord.formatPubSubID(generation+1))
	}
	s.failures.removeFailuresBefore(key, maxPosition)
	return nil
}
