package e2e_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

func TestAccGroupSIGTERM_ShutsDownGracefully(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	result := signalGroupOnRequest(env, w, fault.VerifyRequest, syscall.SIGTERM)
	if !result.OutputContains("nothing is left behind") {
		t.Fatal(result.GetCombinedOutput())
	}
	assertEqual(t, "on the server and in state", len(env.ListSubscriptions())+len(w.ReadSubscriptionIDs()), 0)
}

func TestAccProvider_ExitsWithParent(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatDataSource("delivery_identity", "x"))
	command := w.NewCommand(t.Context(), w.BinaryPath, "plan")
	requestSignal := make(chan struct{})
	env.Faults.QueueFaults(fault.IdentityRequest, fault.RunHookBefore(func() { close(requestSignal) }, fault.StallRequest))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	acctest.RequireNoError(t, command.Start())
	select {
	case <-requestSignal:
	case <-time.After(time.Minute):
		t.Fatal("the plan sent no request within a minute")
	}
	acctest.RequireNoError(t, command.Process.Kill())
	_ = command.Wait()
	// Some containers don't reap orphan processes, so ignore zombies (state Z) in the ps output.
	for range 300 {
		processList, _ := exec.CommandContext(t.Context(), "ps", "-A", "-o", "pgid=,stat=").Output()
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^\s*%d\s+[^Z\s]`, command.Process.Pid)).Match(processList) && len(processList) > 0 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	t.Fatal("the provider outlived the CLI")
}
