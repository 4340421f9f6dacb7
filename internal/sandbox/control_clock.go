package sandbox

import (
	"context"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/broker"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	maxAdvanceDuration  = 366 * 24 * time.Hour
	advanceLimitMessage = "the clock would move by more than 366 days; advance it in steps"
)

type (
	clockRequest struct {
		Duration string `json:"advance"`
	}
	clockResponse struct {
		CurrentTime time.Time `json:"now"`
	}
)

func (s *Sandbox) advanceClock(r *rest.Request) (rest.Response, error) {
	var request clockRequest
	if err := r.DecodeBody(&request); err != nil {
		return rest.Response{}, err
	}
	duration, err := webhook.ParseDuration(request.Duration)
	if err != nil {
		return rest.Response{}, problem.NewFieldError("/advance", "%v", err)
	}
	if duration > maxAdvanceDuration {
		return rest.Response{}, problem.NewFieldError("/advance", advanceLimitMessage)
	}
	defer s.expiryLog.flushCounts()
	if err := s.advanceTime(r.Context(), duration); err != nil {
		return rest.Response{}, err
	}
	return rest.NewOKResponse(clockResponse{s.clock.GetServerTime()})
}

// advanceTime advances the clock by duration. It waits for the pushes and dead letters of previously published and relayed events,
// but not for concurrently published events, whose count is unbounded.
func (s *Sandbox) advanceTime(ctx context.Context, duration time.Duration) error {
	startSequence := s.broker.GetLastSequence()
	err := s.clock.AdvanceTime(ctx, duration, func() error {
		maxSequence := max(startSequence, broker.Sequence(s.relayedSequence.Load()))
		if err := s.broker.WaitForPushes(ctx, maxSequence, matchAnyEndpoint); err != nil {
			return err
		}
		return s.broker.WaitForPushes(ctx, s.broker.GetLastSequence(), func(endpoint string) bool { return endpoint == access.DeadLetterAddress })
	})
	if err != nil {
		return err
	}
	s.log.Info("clock advanced", "by", duration, "now", s.clock.GetServerTime().Format(time.RFC3339))
	return nil
}

func matchAnyEndpoint(string) bool { return true }
