package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"cloud.google.com/go/pubsub/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const idCacheSize = 100_000

// event is a CloudEvent. Its data holds only IDs: read the details through Moonitoring's API.
type event struct {
	ID   string          `json:"id"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

type consumer struct {
	handleEvent  func(context.Context, event) error
	pollInterval time.Duration // Interval between name lookups, and between retries after PermissionDenied.
	metrics      *metrics

	handledIDs    *lru.Cache[[sha256.Size]byte, struct{}] // Keyed by hash, to bound the memory per ID.
	inFlightCalls singleflight.Group
}

func newConsumer(handleEvent func(context.Context, event) error) *consumer {
	handledIDs, _ := lru.New[[sha256.Size]byte, struct{}](idCacheSize) // lru.New fails only if the size is less than 1.
	return &consumer{handleEvent: handleEvent, pollInterval: 10 * time.Second, metrics: newMetrics(), handledIDs: handledIDs}
}

func (c *consumer) readSubscription(ctx context.Context, subscriber *pubsub.Subscriber) error {
	logger := slog.With("subscription", subscriber.String())
	c.metrics.recordResponse(subscriber.String())
	defer c.metrics.lastResponseTime.DeleteLabelValues(subscriber.String())
	for ctx.Err() == nil {
		switch err := subscriber.Receive(ctx, c.handleMessage); status.Code(err) {
		case codes.OK, codes.Canceled:
			return nil
		case codes.NotFound:
			logger.Info("the Pub/Sub subscription no longer exists; a replaced one is deleted once it has drained")
			return nil
		case codes.PermissionDenied:
			logger.Warn("waiting for access: a new grant takes minutes, and a disabled subscription has none", "reason", err)
			select {
			case <-ctx.Done():
			case <-time.After(c.pollInterval):
			}
		default:
			return fmt.Errorf("reading %s: %w", subscriber, err)
		}
	}
	return nil
}

func (c *consumer) handleMessage(ctx context.Context, message *pubsub.Message) {
	err := c.handleEventOnce(ctx, message.Data)
	c.metrics.recordMessage(message.PublishTime, err)
	if err != nil {
		slog.Warn("the handler failed; Pub/Sub will retry the message", "message", message.ID, "reason", err)
		message.Nack()
		return
	}
	message.Ack()
}

// handleEventOnce deduplicates by event ID, since a redelivery has a new message ID. It caches the ID only after a success, and
// concurrent duplicates share the result.
func (c *consumer) handleEventOnce(ctx context.Context, body []byte) error {
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return err
	}
	if e.ID == "" {
		return errors.New("the event has no id")
	}
	key := sha256.Sum256([]byte(e.ID))
	_, err, _ := c.inFlightCalls.Do(e.ID, func() (any, error) {
		if !c.handledIDs.Contains(key) {
			if err := c.handleEvent(ctx, e); err != nil {
				return nil, err
			}
			c.handledIDs.Add(key, struct{}{})
		}
		return nil, nil
	})
	return err
}
