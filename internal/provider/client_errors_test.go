package provider_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccTokenCommand_RequiresRawToken(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.Setenv("MOONITORING_ACCESS_TOKEN_COMMAND", "cat printed")
	w.Setenv("TF_LOG_PROVIDER", "debug")
	for _, outputFormat := range []string{`"%s"`, `{"access_token":"%s","refresh_token":"refresh-secret"}`} {
		w.WriteFile("printed", fmt.Sprintf(outputFormat, sandbox.Token))
		w.AssertPlanFails().AssertOutputContains("printed no valid token", "A token is one word").AssertOutputOmits(sandbox.Token, "refresh-secret")
	}
	assertEqual(t, "requests", env.Faults.CountRequests(fault.AnyRequest), 0)
}

func TestAccProxy_SendsRejectedPasswordOnce(t *testing.T) {
	env := acctest.StartEnv(t)
	var connectCount atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		connectCount.Add(1)
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer proxy.Close()
	w := env.NewWorkspace(formatSubscription("count = 12", indexedURLArgument, calvingTypeArgument))
	// Go bypasses HTTPS_PROXY for loopback addresses, so use a hostname. Only the mock proxy receives it.
	w.Setenv("MOONITORING_ENDPOINT", "https://access.invalid")
	w.Setenv("HTTPS_PROXY", "http://me:proxy-secret@"+proxy.Listener.Addr().String())
	w.Setenv("TF_LOG_PROVIDER", "debug")
	w.AssertPlanFails().AssertOutputContains("407 Proxy Authentication Required", "HTTPS_PROXY").AssertOutputOmits("proxy-secret")
	assertEqual(t, "CONNECT request count", connectCount.Load(), 1)
}

func TestAccCreate_ErrorIncludesInstanceAndInvalidID(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument))
	env.Faults.QueueFaults(fault.CreateRequest, fault.RespondWithCustomProblem(webhooksv1.Problem{
		Status: http.StatusUnprocessableEntity, Instance: "/errors/7f3a", Errors: []webhooksv1.FieldError{{Pointer: "/service_account", Detail: "no such account"}},
	}))
	w.AssertApplyFails().AssertOutputContains("no such account (reference for Moonitoring's support: /errors/7f3a)")

	env.Faults.QueueFaults(fault.CreateRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		api.ServeHTTP(httptest.NewRecorder(), r)
		fault.RespondWithBody(http.StatusCreated, "application/json",
			`{"id": "string", "kind": "pull", "status": "active", "service_account": "string", "subscription_name": "string", "event_types": ["string"]}`)(w, r, api)
	})
	w.AssertApplyFails().AssertOutputContains("its id is missing or can't be read", "import", env.GetOnlySubscription().ID)
	assertEqual(t, "IDs in state", len(w.ReadSubscriptionIDs()), 0)
}
