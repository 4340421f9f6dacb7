package broker

import (
	"maps"
	"strconv"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/google/btree"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

// delivery is one message in one subscription's backlog. Its state is ready, in flight (pushed or leased) or in backoff.
type delivery struct {
	sequence     uint64
	message      *pubsubpb.PubsubMessage
	attemptCount int32
	lease        *flowControl // Non-nil while the delivery is leased.
	timer        timer        // The ack deadline, or the end of the backoff.
}

type timer interface{ Stop() bool }

func newQueue() *btree.BTreeG[*delivery] {
	return btree.NewG(16, func(a, b *delivery) bool { return a.sequence < b.sequence })
}

// enqueueMessage applies the transforms to a message that passed the filter, and adds the result to the backlog unless it is nil.
func (s *subscription) enqueueMessage(sequence uint64, message *pubsubpb.PubsubMessage) {
	d := &delivery{sequence: sequence, message: message}
	for _, t := range s.transforms {
		transformedMessage, err := s.broker.applyTransform(t, d.message)
		if err != nil {
			s.publishDeadLetter(d)
		}
		if transformedMessage == nil {
			return
		}
		d.message = transformedMessage
	}
	s.backlog.ReplaceOrInsert(d)
	s.broker.config.Quota.AddEvent(len(d.message.GetData()))
	s.deadLetters.addDeadLetter(d)
	if s.expiryTimer == nil {
		s.expireMessages()
	}
	if s.backlog.Has(d) {
		s.markDeliveryReady(d)
	}
}

func (s *subscription) markDeliveryReady(d *delivery) {
	s.readyQueue.ReplaceOrInsert(d)
	s.notifyConsumers()
}

// notifyConsumers signals blocked pull requests and starts push workers, because a message may be ready.
func (s *subscription) notifyConsumers() {
	if s.changeSignal != nil {
		close(s.changeSignal)
		s.changeSignal = nil
	}
	s.startPushWorkers()
}

// dequeueReadyDelivery removes the oldest message from the ready queue, and increments its attempt count.
func (s *subscription) dequeueReadyDelivery() (*delivery, bool) {
	d, ok := s.readyQueue.DeleteMin()
	if ok {
		d.attemptCount++
	}
	return d, ok
}

// getReportedAttempt returns d.attemptCount, or 0 if the subscription has no dead-letter policy, as Pub/Sub does.
func (s *subscription) getReportedAttempt(d *delivery) int32 {
	if s.config.GetDeadLetterPolicy() == nil {
		return 0
	}
	return d.attemptCount
}

// scheduleTimer replaces the delivery's timer with one that calls f with the broker locked.
func (s *subscription) scheduleTimer(d *delivery, startTimer func(func()) timer, f func(*delivery)) {
	d.stopTimer()
	var newTimer timer
	newTimer = startTimer(func() {
		s.broker.mu.Lock()
		defer s.broker.mu.Unlock()
		if d.timer == newTimer {
			d.timer = nil
			f(d)
		}
	})
	d.timer = newTimer
}

func (d *delivery) stopTimer() {
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}

// releaseLease stops the delivery's timer and releases its lease.
func (s *subscription) releaseLease(d *delivery) {
	d.stopTimer()
	if d.lease != nil {
		d.lease.messageCount--
		d.lease.byteCount -= int64(len(d.message.GetData()))
		d.lease = nil
		s.notifyConsumers()
	}
}

func (s *subscription) removeDelivery(d *delivery) {
	s.readyQueue.Delete(d)
	if _, wasInBacklog := s.backlog.Delete(d); wasInBacklog {
		s.broker.config.Quota.RemoveEvent(len(d.message.GetData()))
	}
	s.deadLetters.removeDeadLetter(d)
	s.releaseLease(d)
	if s.backlog.Len() == 0 {
		s.stopExpiryTimer()
	}
}

// handleNack dead-letters an unacknowledged message after its last attempt, and otherwise schedules a retry.
func (s *subscription) handleNack(d *delivery) {
	s.releaseLease(d)
	if policy := s.config.GetDeadLetterPolicy(); policy != nil && d.attemptCount >= policy.GetMaxDeliveryAttempts() {
		s.removeDelivery(d)
		s.publishDeadLetter(d)
	} else if delay := s.getBackoff(d.attemptCount); delay == 0 {
		s.markDeliveryReady(d)
	} else {
		s.scheduleTimer(d, func(f func()) timer { return s.broker.config.Clock.AfterFunc(delay, f) }, s.markDeliveryReady)
	}
}

// getBackoff returns the exponential backoff after attemptCount attempts. Without a retry policy, Pub/Sub still applies a push
// backoff of 100 ms to 1 minute.
func (s *subscription) getBackoff(attemptCount int32) time.Duration {
	policy := s.config.GetRetryPolicy()
	minDelay, maxDelay := policy.GetMinimumBackoff().AsDuration(), policy.GetMaximumBackoff().AsDuration()
	if s.getPushEndpoint() != "" {
		minDelay, maxDelay = max(minDelay, minPushBackoff), max(maxDelay, minPushBackoff)
		if policy == nil {
			maxDelay = time.Minute
		}
	}
	return min(minDelay<<min(attemptCount-1, 20), maxDelay)
}

func (s *subscription) publishDeadLetter(d *delivery) {
	t := s.broker.topics[s.config.GetDeadLetterPolicy().GetDeadLetterTopic()]
	// Drop a dead letter whose transform also fails, to prevent an infinite loop between two topics.
	if t == nil || (d.attemptCount == 0 && d.message.GetAttributes()[push.SourceSubscription] != "") {
		return
	}
	attributes := make(map[string]string, len(d.message.GetAttributes())+4)
	maps.Copy(attributes, d.message.GetAttributes())
	attributes[push.SourceProject], attributes[push.SourceSubscription] = splitName(s.config.GetName())
	attributes[push.SourceDeliveryCount] = strconv.Itoa(int(d.attemptCount))
	attributes[push.SourcePublishTime] = d.message.GetPublishTime().AsTime().Format(time.RFC3339Nano)
	s.broker.publishMessage(t, &pubsubpb.PubsubMessage{Data: d.message.GetData(), Attributes: attributes})
}

// expireMessages removes messages older than the retention duration, and schedules a timer for the next expiry.
func (s *subscription) expireMessages() {
	s.stopExpiryTimer()
	clock, retention := s.broker.config.Clock, s.config.GetMessageRetentionDuration().AsDuration()
	for oldestDelivery, ok := s.backlog.Min(); ok; oldestDelivery, ok = s.backlog.Min() {
		if remainingRetention := oldestDelivery.message.GetPublishTime().AsTime().Add(retention).Sub(clock.GetServerTime()); remainingRetention > 0 {
			s.expiryTimer = clock.AfterFunc(remainingRetention, func() {
				s.broker.mu.Lock()
				defer s.broker.mu.Unlock()
				s.expireMessages()
			})
			return
		}
		s.removeDelivery(oldestDelivery)
		s.broker.config.OnExpiry(s.config.GetName())
	}
}

func (s *subscription) stopExpiryTimer() {
	if s.expiryTimer != nil {
		s.expiryTimer.Stop()
		s.expiryTimer = nil
	}
}
