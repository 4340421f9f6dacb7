//go:build unix

package doctest

import (
	"bufio"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

const sandboxGuidePath = "../templates/guides/sandbox.md"

// startServeCommand runs the serve command under heading on ephemeral ports until the test ends, and returns its first line of
// output.
func (r pageRunner) startServeCommand(heading string) string {
	r.t.Helper()
	commandLine := "exec " + strings.TrimSpace(r.getCodeBlocks(heading, "sh")) + " --listen 127.0.0.1:0 --pubsub-listen 127.0.0.1:0"
	command := r.NewCommand(r.t.Context(), "sh", "-c", commandLine)
	stdout := acctest.Must(command.StdoutPipe())(r.t)
	acctest.RequireNoError(r.t, command.Start())
	r.t.Cleanup(func() { _ = command.Wait() }) // Cancelling t.Context() kills the process.
	return strings.TrimSpace(acctest.Must(bufio.NewReader(stdout).ReadString('\n'))(r.t))
}

func TestAccExampleInSandboxGuide(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunnerWithHCL(env, sandboxGuidePath, "Send an event")
	r.startServeCommand("Receivers")
	env.Control.Endpoint = strings.TrimPrefix(r.startServeCommand("Start it"), "MOONITORING_ENDPOINT=")

	r.runSection("Send an event", 0).AssertOutputContains("1 added", `"farm_id":"f1"`)
	// The guide assumes one shell session, which keeps the exported variables.
	r.Env = append(r.Env, strings.Fields(r.ReadFile("sandbox.env"))...)
	originalConfig := r.ReadFile("main.tf")

	// The guide adds the redelivery after the plan. Adding it first only makes the plan count the failed deliveries too.
	r.WriteConfig(originalConfig + r.getCodeBlocks("Rehearse an outage", "hcl"))
	r.runSection("Rehearse an outage", 0).AssertOutputContains(`"paused" -> "active"`, "25 failed deliveries")
	assertInboxCount(env, 31)

	r.runSection("Rehearse an event that always fails", 0).AssertOutputContains("attempt 5", "failed: HTTP 500").AssertOutputOmits("attempt 6")
	assertInboxCount(env, 31)

	r.WriteConfig(originalConfig)
	r.runShellScript("rm terraform.tfstate", 0)
	r.runSection("Run one command", 0).AssertOutputContains("1 to add")
}
