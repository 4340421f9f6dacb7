package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The minimal API has no ETag, so only a GET before each retry can detect a concurrent change.
func TestAccWriteRetry_PreservesConcurrentChange(t *testing.T) {
	t.Parallel()
	t.Run("patch", func(t *testing.T) {
		env := acctest.StartEnv(t)
		w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
		addEventType := func() {
			env.EditSubscription(env.GetOnlySubscription(), func(s *webhook.Settings) { s.EventTypes = append(s.EventTypes, acctest.DataIssueEventType) })
		}
		env.Faults.QueueFaults(fault.PatchRequest, unavailableFault, fault.RunHookBefore(addEventType, unavailableFault), unavailableFault, unavailableFault)
		w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
		w.AssertApplyFails().AssertOutputContains("the planned event_types: someone changed it during this apply")
		assertEqual(t, "event types", env.GetOnlySubscription().EventTypes, []string{acctest.CalvingEventType, acctest.DataIssueEventType})
		assertEqual(t, "patches", env.Faults.CountRequests(fault.PatchRequest), 2)
		env.Faults.Reset()
		w.RunApply()
	})
	t.Run("resume", func(t *testing.T) {
		env := acctest.StartEnv(t)
		w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
		env.SimulateOutage()
		env.Faults.QueueFaults(fault.ResumeRequest, unavailableFault, fault.RunHookBefore(func() { env.DisableSubscription(env.GetOnlySubscription()) }, unavailableFault), unavailableFault, unavailableFault)
		w.AssertApplyFails().AssertOutputContains("the planned enabled: someone changed it during this apply")
		assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusDisabled)
	})
	t.Run("delete", func(t *testing.T) {
		env := acctest.StartEnv(t)
		w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument, "force_destroy = true"))
		changeURL := func() {
			env.EditSubscription(env.GetOnlySubscription(), func(s *webhook.Settings) { s.URL = acctest.SecondReceiverURL })
		}
		env.Faults.QueueFaults(fault.DeleteRequest, fault.RunHookBefore(changeURL, unavailableFault))
		w.AssertApplyFails("-destroy").AssertOutputContains("changed the argument url")
		assertEqual(t, "URL", env.GetOnlySubscription().URL, acctest.SecondReceiverURL)
	})
}

func TestAccReadLag_RevertedURLReachesAPI(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	staleResponseFault := fault.RespondWithBody(http.StatusOK, "application/json", string(acctest.Must(json.Marshal(env.GetOnlySubscription()))(t)))
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
	w.RunApply()

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument))
	env.Faults.QueueFaults(fault.GetRequest, staleResponseFault, staleResponseFault)
	w.AssertPlanHasChanges("-out=plan")
	env.Faults.QueueFaults(fault.GetRequest, staleResponseFault, staleResponseFault)
	w.RunApply("plan")
	assertEqual(t, "URL", env.GetOnlySubscription().URL, acctest.ReceiverURL)
}

func TestAccUpdate_ChangesURLAndEventTypesTogether(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	var remainingFailureCount atomic.Int64
	remainingFailureCount.Store(3)
	env.SecondReceiver.SetResponse(func(w http.ResponseWriter, r *http.Request, challenge string) {
		if challenge != "" && remainingFailureCount.Add(-1) >= 0 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		acctest.RespondWithSuccess(w, r, challenge)
	})
	stopTraffic := env.StartTraffic(sandbox.OrganizationID)
	w.WriteConfig(formatSubscription(secondURLArgument, bothTypesArgument))
	w.RunApply()
	env.AssertAllEventsReceived(stopTraffic(), env.Receiver, env.SecondReceiver)
	assertEqual(t, "settings", webhook.ExtractSettings(env.GetOnlySubscription()), acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.CalvingEventType, acctest.AnimalEventType))

	// An unknown event type gets the same 422 as a failed challenge, and must not be retried until the timeout.
	w.WriteConfig(formatSubscription(urlArgument, `event_types = ["calving.mistyped.v1"]`))
	w.AssertApplyFails().AssertOutputContains("calving.mistyped.v1", "already has the new url").AssertOutputOmits("failed verification")
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument))
	w.RunApply()
}

func TestAccCreate_NamesEventTypeThatAPIAdded(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		s["event_types"] = []string{acctest.CalvingEventType, acctest.DataIssueEventType}
	}))
	env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument)).AssertApplyFails().AssertOutputContains("its event_types also has "+acctest.DataIssueEventType, "nothing is left behind")
}

// In each case the token expires after ten creates, and the first attempt to renew it fails.
func TestAccCredentials_RetriesTransientRenewalError(t *testing.T) {
	t.Parallel()
	const createCount = 30
	for name, configureCredentials := range map[string]func(*acctest.Env, *acctest.Workspace) (expireToken func()){
		"command": func(env *acctest.Env, w *acctest.Workspace) func() {
			w.WriteFile("print-token", "if rm fail-once; then exit 1; fi; cat token")
			w.WriteFile("token", sandbox.Token)
			w.Setenv("MOONITORING_ACCESS_TOKEN_COMMAND", "sh print-token")
			return func() {
				w.WriteFile("fail-once", "")
				w.WriteFile("token", sandbox.PartnerToken)
				prepareTokenRevocation(env, sandbox.Token)()
			}
		},
		"file": func(env *acctest.Env, w *acctest.Workspace) func() {
			w.WriteFile("token", sandbox.Token)
			tokenPath := filepath.Join(w.Dir, "token")
			w.Setenv("MOONITORING_ACCESS_TOKEN_FILE", tokenPath)
			return func() {
				w.WriteFile("token", "")
				time.AfterFunc(time.Second, func() { _ = os.WriteFile(tokenPath, []byte(sandbox.PartnerToken), 0o600) })
				prepareTokenRevocation(env, sandbox.Token)()
			}
		},
		"OAuth client": func(env *acctest.Env, w *acctest.Workspace) func() {
			w.UseClientCredentials()
			return func() {
				env.Faults.QueueFaults(fault.TokenRequest, unavailableFault, fault.DropConnection)
				env.Faults.QueueFaults(fault.CreateRequest, fault.RespondWithProblem(http.StatusUnauthorized, webhooksv1.ProblemCodeUnauthenticated))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := env.NewWorkspace(formatSubscription("count = 30", indexedURLArgument, calvingTypeArgument))
			w.Setenv("MOONITORING_ACCESS_TOKEN", "")
			env.Faults.InjectFaultAfter(10, fault.CreateRequest, fault.RunHookBefore(sync.OnceFunc(configureCredentials(env, w)), fault.PassThrough))
			w.RunApply()
			activeSubscriptions := slices.DeleteFunc(env.ListSubscriptions(), func(s *webhooksv1.Subscription) bool { return s.Status != webhooksv1.StatusActive })
			assertEqual(t, "subscription counts: total, active and in state", []int{len(env.ListSubscriptions()), len(activeSubscriptions), len(w.ReadSubscriptionIDs())}, []int{createCount, createCount, createCount})
			if env.Faults.CountRequests(fault.WriteRequest) <= 2*createCount {
				t.Error("no write was retried, so the token never expired")
			}
		})
	}
}
