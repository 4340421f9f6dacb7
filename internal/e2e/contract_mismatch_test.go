package e2e_test

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

const (
	subscriptionsTemplate = "/webhooks/v1/organizations/{organization_id}/subscriptions"
	conformanceCommand    = "`moonitoring conformance`"
)

func TestAccMismatch_UnknownPathErrorIncludesRequestAndCommand(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument, shortTimeouts))
	notFoundFault := fault.RespondWithProblem(http.StatusNotFound, "not-found")
	for pattern, expectedRequest := range map[string]string{
		"/subscriptions":    "GET " + subscriptionsTemplate,
		fault.CreateRequest: "POST " + subscriptionsTemplate,
		fault.VerifyRequest: "POST " + subscriptionsTemplate + "/{id}/verify",
	} {
		env.Faults.Reset()
		env.Faults.InjectPersistentFault(pattern, notFoundFault)
		w.AssertApplyFails().AssertOutputContains(expectedRequest, "endpoint", conformanceCommand).AssertOutputOmits("changed during this run")
	}
}

func TestAccMismatch_ForceDeletesUnreadableSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	id := env.GetOnlySubscription().ID
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RenameField("url", "target_url"))
	w.RunWithExitCode(1, "destroy", "-auto-approve").
		AssertOutputContains("its url is missing", "GET "+subscriptionsTemplate+"/{id}", conformanceCommand, "MOONITORING_FORCE_DESTROY_IDS="+id)

	w.Setenv("MOONITORING_FORCE_DESTROY_IDS", id)
	w.RunApply("-refresh-only")
	w.AssertPlanHasChanges() // A forced, unreadable subscription must not produce an empty plan.
	w.RunWithExitCode(0, "destroy", "-auto-approve")
	assertEqual(t, "subscription count after the destroy", len(env.ListSubscriptions()), 0)

	w.AssertApplyFails().AssertOutputContains("its url is missing", conformanceCommand)
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	w.RunWithExitCode(0, "destroy", "-auto-approve")
	assertEqual(t, "subscription count after a failed create", len(env.ListSubscriptions()), 0)
}

func TestAccMismatch_MissingOptionalCallNamesAlternative(t *testing.T) {
	env := acctest.StartEnv(t)
	env.NewWorkspace(formatDataSource("event_types", "all")+formatDataSource("delivery_identity", "identity")).AssertPlanFails().AssertOutputContains(
		"has no such call", "GET /webhooks/v1/event-types", "AsyncAPI documents", "GET /webhooks/v1/delivery-identity", "Ask Moonitoring for its delivery service account")
}

func TestAccChallenge_AdviceNeedsNoOptionalField(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		writeResponse acctest.ResponseFunc
		expected      string
	}{
		"JSON string": {func(w http.ResponseWriter, r *http.Request, challenge string) {
			acctest.RespondWithSuccess(w, r, strconv.Quote(challenge))
		}, `as plain text without quotes, or as {"challenge": "..."}`},
		"redirect": {acctest.RespondWithStatus(http.StatusPermanentRedirect), "Redirects aren't followed"},
	} {
		t.Run(name, func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
			w.Setenv("TF_LOG_PROVIDER", "warn")
			w.Setenv("TF_LOG_PATH", "provider.log")
			command, startSignal := w.NewCommand(t.Context(), w.BinaryPath, "apply", "-no-color", "-auto-approve"), make(chan struct{})
			env.Receiver.SetResponse(test.writeResponse)
			// Send SIGINT on the fourth verify request, minutes before the create timeout expires.
			env.Faults.QueueFaults(fault.VerifyRequest, fault.PassThrough, fault.PassThrough, fault.PassThrough, fault.RunHookBefore(func() {
				<-startSignal
				_ = command.Process.Signal(os.Interrupt)
			}, fault.PassThrough))
			waitForExit := cli.StartCommand(command)
			close(startSignal)
			w.WaitForExitCode(1, waitForExit).AssertOutputContains(test.expected)
			assertEqual(t, "warnings with the advice in the log", strings.Count(w.ReadFile("provider.log"), "It is retried until the timeout"), 1)

			env.Receiver.SetResponse(acctest.RespondWithSuccess)
			w.RunApply()
		})
	}
}
