package webhook_test

import (
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestHistory_RecordsLostPeriods(t *testing.T) {
	newObservation := func(now hourOffset, status webhooksv1.Status, updatedAt, verifiedAt hourOffset, failures ...hourOffset) observation {
		return observation{now, status, 1, updatedAt, verifiedAt, failures}
	}
	pausedObservation, failingObservation := newObservation(60, "paused", 50, 1), newObservation(110, "active", 1, 1, 103, 100)
	for name, test := range map[string]struct {
		refreshes []observation
		expected  string
	}{
		"short pause":                      {[]observation{pausedObservation, newObservation(900, "active", 100, 100)}, ""},
		"loss in progress grows":           {[]observation{newObservation(200, "paused", 50, 1), newObservation(300, "paused", 50, 1)}, "25-132"},
		"loss between refreshes":           {[]observation{pausedObservation, newObservation(900, "active", 210, 210)}, "25-42"},
		"edit after the resume":            {[]observation{pausedObservation, newObservation(900, "active", 800, 210)}, "25-42"},
		"edit during the hold":             {[]observation{newObservation(20, "disabled", 10, 0), newObservation(150, "disabled", 140, 0), newObservation(300, "active", 210, 0)}, "9-42"},
		"verified while disabled":          {[]observation{newObservation(20, "disabled", 10, 1), newObservation(200, "disabled", 140, 140)}, "9-32"},
		"paused and then disabled":         {[]observation{pausedObservation, newObservation(200, "disabled", 140, 1)}, "25-32"},
		"resumed and paused again":         {[]observation{pausedObservation, newObservation(500, "paused", 300, 210)}, "25-42 275-332"},
		"two short pauses":                 {[]observation{pausedObservation, newObservation(300, "paused", 200, 100)}, ""},
		"short disable and short pause":    {[]observation{newObservation(20, "disabled", 10, 1), newObservation(300, "paused", 290, 30)}, ""},
		"unknown status in between":        {[]observation{pausedObservation, newObservation(70, "throttled", 65, 1), newObservation(300, "active", 210, 210)}, "25-42"},
		"failures expire":                  {[]observation{failingObservation, newObservation(900, "active", 1, 1)}, "99-103"},
		"first failure expires":            {[]observation{failingObservation, newObservation(821, "active", 1, 1, 103)}, "99-101"},
		"failures are retained for longer": {[]observation{failingObservation, newObservation(900, "active", 1, 1, 103, 100)}, ""},
		"refresh detects the redelivery":   {[]observation{failingObservation, newObservation(120, "active", 1, 1), newObservation(900, "active", 1, 1)}, ""},
		"challenge shows the redelivery":   {[]observation{failingObservation, newObservation(900, "active", 111, 111)}, ""},
		"challenge after the expiry":       {[]observation{failingObservation, newObservation(900, "active", 890, 890)}, "99-103"},
		"still pending after a challenge":  {[]observation{failingObservation, newObservation(120, "active", 111, 111, 103, 100), newObservation(900, "active", 111, 111)}, "99-103"},
		"released events fail, and expire": {[]observation{newObservation(310, "active", 300, 300, 301), newObservation(1100, "active", 300, 300)}, "133-301"},
	} {
		t.Run(name, func(t *testing.T) {
			var history webhook.History
			for _, refresh := range test.refreshes {
				subscription, failures := refresh.buildRows()
				history = history.TrackFailures(subscription, webhook.SummarizePendingFailures(failures, webhook.EventIDs{}), true, refresh.now.toTime()).
					TrackHold(subscription, webhook.EstimateHold(subscription, failures).StartTime, refresh.now.toTime())
			}
			if actual := formatPeriods(history.LostPeriods...); actual != test.expected {
				t.Errorf("lost periods %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestTrackFailures_KeepsPeriodAcrossIncompleteList(t *testing.T) {
	subscription := &webhooksv1.Subscription{Status: webhooksv1.StatusActive}
	history := webhook.History{PendingPeriod: webhook.Period{From: hourOffset(100).toTime(), Until: hourOffset(103).toTime()}}.
		TrackFailures(subscription, webhook.PendingFailures{}, false, hourOffset(200).toTime()).
		TrackFailures(subscription, webhook.PendingFailures{}, true, hourOffset(900).toTime())
	if actual := formatPeriods(history.LostPeriods...); actual != "99-103" {
		t.Errorf("lost periods %q", actual)
	}
}

func TestAddPeriod_RetainsLatestTenPeriods(t *testing.T) {
	var periods []webhook.Period
	for i := hourOffset(1); i <= 12; i++ {
		periods = webhook.AddPeriod(periods, webhook.Period{From: (10 * i).toTime(), Until: (10*i + 1).toTime()})
	}
	if len(periods) != 10 || formatPeriods(periods[0], periods[9]) != "30-31 120-121" {
		t.Errorf("the retained periods are %s", formatPeriods(periods...))
	}
}
