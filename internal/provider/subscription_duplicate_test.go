package provider_test

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

var importBlockPattern = regexp.MustCompile(`(?s)import \{\s+to = \S+ #[^\n]*\s+id = "([^"]+)"\s+\}`)

func TestAccCreate_NoDuplicateAfterKill(t *testing.T) {
	t.Parallel()
	for name, existingCount := range map[string]int{"no existing subscriptions": 0, "600 existing subscriptions": 600} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			for i := range existingCount {
				env.CreateSubscription(newIndexedPullSettings(i))
			}
			w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
			w.AssertPlanHasChanges("-out=plan")
			signalGroupOnRequest(env, w, fault.CreateRequest, syscall.SIGKILL, "plan")
			orphanImportID := webhook.NewRef(env.ListSubscriptions()[existingCount]).String()

			w.AssertPlanFails("-lock=false").AssertOutputContains("is identical to subscription", orphanImportID)
			w.AssertApplyFails("-lock=false", "plan").AssertOutputContains("is identical to subscription", orphanImportID)
			failedOutcome := w.AssertApplyFails("-lock=false")
			assertEqual(t, "subscriptions", len(env.ListSubscriptions()), existingCount+1)

			w.WriteFile("import.tf", strings.Replace(importBlockPattern.FindString(failedOutcome.Stderr), "NAME", "herd", 1)+"\n")
			w.RunApply().AssertOutputContains("1 imported, 0 added")
			assertEqual(t, "status", env.ListSubscriptions()[existingCount].Status, webhooksv1.StatusActive)
		})
	}
}

// The first create takes 10 seconds, so the cached listing expires before the second create's duplicate check.
func TestAccCreate_DetectsConcurrentDuplicate(t *testing.T) {
	env := acctest.StartEnv(t)
	firstResourceBlock := formatBlock(`resource "moonitoring_webhook_subscription" "first"`, accountArgument, calvingTypeArgument)
	w := env.NewWorkspace(firstResourceBlock + formatSubscription(urlArgument, calvingTypeArgument, "depends_on = [moonitoring_webhook_subscription.first]"))
	w.AssertPlanHasChanges("-out=plan").AssertOutputOmits("Warning")
	env.Faults.QueueFaults(fault.CreateRequest, fault.RunHookBefore(func() {
		env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
		time.Sleep(10 * time.Second)
	}, fault.PassThrough))
	w.AssertApplyFails("plan").AssertOutputContains("is identical to subscription", "import {")
	assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 2)
}

func TestAccCreate_NeedsAllowDuplicateIfListIsRefused(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument))
	env.Faults.InjectPersistentFault(fault.ListRequest, fault.RespondWithProblem(http.StatusForbidden, webhooksv1.ProblemCodeForbidden))
	w.AssertApplyFails().AssertOutputContains("The check for an identical subscription failed", "Nothing was created", "allow_duplicate = true")
	assertEqual(t, "subscription count", len(env.ListSubscriptions()), 0)

	env.Faults.Reset()
	env.Faults.InjectPersistentFault(fault.ListRequest, fault.RespondWithBody(http.StatusOK, "text/html", "<html></html>"))
	w.AssertPlanFails().AssertOutputContains("The check for an identical subscription failed", "allow_duplicate = true")
	w.WriteConfig(formatSubscription(accountArgument, calvingTypeArgument, "allow_duplicate = true"))
	w.RunApply().AssertOutputContains("1 added")
}

func TestAccReplace_SkipsDeleteIfCreateIsInvalid(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, formatStringArgument("organization_id", nonexistentID)))
	w.AssertPlanFails().AssertOutputContains("The replacement can't be created", nonexistentID)
	w.RunWithExitCode(0, "taint", resourceAddress)
	w.AssertApplyFails().AssertOutputContains("The replacement can't be created")
	w.RunWithExitCode(0, "untaint", resourceAddress)

	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
	duplicateSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType, acctest.AnimalEventType))
	w.AssertPlanFails("-replace=" + resourceAddress).AssertOutputContains(duplicateSubscription.ID + " is identical to the replacement")
	w.RunWithExitCode(0, "taint", resourceAddress)
	w.AssertPlanFails().AssertOutputContains("is identical to subscription " + duplicateSubscription.ID)
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.AssertApplyFails().AssertOutputContains("is identical to subscription " + duplicateSubscription.ID)
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}

func TestAccCreate_NoDuplicateDuringListOutage(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.AssertPlanHasChanges("-out=plan")
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	env.Faults.InjectPersistentFault(fault.ListRequest, unavailableFault)
	w.AssertApplyFails("plan").AssertOutputContains("The check for an identical subscription failed", "Nothing was created")
	assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 1)
}
