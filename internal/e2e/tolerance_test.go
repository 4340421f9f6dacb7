package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const subscriptionPathPattern = `/subscriptions/[^/]+`

var (
	staleReplicaFault = fault.RespondWithProblem(http.StatusNotFound, webhooksv1.ProblemCodeNotFound)
	emptyListFault    = fault.RespondWithBody(http.StatusOK, "application/json", `{"items": []}`)
)

// interruptApplyAtVerify runs apply, injects verifyFault, and sends SIGINT during the first verify request. The signal stops the
// retries without a short timeout, which could expire too early on a slow machine.
func interruptApplyAtVerify(env *acctest.Env, w *acctest.Workspace, verifyFault fault.Fault) acctest.CommandOutcome {
	env.T.Helper()
	env.Faults.InjectPersistentFault(fault.VerifyRequest, fault.InjectAfterCommit(verifyFault))
	return w.WaitForExitCode(1, func() (cli.Result, error) {
		return signalGroupOnRequest(env, w, fault.VerifyRequest, syscall.SIGINT), nil
	})
}

func TestAccCreate_RetriesInitial404(t *testing.T) {
	env := acctest.StartEnv(t)
	// The list endpoint also returns stale (empty) results until the third 404.
	var isReplicaCurrent atomic.Bool
	env.Faults.QueueFaults(subscriptionPathPattern, staleReplicaFault, staleReplicaFault, fault.RunHookBefore(func() { isReplicaCurrent.Store(true) }, staleReplicaFault))
	env.Faults.InjectPersistentFault(fault.ListRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if isReplicaCurrent.Load() {
			api.ServeHTTP(w, r)
			return
		}
		emptyListFault(w, r, api)
	})
	// The data source reads a stale replica after another replica has verified the address.
	env.Faults.QueueFaults(fault.GetRequest, staleReplicaFault)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument) + formatDataSource("subscription", "new", "id = "+resourceAddress+".id"))
	w.RunApply()
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	assertEqual(t, "status", acctest.ReadOutput[jsonObject](w, "new")["status"], any("active"))
}

func TestAccCreate_SavesStateIfRollbackGets404(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.GetRequest+"|"+fault.DeleteRequest, staleReplicaFault)
	env.Faults.InjectPersistentFault(fault.ListRequest, emptyListFault)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	interruptApplyAtVerify(env, w, staleReplicaFault).AssertOutputContains("404 Not Found", "It is in state as tainted").AssertOutputOmits("nothing is left behind")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
}

func TestAccNotFound_RetainsListedSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.Faults.QueueFaults(fault.GetRequest, staleReplicaFault, staleReplicaFault, staleReplicaFault)
	w.AssertPlanEmpty()
	assertEqual(t, "reads", env.Faults.CountRequests(fault.GetRequest), 4)

	env.Faults.QueueFaults(fault.GetRequest, staleReplicaFault, staleReplicaFault)
	readerWorkspace := env.NewWorkspace(formatDataSource("subscription", "it", formatStringArgument("id", env.GetOnlySubscription().ID)))
	readerWorkspace.RunApply()
	assertEqual(t, "url", acctest.ReadOutput[jsonObject](readerWorkspace, "it")["url"], any(acctest.ReceiverURL))
}

func TestAccNotFound_SharesOneListing(t *testing.T) {
	const subscriptionCount = 60
	env := acctest.StartEnv(t)
	var refs []webhook.Ref
	for i := range subscriptionCount {
		deletedSubscription := env.CreateSubscription(newIndexedPullSettings(i))
		env.DeleteSubscription(deletedSubscription)
		refs = append(refs, webhook.NewRef(deletedSubscription))
	}
	var fullListingCount atomic.Int64
	env.Faults.InjectPersistentFault(fault.ListRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Query().Get("limit") != "1" {
			fullListingCount.Add(1)
		}
		api.ServeHTTP(w, r)
	})
	w := env.NewWorkspace(formatSubscription("count = 60", indexedAccountArgument, calvingTypeArgument))
	acctest.RequireNoError(t, w.WriteImportedState("herd", refs))
	w.AssertPlanHasChanges().AssertOutputContains("60 to add")
	if actual := fullListingCount.Load(); actual > subscriptionCount/6 {
		t.Errorf("%d deleted subscriptions caused %d list requests", subscriptionCount, actual)
	}
}

func TestAccRead_ToleratesReplicaLag(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	// Replay the first response of each path for every list request and the first six GET requests by ID.
	var firstResponsesByPath sync.Map
	replayFirstResponse := fault.Fault(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		recorder := httptest.NewRecorder()
		api.ServeHTTP(recorder, r)
		firstBody, _ := firstResponsesByPath.LoadOrStore(r.URL.Path, recorder.Body.String())
		fault.RespondWithBody(http.StatusOK, "application/json", firstBody.(string))(w, r, api)
	})
	env.Faults.InjectPersistentFault(fault.ListRequest, replayFirstResponse)
	env.Faults.QueueFaults(fault.GetRequest, slices.Repeat([]fault.Fault{replayFirstResponse}, 6)...)
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument) + formatDataSource("subscriptions", "before") +
		formatDataSource("subscription", "one", "id = "+resourceAddress+".id") + formatDataSource("subscriptions", "all", "depends_on = ["+resourceAddress+"]"))
	w.RunApply()
	assertEqual(t, "read", acctest.ReadOutput[jsonObject](w, "one")["url"], any(acctest.SecondReceiverURL))
	assertEqual(t, "listed", extractColumn(w, "all", "subscriptions", "url"), []string{acctest.SecondReceiverURL})
}

func TestAccRead_AcceptsAlternativeFieldFormats(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		s["verified_at"], s["created_at"], s["updated_at"] = "", "2027-01-02T12:00:00+0000", "2027-01-02 12:00:00"
		s["organization"] = s["organization_id"]
		delete(s, "organization_id")
	}))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument) + formatOutput("herd", resourceAddress))
	w.RunApply()
	actual := acctest.ReadOutput[jsonObject](w, "herd")
	assertEqual(t, "attributes", []any{actual["id"], actual["organization_id"], actual["verified_at"], actual["created_at"], actual["updated_at"]},
		[]any{env.GetOnlySubscription().ID, sandbox.OrganizationID, nil, "2027-01-02T12:00:00Z", "2027-01-02T12:00:00Z"})
	w.AssertPlanEmpty()
	env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument)).AssertApplyFails().AssertOutputContains(`id = "` + webhook.NewRef(env.GetOnlySubscription()).String() + `"`)
}

func TestAccCreate_SavesIDFromAcceptedResponse(t *testing.T) {
	env := acctest.StartEnv(t)
	idOnlyFault := fault.RewriteResponse(func(s fault.JSONObject) {
		id := s["id"]
		clear(s)
		s["id"] = id
	})
	env.Faults.InjectPersistentFault(fault.CreateRequest+"|"+fault.GetRequest, idOnlyFault)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.AssertApplyFails().AssertOutputContains("its kind is missing", "It is in state as tainted").AssertOutputOmits("bug in the provider")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})

	// A subsequent GET supplies the fields that the create response omits.
	env.DeleteSubscription(env.GetOnlySubscription())
	env.Faults.Reset()
	env.Faults.InjectPersistentFault(fault.CreateRequest, idOnlyFault)
	w.RunApply()
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
}

func TestAccFailedDeliveries_MissingFieldIsNotZeroCount(t *testing.T) {
	env := acctest.StartEnv(t)
	baseConfig := formatSubscription(urlArgument, calvingTypeArgument)
	w := newAppliedWorkspace(env, baseConfig)
	eventIDs := env.FailDeliveries(acctest.CalvingEventType, 3)
	dropField := func(field string) {
		env.Faults.Reset()
		env.Faults.InjectPersistentFault(fault.FailedDeliveriesRequest, fault.RewriteResponse(func(page fault.JSONObject) {
			for _, item := range page["items"].([]any) {
				delete(item.(fault.JSONObject), field)
			}
		}))
	}
	for _, field := range []string{"subscription_id", "failed_at"} {
		dropField(field)
		for _, readerBlock := range []string{formatDataSource("failure_summary", "s", subscriptionIDArgument), formatRedelivery(subscriptionIDArgument, `max_age = "7d"`)} {
			w.WriteConfig(baseConfig + readerBlock)
			w.AssertApplyFails().AssertOutputContains("its " + field + " is missing")
		}
	}
	// Without max_age, the redelivery doesn't require failed_at.
	w.WriteConfig(baseConfig + formatRedelivery(subscriptionIDArgument))
	w.AssertPlanFails("-destroy").AssertOutputContains("3 failed deliveries")
	w.RunApply()
	assertEqual(t, "queued_count", acctest.ReadOutput[int](w, "queued"), 3)
	env.AssertEventsReceived(env.Receiver, eventIDs)
}

func TestAccUpdate_SupportsWeakETag(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	env.Faults.InjectPersistentFault(fault.GetRequest+"|"+fault.PatchRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		r.Header.Set("Accept-Encoding", "gzip")
		fault.WeakenETagIfCompressible(w, r, api)
	})
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
	w.RunApply()
	assertEqual(t, "url", env.GetOnlySubscription().URL, acctest.SecondReceiverURL)
	assertEqual(t, "patches", env.Faults.CountRequests(fault.PatchRequest), 1)
}

func TestAccChallenge_ReasonIsSanitizedAndTruncated(t *testing.T) {
	env := acctest.StartEnv(t)
	unsafeText := "\x1b[2Jsaid " + sandbox.Token + strings.Repeat(" moo", 25_000)
	verificationFault := fault.RespondWithCustomProblem(webhooksv1.Problem{
		Type: "/problems/verification-failed", Status: http.StatusUnprocessableEntity, Reason: webhooksv1.VerificationReason(unsafeText), Detail: unsafeText,
	})
	failedApply := interruptApplyAtVerify(env, env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument)), verificationFault).AssertOutputContains("reason code: [2Jsaid [redacted] moo").AssertOutputOmits("\x1b", sandbox.Token)
	if stderrSize := len(failedApply.Stderr); stderrSize > 2000 {
		t.Errorf("the error has %d bytes", stderrSize)
	}
}

func TestAccRemovedEventType_ReportsLookupError(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))
	env.Faults.InjectPersistentFault(fault.CatalogRequest, removeEventType(acctest.CalvingEventType))
	w := env.NewWorkspace(formatDataSource("failure_summary", "s", formatStringArgument("event_type", acctest.CalvingEventType)))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	env.Faults.QueueFaults(fault.ListRequest, fault.RespondWithProblem(http.StatusServiceUnavailable, "unavailable"))
	w.AssertPlanFails().AssertOutputContains("503 Service Unavailable").AssertOutputOmits("Did you mean")
	w.RunApply()
}

func TestAccQuery_EmptyResultWarnsOfDeprecation(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureQuery)
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.AddResponseHeader("Deprecation", "@1830297600", fault.PassThrough))
	w := env.NewWorkspace("")
	w.WriteFile("main.tfquery.hcl", formatListBlock("none"))
	w.RunWithExitCode(0, "query").AssertOutputContains("Warning", "as of 2028-01-01")
}

func TestAccCreate_RollsBackOnSettingsMismatch(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	for field, value := range map[string]string{"url": "https://hooks.example.com/masked", "audience": "moonitoring"} {
		env.Faults.Reset()
		env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) { s[field] = value }))
		w.AssertApplyFails().AssertOutputContains("its "+field+" has another value", "nothing is left behind")
		assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 0)
	}
}
