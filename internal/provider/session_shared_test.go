package provider_test

import (
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
)

func TestAccTestFile_SharesProviderAcrossRuns(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureTestCommand)
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(`variable "copies" { default = 1 }
` + testconfig.FormatSubscription("count = var.copies", testconfig.URLArgument, testconfig.CalvingTypeArgument))
	w.WriteFile("main.tftest.hcl", `provider "moonitoring" {}

run "plan" { command = plan }

run "create" {}

run "duplicate" {
  variables { copies = 2 }
}
`)
	w.RunWithExitCode(1, "test").AssertOutputContains("2 passed, 1 failed", "identical")
	testconfig.AssertEqual(t, "creates", env.Faults.CountRequests(fault.CreateRequest), 1)
	testconfig.AssertEqual(t, "remaining subscription count", len(env.ListSubscriptions()), 0)
	if catalogReadCount := env.Faults.CountRequests(fault.CatalogRequest); catalogReadCount < 3 {
		t.Errorf("catalog request count = %d, expected at least 3 (one per run)", catalogReadCount)
	}
}
