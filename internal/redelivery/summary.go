package redelivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// These limits bound the message length when all subscriptions of a fleet fail.
const (
	maxListedOutcomes      = 20
	maxListedOrganizations = 200
	maxListedEvents        = 50
	maxNextSteps           = 3
)

// skipReason holds the warning text for the subscriptions that a run skips.
type skipReason struct {
	summary, explanation string
}

var (
	skipReasonDisabled = &skipReason{"The redelivery skipped disabled subscriptions",
		"A disabled subscription accepts no redeliveries. Its failed deliveries are kept for 30 days. Set enabled = true in the configuration that manages it, and apply. " +
			"Then run the redelivery again. A resource without automatic = true runs again when its triggers change."}
	skipReasonInaccessible = &skipReason{"The redelivery skipped inaccessible Organizations",
		"These credentials can read other Organizations but not these, which have probably withdrawn access. Remove them from the configuration, or ask them to grant access again."}
	skipReasonDeleted = &skipReason{"The redelivery skipped deleted subscriptions",
		"They were deleted during this run, together with their failed deliveries."}
	skipReasonUnreadable = &skipReason{"The redelivery skipped subscriptions that it couldn't read",
		"The API listed subscriptions with no readable ID or destination, so it isn't known whether they match destinations. Report this to Moonitoring."}
)

func (o *outcome) String() string {
	if o.ref.ID == "" {
		return "Organization " + o.ref.OrganizationID
	}
	return "Subscription " + o.ref.ID + " of Organization " + o.ref.OrganizationID
}

func (s selection) findOutcomes(isIncluded func(*outcome) bool) []*outcome {
	var outcomes []*outcome
	for _, o := range s {
		outcomes = append(outcomes, &o.outcome)
		for _, t := range o.targets {
			outcomes = append(outcomes, &t.outcome)
		}
	}
	return slices.DeleteFunc(outcomes, func(o *outcome) bool { return !isIncluded(o) })
}

func (r *jobRun) summarizeRun(ctx context.Context, selectedOrganizations selection, watchSummary string) (Result, error) {
	failedOutcomes := selectedOrganizations.findOutcomes(func(o *outcome) bool { return o.err != nil })
	result := Result{FailedCount: len(failedOutcomes)}
	var failingEvents []*webhooksv1.FailedDelivery
	var lossOutcomes []*outcome
	for _, t := range selectedOrganizations.getTargets() {
		result.QueuedCount += len(t.queuedEventIDs)
		if t.isResumed {
			result.ResumedCount++
		}
		if t.lostPeriod != nil {
			result.LostPeriods = webhook.AddPeriod(result.LostPeriods, *t.lostPeriod)
			lossOutcomes = append(lossOutcomes, &outcome{ref: t.ref, err: fmt.Errorf("those published %s", t.lostPeriod)})
		}
		if t.err != nil {
			failingEvents = append(failingEvents, t.failingEvents...)
		}
	}
	result.HasWork = result.ResumedCount+result.QueuedCount+result.FailedCount > 0
	countsSentence := "There was nothing to resume or send."
	if result.HasWork {
		countsSentence = fmt.Sprintf("This run resumed %s and queued %s.",
			diagnostic.FormatCount(result.ResumedCount, "subscription", "subscriptions"), diagnostic.FormatCount(result.QueuedCount, "failed delivery", "failed deliveries"))
	}
	if len(failedOutcomes) > 0 || ctx.Err() != nil {
		watchSummary = "The next run sends only what has failed again or wasn't queued."
	}
	result.Summary = diagnostic.JoinParagraphs(strings.TrimSpace(countsSentence+" "+watchSummary), describeExclusions(selectedOrganizations))

	var selectionErr error
	result.Warnings, selectionErr = r.checkSelection(ctx, r.job, selectedOrganizations)
	for _, reason := range []*skipReason{skipReasonDisabled, skipReasonInaccessible, skipReasonDeleted, skipReasonUnreadable} {
		if skippedOutcomes := selectedOrganizations.findOutcomes(func(o *outcome) bool { return o.skipReason == reason }); len(skippedOutcomes) > 0 {
			result.Warnings = append(result.Warnings, diagnostic.Warning{Summary: reason.summary, Detail: diagnostic.JoinParagraphs(formatOutcomes(skippedOutcomes), reason.explanation)})
		}
	}
	if len(lossOutcomes) > 0 {
		result.Warnings = append(result.Warnings, diagnostic.Warning{Summary: "Held events expired before the redelivery", Detail: diagnostic.JoinParagraphs(formatOutcomes(lossOutcomes),
			"Events are held for seven days, and can't be sent after that. To get the missing data, read the records that changed in those periods from Moonitoring's data APIs.")})
	}

	switch {
	case ctx.Err() != nil:
		return result, diagnostic.WithOutcome(context.Cause(ctx), result.Summary)
	case selectionErr != nil && result.ResumedCount+result.QueuedCount == 0:
		return result, selectionErr
	case selectionErr != nil:
		return result, diagnostic.WithOutcome(selectionErr, result.Summary)
	case len(failedOutcomes) == 0:
		return result, nil
	}
	err := errors.New("these didn't recover:\n\n" + formatOutcomes(failedOutcomes))
	if len(failedOutcomes) == 1 {
		err = fmt.Errorf("%s didn't recover: %s", failedOutcomes[0], diagnostic.FormatCause(failedOutcomes[0].err))
	}
	return result, diagnostic.WithNextStep(diagnostic.WithOutcome(err, result.Summary), diagnostic.JoinParagraphs(joinNextSteps(failedOutcomes), formatIgnoreAdvice(failingEvents)))
}

// describeExclusions reports the failed deliveries excluded by max_age, whose effect is time-dependent, and by
// ignored_event_ids, which is set in the provider block.
func describeExclusions(selectedOrganizations selection) string {
	var overMaxAgeCount, ignoredCount int
	for _, t := range selectedOrganizations.getTargets() {
		overMaxAgeCount, ignoredCount = overMaxAgeCount+t.failures.overMaxAgeCount, ignoredCount+t.failures.ignoredCount
	}
	var sentences []string
	if overMaxAgeCount > 0 {
		sentences = append(sentences, "max_age now excludes "+diagnostic.FormatCount(overMaxAgeCount, "older failed delivery", "older failed deliveries")+". Raise max_age to include them.")
	}
	if ignoredCount > 0 {
		sentences = append(sentences, "ignored_event_ids excludes "+diagnostic.FormatCount(ignoredCount, "failed delivery", "failed deliveries")+".")
	}
	return strings.Join(sentences, " ")
}

// formatOutcomes returns one line for each of the first maxListedOutcomes outcomes, and the Organization IDs of the
// remainder.
func formatOutcomes(outcomes []*outcome) string {
	var lines, otherOrganizationIDs []string
	for i, o := range outcomes {
		switch {
		case i >= maxListedOutcomes:
			otherOrganizationIDs = append(otherOrganizationIDs, o.ref.OrganizationID)
		case o.err != nil:
			lines = append(lines, "- "+diagnostic.FormatSentence(o.String()+": "+diagnostic.FormatCause(o.err)))
		default:
			lines = append(lines, "- "+o.String())
		}
	}
	if omittedCount := len(otherOrganizationIDs); omittedCount > 0 {
		if otherOrganizationIDs = slices.Compact(otherOrganizationIDs); len(otherOrganizationIDs) > maxListedOrganizations {
			otherOrganizationIDs = append(otherOrganizationIDs[:maxListedOrganizations], "and others")
		}
		lines = append(lines, fmt.Sprintf("- %d more, in these Organizations: %s", omittedCount, strings.Join(otherOrganizationIDs, ", ")))
	}
	return strings.Join(lines, "\n")
}

func joinNextSteps(failedOutcomes []*outcome) string {
	var nextSteps []string
	for _, o := range failedOutcomes {
		if nextStep := diagnostic.GetNextStep(o.err); len(nextSteps) < maxNextSteps && !slices.Contains(nextSteps, nextStep) {
			nextSteps = append(nextSteps, nextStep)
		}
	}
	return diagnostic.JoinParagraphs(nextSteps...)
}

// hclEscaper escapes HCL template sequences, so that an event ID copied into a configuration is parsed as a literal.
var hclEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

func formatIgnoreAdvice(failures []*webhooksv1.FailedDelivery) string {
	var quotedEventIDs []string
	for _, failure := range failures {
		if failure.EventID != "" {
			quotedEventIDs = append(quotedEventIDs, hclEscaper.Replace(strconv.Quote(transport.SanitizeText(failure.EventID))))
		}
	}
	slices.Sort(quotedEventIDs)
	if quotedEventIDs = slices.Compact(quotedEventIDs); len(quotedEventIDs) == 0 {
		return ""
	}
	leadSentence := "A redelivery of these events has failed."
	if len(quotedEventIDs) > maxListedEvents {
		leadSentence = fmt.Sprintf("These are %d of the %d events whose redelivery has failed.", maxListedEvents, len(quotedEventIDs))
	}
	// Terraform doesn't wrap an indented line.
	return leadSentence + " If one of them can never be delivered, add its ID to ignored_event_ids in the provider block. Its failed deliveries are then no longer redelivered, and expire." +
		"\n\n  ignored_event_ids = [" + strings.Join(quotedEventIDs[:min(len(quotedEventIDs), maxListedEvents)], ", ") + "]"
}
