package provider_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/compare"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccPush_ActivatesAndDeliversAfterApply(t *testing.T) {
	env := acctest.StartEnv(t)
	env.RunSteps(resource.TestStep{
		Config: formatSubscription(urlArgument, calvingTypeArgument),
		ConfigStateChecks: []statecheck.StateCheck{
			checkAttribute("status", "active"),
			checkAttribute("kind", "push"),
			checkAttribute("organization_id", sandbox.OrganizationID),
			statecheck.ExpectKnownValue(resourceAddress, tfjsonpath.New("audience"), knownvalue.Null()),
			statecheck.ExpectKnownValue(resourceAddress, tfjsonpath.New("verified_at"), knownvalue.NotNull()),
			statecheck.ExpectKnownValue(resourceAddress, tfjsonpath.New("subscription_names"), knownvalue.ListSizeExact(1)),
		},
		Check: newStepCheck(func() {
			env.PublishEvents(acctest.AnimalEventType, 1)
			env.AssertEventsReceived(env.Receiver, env.PublishEvents(acctest.CalvingEventType, 1))
		}),
	}, resource.TestStep{ResourceName: resourceAddress, ImportState: true, ImportStateVerify: true})
}

func TestAccPull_ActivatesAndUpdatesAccountInPlace(t *testing.T) {
	env := acctest.StartEnv(t)
	const otherAccount = "other@my-project.iam.gserviceaccount.com"
	env.RunSteps(resource.TestStep{
		Config:            formatSubscription(accountArgument, calvingTypeArgument),
		ConfigStateChecks: []statecheck.StateCheck{checkAttribute("status", "active"), checkAttribute("kind", "pull")},
		Check: newStepCheck(func() {
			publishedEventIDs := env.PublishEvents(acctest.CalvingEventType, 1)
			assertEqual(t, "pulled event IDs", env.PullAllEvents(env.GetOnlySubscription().SubscriptionName), publishedEventIDs)
			assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 1)
		}),
	}, resource.TestStep{
		Config: formatSubscription(formatStringArgument("service_account", otherAccount), calvingTypeArgument),
		ConfigPlanChecks: expectPlanAction(plancheck.ResourceActionUpdate,
			plancheck.ExpectKnownValue(resourceAddress, tfjsonpath.New("subscription_name"), knownvalue.NotNull())),
		Check: newStepCheck(func() { assertEqual(t, "account", env.GetOnlySubscription().ServiceAccount, otherAccount) }),
	})
}

func TestAccUpdateEventTypes_PreservesIDAndEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	sameIDComparer, changedNameComparer := statecheck.CompareValue(compare.ValuesSame()), statecheck.CompareValue(compare.ValuesDiffer())
	newIdentityChecks := func() []statecheck.StateCheck {
		return []statecheck.StateCheck{sameIDComparer.AddStateValue(resourceAddress, tfjsonpath.New("id")), changedNameComparer.AddStateValue(resourceAddress, tfjsonpath.New("subscription_name"))}
	}
	var publishedEventIDs []string
	stopSignal, publisherResult := make(chan struct{}), make(chan []string, 1)
	env.RunSteps(resource.TestStep{
		Config:            formatSubscription(urlArgument, calvingTypeArgument),
		ConfigStateChecks: newIdentityChecks(),
	}, resource.TestStep{
		PreConfig: func() {
			// These events await a retry, and exist only in the old Pub/Sub subscription.
			env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
			publishedEventIDs = env.PublishEvents(acctest.CalvingEventType, 5)
			env.AdvanceClock(0)
			env.Receiver.SetResponse(acctest.RespondWithSuccess)
			env.Faults.QueueFaults(fault.PatchRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
				go func() { publisherResult <- publishEventsUntilStopped(env, stopSignal) }()
				fault.DelayRequest(50*time.Millisecond)(w, r, api)
			})
		},
		Config:            formatSubscription(urlArgument, bothTypesArgument),
		ConfigPlanChecks:  expectPlanAction(plancheck.ResourceActionUpdate, plancheck.ExpectUnknownValue(resourceAddress, tfjsonpath.New("subscription_name"))),
		ConfigStateChecks: newIdentityChecks(),
		Check: newStepCheck(func() {
			close(stopSignal)
			concurrentEventIDs := <-publisherResult
			if len(concurrentEventIDs) == 0 {
				t.Fatal("no event was published during the update")
			}
			publishedEventIDs = slices.Concat(publishedEventIDs, concurrentEventIDs, env.PublishEvents(acctest.CalvingEventType, 1), env.PublishEvents(acctest.AnimalEventType, 1))
			env.AdvanceClock(time.Hour)
			assertEqual(t, "events", slices.Compact(env.ListReceivedIDs(env.Receiver)), slices.Sorted(slices.Values(publishedEventIDs)))
		}),
	})
}

func publishEventsUntilStopped(env *acctest.Env, stopSignal <-chan struct{}) []string {
	var allEventIDs []string
	for range 200 {
		ids, err := env.Control.PublishEvents(env.T.Context(), sandbox.PublishRequest{OrganizationID: sandbox.OrganizationID, Type: acctest.CalvingEventType})
		if err != nil {
			env.T.Error(err)
		}
		allEventIDs = append(allEventIDs, ids...)
		select {
		case <-stopSignal:
			return allEventIDs
		case <-time.After(time.Millisecond):
		}
	}
	return allEventIDs
}

func TestAccUpdateEventTypes_PreservesPullBacklog(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	namesOutput := formatOutput("names", resourceAddress+".subscription_names")
	w := newAppliedWorkspace(env, formatSubscription(accountArgument, calvingTypeArgument)+namesOutput)
	unreadEventIDs := env.PublishEvents(acctest.CalvingEventType, 3)

	w.WriteConfig(formatSubscription(accountArgument, formatStringArgument("kind", "pull"), `event_types = ["`+acctest.AnimalEventType+`"]`) + namesOutput)
	w.AssertPlanHasChanges().AssertOutputContains("Pull consumers must read all of subscription_names").AssertOutputOmits("must be replaced")
	w.RunApply()
	newEventIDs := env.PublishEvents(acctest.AnimalEventType, 2)
	// The sandbox rejects a pull if no member has the subscriber role, so PullAllEvents also verifies the IAM bindings.
	subscriptionNames := acctest.ReadOutput[[]string](w, "names")
	assertEqual(t, "names", len(subscriptionNames), 2)
	assertEqual(t, "new events", env.PullAllEvents(subscriptionNames[0]), newEventIDs)
	assertEqual(t, "unread events", env.PullAllEvents(subscriptionNames[1]), unreadEventIDs)

	// The drain ends between a plan and its apply.
	w.WriteConfig(formatSubscription(accountArgument, `event_types = ["`+acctest.AnimalEventType+`"]`, disabledArgument) + namesOutput)
	w.AssertPlanHasChanges("-out=plan")
	env.AdvanceClock(24 * time.Hour)
	w.RunApply("plan")
	w.RunApply()
	assertEqual(t, "names after the drain", acctest.ReadOutput[[]string](w, "names"), subscriptionNames[:1])
}

func TestAccEnable_DeliversHeldEvents(t *testing.T) {
	env := acctest.StartEnv(t)
	var heldEventIDs []string
	env.RunSteps(resource.TestStep{
		Config: formatSubscription(urlArgument, calvingTypeArgument),
	}, resource.TestStep{
		Config:            formatSubscription(urlArgument, calvingTypeArgument, disabledArgument),
		ConfigPlanChecks:  expectPlanAction(plancheck.ResourceActionUpdate),
		ConfigStateChecks: []statecheck.StateCheck{checkAttribute("status", "disabled")},
		Check: newStepCheck(func() {
			heldEventIDs = env.PublishEvents(acctest.CalvingEventType, 3)
			env.AssertEventsReceived(env.Receiver)
		}),
	}, resource.TestStep{
		Config:            formatSubscription(urlArgument, calvingTypeArgument, "enabled = true"),
		ConfigStateChecks: []statecheck.StateCheck{checkAttribute("status", "active")},
		Check: newStepCheck(func() {
			assertEqual(t, "challenges", len(env.Receiver.ListChallengeAudiences()), 2)
			env.AssertEventsReceived(env.Receiver, heldEventIDs)
		}),
	})
}

func TestAccChallenge_SentOnlyToEnabledURL(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, disabledArgument))
	heldEventIDs := env.PublishEvents(acctest.CalvingEventType, 2)

	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
	w.RunApply()
	env.AssertEventsReceived(env.SecondReceiver, heldEventIDs)

	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument, disabledArgument))
	w.RunApply()
	w.AssertPlanEmpty()
	assertEqual(t, "challenge count for the disabled URL", len(env.Receiver.ListChallengeAudiences()), 0)
}

func TestAccUpdateURL_VerifiesInSameApply(t *testing.T) {
	env := acctest.StartEnv(t)
	sameNameComparer := statecheck.CompareValue(compare.ValuesSame())
	env.RunSteps(resource.TestStep{
		Config:            formatSubscription(urlArgument, calvingTypeArgument),
		ConfigStateChecks: []statecheck.StateCheck{sameNameComparer.AddStateValue(resourceAddress, tfjsonpath.New("subscription_name"))},
	}, resource.TestStep{
		Config: formatSubscription(secondURLArgument, calvingTypeArgument),
		ConfigPlanChecks: expectPlanAction(plancheck.ResourceActionUpdate,
			plancheck.ExpectKnownValue(resourceAddress, tfjsonpath.New("subscription_name"), knownvalue.NotNull())),
		ConfigStateChecks: []statecheck.StateCheck{checkAttribute("status", "active"), sameNameComparer.AddStateValue(resourceAddress, tfjsonpath.New("subscription_name"))},
		Check: newStepCheck(func() {
			assertEqual(t, "audiences", env.SecondReceiver.ListChallengeAudiences(), []string{acctest.SecondReceiverURL})
			env.AssertEventsReceived(env.SecondReceiver, env.PublishEvents(acctest.CalvingEventType, 1))
			env.AssertEventsReceived(env.Receiver)
		}),
	})
}

func TestAccAudience_DefaultSetAndUnset(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace("")
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		if s["audience"] == nil {
			s["audience"] = s["url"]
		}
	}))
	for _, argumentLines := range [][]string{
		{urlArgument}, {urlArgument, `audience = "herd"`}, {urlArgument}, {urlArgument, formatStringArgument("audience", acctest.ReceiverURL)},
		{secondURLArgument, formatStringArgument("audience", acctest.ReceiverURL)}, {secondURLArgument},
	} {
		w.WriteConfig(formatSubscription(append(argumentLines, calvingTypeArgument)...))
		w.RunApply()
		w.AssertPlanEmpty()
	}
	assertEqual(t, "audiences", env.Receiver.ListChallengeAudiences(), []string{acctest.ReceiverURL, "herd", acctest.ReceiverURL})
	assertEqual(t, "audiences after the URL change", env.SecondReceiver.ListChallengeAudiences(), []string{acctest.ReceiverURL, acctest.SecondReceiverURL})
}

func TestAccDrift_IsPlannedAndReverted(t *testing.T) {
	env := acctest.StartEnv(t)
	expected := acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)
	newDriftStep := func(introduceDrift func(), expectedAction plancheck.ResourceActionType) resource.TestStep {
		return resource.TestStep{
			PreConfig:        introduceDrift,
			Config:           formatSubscription(urlArgument, calvingTypeArgument),
			ConfigPlanChecks: expectPlanAction(expectedAction),
			Check: newStepCheck(func() {
				assertEqual(t, "settings", webhook.ExtractSettings(env.GetOnlySubscription()), expected)
				assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
			}),
		}
	}
	env.RunSteps(
		newDriftStep(nil, plancheck.ResourceActionCreate),
		newDriftStep(func() {
			env.EditSubscription(env.GetOnlySubscription(), func(s *webhook.Settings) {
				s.URL, s.Audience, s.EventTypes = acctest.SecondReceiverURL, "theirs", []string{acctest.AnimalEventType}
			})
		}, plancheck.ResourceActionUpdate),
		newDriftStep(func() { env.DisableSubscription(env.GetOnlySubscription()) }, plancheck.ResourceActionUpdate),
		newDriftStep(func() { env.DeleteSubscription(env.GetOnlySubscription()) }, plancheck.ResourceActionCreate),
	)
}

func TestAccPlan_AcceptsReadOnlyToken(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.ReadToken)
	w.RunWithExitCode(0, "validate")
	assertEqual(t, "requests of validate", env.Faults.CountRequests(fault.AnyRequest), 0)
	w.AssertPlanEmpty()
	assertEqual(t, "requests of a plan", env.Faults.CountRequests(fault.AnyRequest), 3) // The subscription, its failed deliveries and the catalog.

	w.WriteConfig(formatSubscription(secondURLArgument, bothTypesArgument))
	w.AssertPlanHasChanges()
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
	w.AssertApplyFails().AssertOutputContains("403 Forbidden", "an apply to manage them")
}

func TestAccUpdateTimeouts_SendsNoWrite(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, shortTimeouts))
	w.RunApply().AssertOutputOmits("known after apply")
	w.AssertPlanEmpty()
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}
