package broker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

// maxPushWorkers is the maximum number of concurrent pushes per subscription.
const maxPushWorkers = 16

// Push is one attempt to push a message. Its Err is nil if the receiver acknowledged the message.
type Push struct {
	push.Attempt
	WrappedBody push.Body
}

func (s *subscription) getPushEndpoint() string { return s.config.GetPushConfig().GetPushEndpoint() }

func (s *subscription) canPush() bool {
	return s.getPushEndpoint() != "" && s.broker.pushCtx.Err() == nil
}

func (s *subscription) startPushWorkers() {
	if !s.canPush() {
		return
	}
	for range min(s.readyQueue.Len(), maxPushWorkers-s.pushWorkerCount) {
		s.pushWorkerCount++
		s.broker.pushingSubscriptions[s] = struct{}{}
		s.broker.pushWorkers.Go(s.runPushWorker)
	}
}

func (s *subscription) runPushWorker() {
	b := s.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	for s.canPush() {
		d, ok := s.dequeueReadyDelivery()
		if !ok {
			break
		}
		config, attempt := s.config, s.getReportedAttempt(d)
		s.inFlightDeliveries = append(s.inFlightDeliveries, d)
		b.mu.Unlock()
		err := b.pushMessage(config, d.message, attempt)
		b.mu.Lock()
		s.inFlightDeliveries = slices.DeleteFunc(s.inFlightDeliveries, func(otherDelivery *delivery) bool { return otherDelivery == d })
		if err == nil {
			s.lastPushTime = b.config.Clock.GetServerTime()
			s.removeDelivery(d)
		} else if s.backlog.Has(d) {
			s.handleNack(d)
		}
		s.releaseWaiters()
	}
	s.releaseWaiters()
	s.pushWorkerCount--
	if s.pushWorkerCount == 0 {
		delete(b.pushingSubscriptions, s)
	}
}

func (b *Broker) pushMessage(config *pubsubpb.Subscription, message *pubsubpb.PubsubMessage, attempt int32) error {
	body := push.Body{
		Subscription:    config.GetName(),
		DeliveryAttempt: attempt,
		Message:         push.NewMessage(message.GetMessageId(), message.GetPublishTime().AsTime(), message.GetAttributes(), message.GetData()),
	}
	result := b.sendPush(config, body)
	if b.pushCtx.Err() == nil {
		b.config.OnPush(Push{result, body})
	}
	return result.Err
}

func (b *Broker) sendPush(config *pubsubpb.Subscription, body push.Body) push.Attempt {
	request := push.Request{URL: config.GetPushConfig().GetPushEndpoint(), ContentType: push.ContentType}
	var err error
	if oidcConfig := config.GetPushConfig().GetOidcToken(); oidcConfig != nil {
		request.Token, err = b.config.SignToken(oidcConfig.GetServiceAccountEmail(), cmp.Or(oidcConfig.GetAudience(), request.URL))
	}
	if err == nil {
		request.Body, err = json.Marshal(body)
	}
	if err != nil {
		return push.Attempt{Request: request, Err: err}
	}
	attempt := request.SendAttempt(b.pushCtx, b.config.Transport, secondsToDuration(config.GetAckDeadlineSeconds()))
	if push.IsAckStatus(attempt.Status) {
		attempt.Err = nil // A success status acknowledges even if reading the body failed.
	} else if attempt.Status != 0 {
		attempt.Err = fmt.Errorf("HTTP %d", attempt.Status)
	}
	return attempt
}

func secondsToDuration(seconds int32) time.Duration { return time.Duration(seconds) * time.Second }
