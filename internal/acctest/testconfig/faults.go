package testconfig

import (
	"net/http"
	"net/http/httptest"
	"syscall"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

var ServerErrorFault = fault.RespondWithProblem(http.StatusInternalServerError, "internal")

var UnavailableFault = fault.RespondWithGatewayPage(http.StatusServiceUnavailable)

// PrepareTokenRevocation returns a function that, once called, makes the API respond with 401 to requests with token.
func PrepareTokenRevocation(env *acctest.Env, token string) func() {
	return func() {
		env.Faults.InjectPersistentFault(fault.AnyRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
			if r.Header.Get("Authorization") == "Bearer "+token {
				fault.RespondWithProblem(http.StatusUnauthorized, webhooksv1.ProblemCodeUnauthenticated)(w, r, api)
				return
			}
			api.ServeHTTP(w, r)
		})
	}
}

func RemoveEventType(name string) fault.Fault {
	return fault.RewriteResponse(func(page fault.JSONObject) {
		for _, item := range page["items"].([]any) {
			if eventType := item.(fault.JSONObject); eventType["name"] == name {
				eventType["name"] = "something.else.v1"
			}
		}
	})
}

// SignalGroupOnRequest runs apply in a new process group, as a CI runner does, and sends signal to that group while the API
// handles the first request that matches pattern.
func SignalGroupOnRequest(env *acctest.Env, w *acctest.Workspace, pattern string, signal syscall.Signal, args ...string) cli.Result {
	command := w.NewCommand(env.T.Context(), w.BinaryPath, append([]string{"apply", "-auto-approve", "-no-color"}, args...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	startSignal := make(chan struct{})
	sendSignal := func() {
		<-startSignal
		_ = syscall.Kill(-command.Process.Pid, signal)
	}
	env.Faults.QueueFaults(pattern, func(response http.ResponseWriter, r *http.Request, api http.Handler) {
		recorder := httptest.NewRecorder()
		api.ServeHTTP(recorder, r)
		sendSignal()
		fault.RespondWithBody(recorder.Code, recorder.Header().Get("Content-Type"), recorder.Body.String())(response, r, api)
	})
	waitForExit := cli.StartCommand(command)
	close(startSignal)
	return acctest.Must(waitForExit())(env.T)
}
