package redelivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// watchForFailures waits until DrainTime after the last event was queued or released, and then lists the failed deliveries again. It
// requeues new failures at half the rate, and repeats while rounds make progress and job.WatchTimeout hasn't expired. It
// returns a summary for the subscriptions that have no error.
func (r *jobRun) watchForFailures(ctx context.Context, selectedOrganizations selection) string {
	watchedTargets := r.findWatchedTargets(selectedOrganizations)
	if len(watchedTargets) == 0 {
		return ""
	}
	if r.job.WatchTimeout == 0 {
		return "The events may not have arrived yet. Any that fails becomes a new failed delivery."
	}
	deadline, rate := time.Now().Add(r.job.WatchTimeout), r.job.Rate
	for roundNumber := 1; len(watchedTargets) > 0; roundNumber++ {
		lastActivityTime := slices.MaxFunc(watchedTargets, func(a, b *target) int { return a.lastActivityTime.Compare(b.lastActivityTime) }).lastActivityTime
		drainEndTime := lastActivityTime.Add(r.options.DrainTime)
		sleepDuration := min(time.Until(drainEndTime), time.Until(deadline))
		r.progress.reportMessage("Watching for new failed deliveries for " + diagnostic.FormatDuration(sleepDuration))
		if transport.Sleep(ctx, sleepDuration) != nil {
			return ""
		}
		retryTargets := r.findRetryTargets(ctx, watchedTargets, time.Now().Before(deadline))
		switch isTruncated := drainEndTime.After(deadline); {
		case isTruncated && roundNumber == 1:
			return "The watch ended before drain_time had passed, because of wait_for_delivery, so an event may still fail."
		case isTruncated:
			for _, t := range watchedTargets {
				if t.skipReason == nil {
					t.err = cmp.Or(t.err, errWatchTimeout)
				}
			}
		}
		rate /= 2
		watchedTargets = r.runRetryRound(ctx, retryTargets, rate, deadline)
	}
	return "The watch found no new failed delivery of the recovered subscriptions within drain_time. The API doesn't report arrivals."
}

// findWatchedTargets returns the targets with queued or released events, including events that an earlier run queued within
// DrainTime. Otherwise a rerun would succeed where the earlier run would have failed.
func (r *jobRun) findWatchedTargets(selectedOrganizations selection) []*target {
	return slices.DeleteFunc(selectedOrganizations.getTargets(), func(t *target) bool {
		if age := r.api.GetServerTime().Sub(t.failures.lastRedeliveredAt); t.lastActivityTime.IsZero() && age < r.options.DrainTime {
			t.lastActivityTime = time.Now().Add(-max(age, 0))
		}
		return t.err != nil || t.skipReason != nil || t.lastActivityTime.IsZero()
	})
}

// findRetryTargets lists the failed deliveries again, and returns the targets that are eligible for a retry round. It sets err on
// the other targets that have new failures.
func (r *jobRun) findRetryTargets(ctx context.Context, watchedTargets []*target, isBeforeDeadline bool) []*target {
	// An overloaded receiver may reject all the events of one subscription and accept another's, so progress is counted by host.
	queuedCountByHost, repeatedCountByHost := map[string]int{}, map[string]int{}
	previousExcludedCounts, targetsByOrganization := map[*target]int{}, map[string][]*target{}
	for _, t := range watchedTargets {
		queuedCountByHost[webhook.GetHost(t.subscription.URL)] += len(t.failures.pendingFailures)
		previousExcludedCounts[t] = t.failures.excludedCount
		targetsByOrganization[t.ref.OrganizationID] = append(targetsByOrganization[t.ref.OrganizationID], t)
	}
	targetGroups, now := slices.Collect(maps.Values(targetsByOrganization)), time.Now()
	r.api.RunConcurrently(len(targetGroups), func(i int) {
		if err := r.selectFailures(ctx, r.job, targetGroups[i], now); err != nil {
			for _, t := range targetGroups[i] {
				r.recordError(ctx, t, fmt.Errorf("its new failed deliveries couldn't be listed: %w", err))
			}
		}
	})
	watchedTargets = slices.DeleteFunc(slices.Clone(watchedTargets), func(t *target) bool { return t.err != nil || t.skipReason != nil })
	for _, t := range watchedTargets {
		repeatedCountByHost[webhook.GetHost(t.subscription.URL)] += len(t.failures.repeatedFailures)
	}

	var retryTargets []*target
	for _, t := range watchedTargets {
		host := webhook.GetHost(t.subscription.URL)
		hasProgress := queuedCountByHost[host] == 0 || repeatedCountByHost[host] < queuedCountByHost[host]
		newFailureCount := len(t.failures.pendingFailures) + max(t.failures.excludedCount-previousExcludedCounts[t], 0)
		switch {
		case newFailureCount == 0:
		case newFailureCount == len(t.failures.pendingFailures) && hasProgress && isBeforeDeadline:
			retryTargets = append(retryTargets, t)
		case len(t.failures.repeatedFailures) > 0:
			t.failingEvents = t.failures.repeatedFailures
			t.err = diagnostic.WithNextStep(errors.New(diagnostic.FormatCount(len(t.failingEvents), "redelivered event", "redelivered events")+" failed again"),
				"Fix the receiver, then run again. If it is overloaded, lower max_per_second or raise wait_for_delivery.")
		default:
			t.err = diagnostic.WithNextStep(fmt.Errorf("%s of other events appeared during the watch", diagnostic.FormatCount(newFailureCount, "new failed delivery", "new failed deliveries")),
				"Fix the receiver, then run again. That redelivers the new failed deliveries that the filters keep.")
		}
	}
	return retryTargets
}

// runRetryRound returns the targets whose events were all queued before deadline.
func (r *jobRun) runRetryRound(ctx context.Context, retryTargets []*target, rate ratelimit.Rate, deadline time.Time) []*target {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var workers sync.WaitGroup
	for _, t := range retryTargets {
		workers.Go(func() {
			if r.recoverSubscription(ctx, t, rate); errors.Is(t.err, context.DeadlineExceeded) {
				t.err = errWatchTimeout
			}
		})
	}
	workers.Wait()
	return slices.DeleteFunc(retryTargets, func(t *target) bool { return t.err != nil || t.skipReason != nil })
}

var errWatchTimeout = diagnostic.WithNextStep(errors.New("some events failed during the watch, and wait_for_delivery ran out before their retry had been watched for drain_time"),
	"Run again to go on watching. Raise wait_for_delivery to allow more rounds: each takes one drain_time.")
