package e2e_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccCreate_ToleratesRandomRequestFailures(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.FailRandomRequests(2027, 0.2))
	w := env.NewWorkspace(formatSubscription("count = 200", indexedURLArgument, calvingTypeArgument))
	w.RunApply()
	if createCount := env.Faults.CountRequests(fault.CreateRequest); createCount < 220 {
		t.Fatalf("create request count = %d, expected at least 220 including retries", createCount)
	}
	w.AssertPlanEmpty()
	assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 200)
	assertEqual(t, "state", sortStrings(w.ReadSubscriptionIDs()), listServerSubscriptionIDs(env))
	for _, s := range env.ListSubscriptions() {
		assertEqual(t, "status", s.Status, webhooksv1.StatusActive)
	}
}

func TestAccCreate_IsIdempotent(t *testing.T) {
	t.Parallel()
	inProgressFault := fault.RespondWithProblem(http.StatusConflict, webhooksv1.ProblemCodeRequestInProgress)
	for name, faults := range map[string][]fault.Fault{
		"dropped response, then more 409s than retries": {fault.InjectAfterCommit(fault.DropConnection), inProgressFault, fault.RespondWithProblem(http.StatusConflict, "busy"), inProgressFault},
		"gateway timeout, then a truncated replay":      {fault.InjectAfterCommit(fault.RespondWithGatewayPage(http.StatusGatewayTimeout)), fault.TruncateResponse},
		"unknown outcome beyond max_retries":            slices.Repeat([]fault.Fault{fault.InjectAfterCommit(fault.RespondWithGatewayPage(http.StatusBadGateway))}, 4),
		"more 429s than max_retries":                    slices.Repeat([]fault.Fault{fault.RespondWithGatewayPage(http.StatusTooManyRequests)}, 4),
		"both forms of Retry-After":                     {fault.RespondWithRetryAfter(http.StatusTooManyRequests, time.Second), fault.RespondWithRetryDate(http.StatusServiceUnavailable, time.Second)},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			env.Faults.QueueFaults(fault.CreateRequest, faults...)
			w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
			w.Setenv("MOONITORING_MAX_RETRIES", "2")
			w.RunApply()
			assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
			assertEqual(t, "requests", env.Faults.CountRequests(fault.CreateRequest), len(faults)+1)
		})
	}
}

func TestAccCreate_UnknownOutcomeListsDuplicates(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string][]fault.Fault{
		"every response dropped":        slices.Repeat([]fault.Fault{fault.InjectAfterCommit(fault.DropConnection)}, 100),
		"a sign-in page":                {fault.InjectAfterCommit(fault.RespondWithGatewayPage(http.StatusOK))},
		"gateway 504, then gateway 400": {fault.InjectAfterCommit(fault.RespondWithGatewayPage(http.StatusGatewayTimeout)), fault.RespondWithGatewayPage(http.StatusBadRequest)},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			env.Faults.QueueFaults(fault.CreateRequest, faults...)
			w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument, shortTimeouts))
			failedApply := w.AssertApplyFails()
			importID := webhook.NewRef(env.GetOnlySubscription()).String()
			failedApply.AssertOutputContains("The outcome is unknown", importID)
			w.WriteConfig(formatSubscription(accountArgument, calvingTypeArgument))
			w.RunWithExitCode(0, "import", resourceAddress, importID)
			w.AssertPlanEmpty()
		})
	}
}

func TestAccCreate_FailedRollbackSavesState(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.VerifyRequest, serverErrorFault)
	env.Faults.InjectPersistentFault(fault.DeleteRequest, serverErrorFault)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_MAX_RETRIES", "1")
	w.AssertApplyFails().AssertOutputContains("deleting it again failed too", env.GetOnlySubscription().ID).AssertOutputOmits("bug in the provider")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})

	env.Faults.Reset()
	w.RunApply()
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
}

// useRotatingTokenFile configures a workspace to read its token from a file, and returns a function that rotates the
// token.
func useRotatingTokenFile(env *acctest.Env, w *acctest.Workspace) func() {
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.Setenv("MOONITORING_ACCESS_TOKEN_FILE", w.WriteFile("token", sandbox.Token+"\r\n"))
	return func() {
		w.WriteFile("token", "\uFEFF"+sandbox.PartnerToken)
		prepareTokenRevocation(env, sandbox.Token)()
	}
}

func useExpiringOAuthClient(env *acctest.Env, w *acctest.Workspace) func() {
	w.UseClientCredentials()
	return func() { env.AdvanceClock(2 * time.Hour) }
}

var renewableCredentials = map[string]func(*acctest.Env, *acctest.Workspace) func(){"file": useRotatingTokenFile, "client": useExpiringOAuthClient}

func TestAccCreate_TokenRenewalCausesNoDuplicate(t *testing.T) {
	t.Parallel()
	// net/http retries after a dropped connection, and the transport package retries after a 504.
	for faultName, responseFault := range map[string]fault.Fault{"dropped": fault.DropConnection, "504": fault.RespondWithGatewayPage(http.StatusGatewayTimeout)} {
		for name, configureCredentials := range renewableCredentials {
			t.Run(name+" "+faultName, func(t *testing.T) {
				env := acctest.StartEnv(t)
				w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument))
				env.Faults.QueueFaults(fault.CreateRequest, fault.InjectAfterCommit(fault.RunHookBefore(configureCredentials(env, w), responseFault)))
				failedApply := w.AssertApplyFails()
				failedApply.AssertOutputContains("The outcome is unknown", webhook.NewRef(env.GetOnlySubscription()).String())
			})
		}
	}
}

func TestAccExpiredToken_IsRenewedOnce(t *testing.T) {
	t.Parallel()
	for name, configureCredentials := range renewableCredentials {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := env.NewWorkspace(formatSubscription("count = 30", indexedURLArgument, calvingTypeArgument))
			expireToken := configureCredentials(env, w)
			w.AssertPlanHasChanges("-out=plan")
			env.Faults.Reset()
			env.Faults.InjectFaultAfter(10, fault.CreateRequest, fault.RunHookBefore(sync.OnceFunc(expireToken), fault.PassThrough))
			w.RunApply("plan")
			assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 30)
			assertEqual(t, "tokens fetched", env.Faults.CountRequests(fault.TokenRequest), map[string]int{"file": 0, "client": 2}[name])
			if env.Faults.CountRequests(fault.WriteRequest) <= 60 {
				t.Fatal("no write was retried, so token renewal wasn't exercised")
			}
		})
	}
}

func TestAccInterrupt_LeavesNoUntrackedSubscription(t *testing.T) {
	t.Parallel()
	for name, testCase := range map[string]struct {
		destinationArgument, requestPattern string
		dropsResponse                       bool
	}{
		"push create in flight":            {indexedURLArgument, fault.CreateRequest, false},
		"pull create in flight":            {indexedAccountArgument, fault.CreateRequest, false},
		"create whose response is dropped": {indexedAccountArgument, fault.CreateRequest, true},
		"verify in flight":                 {indexedURLArgument, fault.VerifyRequest, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := env.NewWorkspace(formatSubscription("count = 25", testCase.destinationArgument, calvingTypeArgument))
			command := w.NewCommand(t.Context(), w.BinaryPath, "apply", "-auto-approve", "-no-color")
			startSignal := make(chan struct{})
			shutdownSignal := w.WatchLog(command, "Closing all our contexts")
			sendInterrupt := sync.OnceFunc(func() {
				<-startSignal
				if err := command.Process.Signal(os.Interrupt); err != nil {
					t.Error(err)
				}
				<-shutdownSignal
			})
			var idempotencyKeys sync.Map
			env.Faults.InjectFaultAfter(4, testCase.requestPattern, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
				// The server completes the request even if the client disconnects.
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(strings.NewReader(string(body)))
				sendInterrupt()
				if _, isRetry := idempotencyKeys.LoadOrStore(r.Header.Get("Idempotency-Key"), true); testCase.dropsResponse && !isRetry {
					api.ServeHTTP(httptest.NewRecorder(), r)
					w.WriteHeader(http.StatusGatewayTimeout)
					return
				}
				api.ServeHTTP(w, r)
			})
			waitForExit := cli.StartCommand(command)
			close(startSignal)
			w.WaitForExitCode(1, waitForExit).AssertOutputContains("Interrupt received").AssertOutputOmits("outcome is unknown")
			if len(w.ReadSubscriptionIDs()) == 25 {
				t.Fatal("the apply finished before the interrupt, so cancellation wasn't exercised")
			}
			assertEqual(t, "state", sortStrings(w.ReadSubscriptionIDs()), listServerSubscriptionIDs(env))

			env.Faults.Reset()
			w.RunApply().AssertOutputContains("0 destroyed")
			assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 25)
		})
	}
}

func TestAccCreate_UnknownOutcomeReportsNextStep(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument, shortTimeouts))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	env.Faults.InjectPersistentFault(fault.CreateRequest, fault.RespondWithGatewayPage(http.StatusBadGateway))
	w.AssertApplyFails().AssertOutputContains("The outcome is unknown", "No identical subscription exists right now")
	env.Faults.Reset()
	env.Faults.InjectPersistentFault(fault.CreateRequest, fault.RunHookBefore(func() { env.Faults.InjectPersistentFault(fault.ListRequest, serverErrorFault) }, fault.RespondWithGatewayPage(http.StatusBadGateway)))
	w.AssertApplyFails().AssertOutputContains("The outcome is unknown", "couldn't be listed either", "creates no second one")
}
