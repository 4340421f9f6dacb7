package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

const (
	sweepInterval = 5 * time.Minute
	// drainGracePeriod covers Pub/Sub's propagation delay for a new transform, which is several minutes.
	drainGracePeriod = 10 * time.Minute
	// A subscription is paused when its failure period reaches pauseThreshold with no gap longer than maxFailureGap.
	pauseThreshold = 24 * time.Hour
	maxFailureGap  = 12 * time.Hour
)

func (s *Service) scheduleSweep() {
	s.config.Clock.AfterFunc(sweepInterval, func() {
		s.config.Clock.Go(func() {
			s.sweepSubscriptions(context.Background())
			s.scheduleSweep()
		})
	})
}

func (s *Service) sweepSubscriptions(ctx context.Context) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.mu.Lock()
	s.failures.removeFailuresBefore(Key{}, s.findMinRetainedPosition())
	sweepSet := slices.Collect(maps.Keys(s.sweepSet))
	s.mu.Unlock()
	for _, r := range sweepSet {
		// Evaluate the pause first, because deleting a drained subscription discards its last push time.
		for _, runStep := range []func(context.Context, *row) error{s.pauseFailingSubscription, s.deleteDrainedSubscriptions} {
			if err := runStep(ctx, r); err != nil {
				s.config.Log.Error("the sweep failed and will be repeated", "subscription", r.record.ID, "cause", err)
			}
		}
	}
}

// roundInterval returns endTime minus startTime, rounded to minutes so that push latency doesn't affect threshold comparisons.
func roundInterval(startTime, endTime time.Time) time.Duration {
	return endTime.Sub(startTime).Round(time.Minute)
}

func (r *row) resetFailurePeriod() { r.firstFailureTime, r.lastFailureTime = time.Time{}, time.Time{} }

// isFailurePeriodActive reports whether the row's failure period is ongoing. It resets the period after a successful push or a gap over
// maxFailureGap. The caller holds s.mu.
func (s *Service) isFailurePeriodActive(r *row, now time.Time) bool {
	if r.firstFailureTime.IsZero() {
		return false
	}
	hasSuccessfulPush := slices.ContainsFunc(r.record.listPubSubNames(), func(name string) bool {
		return s.config.Monitor.GetLastPushTime(name).After(r.firstFailureTime)
	})
	if hasSuccessfulPush || roundInterval(r.lastFailureTime, now) > maxFailureGap {
		r.resetFailurePeriod()
		return false
	}
	return true
}

// extendFailurePeriod starts or extends the row's failure period. The caller holds s.mu.
func (s *Service) extendFailurePeriod(r *row, failureTime time.Time) {
	if r.record.getActiveDestination().url == "" {
		return
	}
	if !s.isFailurePeriodActive(r, failureTime) {
		r.firstFailureTime = failureTime
	}
	r.lastFailureTime = failureTime
	s.sweepSet[r] = struct{}{}
}

func (s *Service) pauseFailingSubscription(ctx context.Context, r *row) error {
	s.mu.Lock()
	if !s.isFailurePeriodActive(r, s.getCurrentTime()) && len(r.record.drainingTransforms) == 0 {
		delete(s.sweepSet, r)
	}
	firstFailureTime, lastFailureTime := r.firstFailureTime, r.lastFailureTime
	s.mu.Unlock()
	if roundInterval(firstFailureTime, lastFailureTime) < pauseThreshold {
		return nil
	}
	nextRecord := r.record
	nextRecord.Status = webhooksv1.StatusPaused
	nextRecord.PausedReason = fmt.Sprintf("deliveries failed for 24 hours, from %s to %s, and no push succeeded", firstFailureTime.Format(time.RFC3339), lastFailureTime.Format(time.RFC3339))
	if err := s.saveRecord(ctx, r, nextRecord); err != nil {
		return err
	}
	s.config.Log.Warn("notice to the owner: paused; resume it within seven days to get the held events",
		"subscription", nextRecord.ID, "host", push.GetHost(nextRecord.URL), "owner", nextRecord.CreatedBy, "reason", nextRecord.PausedReason)
	return nil
}

func (s *Service) deleteDrainedSubscriptions(ctx context.Context, r *row) error {
	nextRecord := r.record
	nextRecord.drainingTransforms = nil
	for i, oldTransform := range r.record.drainingTransforms {
		name := r.record.DrainingSubscriptionNames[i]
		undeliveredCount, _ := s.config.Monitor.CountUndeliveredMessages(deadLetterSubscription, name)
		if undeliveredCount > 0 || s.getCurrentTime().Sub(oldTransform.Cutoff) < drainGracePeriod {
			nextRecord.drainingTransforms = append(nextRecord.drainingTransforms, oldTransform)
			continue
		}
		if err := s.deletePubSubSubscription(ctx, name); err != nil {
			return err
		}
		s.config.Log.Info("deleted a drained Pub/Sub subscription", "name", name)
	}
	if len(nextRecord.drainingTransforms) == len(r.record.drainingTransforms) {
		return nil
	}
	return s.saveRecord(ctx, r, nextRecord)
}
