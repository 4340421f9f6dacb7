package access

import (
	"context"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// EventsTopic is the full name of the topic for externally deliverable events.
const EventsTopic = "projects/" + Project + "/topics/" + webhook.EventsTopicID

// DrainTime is a drain_time value that covers the sandbox's five delivery attempts, with backoffs of 1, 2, 4 and 8 seconds.
const DrainTime = 20 * time.Second

const (
	deadLetterTopic        = "projects/" + Project + "/topics/" + webhook.DeadLetterTopicID
	deadLetterSubscription = "projects/" + Project + "/subscriptions/access-dead-letters"
	maxAttempts            = 5
)

func formatSubscriptionName(id string) string { return "projects/" + Project + "/subscriptions/" + id }

func (s *Service) createTopics(ctx context.Context) error {
	for _, name := range []string{EventsTopic, deadLetterTopic} {
		if _, err := s.config.PubSub.TopicAdminClient.CreateTopic(ctx, &pubsubpb.Topic{Name: name}); err != nil {
			return err
		}
	}
	// Pub/Sub's service agent needs this role to forward dead letters.
	publisherBinding := &iampb.Binding{Role: "roles/pubsub.publisher", Members: []string{"serviceAccount:service-1@gcp-sa-pubsub.iam.gserviceaccount.com"}}
	policyRequest := &iampb.SetIamPolicyRequest{Resource: deadLetterTopic, Policy: &iampb.Policy{Bindings: []*iampb.Binding{publisherBinding}}}
	if _, err := s.config.PubSub.TopicAdminClient.SetIamPolicy(ctx, policyRequest); err != nil {
		return err
	}
	_, err := s.config.PubSub.SubscriptionAdminClient.CreateSubscription(ctx, &pubsubpb.Subscription{
		Name:             deadLetterSubscription,
		Topic:            deadLetterTopic,
		PushConfig:       &pubsubpb.PushConfig{PushEndpoint: DeadLetterAddress},
		ExpirationPolicy: &pubsubpb.ExpirationPolicy{},
	})
	return err
}

// createPubSubSubscription creates the Pub/Sub subscription for the record's current generation.
func (s *Service) createPubSubSubscription(ctx context.Context, r *record) error {
	name := formatSubscriptionName(r.formatPubSubID(r.generation))
	_, err := s.config.PubSub.SubscriptionAdminClient.CreateSubscription(ctx, &pubsubpb.Subscription{
		Name:                     name,
		Topic:                    EventsTopic,
		Filter:                   webhook.FormatOrganizationFilter(r.OrganizationID),
		MessageTransforms:        buildMessageTransforms(r.buildTransform()),
		MessageRetentionDuration: durationpb.New(webhook.Retention),
		ExpirationPolicy:         &pubsubpb.ExpirationPolicy{}, // A policy without a TTL disables expiration.
		DeadLetterPolicy:         &pubsubpb.DeadLetterPolicy{DeadLetterTopic: deadLetterTopic, MaxDeliveryAttempts: maxAttempts},
		RetryPolicy: &pubsubpb.RetryPolicy{
			MinimumBackoff: durationpb.New(time.Second),
			MaximumBackoff: durationpb.New(8 * time.Second),
		},
	})
	if code := status.Code(err); code == codes.ResourceExhausted || code == codes.InvalidArgument {
		return problem.NewInvalidRequest(http.StatusUnprocessableEntity, "Pub/Sub refused the subscription: %s", status.Convert(err).Message())
	}
	if err != nil {
		return err
	}
	return s.updateDestination(ctx, name, destination{}, r.getActiveDestination())
}

// replacePubSubSubscription creates the new Pub/Sub subscription before it sets the old transform's Cutoff, so that every event
// is enqueued on at least one of the two subscriptions.
func (s *Service) replacePubSubSubscription(ctx context.Context, r *row, nextRecord *record) error {
	nextRecord.generation++
	if err := s.createPubSubSubscription(ctx, nextRecord); err != nil {
		return err
	}
	s.mu.Lock()
	s.rowsByPubSubID[nextRecord.formatPubSubID(nextRecord.generation)] = r
	s.mu.Unlock()

	oldTransform := r.record.buildTransform()
	oldTransform.Cutoff = s.getCurrentTime()
	_, err := s.config.PubSub.SubscriptionAdminClient.UpdateSubscription(ctx, &pubsubpb.UpdateSubscriptionRequest{
		Subscription: &pubsubpb.Subscription{Name: r.record.SubscriptionName, MessageTransforms: buildMessageTransforms(oldTransform)},
		UpdateMask:   &fieldmaskpb.FieldMask{Paths: []string{"message_transforms"}},
	})
	if err == nil {
		nextRecord.drainingTransforms = append(slices.Clone(nextRecord.drainingTransforms), oldTransform)
	}
	return ignoreNotFound(err)
}

func buildMessageTransforms(t webhook.Transform) []*pubsubpb.MessageTransform {
	return []*pubsubpb.MessageTransform{{Transform: &pubsubpb.MessageTransform_JavascriptUdf{
		JavascriptUdf: &pubsubpb.JavaScriptUDF{FunctionName: webhook.TransformFunctionName, Code: t.RenderJavaScript()},
	}}}
}

// updateDestination updates a Pub/Sub subscription's push endpoint or IAM binding. The backlog is preserved.
func (s *Service) updateDestination(ctx context.Context, name string, oldDestination, newDestination destination) error {
	switch {
	case oldDestination == newDestination:
		return nil
	case oldDestination.account != newDestination.account:
		return ignoreNotFound(s.replaceSubscriber(ctx, name, oldDestination.account, newDestination.account))
	}
	config := &pubsubpb.PushConfig{PushEndpoint: newDestination.url}
	if newDestination.url != "" {
		config.AuthenticationMethod = &pubsubpb.PushConfig_OidcToken_{
			OidcToken: &pubsubpb.PushConfig_OidcToken{ServiceAccountEmail: DeliveryAccount, Audience: newDestination.audience},
		}
	}
	return ignoreNotFound(s.config.PubSub.SubscriptionAdminClient.ModifyPushConfig(ctx, &pubsubpb.ModifyPushConfigRequest{Subscription: name, PushConfig: config}))
}

// replaceSubscriber replaces oldAccount with newAccount in the subscriber role, and preserves all other bindings.
func (s *Service) replaceSubscriber(ctx context.Context, name, oldAccount, newAccount string) error {
	const memberPrefix = "serviceAccount:"
	adminClient := s.config.PubSub.SubscriptionAdminClient
	policy, err := adminClient.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: name})
	if err != nil {
		return err
	}
	subscriberBinding := &iampb.Binding{Role: webhook.SubscriberRole}
	var bindings []*iampb.Binding
	for _, binding := range policy.GetBindings() {
		if binding.GetRole() == webhook.SubscriberRole {
			subscriberBinding.Members = append(subscriberBinding.Members, binding.GetMembers()...)
		} else {
			bindings = append(bindings, binding)
		}
	}
	subscriberBinding.Members = slices.DeleteFunc(subscriberBinding.Members, func(m string) bool { return m == memberPrefix+oldAccount || m == memberPrefix+newAccount })
	if newAccount != "" {
		subscriberBinding.Members = append(subscriberBinding.Members, memberPrefix+newAccount)
	}
	if len(subscriberBinding.Members) > 0 {
		bindings = append(bindings, subscriberBinding)
	}
	policy.Bindings = bindings
	_, err = adminClient.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy})
	return err
}

func (s *Service) deletePubSubSubscription(ctx context.Context, name string) error {
	return ignoreNotFound(s.config.PubSub.SubscriptionAdminClient.DeleteSubscription(ctx, &pubsubpb.DeleteSubscriptionRequest{Subscription: name}))
}

// ignoreNotFound allows an update after an external delete of the Pub/Sub subscription. The provider's audit reports that
// state; the sandbox doesn't repair it.
func ignoreNotFound(err error) error {
	if status.Code(err) == codes.NotFound {
		return nil
	}
	return err
}
