package provider_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccCreate_RollsBackOnFailedVerification(t *testing.T) {
	t.Parallel()
	// The sandbox closes this connection after its ten-second timeout.
	blockUntilCanceled := func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }
	closeConnection := func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) }
	for name, testCase := range map[string]struct {
		reply          acctest.ResponseFunc
		timeoutsBlock  string
		expectedOutput []string
	}{
		"no challenge":        {acctest.RespondWithText(""), "", []string{"3 times", "wrong_challenge", "empty", "data.challenge"}},
		"incorrect challenge": {acctest.RespondWithText("moo"), "", []string{"3 times", "wrong_challenge", "data.challenge"}},
		"timeout":             {blockUntilCanceled, shortTimeouts, []string{"reason code: timeout", "within ten seconds"}},
		"bad gateway":         {acctest.RespondWithStatus(http.StatusBadGateway), shortTimeouts, []string{"the timeout for retrying that host ran out", "reason code: status", "502"}},
		"closed connection":   {closeConnection, shortTimeouts, []string{"reason code: unreachable"}},
		"rejected token":      {acctest.RespondWithStatus(http.StatusForbidden), shortTimeouts, []string{"defaults to its url", "delivery service account"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartFullAPIEnv(t)
			env.Receiver.SetResponse(testCase.reply)
			w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument, testCase.timeoutsBlock))
			w.AssertApplyFails().AssertOutputContains(testCase.expectedOutput...).AssertOutputContains("Can't create the subscription", "nothing is left behind")
			assertEqual(t, "subscription count on the server", len(env.ListSubscriptions()), 0)
			assertEqual(t, "subscription count in state", len(w.ReadSubscriptionIDs()), 0)
		})
	}
}

func TestAccCreate_SucceedsAfterReceiverFix(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	env.Receiver.SetResponse(acctest.RespondWithText("moo"))
	env.RunSteps(resource.TestStep{
		Config:      formatSubscription(urlArgument, calvingTypeArgument),
		ExpectError: regexp.MustCompile("wrong_challenge"),
	}, resource.TestStep{
		PreConfig:         func() { env.Receiver.SetResponse(acctest.RespondWithSuccess) },
		Config:            formatSubscription(urlArgument, calvingTypeArgument),
		ConfigPlanChecks:  expectPlanAction(plancheck.ResourceActionCreate),
		ConfigStateChecks: []statecheck.StateCheck{checkAttribute("status", "active")},
		Check:             newStepCheck(func() { env.GetOnlySubscription() }),
	})
}

func TestAccCreate_WaitsForReceiverStartup(t *testing.T) {
	env := acctest.StartEnv(t)
	var callCount atomic.Int32
	env.Receiver.SetResponse(func(w http.ResponseWriter, r *http.Request, challenge string) {
		if callCount.Add(1) <= 3 {
			w.WriteHeader(http.StatusNotFound)
		}
		acctest.RespondWithSuccess(w, r, challenge)
	})
	env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument)).RunApply()
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
	assertEqual(t, "challenges", len(env.Receiver.ListChallengeAudiences()), 4)
}

func TestAccUpdateURL_FailurePreservesOldURL(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.SecondReceiver.SetResponse(acctest.RespondWithText("moo"))
	w.WriteConfig(formatSubscription(secondURLArgument, bothTypesArgument))
	w.AssertApplyFails().AssertOutputContains("wrong_challenge", "the old address keeps receiving")
	env.AssertEventsReceived(env.Receiver, env.PublishEvents(acctest.CalvingEventType, 1))
	w.AssertPlanHasChanges("-refresh=false").AssertOutputContains("will be updated in-place")

	env.SecondReceiver.SetResponse(acctest.RespondWithSuccess)
	w.RunApply()
	env.AssertEventsReceived(env.SecondReceiver, env.PublishEvents(acctest.AnimalEventType, 1))
}

func TestAccResume_IsPlannedAgainAfterFailure(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.SimulateOutage()
	env.Receiver.SetResponse(acctest.RespondWithText("moo"))
	w.AssertApplyFails().AssertOutputContains("wrong_challenge", "is still paused")
	w.AssertPlanHasChanges("-refresh=false").AssertOutputContains(`"paused" -> "active"`)
}

func TestAccUnroutedHost_FailsOnURLAttribute(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	env.NewWorkspace(formatSubscription(`url = "https://elsewhere.example.com"`, calvingTypeArgument)).AssertApplyFails().AssertOutputContains("--route")
	assertEqual(t, "subscription count on the server", len(env.ListSubscriptions()), 0)
	assertEqual(t, "at most one verify request", env.Faults.CountRequests(fault.VerifyRequest) <= 1, true)
}

func TestAccCreate_HandlesImmediateVerification(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.CreateRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		if _, err := env.DirectClient.VerifySubscription(t.Context(), webhook.NewRef(env.GetOnlySubscription())); err != nil {
			t.Error(err)
		}
		s["status"] = "active"
	}))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunApply()
	w.AssertPlanEmpty()
	assertEqual(t, "verify calls", env.Faults.CountRequests(fault.VerifyRequest), 0)
}

// simulateDeferredVerification simulates a server that accepts a new address immediately and verifies it later. The
// sandbox's disabled status represents pending.
func simulateDeferredVerification(env *acctest.Env) {
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		if s["status"] == "disabled" {
			s["status"] = "pending_verification"
		}
	}))
	env.Faults.InjectPersistentFault(fault.PatchRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		disableRequest := r.Clone(r.Context())
		disableRequest.Method, disableRequest.Body, disableRequest.ContentLength = http.MethodPost, io.NopCloser(strings.NewReader("")), 0
		disableRequest.URL.Path += "/disable"
		api.ServeHTTP(httptest.NewRecorder(), disableRequest)
		r.Header.Del("If-Match")
		api.ServeHTTP(w, r)
	})
	env.Faults.InjectPersistentFault(fault.VerifyRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		r.URL.Path = strings.TrimSuffix(r.URL.Path, "verify") + "resume"
		api.ServeHTTP(w, r)
	})
}

func TestAccUpdateURL_HandlesPendingStatus(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	simulateDeferredVerification(env)
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))

	env.SecondReceiver.SetResponse(acctest.RespondWithText("moo"))
	w.AssertApplyFails().AssertOutputContains("wrong_challenge", "The old address was restored")
	env.AssertEventsReceived(env.Receiver, env.PublishEvents(acctest.CalvingEventType, 1))

	env.SecondReceiver.SetResponse(acctest.RespondWithSuccess)
	w.RunApply()
	w.AssertPlanEmpty()
	env.AssertEventsReceived(env.SecondReceiver, env.PublishEvents(acctest.CalvingEventType, 1))
}

func TestAccVerification_TimesOut(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) { s["status"] = "pending_verification" }))
	env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument, shortTimeouts)).AssertApplyFails().AssertOutputContains("timeout ran out", "nothing is left behind")
	assertEqual(t, "subscription count on the server", len(env.ListSubscriptions()), 0)
}

var verificationFailureFault = fault.RespondWithCustomProblem(webhooksv1.Problem{
	Type: "verification-failed", Status: http.StatusUnprocessableEntity, Reason: "status", ReceiverStatus: http.StatusForbidden, Detail: "the receiver returned 403",
})

func TestAccCreate_HandlesRejectedVerification(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.CreateRequest, verificationFailureFault)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument, shortTimeouts))
	w.AssertApplyFails().AssertOutputContains("delivery service account")

	env.Faults.Reset()
	env.Faults.QueueFaults(fault.CreateRequest, verificationFailureFault)
	w.RunApply()
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
}

func TestAccUpdateURL_SucceedsAfterDroppedResponse(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.Faults.QueueFaults(fault.PatchRequest, verificationFailureFault, fault.InjectAfterCommit(fault.RespondWithGatewayPage(http.StatusGatewayTimeout)))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
	w.RunApply()
	w.AssertPlanEmpty("-refresh=false")
	assertEqual(t, "address", env.GetOnlySubscription().URL, acctest.SecondReceiverURL)
}

func TestAccAPI_ToleratesCompatibleDifferences(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		s["created_by"], s["system_version"], s["paused_reason"] = fault.JSONObject{"id": "u"}, 7, "from last year"
	}))
	env.Faults.InjectPersistentFault(fault.ListRequest, fault.RewriteResponse(func(page fault.JSONObject) {
		if len(page["items"].([]any)) == 0 {
			page["items"] = nil
		}
	}))
	env.Faults.InjectPersistentFault(fault.GetRequest, fault.WeakenETagIfCompressible)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument) + formatOutput("by", resourceAddress+".created_by"))
	w.RunApply()
	assertEqual(t, "created_by", acctest.ReadOutput[string](w, "by"), `{"id":"u"}`)

	w.WriteConfig(formatUnknownValue("v", `"`+acctest.ReceiverURL+`"`) + formatSubscription("url = terraform_data.v.output", calvingTypeArgument))
	w.RunApply()
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
	w.RunApply()
	env.DeleteSubscription(env.GetOnlySubscription())
	w.AssertPlanHasChanges().AssertOutputContains("will be created")
}

func TestAccUpdate_FailureReportsResultingState(t *testing.T) {
	t.Parallel()
	staleURLFault := fault.RewriteSubscriptions(func(s fault.JSONObject) { s["url"] = acctest.ReceiverURL })
	for expectedOutput, injectFault := range map[string]func(env *acctest.Env){
		"its url has another value": func(env *acctest.Env) { env.Faults.InjectPersistentFault(fault.AnyRequest, staleURLFault) },
		"It doesn't have the planned event_types": func(env *acctest.Env) {
			env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
				if s["url"] == acctest.SecondReceiverURL {
					s["event_types"] = []string{acctest.AnimalEventType}
				}
			}))
		},
		"The subscription couldn't be read afterwards": func(env *acctest.Env) {
			env.Faults.InjectFaultAfter(1, fault.GetRequest+"|"+fault.PatchRequest, serverErrorFault)
		},
		"Restoring the old address failed too": func(env *acctest.Env) {
			simulateDeferredVerification(env)
			env.Receiver.SetResponse(acctest.RespondWithText("moo"))
			env.SecondReceiver.SetResponse(acctest.RespondWithText("moo"))
		},
	} {
		t.Run(expectedOutput, func(t *testing.T) {
			env := acctest.StartFullAPIEnv(t) // Without a reason code, a failed challenge is retried until the timeout.
			w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
			w.Setenv("MOONITORING_MAX_RETRIES", "0")
			w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
			injectFault(env)
			w.AssertApplyFails("-refresh=false").AssertOutputContains(expectedOutput).AssertOutputOmits("challenge..")
			assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
		})
	}
}
