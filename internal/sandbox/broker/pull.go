package broker

import (
	"context"
	"fmt"
	"math"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	// emptyPullTimeout is the timeout of a pull that finds no message.
	emptyPullTimeout = time.Second
	// These limits keep a pull response below gRPC's default maximum message size of 4 MiB.
	maxResponseBytes    = 1 << 20
	maxResponseMessages = 1000
	// ackIDFormat encodes a delivery's sequence number and attempt number.
	ackIDFormat = "%d-%d"
)

// flowControl holds the flow control limits and outstanding counts of one pull or stream.
type flowControl struct {
	isStreaming             bool
	ackDeadline             int32 // In seconds. Zero selects the subscription's ack deadline.
	maxMessages, maxBytes   int64 // Zero or less means no limit.
	messageCount, byteCount int64
}

func (flow *flowControl) isFull() bool {
	return (flow.maxMessages > 0 && flow.messageCount >= flow.maxMessages) || (flow.maxBytes > 0 && flow.byteCount >= flow.maxBytes)
}

// leaseMessages leases ready messages within the limits of flow. changeSignal is closed when more messages may be ready.
func (b *Broker) leaseMessages(name string, flow *flowControl) (messages []*pubsubpb.ReceivedMessage, changeSignal <-chan struct{}, err error) {
	changeSignal, err = b.runWithSubscription(name, func(s *subscription) (chan struct{}, error) {
		if err := s.checkPullAccess(); err != nil {
			return nil, err
		}
		deadline := flow.ackDeadline
		if deadline == 0 {
			deadline = s.config.GetAckDeadlineSeconds()
		}
		for responseSize := 0; responseSize < maxResponseBytes && len(messages) < maxResponseMessages && !flow.isFull(); {
			d, ok := s.dequeueReadyDelivery()
			if !ok {
				break
			}
			d.lease = flow
			flow.messageCount++
			flow.byteCount += int64(len(d.message.GetData()))
			responseSize += proto.Size(d.message)
			s.setAckDeadline(d, deadline)
			messages = append(messages, &pubsubpb.ReceivedMessage{
				AckId: fmt.Sprintf(ackIDFormat, d.sequence, d.attemptCount), Message: d.message, DeliveryAttempt: s.getReportedAttempt(d),
			})
		}
		if s.changeSignal == nil {
			s.changeSignal = make(chan struct{})
		}
		return s.changeSignal, nil
	})
	return messages, changeSignal, err
}

// setAckDeadline uses the wall clock for a streaming lease. Otherwise a clock advance would exhaust the delivery attempts before
// a healthy consumer could acknowledge.
func (s *subscription) setAckDeadline(d *delivery, deadline int32) {
	s.scheduleTimer(d, func(f func()) timer {
		if d.lease.isStreaming {
			return time.AfterFunc(secondsToDuration(deadline), f)
		}
		return s.broker.config.Clock.AfterFunc(secondsToDuration(deadline), f)
	}, s.handleNack)
}

// Pull implements pubsubpb.SubscriberServer.
func (b *Broker) Pull(ctx context.Context, request *pubsubpb.PullRequest) (*pubsubpb.PullResponse, error) {
	if err := checkRange("max_messages", request.GetMaxMessages(), 1, math.MaxInt32); err != nil {
		return nil, err
	}
	returnImmediately := request.GetReturnImmediately() //nolint:staticcheck // Deprecated, but clients still send it.
	flow := &flowControl{maxMessages: int64(request.GetMaxMessages())}
	for timeout := time.After(emptyPullTimeout); ; {
		messages, changeSignal, err := b.leaseMessages(request.GetSubscription(), flow)
		if err != nil || len(messages) > 0 || returnImmediately {
			return &pubsubpb.PullResponse{ReceivedMessages: messages}, err
		}
		select {
		case <-changeSignal:
		case <-timeout:
			returnImmediately = true
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
}

// Acknowledge implements pubsubpb.SubscriberServer. It also accepts the ack ID of an expired lease.
func (b *Broker) Acknowledge(_ context.Context, request *pubsubpb.AcknowledgeRequest) (*emptypb.Empty, error) {
	return b.forEachDelivery(request.GetSubscription(), request.GetAckIds(), func(s *subscription, d *delivery, _ int32) {
		s.removeDelivery(d)
	})
}

// ModifyAckDeadline implements pubsubpb.SubscriberServer.
func (b *Broker) ModifyAckDeadline(_ context.Context, request *pubsubpb.ModifyAckDeadlineRequest) (*emptypb.Empty, error) {
	deadline := request.GetAckDeadlineSeconds()
	if err := checkRange("ack_deadline_seconds", deadline, 0, maxAckDeadlineSeconds); err != nil {
		return nil, err
	}
	return b.forEachDelivery(request.GetSubscription(), request.GetAckIds(), func(s *subscription, d *delivery, attempt int32) {
		switch {
		case d.lease == nil || d.attemptCount != attempt: // The lease has expired.
		case deadline == 0:
			s.handleNack(d)
		default:
			s.setAckDeadline(d, deadline)
		}
	})
}

// forEachDelivery calls f for each acknowledgement ID whose message is still in the backlog.
func (b *Broker) forEachDelivery(name string, ackIDs []string, f func(s *subscription, d *delivery, attempt int32)) (*emptypb.Empty, error) {
	keys := make([]delivery, len(ackIDs))
	for i, id := range ackIDs {
		if _, err := fmt.Sscanf(id, ackIDFormat, &keys[i].sequence, &keys[i].attemptCount); err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "%.100q isn't an acknowledgement ID", id)
		}
	}
	return b.runWithSubscription(name, func(s *subscription) (*emptypb.Empty, error) {
		for _, key := range keys {
			if d, ok := s.backlog.Get(&key); ok {
				f(s, d, key.attemptCount)
			}
		}
		return &emptypb.Empty{}, nil
	})
}
