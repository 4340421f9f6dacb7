package lifecycle

import (
	"strings"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestTrackDraining_DoesNotRestoreExpiredName(t *testing.T) {
	replacedAt := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	row := &webhooksv1.Subscription{Kind: webhooksv1.KindPull, SubscriptionName: "new", SystemVersion: []byte(`{"previous_subscription_names": ["old"]}`), UpdatedAt: replacedAt}
	var trackedNames []DrainingName
	for _, step := range []struct {
		dayOffset int
		expected  string
	}{{6, "new old"}, {8, "new"}, {9, "new"}} {
		now := replacedAt.AddDate(0, 0, step.dayOffset)
		trackedNames = TrackDrainingNames(trackedNames, "new", row, now)
		if actual := strings.Join(webhook.ListPubSubNames(WithDrainingNames(row, trackedNames, now)), " "); actual != step.expected {
			t.Errorf("on day %d the names are %q, expected %q", step.dayOffset, actual, step.expected)
		}
		row.UpdatedAt = now
	}
}
