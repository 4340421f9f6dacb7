package acctest

import (
	"fmt"
	"os/exec"
	"testing"
)

// NewLimitedSandboxCommand returns a moonitoring-sandbox command with limits on memory (1 GB) and CPU time. Unlike a
// timeout, these limits don't depend on machine load.
func NewLimitedSandboxCommand(t *testing.T, cpuSeconds int, arguments ...string) *exec.Cmd {
	t.Helper()
	requireCLI(t)
	script := fmt.Sprintf(`unset GOGC && ulimit -d %d && ulimit -t %d && exec "$@"`, 1_000_000_000/1024, cpuSeconds)
	return exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh", GetProgramPath("moonitoring-sandbox")}, arguments...)...)
}
