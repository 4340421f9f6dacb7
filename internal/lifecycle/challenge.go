package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// challengeError reports an address that failed verification, aggregated over all attempts.
type challengeError struct {
	lastFailure  client.ChallengeFailure
	settings     webhook.Settings
	attemptCount int
	// stopCause is the error that terminated the retries, or nil if a challenge response terminated them.
	stopCause error
}

// addFailure returns a new challengeError for failure, with attemptCount incremented. e is nil for the first failure.
func (e *challengeError) addFailure(failure client.ChallengeFailure, settings webhook.Settings) *challengeError {
	updatedErr := &challengeError{lastFailure: failure, settings: settings, attemptCount: 1}
	if e != nil {
		updatedErr.attemptCount += e.attemptCount
	}
	return updatedErr
}

func (e *challengeError) Error() string {
	message := "the address at " + webhook.GetHost(e.settings.URL) + " failed verification"
	if e.attemptCount > 1 {
		message += fmt.Sprintf(" %d times", e.attemptCount)
	}
	switch {
	case errors.Is(e.stopCause, context.DeadlineExceeded):
		// The operation timeout and the shared host timeout often expire together, so they use the same message.
		message += ", and then the timeout for retrying that host ran out"
	case e.stopCause != nil:
		message += ", and then " + e.stopCause.Error()
	}
	details := strings.TrimSuffix(diagnostic.FormatSentence(cmp.Or(transport.SanitizeText(e.lastFailure.Detail), "the API gave no details")), ".")
	if e.lastFailure.Reason != "" {
		details += " (reason code: " + string(e.lastFailure.Reason) + ")"
	}
	return message + ". " + details
}

// challengeAdvice covers every cause, because the API may report neither a reason nor the receiver's status.
const challengeAdvice = `Check that the receiver:
- is running at a public host name, with a valid certificate;
- responds to the subscription.verification.v1 event with 200 within ten seconds, at the url itself. Redirects aren't followed;
- returns the event's data.challenge as plain text without quotes, or as {"challenge": "..."};
- accepts a token from Moonitoring's delivery service account, for the subscription's audience, which defaults to its url;
- has this Organization in its list of Organizations (ORGANIZATION_IDS in the example receivers), if it returns 403.

` + "`moonitoring-sandbox check` tests a receiver. Then apply again."

// GetNextStep returns challengeAdvice. diagnostic.NextStep detects this method by type assertion.
func (e *challengeError) GetNextStep() string { return challengeAdvice }

// logAdviceOnce logs challengeAdvice at adviceAttemptThreshold failures, because Terraform displays the error only after the
// last retry.
func (e *challengeError) logAdviceOnce(ctx context.Context, logWarning func(context.Context, string, ...map[string]any)) {
	const adviceAttemptThreshold = 3
	if e.attemptCount == adviceAttemptThreshold && logWarning != nil {
		logWarning(ctx, diagnostic.JoinParagraphs(diagnostic.FormatSentence(e.Error())+" It is retried until the timeout.", challengeAdvice))
	}
}
