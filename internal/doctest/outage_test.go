package doctest

import (
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func startOutageScenario(env *acctest.Env) pageRunner {
	env.T.Helper()
	r := newScenarioRunner(env, "outage-recovery")
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	r.runSection("Break it", 0)
	return r
}

func TestAccScenarioOutage_RecoversWithoutConfigChange(t *testing.T) {
	env := acctest.StartEnv(t)
	r := startOutageScenario(env)
	r.runSection("See", 2).AssertOutputContains(`"paused" -> "active"`, "4 to change", "Alder Farm", "Cedar Farm").AssertOutputOmits("expired")
	assertInboxCount(env, 0)
	r.runSection("Resume and redeliver", 0).AssertOutputContains("75 failed deliveries of 3 subscriptions", "resumed 3 subscriptions", "redelivered = 75")
	env.AdvanceClock(0)
	assertInboxCount(env, 90)
	r.runSection("Confirm", 0).AssertOutputOmits("Warning")
}

func TestAccScenarioOutage_RecordsExpiredEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	r := startOutageScenario(env)
	pausedAt := env.GetOnlySubscription().UpdatedAt
	r.runSection("If it lasts over seven days", 0)
	r.runSection("Resume and redeliver", 0).AssertOutputContains("Held events expired before the redelivery", "To get the missing data")
	env.AdvanceClock(7 * 24 * time.Hour)
	assertInboxCount(env, 85)

	r.runSection("Confirm", 0)
	r.runSection("Catch up", 0).AssertOutputContains("Alder Farm", "Birch Farm").AssertOutputOmits("Cedar Farm")
	periods := acctest.ReadOutput[map[string]struct{ Periods []webhook.Period }](r.Workspace, "catch_up")[sandbox.OrganizationID].Periods
	// The five held events were published in the five hours after pausedAt.
	if len(periods) != 1 || periods[0].From.After(pausedAt) || periods[0].Until.Before(pausedAt.Add(5*time.Hour)) {
		t.Errorf("the periods %v don't cover the events that were held from %s", periods, pausedAt)
	}
}
