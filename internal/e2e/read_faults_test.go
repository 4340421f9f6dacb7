package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccRefresh_RemovesStateOnlyIfDeletionIsConfirmed(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	assertStateRetained := func(expectedOutput ...string) {
		t.Helper()
		w.AssertApplyFails("-refresh-only").AssertOutputContains(expectedOutput...)
		w.AssertApplyFails("-destroy", "-refresh=false").AssertOutputContains(expectedOutput...)
		assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	}
	for expectedOutput, injectedFault := range map[string]fault.Fault{
		"wrong, expired or revoked":   fault.RespondWithProblem(http.StatusUnauthorized, webhooksv1.ProblemCodeUnauthenticated),
		"403 Forbidden":               fault.RespondWithProblem(http.StatusForbidden, webhooksv1.ProblemCodeForbidden),
		"not in the API's own format": fault.RespondWithGatewayPage(http.StatusNotFound),
		"isn't the expected JSON":     fault.RespondWithGatewayPage(http.StatusOK),
		"on the API's side":           serverErrorFault,
	} {
		// List requests still succeed, so only the response's status and format prevent removal from state.
		env.Faults.Reset()
		env.Faults.InjectPersistentFault(fault.GetRequest+"|"+fault.DeleteRequest, injectedFault)
		assertStateRetained(expectedOutput)
	}
	env.Faults.Reset()
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.OtherToken)
	assertStateRetained("denied access to Organization", "set the provider's organization_ids")

	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.Token)
	env.Faults.QueueFaults(fault.DeleteRequest, fault.InjectAfterCommit(fault.RespondWithGatewayPage(http.StatusBadGateway)))
	w.Setenv("MOONITORING_MAX_RETRIES", "1")
	w.RunApply("-destroy")
	assertEqual(t, "subscription count in state and on the server", len(w.ReadSubscriptionIDs())+len(env.ListSubscriptions()), 0)
}

func TestAccUnknownProviderArgument_HasNoFallback(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	unknownTokenConfig := formatUnknownValue("token", `"`+sandbox.Token+`"`) + formatBlock(`provider "moonitoring"`, "access_token = terraform_data.token.output")

	w.WriteConfig(unknownTokenConfig + formatSubscription(urlArgument, calvingTypeArgument) + formatDataSource("failure_summary", "x"))
	w.AssertPlanFails().AssertOutputContains("access_token won't be known until apply", "-target")
	w.WriteConfig(unknownTokenConfig + formatSubscription(secondURLArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument) +
		formatBlock(`resource "moonitoring_webhook_subscription" "new"`, accountArgument, calvingTypeArgument))
	w.AssertPlanHasChanges("-out=plan").AssertOutputContains("Subscription not refreshed", "3 to add, 1 to change, 0 to destroy")
	assertEqual(t, "requests", env.Faults.CountRequests(fault.AnyRequest), 0)
	w.RunApply("plan")
	w.AssertPlanEmpty()
}

func TestAccProviderConfig_ErrorsIncludeSource(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatDataSource("delivery_identity", "x"))
	baseEnv := w.Env
	for _, testCase := range []struct {
		env            []string
		expectedOutput string
	}{
		{[]string{"MOONITORING_ACCESS_TOKEN="}, "No credentials are set"},
		{[]string{"MOONITORING_CLIENT_ID=x"}, "MOONITORING_ACCESS_TOKEN and MOONITORING_CLIENT_ID are set together"},
		{[]string{"MOONITORING_ENDPOINT=ftp://127.0.0.1"}, "MOONITORING_ENDPOINT is invalid"},
		{[]string{"MOONITORING_ENDPOINT=http://127.0.0.1:1", "MOONITORING_MAX_RETRIES=0"}, "Check the network"},
		{[]string{"MOONITORING_ACCESS_TOKEN=", "MOONITORING_ACCESS_TOKEN_FILE=absent"}, "token file can't be read: no such file"},
		{[]string{"MOONITORING_ACCESS_TOKEN=", "MOONITORING_CLIENT_ID=x", "MOONITORING_CLIENT_SECRET=wrong-secret"}, "invalid_client"},
	} {
		w.Env = slices.Concat(baseEnv, testCase.env)
		w.AssertPlanFails().AssertOutputContains(testCase.expectedOutput)
	}
}

func TestAccSecrets_AreOmittedFromOutputAndState(t *testing.T) {
	t.Parallel()
	for name, configureCredentials := range map[string]func(*acctest.Env, *acctest.Workspace) string{
		"token variable": func(*acctest.Env, *acctest.Workspace) string { return "" },
		"token argument": func(*acctest.Env, *acctest.Workspace) string {
			return formatBlock(`provider "moonitoring"`, `access_token = join("-", ["sandbox", "token"])`)
		},
		"token file": func(env *acctest.Env, w *acctest.Workspace) string { useRotatingTokenFile(env, w); return "" },
		"client":     func(_ *acctest.Env, w *acctest.Workspace) string { w.UseClientCredentials(); return "" },
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := env.NewWorkspace("")
			providerBlock := configureCredentials(env, w)
			w.Setenv("TF_LOG", "trace")
			w.Setenv("MOONITORING_MAX_RETRIES", "0")
			secrets := make(chan string, 1000)
			recordCredential := func(w http.ResponseWriter, r *http.Request, api http.Handler) {
				_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
				secrets <- credential
				api.ServeHTTP(w, r)
			}
			env.Faults.InjectPersistentFault(fault.AnyRequest, recordCredential)
			writeConfigWithURL := func(url string) {
				w.WriteConfig(providerBlock + formatSubscription(`url = "`+url+`?key=${lower("QUERY-SECRET")}"`, calvingTypeArgument))
			}

			writeConfigWithURL(acctest.ReceiverURL)
			outcomes := []acctest.CommandOutcome{w.RunApply().AssertOutputContains("Called the Moonitoring API", "tf_rpc=ApplyResourceChange")}
			writeConfigWithURL(acctest.SecondReceiverURL)
			env.Faults.QueueFaults(fault.PatchRequest, fault.RespondWithCustomProblem(webhooksv1.Problem{
				Type: "verification-failed", Status: http.StatusUnprocessableEntity, Reason: "status", Detail: acctest.SecondReceiverURL + "?key=query-secret returned 403",
			}), fault.RespondWithCustomProblem(webhooksv1.Problem{Status: http.StatusBadRequest, Detail: "bad " + acctest.SecondReceiverURL + "?key=query-secret"}))
			outcomes = append(outcomes, w.AssertApplyFails())
			for _, echoFault := range []fault.Fault{fault.RespondWithGatewayPage(http.StatusBadGateway), fault.RespondWithProblem(http.StatusUnauthorized, "x")} {
				env.Faults.Reset()
				env.Faults.InjectPersistentFault(fault.AnyRequest, recordCredential)
				env.Faults.InjectPersistentFault(fault.AnyRequest, echoFault)
				outcomes = append(outcomes, w.AssertPlanFails())
			}

			secretSet := map[string]bool{sandbox.ClientSecret: true}
			for len(secrets) > 0 {
				secretSet[<-secrets] = true
			}
			for _, outcome := range outcomes {
				for secret := range secretSet {
					if strings.Contains(outcome.GetCombinedOutput()+w.ReadFile("terraform.tfstate"), secret) {
						t.Fatalf("%q was printed or stored", secret)
					}
				}
				// Check only stderr: the plan on stdout must include the full URL.
				if strings.Contains(outcome.Stderr, "query-secret") {
					t.Fatal("the URL's query was logged")
				}
			}
		})
	}
}

func TestAccLogVariables_EnableLogging(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace(formatDataSource("delivery_identity", "x"))
	w.AssertPlanHasChanges().AssertOutputOmits("Called the Moonitoring API")
	w.Setenv("TF_LOG_PROVIDER", "debug")
	w.AssertPlanHasChanges().AssertOutputContains("Called the Moonitoring API")
	w.Setenv("TF_LOG_PROVIDER", "trace")
	w.Setenv("TF_LOG_PROVIDER_MOONITORING", "off")
	w.AssertPlanHasChanges().AssertOutputContains("sdk.framework", "sdk.proto").AssertOutputOmits("Called the Moonitoring API")
	w.Setenv("TF_LOG_SDK_FRAMEWORK", "off")
	w.AssertPlanHasChanges().AssertOutputContains("sdk.proto").AssertOutputOmits("sdk.framework")
}

func TestAccRedirect_ForwardsNoSecret(t *testing.T) {
	env := acctest.StartEnv(t)
	var redirectedRequestCount atomic.Int32
	redirectTarget := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirectedRequestCount.Add(1) }))
	defer redirectTarget.Close()
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RedirectRequest(redirectTarget.URL))
	w := env.NewWorkspace(formatDataSource("delivery_identity", "x"))
	w.AssertPlanFails().AssertOutputContains("307 Temporary Redirect", "Redirects aren't followed")
	w.UseClientCredentials()
	w.AssertPlanFails().AssertOutputContains("token endpoint returned 307")
	assertEqual(t, "requests to the redirect target", redirectedRequestCount.Load(), 0)
}

func TestAccResponseLimits_FailWithinMemoryLimit(t *testing.T) {
	t.Parallel()
	tenSubscriptionsConfig := formatSubscription("count = 10", indexedAccountArgument, calvingTypeArgument)
	for name, testCase := range map[string]struct {
		config, requestPattern string
		fault                  fault.Fault
		expectedOutput         string
	}{
		"1 GiB for ten concurrent reads":   {tenSubscriptionsConfig, fault.AnyRequest, fault.RespondWithOversizedBody(1024), "larger than the limit of 16 MiB"},
		"repeated cursor":                  {formatDataSource("subscriptions", "x"), fault.ListRequest, fault.RepeatCursor, "the same cursor twice"},
		"endless empty pages":              {formatDataSource("failure_summary", "x"), fault.FailedDeliveriesRequest, fault.GenerateEndlessCursors, "1000 consecutive empty pages"},
		"endless full pages":               {tenSubscriptionsConfig + formatDataSource("subscriptions", "x"), fault.ListRequest, fault.GenerateEndlessCursors, "exceeds the limit of 20000 items"},
		"last page of 4 MiB of empty rows": {formatDataSource("subscriptions", "x"), fault.ListRequest, fault.RespondWithBody(http.StatusOK, "application/json", `{"items": [`+strings.Repeat("{},", 1_400_000)+`{}]}`), "exceeds the limit of 20000 items"},
		"24h Retry-After in seconds":       {tenSubscriptionsConfig, fault.AnyRequest, fault.RespondWithRetryAfter(http.StatusTooManyRequests, 24*time.Hour), "asks to wait 24h0m0s"},
		"24h Retry-After as a date":        {formatDataSource("subscriptions", "x"), fault.AnyRequest, fault.RespondWithRetryDate(http.StatusServiceUnavailable, 24*time.Hour), "beyond the timeout"},
		"stall":                            {formatSubscription(accountArgument, calvingTypeArgument, `timeouts { read = "2s" }`), fault.GetRequest, fault.StallRequest, "The timeout ran out"},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, testCase.config)
			env.Faults.InjectPersistentFault(testCase.requestPattern, testCase.fault)
			memoryLimitedCommand := w.NewCommand(t.Context(), "sh", "-c", `unset GOGC GOMEMLIMIT && ulimit -d 524288 && exec "$0" plan -no-color`, w.BinaryPath)
			w.WaitForExitCode(1, cli.StartCommand(memoryLimitedCommand)).AssertOutputContains(testCase.expectedOutput).AssertOutputOmits("out of memory", "crashed")
		})
	}
}

func TestAccOAuth_SendsRejectedSecretOnce(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription("count = 15", indexedAccountArgument, calvingTypeArgument))
	w.UseClientCredentials()
	w.Setenv("MOONITORING_CLIENT_SECRET", "wrong-secret")
	w.AssertPlanFails().AssertOutputContains("invalid_client")
	assertEqual(t, "token requests", env.Faults.CountRequests(fault.TokenRequest), 1)
}
