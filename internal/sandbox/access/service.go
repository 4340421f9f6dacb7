// Package access implements the business rules of Moonitoring's Webhooks domain. Like the production service, it calls Pub/Sub
// only through the official client.
package access

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"github.com/google/btree"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
)

const (
	// Project is the Google Cloud project of the topics and subscriptions.
	Project = "moonitoring-sandbox"
	// DeliveryAccount is the service account that signs challenges and pushes.
	DeliveryAccount = "webhook-delivery@" + Project + ".iam.gserviceaccount.com"
)

// Monitor provides the metrics that production reads from Cloud Monitoring.
type Monitor interface {
	GetLastPushTime(name string) time.Time
	CountUndeliveredMessages(deadLetterSubscription string, pubSubNames ...string) (messageCount int, oldestPublishTime time.Time)
}

// Config holds the service's dependencies and callbacks.
type Config struct {
	Clock   *clock.Clock
	PubSub  *pubsub.Client
	Monitor Monitor
	// Quota counts every failed delivery.
	Quota *quota.Quota
	// Catalog holds the externally deliverable event types.
	Catalog catalog.Catalog
	// Transport sends challenge requests.
	Transport http.RoundTripper
	// SignToken returns an OpenID Connect token for a challenge.
	SignToken func(account, audience string) (string, error)
	// OnChallenge is called with the result of each challenge.
	OnChallenge func(organizationID string, attempt push.Attempt)
	Log         *slog.Logger
}

// Service stores subscriptions and failed deliveries in memory.
type Service struct {
	config Config

	// writeMu is held across the Pub/Sub calls of one change, and never across a challenge.
	writeMu sync.Mutex
	// mu protects the fields below, and is never held during a request. Writing row.record requires both writeMu and mu.
	mu                 sync.RWMutex
	rowsByID           map[string]*row
	rowsByOrganization map[string]*btree.BTreeG[*row]
	rowsByPubSubID     map[string]*row   // Includes deleted Pub/Sub subscriptions, because dead letters can be delayed.
	sweepSet           map[*row]struct{} // Failing or draining subscriptions; sweeps skip all other rows.
	createdCount       int64
	failures           failureStore
}

// New creates the topics and the dead-letter subscription, and starts the sweeper.
func New(ctx context.Context, config Config) (*Service, error) {
	s := &Service{
		config:             config,
		rowsByID:           map[string]*row{},
		rowsByOrganization: map[string]*btree.BTreeG[*row]{},
		rowsByPubSubID:     map[string]*row{},
		sweepSet:           map[*row]struct{}{},
		failures:           newFailureStore(config.Quota),
	}
	if err := s.createTopics(ctx); err != nil {
		return nil, fmt.Errorf("setting up Pub/Sub: %w", err)
	}
	s.scheduleSweep()
	return s, nil
}

// getCurrentTime returns the clock's time, truncated to microseconds like a database timestamp.
func (s *Service) getCurrentTime() time.Time {
	return s.config.Clock.GetServerTime().Truncate(time.Microsecond)
}

// ListEventTypes returns a page of the catalog.
func (s *Service) ListEventTypes(request PageRequest) Page[webhooksv1.EventType] {
	page := newPage[webhooksv1.EventType](request)
	for i := request.AfterPosition; i < int64(len(s.config.Catalog)); i++ {
		if !page.visitRow(i+1, true, func() webhooksv1.EventType { return s.config.Catalog[i].EventType }) {
			break
		}
	}
	return page
}
