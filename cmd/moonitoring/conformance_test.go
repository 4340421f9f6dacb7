package main

import (
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

type conformanceOutput struct{ Verdict string }

func TestAccConformance_ExitCodeFollowsVerdict(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewEmptyWorkspace()
	// Bypass env.Endpoint, which fails the test on requests that intentionally violate the contract.
	w.Setenv("MOONITORING_ENDPOINT", env.Sandbox.Endpoint())
	w.RunMoonitoring(exitSuccess, "conformance").AssertOutputContains("it is unknown whether the provider works", "Without --url")
	w.RunMoonitoring(exitSuccess, "conformance", "--service-account", acctest.ServiceAccount, "--event-type", " Calving.Registered.v1").
		AssertOutputContains("The provider works", "Missing conveniences: the catalog", "Without a second --event-type").AssertOutputOmits("FAILS")
	testconfig.AssertEqual(t, "subscription count", len(env.ListSubscriptions()), 0)

	w.Setenv("MOONITORING_ENDPOINT", env.Sandbox.Endpoint()+"/wrong")
	outcome := w.RunMoonitoring(exitProblemFound, "conformance", "--format", "json", "--url", acctest.ReceiverURL+"?key=s3cr3t").AssertOutputOmits("s3cr3t", sandbox.Token)
	testconfig.AssertEqual(t, "verdict", decodeJSON[conformanceOutput](t, outcome.Stdout).Verdict, "incompatible")

	w.Setenv("MOONITORING_ENDPOINT", env.Endpoint)
	w.RunMoonitoring(exitError, "conformance", "--url", "http://hooks.example.com/s3cr3t").AssertOutputContains("--url").AssertOutputOmits("s3cr3t")
	runAndInterruptCommand(env, w, fault.CreateRequest, fault.PassThrough, "conformance", "--url", acctest.ReceiverURL, "--event-type", acctest.CalvingEventType).AssertOutputContains("interrupted")
	testconfig.AssertEqual(t, "subscription count after an interrupt", len(env.ListSubscriptions()), 0)
	w.Setenv("MOONITORING_ACCESS_TOKEN", "wrong")
	w.RunMoonitoring(exitError, "conformance").AssertOutputContains("401")
}

func TestAccConformance_ComparesDocumentOffline(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewEmptyWorkspace()
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.WriteFile("same.yaml", string(webhooksv1.Contract))
	w.WriteFile("other.yaml", strings.ReplaceAll(string(webhooksv1.Contract), "/redeliver:", "/replay:"))
	w.RunMoonitoring(exitSuccess, "conformance", "--openapi", "same.yaml").AssertOutputContains("The provider works")
	w.RunMoonitoring(exitProblemFound, "conformance", "--openapi", "other.yaml").AssertOutputContains("redeliver is missing; likely counterpart: POST", "doesn't work")
	outcome := w.RunMoonitoring(exitProblemFound, "conformance", "--openapi", "other.yaml", "--format", "json")
	testconfig.AssertEqual(t, "verdict", decodeJSON[conformanceOutput](t, outcome.Stdout).Verdict, "incompatible")
	w.RunMoonitoring(exitError, "conformance", "--openapi", "absent.yaml").AssertOutputContains("Check the path")
	w.RunMoonitoring(exitError, "conformance", "--openapi", "same.yaml", "--redeliver").AssertOutputContains("can't be used together")
	testconfig.AssertEqual(t, "request count", env.Faults.CountRequests(fault.AnyRequest), 0)
}
