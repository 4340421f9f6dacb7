package webhook_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// hourOffset is a time expressed in hours after baseTime. The value 0 represents the zero time.Time.
type hourOffset int

var baseTime = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

func (h hourOffset) toTime() time.Time {
	if h == 0 {
		return time.Time{}
	}
	return baseTime.Add(time.Duration(h) * time.Hour)
}

// observation is a subscription and its failed deliveries at one time.
type observation struct {
	now                              hourOffset
	status                           webhooksv1.Status
	createdAt, updatedAt, verifiedAt hourOffset
	failures                         []hourOffset
}

func (o observation) buildRows() (subscription *webhooksv1.Subscription, failures []*webhooksv1.FailedDelivery) {
	for _, failedAt := range o.failures {
		failures = append(failures, &webhooksv1.FailedDelivery{FailedAt: failedAt.toTime()})
	}
	return &webhooksv1.Subscription{Status: o.status, CreatedAt: o.createdAt.toTime(), UpdatedAt: o.updatedAt.toTime(), VerifiedAt: o.verifiedAt.toTime()}, failures
}

func formatPeriods(periods ...webhook.Period) string {
	var periodTexts []string
	for _, period := range periods {
		periodTexts = append(periodTexts, fmt.Sprintf("%.0f-%.0f", period.From.Sub(baseTime).Hours(), period.Until.Sub(baseTime).Hours()))
	}
	return strings.Join(periodTexts, " ")
}

func TestEstimateHold_BoundsDeadlineAndLoss(t *testing.T) {
	outageHours := []hourOffset{124, 112, 100}
	for name, test := range map[string]struct {
		observation
		expectedDeadline                 hourOffset
		expectedLostPeriod, expectedText string
	}{
		"created disabled":                    {observation{20, "disabled", 10, 10, 0, nil}, 178, "", "may expire from 2027-03-08 10:00 UTC."},
		"past seven days":                     {observation{200, "disabled", 10, 10, 0, nil}, 200, "10-32", "may be expiring now"},
		"edited on day 4 and read on day 9":   {observation{226, "disabled", 1, 106, 10, nil}, 226, "", "stopped delivering between 2027-03-01 10:00 UTC and 2027-03-05 10:00 UTC"},
		"a failure proves that it was active": {observation{160, "disabled", 1, 150, 1, []hourOffset{140}}, 307, "", ""},
		"paused after a day of failures":      {observation{300, "paused", 1, 124, 1, outageHours}, 300, "99-132", ""},
		"paused, with no failure listed":      {observation{130, "paused", 1, 124, 1, nil}, 267, "", ""},
		"paused after a longer outage":        {observation{140, "paused", 1, 130, 1, []hourOffset{130, 120, 110, 100, 50}}, 267, "", ""},
		"paused and then edited":              {observation{230, "paused", 1, 220, 1, outageHours}, 267, "", ""},
		"paused and then disabled":            {observation{300, "disabled", 1, 220, 1, outageHours}, 300, "99-132", ""},
		"resumed before it was disabled":      {observation{300, "disabled", 1, 220, 210, outageHours}, 377, "", ""},
		"two isolated failures are no pause":  {observation{300, "disabled", 1, 220, 1, []hourOffset{150, 120}}, 317, "", ""},
		"no times":                            {observation{900, "paused", 0, 0, 0, nil}, 0, "", "didn't report"},
	} {
		t.Run(name, func(t *testing.T) {
			hold, now := webhook.EstimateHold(test.buildRows()), test.now.toTime()
			if actual := hold.GetDeadline(now); !actual.Equal(test.expectedDeadline.toTime()) {
				t.Errorf("deadline %v, expected %v", actual, test.expectedDeadline.toTime())
			}
			if actual := hold.DescribeDeadline(now); !strings.Contains(actual, test.expectedText) {
				t.Errorf("description %q lacks %q", actual, test.expectedText)
			}
			if lostPeriod, ok := hold.FindLostPeriod(now); ok != (test.expectedLostPeriod != "") || ok && formatPeriods(lostPeriod) != test.expectedLostPeriod {
				t.Errorf("lost period %s (%t), expected %q", formatPeriods(lostPeriod), ok, test.expectedLostPeriod)
			}
		})
	}
}
