package provider_test

import (
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// readPlannedChanges returns the drift and the changes of a plan, as the CLI reports them.
func readPlannedChanges(t *testing.T, w *acctest.Workspace) (plan struct {
	Drift   []any `json:"resource_drift"`
	Changes []any `json:"resource_changes"`
},
) {
	t.Helper()
	w.AssertPlanHasChanges("-out=plan")
	acctest.RequireNoError(t, json.Unmarshal([]byte(w.RunWithExitCode(0, "show", "-json", "plan").Stdout), &plan))
	return plan
}

func TestAccRefresh_ListAndGetReportSameDrift(t *testing.T) {
	env := acctest.StartEnv(t)
	const subscriptionCount = 80
	w := newAppliedWorkspace(env, formatSubscription("count = 80", `url = "https://${count.index % 8 == 0 ? "hooks" : "new"}.example.com/${count.index}"`, calvingTypeArgument))
	env.SimulateOutage()
	for i, s := range env.ListSubscriptions() {
		switch {
		case s.Status == webhooksv1.StatusPaused:
		case i%5 == 0:
			env.DeleteSubscription(s)
		case i%5 == 1:
			env.DisableSubscription(s)
		case i%5 == 2:
			env.EditSubscription(s, addAnimalEventType)
		case i%5 == 3:
			env.EditSubscription(s, func(s *webhook.Settings) { s.URL, s.Audience = acctest.SecondReceiverURL, "theirs" })
		}
	}
	env.Faults.InjectPersistentFault(fault.GetRequest, fault.DelayRequest(50*time.Millisecond))
	planWithListing := readPlannedChanges(t, w)
	if getRequestCount := env.Faults.CountRequests(fault.GetRequest); getRequestCount > subscriptionCount*3/4 {
		t.Fatalf("GET request count = %d, expected the listing to replace at least 25%% of the requests", getRequestCount)
	}

	// A subscription that is missing from a listing must not be treated as deleted.
	env.Faults.Reset()
	env.Faults.InjectPersistentFault(fault.ListRequest, fault.RewriteResponse(func(page fault.JSONObject) { page["items"] = []any{} }))
	assertEqual(t, "plan", readPlannedChanges(t, w), planWithListing)
	assertEqual(t, "GET request count", env.Faults.CountRequests(fault.GetRequest), subscriptionCount)
	if len(planWithListing.Drift) < subscriptionCount/2 {
		t.Fatalf("drifted resource count = %d, expected at least half of the subscriptions", len(planWithListing.Drift))
	}
}

func TestAccRefresh_ReadsThousandSubscriptionsUnderRateLimit(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription("count = 1000", indexedAccountArgument, calvingTypeArgument))
	refs := make([]webhook.Ref, 1000)
	for i := range refs {
		refs[i] = webhook.NewRef(env.CreateSubscription(newIndexedPullSettings(i)))
	}
	acctest.RequireNoError(t, w.WriteImportedState("herd", refs))
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RateLimit{RequestsPerSecond: 15, SendsRetryAfter: true}.EnforceLimit(new(atomic.Int64)))
	w.AssertPlanEmpty()
	// Expected requests: five pages, the concurrent single reads, and the 429 responses.
	if requestCount := env.Faults.CountRequests(fault.AnyRequest); requestCount > 150 {
		t.Fatalf("request count = %d, expected at most 150", requestCount)
	}
}
