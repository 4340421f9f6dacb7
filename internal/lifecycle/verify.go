package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// ErrChallengeFailed matches the error of a receiver that didn't pass its challenge.
var ErrChallengeFailed = errors.New("the address failed verification")

func (*challengeError) Is(target error) bool { return target == ErrChallengeFailed }

var errVerificationUnconfirmed = diagnostic.WithNextStep(
	errors.New("the verify call succeeded, but the subscription's verified_at didn't advance, so nothing shows that the receiver passed the challenge"),
	"Check that the receiver is running, and that the provider's endpoint is the Webhooks API itself, with no proxy in front of it. `moonitoring conformance` tests the API's verify call.")

// VerifyReceiver sends a challenge to a push subscription's address. It doesn't retry a failed challenge.
func (m *Manager) VerifyReceiver(ctx context.Context, subscription *webhooksv1.Subscription) (*webhooksv1.Subscription, error) {
	if status := subscription.Status; status == webhooksv1.StatusPaused || status == webhooksv1.StatusDisabled {
		return nil, diagnostic.WithNextStep(fmt.Errorf("subscription %s is %s, and gets no challenge until it is resumed", subscription.ID, status),
			"Apply its moonitoring_webhook_subscription with enabled = true, which verifies and resumes it.")
	}
	m.run.recordWrite()
	return m.sendChallenge(ctx, webhook.NewRef(subscription), webhook.ExtractSettings(subscription), subscription.VerifiedAt)
}

// sendChallenge succeeds only if the API reports a verified_at that is later than lastVerifiedAt and no older than the
// request.
func (m *Manager) sendChallenge(ctx context.Context, ref webhook.Ref, settings webhook.Settings, lastVerifiedAt time.Time) (*webhooksv1.Subscription, error) {
	for isRetry := false; ; isRetry = true {
		minVerifiedAt := m.api.GetServerTime().Add(-client.MaxClockError)
		verifiedSubscription, err := m.api.VerifySubscription(ctx, ref)
		if failure, ok := client.AsChallengeFailure(err); ok {
			return nil, &challengeError{lastFailure: failure, settings: settings, attemptCount: 1}
		}
		switch {
		case err != nil:
			return nil, err
		case verifiedSubscription.VerifiedAt.After(lastVerifiedAt) && !verifiedSubscription.VerifiedAt.Before(minVerifiedAt):
			return verifiedSubscription.Subscription, nil
		case isRetry:
			return nil, errVerificationUnconfirmed
		}
		// Sleep for one second: with second-precision timestamps, two challenges in the same second have equal verified_at.
		if err := transport.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}
