package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// maxIncorrectChallengeResponses is low because an incorrect challenge response isn't a transient error.
const maxIncorrectChallengeResponses = 3

// convergence drives a subscription to the desired settings and status, for a create, an update or a resume. It selects
// each step from the last API response, with few assumptions about a step's effect.
type convergence struct {
	api             API
	receivers       *receivers
	logWarning      func(context.Context, string, ...map[string]any)
	desiredSettings webhook.Settings
	// currentSubscription is empty until the subscription is created in the Organization organizationID.
	currentSubscription client.VersionedSubscription
	organizationID      string
	// expectedSettings holds the settings that don't indicate a concurrent edit: the prior ones, the desired ones, and the
	// results of intermediate steps.
	expectedSettings []webhook.Settings
	hasWritten       bool
	// shouldSplitPatch means that the address is patched before the event types.
	shouldSplitPatch bool
	// isResumeOnly means that no setting is modified, and that a disabled subscription isn't enabled.
	isResumeOnly bool
	// rate is the per-host rate limit for challenge retries. failureGroup is set after the first failed challenge.
	rate         ratelimit.Rate
	failureGroup string
	// isStale forces a reread of currentSubscription before the next step. A write of this run other than lastObservedWrite
	// also forces a reread.
	isStale           bool
	lastObservedWrite *client.VersionedSubscription
	// retryTimeout bounds the retries of a failed challenge. It defaults to the operation timeout of ctx.
	retryTimeout time.Duration

	challengeErr                       *challengeError
	retryCount, incorrectResponseCount int
}

// convergeSubscription runs the steps of c and returns the last observed subscription, also when the error is non-nil.
func (m *Manager) convergeSubscription(ctx context.Context, c convergence) (client.VersionedSubscription, error) {
	c.api, c.receivers, c.expectedSettings = m.api, m.receivers, append(c.expectedSettings, c.desiredSettings)
	c.logWarning = m.options.LogWarning
	c.retryTimeout = cmp.Or(c.retryTimeout, transport.GetTimeout(ctx))
	previousSubscription := c.currentSubscription
	err := c.runSteps(ctx)
	if previousSubscription.Exists() && previousSubscription.Status != webhooksv1.StatusActive {
		// A resume releases the held events, even if its response is lost.
		m.RecordActivity(webhook.NewRef(previousSubscription.Subscription))
	}
	hasContextEnded := ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.As(err, new(*client.UnknownOutcomeError))
	switch {
	case c.challengeErr == nil:
	case hasContextEnded:
		c.challengeErr.stopCause = ctx.Err()
		err = c.challengeErr
	case errors.Is(err, c.challengeErr):
		err = c.challengeErr
	}
	return c.currentSubscription, err
}

func (c *convergence) runSteps(ctx context.Context) error {
	for !c.isDone() {
		previousSubscription := c.currentSubscription
		if err := c.checkForConcurrentEdit(); err != nil {
			return err
		}
		attemptStartTime := time.Now()
		updatedSubscription, err := c.runStepLocked(ctx)
		if errors.Is(err, errSubscriptionChanged) {
			continue
		}
		if updatedSubscription.Exists() {
			c.currentSubscription = updatedSubscription
		}
		if err == nil {
			c.hasWritten = true
			err = c.checkProgress(ctx, previousSubscription)
		} else if failure, ok := client.AsChallengeFailure(err); ok {
			err = c.handleFailedChallenge(ctx, failure, attemptStartTime)
		}
		if err != nil {
			return err
		}
		if c.hasPassedChallenge(previousSubscription) {
			c.receivers.failureTracker.recordRecovery(c.failureGroup)
		}
	}
	return nil
}

func (c *convergence) isDone() bool {
	if !c.isResumeOnly {
		return isConverged(c.currentSubscription, c.desiredSettings)
	}
	c.desiredSettings = webhook.ExtractSettings(c.currentSubscription.Subscription)
	c.expectedSettings = []webhook.Settings{c.desiredSettings}
	return !isResumable(c.currentSubscription.Status)
}

func hasChanged(previousSubscription, updatedSubscription client.VersionedSubscription) bool {
	return updatedSubscription.Status != previousSubscription.Status || len(webhook.ExtractSettings(previousSubscription.Subscription).ListDifferences(updatedSubscription.Subscription)) > 0
}

func (c *convergence) hasPassedChallenge(previousSubscription client.VersionedSubscription) bool {
	isActive := func(v client.VersionedSubscription) bool { return v.Exists() && v.Status == webhooksv1.StatusActive }
	return isActive(c.currentSubscription) && (!isActive(previousSubscription) || previousSubscription.URL != c.currentSubscription.URL)
}

func isConverged(currentSubscription client.VersionedSubscription, desiredSettings webhook.Settings) bool {
	return currentSubscription.Exists() && !desiredSettings.NeedsPatch(currentSubscription.Subscription) && currentSubscription.Status == desiredSettings.GetDesiredStatus()
}

func (c *convergence) addExpectedSettings(settings webhook.Settings, isEnabled bool) {
	settings.Enabled = isEnabled
	c.expectedSettings = append(c.expectedSettings, settings)
}

// checkForConcurrentEdit returns an error unless currentSubscription matches an element of expectedSettings.
func (c *convergence) checkForConcurrentEdit() error {
	if !c.currentSubscription.Exists() {
		return nil
	}
	closestSettings := slices.MinFunc(c.expectedSettings, func(a, b webhook.Settings) int {
		return len(a.ListDifferences(c.currentSubscription.Subscription)) - len(b.ListDifferences(c.currentSubscription.Subscription))
	})
	editedFields := strings.Join(closestSettings.ListDifferences(c.currentSubscription.Subscription), " and ")
	const replanAdvice = "Make a new plan to see the edit. To keep it, copy it into your configuration; otherwise the next apply undoes it."
	switch {
	case editedFields == "":
		return nil
	case c.hasWritten:
		return diagnostic.WithNextStep(fmt.Errorf("it doesn't have the planned %s: someone changed it during this apply, or the API didn't keep our change", editedFields), replanAdvice)
	}
	return diagnostic.WithNextStep(diagnostic.WithOutcome(fmt.Errorf("someone changed the argument %s after this plan was made", editedFields), "Nothing was changed."), replanAdvice)
}

// describeDifferences lists each setting in which actualSubscription differs from desiredSettings. It includes values only
// for event types, because a URL may contain a secret.
func describeDifferences(desiredSettings webhook.Settings, actualSubscription *webhooksv1.Subscription) string {
	var differences []string
	addEventTypes := func(format string, eventTypes, excludedTypes []string) {
		eventTypes = slices.DeleteFunc(slices.Clone(eventTypes), func(name string) bool { return slices.Contains(excludedTypes, name) })
		if len(eventTypes) > 0 {
			differences = append(differences, fmt.Sprintf(format, transport.SanitizeText(strings.Join(eventTypes, ", "))))
		}
	}
	for _, name := range desiredSettings.ListDifferences(actualSubscription) {
		switch name {
		case webhook.FieldEnabled:
		case webhook.FieldEventTypes:
			actualTypes := webhook.NormalizeEventTypes(actualSubscription.EventTypes)
			addEventTypes("its event_types also has %s", actualTypes, desiredSettings.EventTypes)
			addEventTypes("its event_types lacks %s", desiredSettings.EventTypes, actualTypes)
		default:
			differences = append(differences, "its "+name+" has another value")
		}
	}
	return strings.Join(differences, ", and ")
}

// checkProgress handles a successful step that didn't modify the subscription: it returns an error if a patch is still
// required, and otherwise rereads the subscription after a backoff.
func (c *convergence) checkProgress(ctx context.Context, previousSubscription client.VersionedSubscription) error {
	if !previousSubscription.Exists() {
		c.expectedSettings = append(c.expectedSettings, webhook.ExtractSettings(c.currentSubscription.Subscription))
		return nil
	}
	if hasChanged(previousSubscription, c.currentSubscription) {
		return nil
	}
	if c.desiredSettings.NeedsPatch(c.currentSubscription.Subscription) {
		return diagnostic.WithNextStep(fmt.Errorf("the API accepted the request, but the subscription differs from the plan: %s", describeDifferences(c.desiredSettings, c.currentSubscription.Subscription)), "Report this to Moonitoring.")
	}
	// The API may be verifying the address asynchronously.
	if err := c.rereadAfterBackoff(ctx); err != nil {
		return fmt.Errorf("%w while the status was still %q", err, c.currentSubscription.Status)
	}
	return nil
}

// handleFailedChallenge returns nil if the step should be retried.
func (c *convergence) handleFailedChallenge(ctx context.Context, failure client.ChallengeFailure, attemptStartTime time.Time) error {
	c.challengeErr = c.challengeErr.addFailure(failure, c.desiredSettings)
	if failure.Reason == webhooksv1.VerificationReasonWrongChallenge {
		c.incorrectResponseCount++
	}
	if c.incorrectResponseCount == maxIncorrectChallengeResponses {
		return c.challengeErr
	}
	c.challengeErr.logAdviceOnce(ctx, c.logWarning)
	// A newly deployed receiver may not respond yet.
	if c.challengeErr.stopCause = c.waitToRetryChallenge(ctx, attemptStartTime); c.challengeErr.stopCause == nil {
		return c.rereadSubscription(ctx)
	}
	return c.challengeErr
}

func (c *convergence) rereadAfterBackoff(ctx context.Context) error {
	c.retryCount++
	if err := transport.Sleep(ctx, transport.ComputeBackoff(c.retryCount)); err != nil {
		return err
	}
	return c.rereadSubscription(ctx)
}

func (c *convergence) rereadSubscription(ctx context.Context) error {
	if !c.currentSubscription.Exists() {
		return nil
	}
	latestSubscription, err := c.api.GetSubscription(ctx, webhook.NewRef(c.currentSubscription.Subscription))
	if err == nil {
		c.currentSubscription, c.isStale = latestSubscription, false
	}
	return err
}

// NewUnknownStatusError returns the error for a status value that this release doesn't recognize.
func NewUnknownStatusError(id string, status webhooksv1.Status) error {
	return diagnostic.WithNextStep(fmt.Errorf("subscription %s has the status %.100q, which this release of the provider doesn't know", id, status),
		"It is left as it is. Ask Moonitoring what it means, or upgrade the provider.")
}
