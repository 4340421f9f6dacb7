package access

import (
	"context"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/verification"
)

func (s *Service) sendChallenge(ctx context.Context, r *record) error {
	challenge, err := envelope.NewChallenge(r.OrganizationID, s.getCurrentTime())
	if err != nil {
		return err
	}
	token, err := s.config.SignToken(DeliveryAccount, r.destination().audience)
	if err != nil {
		return err
	}
	attempt := verification.SendChallenge(ctx, s.config.Transport, r.URL, token, challenge)
	s.config.OnChallenge(r.OrganizationID, attempt)
	if attempt.Err != nil {
		s.config.Log.Warn("challenge failed", "subscription", r.ID, "host", push.GetHost(r.URL), "cause", attempt.Err)
		return attempt.Err
	}
	s.config.Log.Info("challenge passed", "subscription", r.ID, "host", push.GetHost(r.URL))
	return nil
}
