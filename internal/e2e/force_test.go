package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

func TestAccForceDestroy_ReportsLostEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatNamedSubscription("a", urlArgument, calvingTypeArgument)+formatNamedSubscription("b", urlArgument, `event_types = ["`+acctest.AnimalEventType+`"]`))
	env.FailDeliveries(acctest.CalvingEventType, 1)
	env.FailDeliveries(acctest.AnimalEventType, 7)

	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.AssertPlanHasChanges("-destroy", "-out=plan").AssertOutputContains("has 1 failed delivery", "has 7 failed deliveries", "its apply needs the variable too")
	w.Setenv("MOONITORING_FORCE_DESTROY", "")
	w.AssertApplyFails("plan").AssertOutputContains("7 failed deliveries", "MOONITORING_FORCE_DESTROY_IDS=")

	w.WriteFile("provider.tf", formatBlock(`provider "moonitoring"`, "force_destroy = true"))
	w.AssertPlanHasChanges("-destroy", "-out=plan").AssertOutputContains("has 1 failed delivery", "has 7 failed deliveries").AssertOutputOmits("MOONITORING_FORCE_DESTROY")
	w.RunApply("plan").AssertOutputContains("had 1 failed delivery", "had 7 failed deliveries", "2 destroyed")
}

func TestAccForcedReplace_ReportsLostEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(accountArgument, calvingTypeArgument, "force_destroy = true"))
	env.PublishEvents(acctest.CalvingEventType, 3)
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, "force_destroy = true"))
	w.AssertPlanHasChanges("-out=plan").AssertOutputContains("may hold unread events", "events published between the delete and the create are lost")
	w.RunApply("plan").AssertOutputContains("may have held unread events", "was replaced may be lost")

	env.Faults.QueueFaults(fault.VerifyRequest, fault.RespondWithProblem(http.StatusForbidden, "forbidden"))
	w.AssertApplyFails("-replace="+resourceAddress).AssertOutputContains("No subscription is left", "Events are lost until an apply succeeds").AssertOutputOmits("nothing is left behind")
}

// Killing an apply during a create_before_destroy replacement leaves a deposed subscription and no current instance in state.
func TestAccReplace_RecoversAfterKill(t *testing.T) {
	env := acctest.StartEnv(t)
	const createBeforeDestroyBlock = "lifecycle { create_before_destroy = true }"
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, createBeforeDestroyBlock))
	deposedID := env.GetOnlySubscription().ID
	w.WriteFile("terraform.tfstate", strings.Replace(w.ReadFile("terraform.tfstate"), `"schema_version"`, `"deposed": "00000001", "schema_version"`, 1))

	stopTraffic := env.StartTraffic()
	w.AssertApplyFails().AssertOutputContains("is identical to subscription", "set allow_duplicate = true")
	assertEqual(t, "the subscription", env.GetOnlySubscription().ID, deposedID)

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, createBeforeDestroyBlock, "allow_duplicate = true"))
	w.FollowForceAdvice(w.AssertPlanFails())
	w.RunApply().AssertOutputContains("1 added, 0 changed, 1 destroyed")
	env.AssertAllEventsReceived(stopTraffic(), env.Receiver)
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
}

func TestAccDestroy_SkipsIgnoredEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 2)
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", eventIDs[0])
	w.AssertPlanFails("-destroy").AssertOutputContains("1 failed delivery", "ignored_event_ids")
	w.Setenv("MOONITORING_IGNORED_EVENT_IDS", eventIDs[0]+","+eventIDs[1])
	w.RunApply("-destroy").AssertOutputOmits("Warning")
}
