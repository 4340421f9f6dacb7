package failures

import (
	"context"
	"errors"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// Filter is a client.FailureFilter whose start may be relative to the API's clock.
type Filter struct {
	client.FailureFilter
	// MaxAge, if not zero, overrides Since.
	MaxAge time.Duration
}

// ResolveTimeRange converts MaxAge to Since, and rejects an empty time range. To read the API's clock, it may
// send one request for organizationID.
func (f Filter) ResolveTimeRange(ctx context.Context, api *client.Client, organizationID string) (client.FailureFilter, error) {
	if f.MaxAge > 0 {
		// An access denial is reported by the read that follows.
		if err := api.SyncClock(ctx, organizationID); err != nil && !client.IsInaccessible(err) {
			return f.FailureFilter, err
		}
		f.Since = api.GetServerTime().Add(-f.MaxAge)
	}
	if !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return f.FailureFilter, diagnostic.WithAttribute(diagnostic.WithNextStep(
			errors.New("the argument until isn't later than the start that since or max_age gives, so nothing could match"),
			"Set until to a later time, or make the period start earlier."), "until")
	}
	return f.FailureFilter, nil
}
