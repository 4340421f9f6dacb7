package redelivery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	// previewTTL is the maximum age of a PreviewJob call whose listings RunJob reuses. Terraform replans a change
	// immediately before applying it.
	previewTTL = time.Minute
	// previewIdleTimeout cancels a PreviewJob call that has found work, if no further Organization is read within the
	// timeout. A slow Organization then makes the counts incomplete, but doesn't delay the recovery of other Organizations.
	previewIdleTimeout = 10 * time.Second
	// maxAPIRate approximates the highest request rate that the API's latency allows.
	maxAPIRate ratelimit.Rate = 1000
)

// PreviewJob predicts the result of RunJob, including selection errors. It sends no write request.
func (s *Service) PreviewJob(ctx context.Context, job Job) (Result, error) {
	job, startTime := job.normalizeFields(), time.Now()
	s.previewStartTime.Store(&startTime)
	selectCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	idleTimer := time.AfterFunc(math.MaxInt64, cancel)
	defer idleTimer.Stop()
	var hasFoundWork atomic.Bool
	selectedOrganizations := s.selectTargets(selectCtx, job, startTime.Add(-listcache.AnyAge), func(o *organization) {
		if hasFoundWork.Load() || slices.ContainsFunc(o.targets, (*target).hasWork) {
			hasFoundWork.Store(true)
			idleTimer.Reset(previewIdleTimeout)
		}
	})
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	warnings, err := s.checkSelection(ctx, job, selectedOrganizations)
	result := s.describeWork(job, selectedOrganizations)
	result.Warnings = warnings
	return result, err
}

func (s *Service) getMinListingTime() time.Time {
	if startTime := s.previewStartTime.Load(); startTime != nil && time.Since(*startTime) < previewTTL {
		return *startTime
	}
	return time.Now()
}

func (t *target) hasWork() bool {
	return t.subscription.Status != webhooksv1.StatusDisabled && (t.needsResume() || len(t.failures.pendingFailures) > 0)
}

func (s *Service) describeWork(job Job, selectedOrganizations selection) Result {
	var result Result
	var subscriptionCount, disabledCount int
	var repeatedFailures []*webhooksv1.FailedDelivery
	var estimatedDuration time.Duration
	eventCountByHost := map[string]int{}
	for _, t := range selectedOrganizations.getTargets() {
		pendingCount := len(t.failures.pendingFailures)
		if !t.hasWork() {
			disabledCount += min(pendingCount, 1)
			continue
		}
		result.HasWork, result.QueuedCount, subscriptionCount = true, result.QueuedCount+pendingCount, subscriptionCount+min(pendingCount, 1)
		repeatedFailures = append(repeatedFailures, t.failures.repeatedFailures...)
		if t.subscription.Status == webhooksv1.StatusPaused {
			result.ResumedCount++
		}
		if host := webhook.GetHost(t.subscription.URL); t.subscription.URL != "" {
			eventCountByHost[host] += pendingCount + 1 // The challenge counts as one event.
			estimatedDuration = max(estimatedDuration, job.Rate.EstimateDuration(eventCountByHost[host]))
		}
	}

	var sentences []string
	addSentence := func(count int, format, singularNoun, pluralNoun string) {
		if count > 0 {
			sentences = append(sentences, fmt.Sprintf(format, diagnostic.FormatCount(count, singularNoun, pluralNoun)))
		}
	}
	if result.QueuedCount > 0 {
		sentences = append(sentences, fmt.Sprintf("The redelivery will queue %s of %s. That takes about %s, at up to %g events a second for each receiver's host (max_per_second).",
			diagnostic.FormatCount(result.QueuedCount, "failed delivery", "failed deliveries"), diagnostic.FormatCount(subscriptionCount, "subscription", "subscriptions"),
			diagnostic.FormatDuration(max(estimatedDuration, maxAPIRate.EstimateDuration(result.QueuedCount), time.Second)), job.Rate))
	} else {
		sentences = append(sentences, "The redelivery found no failed delivery to queue.")
	}
	addSentence(result.ResumedCount, "It will verify and resume %s. Their held events can't be counted, and Pub/Sub sends them at its own rate.", "paused subscription", "paused subscriptions")
	if result.HasWork && job.WatchTimeout > 0 {
		sentences = append(sentences, fmt.Sprintf("It will then watch for new failed deliveries for %s, and for at most %s if events need more rounds.",
			diagnostic.FormatDuration(min(s.options.DrainTime, job.WatchTimeout)), diagnostic.FormatDuration(job.WatchTimeout)))
	}
	addSentence(disabledCount, "It skips %s with failed deliveries.", "disabled subscription", "disabled subscriptions")
	addSentence(len(selectedOrganizations.findOutcomes(func(o *outcome) bool { return o.skipReason == skipReasonInaccessible })),
		"It skips %s that these credentials can no longer read.", "Organization", "Organizations")

	var readFailureNote string
	if readFailures := selectedOrganizations.findOutcomes(func(o *outcome) bool { return o.err != nil }); len(readFailures) > 0 {
		result.HasWork, result.FailedCount = true, len(readFailures)
		cause := diagnostic.FormatSentence(diagnostic.FormatCause(readFailures[0].err))
		if errors.Is(readFailures[0].err, context.Canceled) {
			cause = "The preview stopped waiting for its listing."
		}
		readFailureNote = fmt.Sprintf("These counts leave out %s that couldn't be read, such as %s. %s The redelivery tries again.",
			diagnostic.FormatCount(len(readFailures), "Organization", "Organizations"), readFailures[0].ref.OrganizationID, cause)
	}
	result.Summary = diagnostic.JoinParagraphs(strings.Join(sentences, " "), describeExclusions(selectedOrganizations), readFailureNote, formatIgnoreAdvice(repeatedFailures))
	return result
}
