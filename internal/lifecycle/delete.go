package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The delete rule: without force, a subscription is deleted only if it is an active push subscription and, after
// drain_time, its receiver passes a challenge and each of its failed deliveries has been redelivered or ignored.

const nothingDeletedOutcome = "Nothing was deleted."

// Deletion is a planned destroy, or the delete step of a replacement.
type Deletion struct {
	Ref   webhook.Ref      `json:"-"`
	Force diagnostic.Force `json:"-"`
	// PriorSettings is the subscription's settings at plan time, as PriorStatus and PriorVerifiedAt are its status and verified_at.
	// PlanDelete doesn't read these three fields.
	PriorSettings   webhook.Settings  `json:"-"`
	PriorStatus     webhooksv1.Status `json:"-"`
	PriorVerifiedAt time.Time         `json:"-"`
	// Successor is the replacement subscription, or nil. DeleteSubscription receives it only if Terraform deletes before it
	// creates.
	Successor *Creation `json:"successor,omitempty"`
	IsTainted bool      `json:"tainted,omitempty"`
	// HasFailedCreate is true if the create that saved the subscription in state returned an error.
	HasFailedCreate bool `json:"-"`
}

// isRollback reports whether d removes a subscription that a failed create left, and that was never active. Like
// rollBackCreate, such a delete is exempt from the delete rule. The replacement of a tainted resource has no access to
// HasFailedCreate. The parameter subscription is nil if it couldn't be read.
func (d *Deletion) isRollback(subscription *webhooksv1.Subscription) bool {
	return (d.HasFailedCreate || d.IsTainted) && subscription != nil && subscription.Status == webhooksv1.StatusPendingVerification && subscription.VerifiedAt.IsZero()
}

// PlanDelete runs the checks that DeleteSubscription runs before its challenge. If they pass, it returns a warning about the
// drain wait, or about the events that a forced delete discards. The error may be client.ErrSubscriptionDeleted.
func (m *Manager) PlanDelete(ctx context.Context, d Deletion) ([]diagnostic.Warning, error) {
	if err := m.checkSuccessor(ctx, d, listcache.AnyAge); err != nil {
		return nil, diagnostic.WithOutcome(err, nothingDeletedOutcome)
	}
	inspection, err := m.inspectSubscription(ctx, d, listcache.AnyAge, m.listCache.GetCachedSubscription)
	if err != nil {
		return nil, diagnostic.WithOutcome(err, nothingDeletedOutcome)
	}
	if d.Force.IsEnabled {
		return inspection.newPlannedLossWarnings(), nil
	}
	if err := inspection.checkEventLoss(); err != nil {
		return nil, diagnostic.WithOutcome(err, nothingDeletedOutcome)
	}
	if m.options.DrainTime > 0 && !d.isRollback(inspection.subscription) {
		return []diagnostic.Warning{m.newDrainWaitWarning(d)}, nil
	}
	return nil, nil
}

// newDrainWaitWarning uses one summary for all subscriptions, so that Terraform consolidates the warnings.
func (m *Manager) newDrainWaitWarning(d Deletion) diagnostic.Warning {
	return diagnostic.Warning{
		Summary: "The apply will wait " + diagnostic.FormatDuration(m.options.DrainTime) + " before it deletes",
		Detail: diagnostic.JoinParagraphs(
			fmt.Sprintf("That is the provider's drain_time. It lets Pub/Sub finish retrying the events of subscription %s, so keep its receiver running. All deletes of a run share the wait.", d.Ref.ID),
			d.Force.FormatAdvice("skip the wait and lose any event that is still being retried")),
	}
}

// DeleteSubscription deletes a subscription if the delete rule allows it, or if d.Force is enabled. timeout bounds the requests,
// excluding the drain wait. It returns client.ErrSubscriptionDeleted only if the subscription was confirmed deleted before the first delete
// request.
func (m *Manager) DeleteSubscription(ctx context.Context, d Deletion, timeout time.Duration) ([]diagnostic.Warning, error) {
	m.run.recordWrite()
	// A forced delete acquires its removalClaim early, so that the create of a forced rename usually finds no duplicate.
	if d.Force.IsEnabled && !m.run.claims.claimForRemoval(d.Ref) {
		return nil, newClaimedByCreateError(d.Ref)
	}
	totalTimeout := timeout
	if !d.Force.IsEnabled {
		totalTimeout += m.options.DrainTime
	}
	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	warnings, err := m.drainAndDeleteSubscription(ctx, &d, timeout)
	if err != nil && !errors.Is(err, client.ErrSubscriptionDeleted) {
		m.run.claims.releaseClaim(d.Ref)
	}
	return warnings, err
}

func (m *Manager) drainAndDeleteSubscription(ctx context.Context, d *Deletion, timeout time.Duration) ([]diagnostic.Warning, error) {
	inspection, err := m.waitUntilDeletable(ctx, d, timeout)
	if err != nil {
		return nil, diagnostic.WithOutcome(err, nothingDeletedOutcome)
	}
	ctx, cancel := transport.WithTimeout(ctx, timeout)
	defer cancel()
	if !m.run.claims.claimForRemoval(d.Ref) {
		return nil, newClaimedByCreateError(d.Ref)
	}
	startTime := m.api.GetServerTime()
	var recheckErr error
	recheckDeletion := func() error {
		_, recheckErr = m.checkDeleteRule(ctx, d, 0)
		return recheckErr
	}
	err = retryWrite(ctx, recheckDeletion, func() error { return m.api.DeleteSubscription(ctx, d.Ref) })
	switch {
	case err == nil, errors.Is(err, client.ErrSubscriptionDeleted): // ErrSubscriptionDeleted: an attempt whose response was lost deleted the subscription.
		m.deletionLog.recordDeletion(*d, inspection.subscription, startTime)
		return inspection.newLossWarnings(), nil
	case client.IsPermanentError(err) || recheckErr != nil:
		return nil, diagnostic.WithOutcome(err, "The subscription stays in state.")
	}
	return nil, diagnostic.WithOutcome(err, "The subscription stays in state. If an attempt that got no response did delete it, the next plan will show that.")
}

// waitUntilDeletable blocks until a checkDeleteRule call that started after the drain time succeeds. It also calls
// checkDeleteRule before the wait, to fail fast.
func (m *Manager) waitUntilDeletable(ctx context.Context, d *Deletion, timeout time.Duration) (undeliveredEvents, error) {
	drainEndTime := m.getDrainEndTime(d.Ref)
	for {
		checkStartTime, maxAge := time.Now(), maxFailureListAge
		if !checkStartTime.Before(drainEndTime) {
			maxAge = min(maxAge, checkStartTime.Sub(drainEndTime))
		}
		checkCtx, cancel := transport.WithTimeout(ctx, timeout)
		inspection, err := m.checkDeleteRule(checkCtx, d, maxAge)
		cancel()
		if err != nil || d.Force.IsEnabled || d.isRollback(inspection.subscription) {
			return inspection, err
		}
		// Activity during the check extends drainEndTime, and the check may not include the events of that activity.
		if drainEndTime = m.getDrainEndTime(d.Ref); !checkStartTime.Before(drainEndTime) {
			return inspection, nil
		}
		for ; time.Now().Before(drainEndTime); drainEndTime = m.getDrainEndTime(d.Ref) {
			if err := transport.Sleep(ctx, time.Until(drainEndTime)); err != nil {
				return inspection, fmt.Errorf("%w during the wait of drain_time", err)
			}
		}
	}
}

// checkDeleteRule applies the delete rule, except the drain wait. maxAge is the maximum age of the failed delivery list.
func (m *Manager) checkDeleteRule(ctx context.Context, d *Deletion, maxAge time.Duration) (undeliveredEvents, error) {
	if err := m.checkSuccessor(ctx, *d, maxListingAge); err != nil {
		return undeliveredEvents{}, err
	}
	sendChallengeOnce := sync.OnceValues(func() (*webhooksv1.Subscription, error) {
		return m.sendChallenge(ctx, d.Ref, d.PriorSettings, d.PriorVerifiedAt)
	})
	expectsChallenge := !d.Force.IsEnabled && d.PriorStatus == webhooksv1.StatusActive && d.PriorSettings.GetKind() == webhooksv1.KindPush && !d.ReplacesInOrganization()
	inspection, err := m.inspectSubscription(ctx, *d, maxAge, func(ctx context.Context, ref webhook.Ref) (*webhooksv1.Subscription, error) {
		// The response to a passed challenge is the subscription, so a GET is needed only to explain a failure.
		if expectsChallenge {
			if verifiedSubscription, err := sendChallengeOnce(); err == nil || ctx.Err() != nil {
				return verifiedSubscription, err
			}
		}
		currentSubscription, err := m.api.GetSubscription(ctx, ref)
		return currentSubscription.Subscription, err
	})
	if err == nil {
		err = d.checkForConcurrentEdit(inspection.subscription)
	}
	if err != nil || d.Force.IsEnabled {
		return inspection, err
	}
	if err := inspection.checkEventLoss(); err != nil || d.isRollback(inspection.subscription) {
		return inspection, err
	}
	if d.ReplacesInOrganization() {
		return inspection, d.newGapError(inspection.subscription)
	}
	verifiedSubscription, err := sendChallengeOnce()
	if err != nil {
		return inspection, d.explainFailedChallenge(err)
	}
	d.PriorVerifiedAt = verifiedSubscription.VerifiedAt
	return inspection, nil
}

// checkForConcurrentEdit returns an error if currentSubscription differs from d.PriorSettings, which indicates a stale plan.
// currentSubscription is nil if the read of a forced delete failed.
func (d *Deletion) checkForConcurrentEdit(currentSubscription *webhooksv1.Subscription) error {
	if currentSubscription == nil || len(d.PriorSettings.EventTypes) == 0 || !d.PriorSettings.NeedsPatch(currentSubscription) {
		return nil
	}
	return diagnostic.WithNextStep(
		fmt.Errorf("someone changed the argument %s after this plan was made", strings.Join(d.PriorSettings.ListDifferences(currentSubscription), " and ")),
		"Make a new plan, without -refresh=false, to see the edit. If the subscription should still be deleted, apply that plan.")
}
