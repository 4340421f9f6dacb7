package sandbox

import (
	"context"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
)

// AddPubSubSubscription calls the broker directly, without gRPC, so that a test can reach broker.MaxSubscriptions quickly.
func (s *Sandbox) AddPubSubSubscription(ctx context.Context, name, topic string) error {
	_, err := s.broker.CreateSubscription(ctx, &pubsubpb.Subscription{Name: name, Topic: topic})
	return err
}

// SetQuotaLimit sets the quota limit. It must be called before any event is published.
func (s *Sandbox) SetQuotaLimit(limit quota.Usage) { s.quota.Limit = limit }
