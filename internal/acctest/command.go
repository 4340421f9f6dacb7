package acctest

import (
	"os/exec"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
)

// NewMoonitoringCommand returns an unstarted exec.Cmd that runs the moonitoring binary with args.
func (w *Workspace) NewMoonitoringCommand(args ...string) *exec.Cmd {
	return w.NewCommand(w.t.Context(), GetProgramPath("moonitoring"), args...)
}

// RunMoonitoring runs the moonitoring binary with args, and fails the test unless it exits with exitCode.
func (w *Workspace) RunMoonitoring(exitCode int, args ...string) CommandOutcome {
	w.t.Helper()
	return w.WaitForExitCode(exitCode, cli.StartCommand(w.NewMoonitoringCommand(args...)))
}
