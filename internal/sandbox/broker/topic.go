package broker

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

var namePattern = regexp.MustCompile(`^projects/[^/]+/(topics|subscriptions)/[A-Za-z][\w.~+%-]{2,254}$`)

type topic struct {
	config *pubsubpb.Topic
	policy *iampb.Policy
	// Indexed by filter, so that a publish visits only the matching subscriptions.
	subscriptions     map[filter]map[*subscription]struct{}
	subscriptionCount int
}

func checkName(name, collection string) error {
	if match := namePattern.FindStringSubmatch(name); match == nil || match[1] != collection {
		return status.Errorf(codes.InvalidArgument, "%.300q isn't a name like projects/PROJECT/%s/ID", name, collection)
	}
	return nil
}

// splitName returns the project and the short ID of a resource name that checkName has validated.
func splitName(name string) (project, id string) {
	parts := strings.Split(name, "/")
	return parts[1], parts[3]
}

func (b *Broker) findTopic(name string) (*topic, error) {
	if t := b.topics[name]; t != nil {
		return t, nil
	}
	return nil, cmp.Or(checkName(name, "topics"), status.Errorf(codes.NotFound, "topic %.300q doesn't exist", name))
}

// CreateTopic implements pubsubpb.PublisherServer.
func (b *Broker) CreateTopic(_ context.Context, config *pubsubpb.Topic) (*pubsubpb.Topic, error) {
	if err := checkName(config.GetName(), "topics"); err != nil {
		return nil, err
	}
	if err := checkSupportedFields(config, "name", "labels"); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.topics[config.GetName()] != nil {
		return nil, status.Errorf(codes.AlreadyExists, "topic %q exists", config.GetName())
	}
	b.topics[config.GetName()] = &topic{config: config, policy: newPolicy(nil), subscriptions: map[filter]map[*subscription]struct{}{}}
	return config, nil
}

// GetTopic implements pubsubpb.PublisherServer.
func (b *Broker) GetTopic(_ context.Context, request *pubsubpb.GetTopicRequest) (*pubsubpb.Topic, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t, err := b.findTopic(request.GetTopic())
	if err != nil {
		return nil, err
	}
	return t.config, nil
}

// Publish implements pubsubpb.PublisherServer.
func (b *Broker) Publish(ctx context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	b.mu.Lock()
	t, err := b.findTopic(request.GetTopic())
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}
	for _, message := range request.GetMessages() {
		if len(message.GetData()) == 0 && len(message.GetAttributes()) == 0 {
			return nil, status.Error(codes.InvalidArgument, "a message needs data or an attribute")
		}
	}
	if b.config.Quota.IsExhausted() {
		// Not ResourceExhausted, which Google's clients would retry for a minute.
		return nil, status.Error(codes.FailedPrecondition, b.config.Quota.DescribeLimit())
	}
	response := &pubsubpb.PublishResponse{}
	for _, message := range request.GetMessages() {
		if err := ctx.Err(); err != nil {
			return nil, status.FromContextError(err).Err()
		}
		b.mu.Lock()
		b.publishMessage(t, message)
		b.mu.Unlock()
		response.MessageIds = append(response.MessageIds, message.GetMessageId())
	}
	return response, nil
}

// publishMessage sets the message's ID and publish time, and enqueues it on each matching subscription. The message must not be
// modified afterwards.
func (b *Broker) publishMessage(t *topic, message *pubsubpb.PubsubMessage) {
	b.lastSequence++
	sequence := b.lastSequence
	message.MessageId = strconv.FormatUint(sequence, 10)
	message.PublishTime = timestamppb.New(b.config.Clock.GetServerTime())
	enqueueForFilter := func(f filter) {
		for s := range t.subscriptions[f] {
			s.enqueueMessage(sequence, message)
		}
	}
	enqueueForFilter(filter{})
	for attribute, value := range message.GetAttributes() {
		if attribute != "" {
			enqueueForFilter(filter{attribute, value})
		}
	}
}
