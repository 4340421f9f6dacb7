package e2e_test

import (
	"net/http"
	"path"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// startOtherDeployment seeds enough unrelated subscriptions to move the test's subscription off the first page.
func startOtherDeployment(t *testing.T) *acctest.Env {
	t.Helper()
	env := acctest.StartEnv(t)
	for i := range 4 {
		env.CreateSubscription(newIndexedPullSettings(i))
	}
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.SimulateOtherDeployment)
	return env
}

// getManagedSubscription reads the workspace's only subscription from the sandbox.
func getManagedSubscription(env *acctest.Env, w *acctest.Workspace) *webhooksv1.Subscription {
	env.T.Helper()
	assertEqual(env.T, "subscriptions in state", len(w.ReadSubscriptionIDs()), 1)
	ref := webhook.Ref{OrganizationID: sandbox.OrganizationID, ID: w.ReadSubscriptionIDs()[0]}
	return acctest.Must(env.DirectClient.GetSubscription(env.T.Context(), ref))(env.T).Subscription
}

func TestAccOtherDeployment_PushLifecycle(t *testing.T) {
	env := startOtherDeployment(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunApply().AssertOutputOmits("Warning")
	id := getManagedSubscription(env, w).ID
	firstEventIDs := env.PublishEvents(acctest.CalvingEventType, 2)
	env.AssertEventsReceived(env.Receiver, firstEventIDs)
	w.AssertPlanEmpty()

	w.WriteConfig(formatSubscription(secondURLArgument, bothTypesArgument, `audience = "herd"`))
	w.RunApply()
	assertEqual(t, "audiences", env.SecondReceiver.ListChallengeAudiences(), []string{"herd"})
	w.WriteConfig(formatSubscription(secondURLArgument, bothTypesArgument, disabledArgument))
	w.RunApply()
	heldEventIDs := env.PublishEvents(acctest.AnimalEventType, 3)
	env.AssertEventsReceived(env.SecondReceiver)
	w.RunWithExitCode(1, "destroy", "-auto-approve").AssertOutputContains("may hold undelivered events", "enabled = true")

	w = env.NewWorkspace(formatSubscription(secondURLArgument, bothTypesArgument, disabledArgument))
	w.RunWithExitCode(0, "import", resourceAddress, id)
	w.AssertPlanEmpty()
	w.WriteConfig(formatSubscription(secondURLArgument, bothTypesArgument))
	w.RunApply()
	env.AssertEventsReceived(env.SecondReceiver, heldEventIDs)
	assertEqual(t, "ID", getManagedSubscription(env, w).ID, id)

	w.RunWithExitCode(0, "destroy", "-auto-approve")
	assertEqual(t, "remaining subscriptions", len(env.ListSubscriptions()), 4)
}

func TestAccOtherDeployment_PullLifecycle(t *testing.T) {
	env := startOtherDeployment(t)
	namesOutput := formatOutput("names", resourceAddress+".subscription_names")
	w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument, disabledArgument) + namesOutput)
	w.RunApply()
	assertEqual(t, "status", getManagedSubscription(env, w).Status, webhooksv1.StatusDisabled)
	w.WriteConfig(formatSubscription(accountArgument, calvingTypeArgument) + namesOutput)
	w.RunApply()
	oldSubscriptionName, unreadEventIDs := getManagedSubscription(env, w).SubscriptionName, env.PublishEvents(acctest.CalvingEventType, 2)

	editedConfig := formatSubscription(`service_account = "other@my-project.iam.gserviceaccount.com"`, bothTypesArgument) + namesOutput
	w.WriteConfig(editedConfig)
	w.RunApply()
	currentSubscription := getManagedSubscription(env, w)
	expectedNames := []string{path.Base(currentSubscription.SubscriptionName), path.Base(oldSubscriptionName)}
	assertEqual(t, "names", acctest.ReadOutput[[]string](w, "names"), expectedNames)
	env.AdvanceClock(7*24*time.Hour - time.Hour)
	w.RunApply().AssertOutputContains("0 changed")
	assertEqual(t, "names within the seven days", acctest.ReadOutput[[]string](w, "names"), expectedNames)
	assertEqual(t, "events under the old name", sortStrings(env.PullAllEvents(oldSubscriptionName)), sortStrings(unreadEventIDs))
	env.AdvanceClock(2 * time.Hour)
	w.RunApply().AssertOutputContains("0 changed")
	assertEqual(t, "names after seven days", acctest.ReadOutput[[]string](w, "names"), expectedNames[:1])

	w = env.NewWorkspace(editedConfig)
	w.RunWithExitCode(0, "import", resourceAddress, webhook.NewRef(currentSubscription).String())
	w.RunApply().AssertOutputContains("0 added, 0 changed")
	w.RunWithExitCode(1, "destroy", "-auto-approve").AssertOutputContains("may hold unread events", "always needs force")
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.RunWithExitCode(0, "destroy", "-auto-approve")
	assertEqual(t, "remaining subscriptions", len(env.ListSubscriptions()), 4)
}

func TestAccOtherDeployment_ReportsFailedChallenge(t *testing.T) {
	env := startOtherDeployment(t)
	env.SecondReceiver.SetResponse(acctest.RespondWithStatus(http.StatusUnauthorized))
	w := env.NewWorkspace(formatSubscription(secondURLArgument, calvingTypeArgument, shortTimeouts))
	w.AssertApplyFails().AssertOutputContains("failed verification", "HTTP 401", "nothing is left behind")
	assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 4)

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunApply()
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument, shortTimeouts))
	w.AssertApplyFails().AssertOutputContains("failed verification", "HTTP 401", "the old address keeps receiving")
	env.AssertEventsReceived(env.Receiver, env.PublishEvents(acctest.CalvingEventType, 1))
}

func TestAccOtherDeployment_RecoversOutageInOneApply(t *testing.T) {
	env := startOtherDeployment(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunApply()
	// The API doesn't filter failed deliveries by subscription, so the list includes those of unrelatedSubscription.
	unrelatedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL+"/neighbour", acctest.CalvingEventType))
	eventIDs := env.SimulateOutage()
	w.AssertPlanHasChanges().AssertOutputContains(`"paused" -> "active"`, "has 25 failed deliveries")
	w.AssertPlanFails("-destroy").AssertOutputContains("failed deliveries that nobody has redelivered")

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument, `wait_for_delivery = "1s"`) +
		formatDataSource("failure_summary", "left", "depends_on = [moonitoring_webhook_redelivery.r]"))
	w.RunApply().AssertOutputContains("The API doesn't report arrivals")
	env.AssertEventsReceived(env.Receiver, eventIDs)
	assertEqual(t, "remaining failed deliveries", acctest.ReadOutput[jsonObject](w, "left")["by_subscription"], any(jsonObject{unrelatedSubscription.ID: acctest.ReadOutput[float64](w, "queued")}))
	w.RunWithExitCode(0, "destroy", "-auto-approve")
}

func TestAccOtherDeployment_DetectsDrift(t *testing.T) {
	env := startOtherDeployment(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument) + formatDataSource("subscriptions", "pushes", `kind = "push"`, "depends_on = ["+resourceAddress+"]"))
	w.RunApply()
	assertEqual(t, "pushes", extractColumn(w, "pushes", "subscriptions", "id"), w.ReadSubscriptionIDs())
	env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument)).AssertApplyFails().AssertOutputContains("is identical to subscription", w.ReadSubscriptionIDs()[0])

	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
	w.AssertPlanHasChanges("-out=plan")
	env.EditSubscription(getManagedSubscription(env, w), func(s *webhook.Settings) { s.URL = acctest.SecondReceiverURL })
	w.AssertApplyFails("plan").AssertOutputContains("Someone changed the argument url")
	env.DeleteSubscription(getManagedSubscription(env, w))
	w.AssertPlanHasChanges().AssertOutputContains("will be created")
}
