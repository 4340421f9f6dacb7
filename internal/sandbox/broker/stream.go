package broker

import (
	"context"
	"errors"
	"io"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// stream holds the state of one StreamingPull call.
type stream struct {
	flowControl
	broker         *Broker
	initialRequest *pubsubpb.StreamingPullRequest
	keepalives     chan struct{}
}

// StreamingPull implements pubsubpb.SubscriberServer. It returns an error as soon as the subscription is deleted or its
// subscriber IAM binding is removed.
func (b *Broker) StreamingPull(conn pubsubpb.Subscriber_StreamingPullServer) error {
	initialRequest, err := conn.Recv()
	if err != nil {
		return err
	}
	s := &stream{broker: b, initialRequest: initialRequest, keepalives: make(chan struct{}, 1),
		isStreaming: true, maxMessages: initialRequest.GetMaxOutstandingMessages(), maxBytes: initialRequest.GetMaxOutstandingBytes()}
	if err := s.handleRequest(conn.Context(), initialRequest); err != nil {
		return err
	}
	receiveErr := make(chan error, 1)
	go func() { receiveErr <- s.receiveRequests(conn) }()
	for {
		messages, changeSignal, err := b.leaseMessages(initialRequest.GetSubscription(), &s.flowControl)
		if err != nil {
			return err
		}
		if len(messages) == 0 {
			select {
			case <-changeSignal:
				continue
			case err := <-receiveErr:
				return err
			case <-s.keepalives: // Respond to a keepalive with an empty message list.
			}
		}
		if err := conn.Send(&pubsubpb.StreamingPullResponse{ReceivedMessages: messages}); err != nil {
			return err
		}
	}
}

func (s *stream) receiveRequests(conn pubsubpb.Subscriber_StreamingPullServer) error {
	for {
		request, err := conn.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := s.handleRequest(conn.Context(), request); err != nil {
			return err
		}
		// Clients of protocol 1 and later close a stream that doesn't respond to their keepalive.
		if s.initialRequest.GetProtocolVersion() >= 1 && len(request.GetAckIds())+len(request.GetModifyDeadlineAckIds()) == 0 {
			select {
			case s.keepalives <- struct{}{}:
			default:
			}
		}
	}
}

func (s *stream) handleRequest(ctx context.Context, request *pubsubpb.StreamingPullRequest) error {
	name, deadlines := s.initialRequest.GetSubscription(), request.GetModifyDeadlineSeconds()
	if len(deadlines) != len(request.GetModifyDeadlineAckIds()) {
		return status.Error(codes.InvalidArgument, "modify_deadline_seconds and modify_deadline_ack_ids differ in length")
	}
	if deadline := request.GetStreamAckDeadlineSeconds(); deadline != 0 {
		if err := checkRange("stream_ack_deadline_seconds", deadline, minAckDeadlineSeconds, maxAckDeadlineSeconds); err != nil {
			return err
		}
		s.broker.mu.Lock()
		s.ackDeadline = deadline
		s.broker.mu.Unlock()
	}
	for i, id := range request.GetModifyDeadlineAckIds() {
		modifyRequest := &pubsubpb.ModifyAckDeadlineRequest{Subscription: name, AckIds: []string{id}, AckDeadlineSeconds: deadlines[i]}
		if _, err := s.broker.ModifyAckDeadline(ctx, modifyRequest); err != nil {
			return err
		}
	}
	_, err := s.broker.Acknowledge(ctx, &pubsubpb.AcknowledgeRequest{Subscription: name, AckIds: request.GetAckIds()})
	return err
}
