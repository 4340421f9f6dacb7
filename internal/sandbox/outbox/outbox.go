// Package outbox simulates event producers with a transactional outbox. Each event is saved, then published, and a relay
// publishes the events left pending by a crash.
package outbox

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/recent"
)

const (
	relayInterval = time.Minute
	// These limits keep a publish request below gRPC's default maximum message size of 4 MiB.
	maxBatchEvents = 500
	maxBatchBytes  = 2 << 20
	// envelopeBytes approximates an event's size without its type and data.
	envelopeBytes = 256

	maxHistoryEvents = 10_000
	maxHistoryBytes  = 64 << 20
)

// CrashPoint is the point at which a simulated producer crash occurs. Empty means no crash.
type CrashPoint string

const (
	// CrashBeforePublish skips the initial publish, so the event is delayed until the relay runs.
	CrashBeforePublish CrashPoint = "before-publish"
	// CrashAfterPublish keeps the event pending after it is published, so the relay publishes a duplicate.
	CrashAfterPublish CrashPoint = "after-publish"
)

// Config holds the outbox's dependencies and callbacks.
type Config struct {
	Clock  *clock.Clock
	PubSub *pubsub.Client
	// Topic is the external topic's full name.
	Topic string
	Quota *quota.Quota
	// CountSubscribers returns the number of subscriptions whose filter matches organizationID.
	CountSubscribers func(organizationID string) int
	// WaitForPushes waits, with a short timeout, for ready pushes, which may free quota.
	WaitForPushes func(context.Context)
	// OnRelay is called after each run of the relay, with the number of events published and any error.
	OnRelay func(publishedCount int, err error)
}

// Outbox stores events until their publication is confirmed.
type Outbox struct {
	config  Config
	history *recent.List[envelope.Event]

	mu            sync.Mutex
	pendingEvents []envelope.Event
	// reservedUsage is the quota reserved for the pending events.
	reservedUsage quota.Usage
}

// New returns an empty outbox.
func New(config Config) *Outbox {
	return &Outbox{config: config, history: recent.New[envelope.Event](maxHistoryEvents, maxHistoryBytes)}
}

// ProduceRequest describes Count events that differ only in ID and time.
type ProduceRequest struct {
	OrganizationID string
	Type           catalog.Type
	Data           json.RawMessage
	Count          int
	CrashPoint     CrashPoint
}

// ProduceEvents saves and publishes events, and returns their IDs. Non-deliverable types aren't published. When the quota is full, it
// returns the IDs published so far and a problem.
func (o *Outbox) ProduceEvents(ctx context.Context, request ProduceRequest) (ids []string, err error) {
	for len(ids) < request.Count {
		batchSize := min(request.Count-len(ids), maxBatchEvents)
		if request.Type.IsDeliverable {
			capacity, err := o.getCapacity(ctx, request.OrganizationID, envelopeBytes+len(request.Type.Name)+len(request.Data))
			if err != nil {
				return ids, err
			}
			batchSize = min(batchSize, capacity)
		}
		batch := make([]envelope.Event, batchSize)
		for i := range batch {
			if batch[i], err = envelope.New(request.OrganizationID, request.Type.Name, o.config.Clock.GetServerTime(), request.Data); err != nil {
				return nil, err
			}
			ids = append(ids, batch[i].ID)
		}
		if !request.Type.IsDeliverable {
			continue
		}
		if err := o.commitBatch(ctx, batch, request.CrashPoint); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// getCapacity returns the number of events of eventSize bytes that the quota allows. The last event may exceed the limit by one
// copy per subscriber.
func (o *Outbox) getCapacity(ctx context.Context, organizationID string, eventSize int) (int, error) {
	if o.config.Quota.GetRemainingCapacity(eventSize) == 0 {
		o.config.WaitForPushes(ctx)
	}
	capacity := o.config.Quota.GetRemainingCapacity(eventSize)
	if capacity == 0 {
		return 0, problem.NewInvalidRequest(http.StatusUnprocessableEntity, "%s", o.config.Quota.DescribeLimit())
	}
	return max(1, capacity/o.countCopies(organizationID)), nil
}

func (o *Outbox) countCopies(organizationID string) int {
	return max(1, o.config.CountSubscribers(organizationID))
}

func (o *Outbox) commitBatch(ctx context.Context, events []envelope.Event, crashPoint CrashPoint) (err error) {
	for _, e := range events {
		o.history.AddItem(e, len(e.Body))
	}
	if crashPoint != CrashBeforePublish {
		_, err = o.publishEvents(ctx, events)
	}
	if crashPoint != "" || err != nil {
		o.queueForRelay(events)
	}
	return err
}

// queueForRelay queues events for the relay. It starts the relay's timer on demand, so that a long advance doesn't step through every
// minute.
func (o *Outbox) queueForRelay(events []envelope.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.pendingEvents) == 0 {
		o.config.Clock.AfterFunc(relayInterval, func() { o.config.Clock.Go(o.runRelay) })
	}
	o.pendingEvents = append(o.pendingEvents, events...)
	for _, e := range events {
		copyCount := int64(o.countCopies(e.OrganizationID))
		usage := quota.Usage{EventCount: copyCount, ByteCount: copyCount * int64(len(e.Body))}
		o.reservedUsage.EventCount, o.reservedUsage.ByteCount = o.reservedUsage.EventCount+usage.EventCount, o.reservedUsage.ByteCount+usage.ByteCount
		o.config.Quota.AdjustUsage(usage)
	}
}

func (o *Outbox) runRelay() {
	o.mu.Lock()
	events := o.pendingEvents
	o.config.Quota.AdjustUsage(quota.Usage{EventCount: -o.reservedUsage.EventCount, ByteCount: -o.reservedUsage.ByteCount})
	o.pendingEvents, o.reservedUsage = nil, quota.Usage{}
	o.mu.Unlock()
	publishedCount, err := o.publishEvents(context.Background(), events)
	if err != nil {
		o.queueForRelay(events[publishedCount:])
	}
	o.config.OnRelay(publishedCount, err)
}

// ResendEvent republishes the event with id from the history, if canAccess returns true for its Organization.
func (o *Outbox) ResendEvent(ctx context.Context, id string, canAccess func(organizationID string) bool) error {
	events, _ := o.history.FilterItems(func(e envelope.Event) bool { return e.ID == id && canAccess(e.OrganizationID) })
	if len(events) == 0 {
		return problem.NewNotFound("event", id).AppendDetail(" among the last %d deliverable events, in this token's Organizations", maxHistoryEvents)
	}
	if _, err := o.getCapacity(ctx, events[0].OrganizationID, len(events[0].Body)); err != nil {
		return err
	}
	_, err := o.publishEvents(ctx, events)
	return err
}

func (o *Outbox) publishEvents(ctx context.Context, events []envelope.Event) (publishedCount int, err error) {
	largestEvent := slices.MaxFunc(events, func(a, b envelope.Event) int { return len(a.Body) - len(b.Body) })
	for batch := range slices.Chunk(events, min(maxBatchEvents, max(1, maxBatchBytes/len(largestEvent.Body)))) {
		request := &pubsubpb.PublishRequest{Topic: o.config.Topic}
		for _, e := range batch {
			request.Messages = append(request.Messages, &pubsubpb.PubsubMessage{Data: e.Body, Attributes: e.BuildAttributes()})
		}
		if _, err := o.config.PubSub.TopicAdminClient.Publish(ctx, request); err != nil {
			return publishedCount, err
		}
		publishedCount += len(batch)
	}
	return publishedCount, nil
}
