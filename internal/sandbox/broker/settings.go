package broker

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	day                   = 24 * time.Hour
	minAckDeadlineSeconds = 10  // In seconds.
	maxAckDeadlineSeconds = 600 // In seconds.
	maxBackoff            = 600 * time.Second
	minPushBackoff        = 100 * time.Millisecond
)

var (
	mutableFields = []string{
		"push_config", "ack_deadline_seconds", "message_retention_duration", "labels",
		"expiration_policy", "dead_letter_policy", "retry_policy", "message_transforms",
	}
	supportedFields = append([]string{"name", "topic", "filter", "state"}, mutableFields...)
)

// setDefaults applies Pub/Sub's default values to unset fields.
func setDefaults(config *pubsubpb.Subscription) {
	config.State = pubsubpb.Subscription_ACTIVE
	config.PushConfig = cmp.Or(config.GetPushConfig(), &pubsubpb.PushConfig{})
	config.AckDeadlineSeconds = cmp.Or(config.GetAckDeadlineSeconds(), minAckDeadlineSeconds)
	config.MessageRetentionDuration = cmp.Or(config.GetMessageRetentionDuration(), durationpb.New(7*day))
	config.ExpirationPolicy = cmp.Or(config.GetExpirationPolicy(), &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(31 * day)})
	if policy := config.GetDeadLetterPolicy(); policy.GetDeadLetterTopic() == "" {
		config.DeadLetterPolicy = nil
	} else {
		policy.MaxDeliveryAttempts = cmp.Or(policy.GetMaxDeliveryAttempts(), 5)
	}
	if policy := config.GetRetryPolicy(); policy != nil {
		policy.MinimumBackoff = cmp.Or(policy.GetMinimumBackoff(), durationpb.New(10*time.Second))
		policy.MaximumBackoff = cmp.Or(policy.GetMaximumBackoff(), durationpb.New(maxBackoff))
	}
}

func (b *Broker) checkSettings(config *pubsubpb.Subscription) error {
	deadLetterPolicy := config.GetDeadLetterPolicy()
	if deadLetterPolicy != nil {
		if _, err := b.findTopic(deadLetterPolicy.GetDeadLetterTopic()); err != nil {
			return err
		}
		if deadLetterPolicy.GetDeadLetterTopic() == config.GetTopic() {
			return status.Error(codes.InvalidArgument, "the dead-letter topic must not be the subscription's own")
		}
		if err := checkRange("max_delivery_attempts", deadLetterPolicy.GetMaxDeliveryAttempts(), 5, 100); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkSupportedFields(config, supportedFields...),
		checkSupportedFields(config.GetPushConfig(), "push_endpoint", "attributes", "oidc_token", "pubsub_wrapper"),
		checkRange("ack_deadline_seconds", config.GetAckDeadlineSeconds(), minAckDeadlineSeconds, maxAckDeadlineSeconds),
		checkRange("message_retention_duration", config.GetMessageRetentionDuration().AsDuration(), 10*time.Minute, 31*day),
		checkRange("minimum_backoff", config.GetRetryPolicy().GetMinimumBackoff().AsDuration(), 0, maxBackoff),
		checkRange("maximum_backoff", config.GetRetryPolicy().GetMaximumBackoff().AsDuration(), config.GetRetryPolicy().GetMinimumBackoff().AsDuration(), maxBackoff),
		checkPushEndpoint(config.GetPushConfig().GetPushEndpoint()),
	)
}

// checkPushEndpoint accepts an https URL, an http URL (as Google's emulator does), or an empty endpoint, which selects pull.
func checkPushEndpoint(endpoint string) error {
	parsedURL, err := url.Parse(endpoint)
	if endpoint != "" && (err != nil || (parsedURL.Scheme != "https" && parsedURL.Scheme != "http") || parsedURL.Hostname() == "") {
		return status.Error(codes.InvalidArgument, "push_endpoint must be an absolute http or https URL")
	}
	return nil
}

func checkRange[T cmp.Ordered](field string, value, minimum, maximum T) error {
	if value < minimum || value > maximum {
		return status.Errorf(codes.InvalidArgument, "%s must be between %v and %v", field, minimum, maximum)
	}
	return nil
}

// checkSupportedFields returns codes.Unimplemented if message sets a field that isn't in allowedFields.
func checkSupportedFields(message proto.Message, allowedFields ...string) (err error) {
	message.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if !slices.Contains(allowedFields, string(field.Name())) {
			err = status.Errorf(codes.Unimplemented, "the sandbox doesn't support %s", field.Name())
		}
		return err == nil
	})
	return err
}
