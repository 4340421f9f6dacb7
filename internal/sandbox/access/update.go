package access

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

// UpdateSubscription applies a merge patch atomically. ifMatch may be empty.
func (s *Service) UpdateSubscription(ctx context.Context, key Key, ifMatch string, patch webhooksv1.SubscriptionPatch) (Subscription, error) {
	return s.updateRecord(ctx, key, func(r *record) (bool, error) {
		matchesETag := func(tag string) bool { tag = strings.TrimSpace(tag); return tag == "*" || tag == r.formatETag() }
		if ifMatch != "" && !slices.ContainsFunc(strings.Split(ifMatch, ","), matchesETag) {
			return false, problem.NewVersionMismatch()
		}
		oldDestination := r.destination()
		var fieldErrors problem.FieldErrors
		s.applySettings(r, patch, &fieldErrors)
		isDestinationChanged := r.Kind == webhooksv1.KindPush && r.destination() != oldDestination
		if isDestinationChanged {
			r.VerifiedAt = time.Time{}
		}
		return isDestinationChanged && r.Status == webhooksv1.StatusActive, fieldErrors.Err()
	})
}

// VerifySubscription sends a challenge to the URL of a pending or active push subscription, and activates the subscription on success.
func (s *Service) VerifySubscription(ctx context.Context, key Key) (Subscription, error) {
	return s.updateRecord(ctx, key, func(r *record) (bool, error) {
		if r.Kind == webhooksv1.KindPull {
			return false, problem.NewStatusConflict("a pull subscription has no address to verify")
		}
		if r.Status == webhooksv1.StatusPaused || r.Status == webhooksv1.StatusDisabled {
			return false, problem.NewStatusConflict("the subscription is %s; resume it, which verifies it too", r.Status)
		}
		r.Status = webhooksv1.StatusActive
		return true, nil
	})
}

// DisableSubscription sets the status to disabled, which stops delivery. Events are retained until ResumeSubscription.
func (s *Service) DisableSubscription(ctx context.Context, key Key) (Subscription, error) {
	return s.updateRecord(ctx, key, func(r *record) (bool, error) {
		r.Status, r.PausedReason = webhooksv1.StatusDisabled, ""
		return false, nil
	})
}

// ResumeSubscription activates a paused or disabled subscription.
func (s *Service) ResumeSubscription(ctx context.Context, key Key) (Subscription, error) {
	return s.updateRecord(ctx, key, func(r *record) (bool, error) {
		if r.Status == webhooksv1.StatusPendingVerification {
			return false, problem.NewStatusConflict("the subscription is %s; verify it", r.Status)
		}
		needsChallenge := r.Kind == webhooksv1.KindPush && r.Status != webhooksv1.StatusActive
		r.Status, r.PausedReason = webhooksv1.StatusActive, ""
		return needsChallenge, nil
	})
}

// recordMutation mutates a copy of a record, and returns whether its URL must pass a challenge before the save.
type recordMutation func(*record) (needsChallenge bool, err error)

// updateRecord calls applyMutation and saves the result. No lock is held during a challenge, so applyMutation is called again on
// the latest record afterwards.
func (s *Service) updateRecord(ctx context.Context, key Key, applyMutation recordMutation) (Subscription, error) {
	var verifiedDestination destination
	for {
		nextRecord, isSaved, err := s.tryUpdateRecord(context.WithoutCancel(ctx), key, applyMutation, verifiedDestination)
		if err != nil || isSaved {
			return nextRecord.toSubscription(), err
		}
		if err := s.sendChallenge(ctx, &nextRecord); err != nil {
			return Subscription{}, err
		}
		verifiedDestination = nextRecord.destination()
	}
}

func (s *Service) tryUpdateRecord(ctx context.Context, key Key, applyMutation recordMutation, verifiedDestination destination) (nextRecord record, isSaved bool, err error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	r, nextRecord, err := s.findRow(key)
	if err != nil {
		return nextRecord, false, err
	}
	needsChallenge, err := applyMutation(&nextRecord)
	if err != nil || (needsChallenge && verifiedDestination != nextRecord.destination()) {
		return nextRecord, false, err
	}
	if needsChallenge {
		nextRecord.VerifiedAt = s.getCurrentTime()
	}
	err = s.saveRecord(ctx, r, nextRecord)
	return r.record, err == nil, err
}

// saveRecord updates Pub/Sub to match nextRecord, then stores nextRecord in r. The caller holds s.writeMu.
func (s *Service) saveRecord(ctx context.Context, r *row, nextRecord record) error {
	currentRecord := r.record
	if reflect.DeepEqual(currentRecord, nextRecord) {
		return nil
	}
	if !slices.Equal(currentRecord.EventTypes, nextRecord.EventTypes) {
		if err := s.replacePubSubSubscription(ctx, r, &nextRecord); err != nil {
			return err
		}
	}
	for _, name := range currentRecord.listPubSubNames() {
		if err := s.updateDestination(ctx, name, currentRecord.getActiveDestination(), nextRecord.getActiveDestination()); err != nil {
			return err
		}
	}
	nextRecord.incrementVersion(s.getCurrentTime())

	s.mu.Lock()
	defer s.mu.Unlock()
	r.record = nextRecord
	if nextRecord.Status != currentRecord.Status {
		r.resetFailurePeriod()
	}
	if len(nextRecord.drainingTransforms) > 0 {
		s.sweepSet[r] = struct{}{}
	}
	return nil
}
