package redelivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	// maxChallengeAttempts is the attempt limit for an active subscription's challenge, because a receiver may drop a single
	// request.
	maxChallengeAttempts = 3
	// statusCheckTimeout bounds the read that follows an error.
	statusCheckTimeout = 30 * time.Second
)

// verifyReceiver returns nil if t's receiver passes a challenge, or if t has no failed delivery to queue. It resumes a paused
// subscription.
func (r *jobRun) verifyReceiver(ctx context.Context, t *target, rate ratelimit.Rate) error {
	if t.subscription.Status == webhooksv1.StatusPendingVerification && !t.needsResume() {
		return nil
	}
	isUnverified := t.subscription.Status == webhooksv1.StatusPendingVerification
	retryTimeout := min(cmp.Or(r.job.WatchTimeout, transport.DefaultTimeout), transport.DefaultTimeout)
	result, err := r.lifecycle.ResumeSubscription(ctx, t.subscription, rate, retryTimeout)
	if err != nil {
		return err
	}
	t.subscription = result.Subscription
	switch {
	case t.subscription.Status == webhooksv1.StatusDisabled:
		if len(t.failures.pendingFailures) > 0 {
			t.skipReason = skipReasonDisabled
		}
	case result.PausedSubscription != nil && !t.isResumed:
		t.isResumed, t.lastActivityTime = true, time.Now()
		r.progress.resumedCount.Add(1)
		if period, isLost := webhook.EstimateHold(result.PausedSubscription, t.failures.matchedFailures).FindLostPeriod(r.api.GetServerTime()); isLost {
			t.lostPeriod = &period
		}
	case len(t.failures.pendingFailures) > 0 && t.subscription.Kind == webhooksv1.KindPush && !isUnverified:
		return r.sendChallenge(ctx, t, rate)
	}
	return nil
}

func (r *jobRun) sendChallenge(ctx context.Context, t *target, rate ratelimit.Rate) error {
	for attempt := 1; ; attempt++ {
		if err := r.acquireRequestSlot(ctx, t, rate); err != nil {
			return err
		}
		verifiedSubscription, err := r.lifecycle.VerifyReceiver(ctx, t.subscription)
		r.requestSemaphore.Release(1)
		if err == nil {
			t.subscription = verifiedSubscription
		}
		isChallengeFailure := errors.Is(err, lifecycle.ErrChallengeFailed)
		if !isChallengeFailure || attempt == maxChallengeAttempts || transport.Sleep(ctx, transport.ComputeBackoff(attempt)) != nil {
			return err
		}
	}
}

// recordError stores err in t. It sets t.skipReason instead if the subscription was disabled or deleted during the run, or
// if its Organization revoked access.
func (r *jobRun) recordError(ctx context.Context, t *target, err error) {
	t.err = err
	if client.IsConfigurationError(err) {
		r.abortRun(err)
	}
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := transport.WithTimeout(ctx, statusCheckTimeout)
	defer cancel()
	if r.requestSemaphore.Acquire(ctx, 1) != nil {
		return
	}
	defer r.requestSemaphore.Release(1)
	switch currentSubscription, readErr := r.api.GetSubscription(ctx, t.ref); {
	case readErr == nil && currentSubscription.Status == webhooksv1.StatusDisabled:
		t.skipReason, t.err = skipReasonDisabled, nil
	case errors.Is(readErr, client.ErrSubscriptionDeleted):
		t.skipReason, t.err = skipReasonDeleted, nil
	case readErr != nil && r.lifecycle.ConfirmAccessRevoked(ctx, t.ref.OrganizationID, readErr, r.job.OrganizationIDs...) == nil:
		t.skipReason, t.err = skipReasonInaccessible, nil
	}
}
