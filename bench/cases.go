package main

import (
	"context"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

// benchmarkCase is one row of a table.
type benchmarkCase struct {
	name string
	// maxRounds limits the rounds of a slow case. Zero means no limit.
	maxRounds int
	// prepareSubjects returns the commands to time: this provider's first, then the baselines.
	prepareSubjects func(context.Context, *fixture) ([]subject, error)
	// formatNote, if set, gives the row's last column.
	formatNote func([]measurements) string
}

// scale divides the size of every case, for a quick smoke test.
type scale int

func (s scale) scaleCount(count int) int { return max(count/int(s), 1) }

// newCustomerFleet returns a fleet with one subscription per Organization, all listed in organization_ids.
func (s scale) newCustomerFleet(count int) fleet {
	return fleet{subscriptionCount: s.scaleCount(count), hasSeparateOrganizations: true, setsOrganizationIDs: true}
}

// listComparisonCases returns the cases whose second subject is restapi. Plans and fleet-wide writes have the null
// plugin as a third.
func listComparisonCases(s scale) []benchmarkCase {
	return append([]benchmarkCase{
		newPlanComparisonCase(s.newCustomerFleet(1000), cliTerraform),
		newPlanComparisonCase(fleet{subscriptionCount: s.scaleCount(1000)}, cliTerraform),
		limitRounds(3, newPlanComparisonCase(s.newCustomerFleet(1000), cliOpenTofu)),
		newPlanComparisonCase(s.newCustomerFleet(100), cliTerraform),
		newPlanComparisonCase(fleet{subscriptionCount: 5}, cliTerraform),
		newPlanComparisonCase(fleet{subscriptionCount: 1}, cliTerraform),
		newApplyComparisonCase(fleet{subscriptionCount: 1}),
	}, newWriteCases(s.newCustomerFleet(1000))...)
}

func listStandaloneCases(s scale) []benchmarkCase {
	return []benchmarkCase{
		limitRounds(1, newStandalonePlanCase(fleet{subscriptionCount: s.scaleCount(1000), hasSeparateOrganizations: true})),
		limitRounds(1, newStandalonePlanCase(s.newCustomerFleet(10_000))),
		newHealthCase(s.newCustomerFleet(1000)),
		limitRounds(3, newPartnerPlanCase(s.newCustomerFleet(1000))),
		limitRounds(1, newRecoveryCase(s.newCustomerFleet(1000), false)),
		limitRounds(1, newRecoveryCase(s.newCustomerFleet(1000), true)),
		limitRounds(1, newDestroyCase(s.newCustomerFleet(1000))),
		limitRounds(1, newSlowReceiverCase(s.scaleCount(1000), 20)),
		limitRounds(3, newUnlimitedRedeliveryCase(s.scaleCount(2000))),
		limitRounds(1, newRateLimitedApplyCase(fleet{subscriptionCount: s.scaleCount(200)}, fault.RateLimit{RequestsPerSecond: 20})),
	}
}

func limitRounds(maxRounds int, c benchmarkCase) benchmarkCase {
	c.maxRounds = maxRounds
	return c
}
