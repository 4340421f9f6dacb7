package broker

import (
	"context"
	"slices"
)

// Sequence is a message sequence number.
type Sequence uint64

// waiter's done channel is closed once every ready message up to maxSequence has had a push attempt.
type waiter struct {
	maxSequence Sequence
	done        chan struct{}
}

// GetLastSequence returns the sequence number of the last published message.
func (b *Broker) GetLastSequence() Sequence {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Sequence(b.lastSequence)
}

// WaitForPushes blocks until every ready message up to maxSequence has had a push attempt, on the endpoints that matchesEndpoint
// selects. It ignores later messages, so it also returns under continuous traffic.
func (b *Broker) WaitForPushes(ctx context.Context, maxSequence Sequence, matchesEndpoint func(endpoint string) bool) error {
	var doneChannels []chan struct{}
	b.mu.Lock()
	for s := range b.pushingSubscriptions {
		if matchesEndpoint(s.getPushEndpoint()) && s.hasPushesUpTo(maxSequence) {
			done := make(chan struct{})
			s.waiters, doneChannels = append(s.waiters, waiter{maxSequence, done}), append(doneChannels, done)
		}
	}
	b.mu.Unlock()
	for _, done := range doneChannels {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *subscription) hasPushesUpTo(maxSequence Sequence) bool {
	isDue := func(d *delivery) bool { return Sequence(d.sequence) <= maxSequence }
	if slices.ContainsFunc(s.inFlightDeliveries, isDue) {
		return true
	}
	nextDelivery, ok := s.readyQueue.Min()
	return ok && isDue(nextDelivery) && s.canPush()
}

func (s *subscription) releaseWaiters() {
	var remainingWaiters []waiter
	for _, w := range s.waiters {
		if s.hasPushesUpTo(w.maxSequence) {
			remainingWaiters = append(remainingWaiters, w)
		} else {
			close(w.done)
		}
	}
	s.waiters = remainingWaiters
}
