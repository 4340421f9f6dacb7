package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/google/btree"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
)

// MaxSubscriptions is Pub/Sub's limit on subscriptions per topic.
const MaxSubscriptions = 10_000

type subscription struct {
	broker *Broker
	// config and policy are immutable values, so responses can share them.
	config     *pubsubpb.Subscription
	policy     *iampb.Policy
	filter     filter
	transforms []transform

	backlog            *btree.BTreeG[*delivery] // Unacknowledged messages, oldest first.
	readyQueue         *btree.BTreeG[*delivery] // Backlog messages that are neither in flight nor in backoff.
	expiryTimer        *clock.Timer             // Non-nil while backlog is non-empty.
	changeSignal       chan struct{}            // Non-nil while a pull request is blocked.
	pushWorkerCount    int
	inFlightDeliveries []*delivery
	waiters            []waiter
	lastPushTime       time.Time

	deadLetters deadLetterIndex // The dead letters in the backlog.
}

// runWithSubscription calls f with the subscription called name, while holding b.mu.
func (b *Broker) runWithSubscription[T any](name string, f func(*subscription) (T, error)) (T, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.subscriptions[name]
	if s == nil {
		var zero T
		return zero, cmp.Or(checkName(name, "subscriptions"), status.Errorf(codes.NotFound, "subscription %.300q doesn't exist", name))
	}
	return f(s)
}

// CreateSubscription implements pubsubpb.SubscriberServer.
func (b *Broker) CreateSubscription(_ context.Context, config *pubsubpb.Subscription) (*pubsubpb.Subscription, error) {
	if err := checkName(config.GetName(), "subscriptions"); err != nil {
		return nil, err
	}
	f, err := parseFilter(config.GetFilter())
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	t, err := b.findTopic(config.GetTopic())
	switch {
	case err != nil:
		return nil, err
	case b.subscriptions[config.GetName()] != nil:
		return nil, status.Errorf(codes.AlreadyExists, "subscription %q exists", config.GetName())
	case t.subscriptionCount >= MaxSubscriptions:
		return nil, status.Errorf(codes.ResourceExhausted, "a topic takes at most %d Pub/Sub subscriptions, draining ones included; delete some", MaxSubscriptions)
	}
	s := &subscription{broker: b, policy: newPolicy(nil), filter: f, backlog: newQueue(), readyQueue: newQueue(), deadLetters: deadLetterIndex{}}
	if err := s.applyConfig(config); err != nil {
		return nil, err
	}
	if t.subscriptions[f] == nil {
		t.subscriptions[f] = map[*subscription]struct{}{}
	}
	t.subscriptions[f][s] = struct{}{}
	t.subscriptionCount++
	b.subscriptions[config.GetName()] = s
	return config, nil
}

// GetSubscription implements pubsubpb.SubscriberServer.
func (b *Broker) GetSubscription(_ context.Context, request *pubsubpb.GetSubscriptionRequest) (*pubsubpb.Subscription, error) {
	return b.runWithSubscription(request.GetSubscription(), func(s *subscription) (*pubsubpb.Subscription, error) {
		return s.config, nil
	})
}

// UpdateSubscription implements pubsubpb.SubscriberServer.
func (b *Broker) UpdateSubscription(_ context.Context, request *pubsubpb.UpdateSubscriptionRequest) (*pubsubpb.Subscription, error) {
	paths := request.GetUpdateMask().GetPaths()
	if len(paths) == 0 {
		return nil, status.Error(codes.InvalidArgument, "update_mask is empty")
	}
	return b.runWithSubscription(request.GetSubscription().GetName(), func(s *subscription) (*pubsubpb.Subscription, error) {
		config := proto.CloneOf(s.config)
		source, destination := request.GetSubscription().ProtoReflect(), config.ProtoReflect()
		for _, path := range paths {
			if !slices.Contains(mutableFields, path) {
				return nil, status.Errorf(codes.InvalidArgument, "%.100q can't be updated; these can: %v", path, mutableFields)
			}
			field := destination.Descriptor().Fields().ByName(protoreflect.Name(path))
			destination.Clear(field)
			if source.Has(field) {
				destination.Set(field, source.Get(field))
			}
		}
		return config, s.applyConfig(config)
	})
}

// ModifyPushConfig implements pubsubpb.SubscriberServer.
func (b *Broker) ModifyPushConfig(_ context.Context, request *pubsubpb.ModifyPushConfigRequest) (*emptypb.Empty, error) {
	return b.runWithSubscription(request.GetSubscription(), func(s *subscription) (*emptypb.Empty, error) {
		config := proto.CloneOf(s.config)
		config.PushConfig = request.GetPushConfig()
		return &emptypb.Empty{}, s.applyConfig(config)
	})
}

// DeleteSubscription implements pubsubpb.SubscriberServer.
func (b *Broker) DeleteSubscription(_ context.Context, request *pubsubpb.DeleteSubscriptionRequest) (*emptypb.Empty, error) {
	return b.runWithSubscription(request.GetSubscription(), func(s *subscription) (*emptypb.Empty, error) {
		t := b.topics[s.config.GetTopic()]
		delete(t.subscriptions[s.filter], s)
		if len(t.subscriptions[s.filter]) == 0 {
			delete(t.subscriptions, s.filter)
		}
		t.subscriptionCount--
		delete(b.subscriptions, s.config.GetName())
		for d, ok := s.backlog.Min(); ok; d, ok = s.backlog.Min() {
			s.removeDelivery(d)
		}
		s.notifyConsumers()
		return &emptypb.Empty{}, nil
	})
}

// applyConfig validates and applies config. On an error, the subscription is unchanged.
func (s *subscription) applyConfig(config *pubsubpb.Subscription) error {
	setDefaults(config)
	if err := s.broker.checkSettings(config); err != nil {
		return err
	}
	transforms, err := s.broker.compileTransforms(config.GetMessageTransforms())
	if err != nil {
		return err
	}
	s.config, s.transforms = config, transforms
	s.expireMessages()
	s.notifyConsumers()
	return nil
}
