package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	// holdStartKey stores webhook.History.HoldStart, because an edit during the hold overwrites updated_at.
	holdStartKey privateKey[*time.Time] = "held_since"
	// pendingPeriodKey stores webhook.History.PendingPeriod.
	pendingPeriodKey privateKey[*webhook.Period] = "failed_between"
)

var (
	lostPeriodsAttribute = schema.ListAttribute{
		MarkdownDescription: fmt.Sprintf("The last %d periods whose held events or failed deliveries expired, oldest first. Events published between `from` and `until` may never have arrived, "+
			"so read that period's changes from Moonitoring's API. A failed delivery is included if saved state had counted it. It never causes a change in a plan.", webhook.MaxLostPeriods),
		ElementType: periodType,
		Computed:    true,
	}
	failedDeliveryCountAttribute = schema.Int64Attribute{
		MarkdownDescription: "The number of failed deliveries that were neither redelivered nor in `ignored_event_ids` at the last refresh. " +
			"If the list couldn't be read completely, the plan warns, and this is a lower bound or null. It never causes a change in a plan.",
		Computed: true,
	}
)

// planLossAttributes plans lost_periods and failed_delivery_count. lost_periods is unknown only if the change may end a hold.
func (m *subscriptionResourceModel) planLossAttributes(priorState *subscriptionResourceModel) {
	if priorState.ID.IsNull() {
		m.LostPeriods, m.FailedDeliveryCount = emptyPeriodList, types.Int64Value(0)
		return
	}
	m.LostPeriods, m.FailedDeliveryCount = priorState.LostPeriods, priorState.FailedDeliveryCount
	if m.UpdatedAt.IsUnknown() && priorState.getStatus() != webhooksv1.StatusActive && m.getStatus() != webhooksv1.StatusDisabled {
		m.LostPeriods = types.ListUnknown(periodType)
	}
}

func (m *subscriptionResourceModel) loadHistory(ctx context.Context, diags *diag.Diagnostics, privateData privateState) webhook.History {
	history := webhook.History{Status: m.getStatus(), UpdatedAt: readTime(m.UpdatedAt), VerifiedAt: readTime(m.VerifiedAt), LostPeriods: readPeriods(m.LostPeriods)}
	if holdStart := holdStartKey.getValue(ctx, diags, privateData); holdStart != nil {
		history.HoldStart = *holdStart
	}
	if period := pendingPeriodKey.getValue(ctx, diags, privateData); period != nil {
		history.PendingPeriod = *period
	}
	return history
}

func (m *subscriptionResourceModel) saveHistory(ctx context.Context, diags *diag.Diagnostics, privateData privateState, history webhook.History) {
	holdStartKey.setValue(ctx, diags, privateData, toPointerOrNil(history.HoldStart))
	pendingPeriodKey.setValue(ctx, diags, privateData, toPointerOrNil(history.PendingPeriod))
	if !m.LostPeriods.IsNull() || len(history.LostPeriods) > 0 {
		m.LostPeriods = toPeriodList(history.LostPeriods)
	}
}

func toPointerOrNil[T comparable](value T) *T {
	var zeroValue T
	if value == zeroValue {
		return nil
	}
	return &value
}

// refreshLossAttributes updates failed_delivery_count and lost_periods. Call it before updateStateFromAPI overwrites state.
func (r *subscriptionResource) refreshLossAttributes(ctx context.Context, diags *diag.Diagnostics, privateData privateState, state *subscriptionResourceModel, currentSubscription *webhooksv1.Subscription) {
	failures, listErr := r.listCache.GetFailures(ctx, state.getRef())
	pendingFailures, now := webhook.SummarizePendingFailures(failures, r.settings.IgnoredEvents), r.api.GetServerTime()
	state.FailedDeliveryCount = types.Int64Value(int64(pendingFailures.Count))
	if listErr != nil && pendingFailures.Count == 0 {
		state.FailedDeliveryCount = types.Int64Null()
	}
	warnOfFailedDeliveries(diags, currentSubscription, pendingFailures, listErr)

	savedHistory := state.loadHistory(ctx, diags, privateData)
	history := savedHistory.TrackFailures(currentSubscription, pendingFailures, listErr == nil, now)
	warnOfNewLoss(diags, state.getRef(), savedHistory, history, "Failed deliveries are kept for 30 days.")
	var holdStart time.Time
	if webhook.IsHolding(currentSubscription.Status) {
		hold := webhook.EstimateHold(currentSubscription, failures)
		holdStart = hold.StartTime
		if !hold.EarliestStartTime.IsZero() && !state.isAwaitingFirstRead() && state.toSettings().NeedsPatch(currentSubscription) {
			// The settings also drifted, so updated_at may be the time of that edit instead of the hold's start.
			holdStart = slices.MaxFunc([]time.Time{hold.EarliestStartTime, savedHistory.UpdatedAt}, time.Time.Compare)
		}
	}
	state.LostPeriods = emptyPeriodList
	state.saveHistory(ctx, diags, privateData, history.TrackHold(currentSubscription, holdStart, now))
}

// recordLossAfterWrite updates lost_periods after a create or an update. Call it before updateStateFromAPI
// overwrites state. If areLostPeriodsKnown is true, the planned value can't change, so the hold remains in
// private state and the next refresh records the lost period.
func (r *subscriptionResource) recordLossAfterWrite(ctx context.Context, diags *diag.Diagnostics, privateData privateState, state *subscriptionResourceModel, result lifecycle.Result, areLostPeriodsKnown bool) {
	savedHistory, now := state.loadHistory(ctx, diags, privateData), r.api.GetServerTime()
	// The warning covers the hold's whole loss, whether or not it has grown since the refresh recorded it.
	historyBeforeWrite := savedHistory
	historyBeforeWrite.LostPeriods = nil
	if result.HeldSubscription != nil {
		historyBeforeWrite = historyBeforeWrite.TrackHold(result.HeldSubscription, webhook.EstimateHold(result.HeldSubscription, nil).StartTime, now)
	}
	historyAfterWrite := historyBeforeWrite.TrackHold(result.Subscription, webhook.EstimateHold(result.Subscription, nil).StartTime, now)
	holdLosses := historyAfterWrite.LostPeriods
	historyAfterWrite.LostPeriods = savedHistory.LostPeriods
	for _, period := range holdLosses {
		warnOfLoss(diags, state.getRef(), period, heldEventsNote, "")
		historyAfterWrite.LostPeriods = webhook.AddPeriod(historyAfterWrite.LostPeriods, period)
	}
	if areLostPeriodsKnown && !slices.Equal(historyAfterWrite.LostPeriods, savedHistory.LostPeriods) {
		historyAfterWrite.LostPeriods, historyAfterWrite.HoldStart = savedHistory.LostPeriods, cmp.Or(historyAfterWrite.HoldStart, historyBeforeWrite.HoldStart)
	}
	state.saveHistory(ctx, diags, privateData, historyAfterWrite)
}
