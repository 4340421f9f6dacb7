package acctest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const requiredProvidersBlock = `terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring" }
  }
}
`

// Workspace runs the CLI under test with the built provider. Unlike terraform-plugin-testing, it exposes exit codes,
// warnings, signals, logs and environment variables.
type Workspace struct {
	cli.Workspace
	t *testing.T
}

// NewWorkspace returns an initialised Workspace whose main.tf contains config.
func (e *Env) NewWorkspace(config string) *Workspace {
	e.T.Helper()
	w := e.NewEmptyWorkspace()
	RequireNoError(e.T, os.CopyFS(w.Dir, os.DirFS(toolchain.templateDirectory)))
	w.WriteConfig(config)
	return w
}

// NewWorkspaceFrom returns an initialised Workspace that contains a copy of directory.
func (e *Env) NewWorkspaceFrom(directory string) *Workspace {
	e.T.Helper()
	w := e.NewEmptyWorkspace()
	RequireNoError(e.T, os.CopyFS(w.Dir, os.DirFS(directory)))
	w.RunInit()
	return w
}

// RunInit runs init, and fails the test unless it succeeds.
func (w *Workspace) RunInit() {
	w.t.Helper()
	RequireNoError(w.t, runInit(w.t.Context(), &w.Workspace))
}

// NewEmptyWorkspace returns an uninitialised Workspace that contains no file.
func (e *Env) NewEmptyWorkspace() *Workspace {
	e.T.Helper()
	requireCLI(e.T)
	return &Workspace{t: e.T,
		BinaryPath: toolchain.binaryPath,
		Dir:        e.T.TempDir(),
		Mirror:     toolchain.mirror,
		Env: append(e.Sandbox.ListEnvironmentVariables(),
			"MOONITORING_ENDPOINT="+e.Endpoint,
			"MOONITORING_DRAIN_TIME=0", // Tests of the drain wait override this value.
			"TF_DISABLE_PLUGIN_TLS=1",  // Saves two key generations and a handshake for each plugin start.
			// These save over a quarter of a short command's CPU time. The tests run in parallel, so no core is idle.
			"GOGC=off", "GOMEMLIMIT=300MiB", "GOMAXPROCS=1",
		),
	}
}

// WriteConfig overwrites main.tf with config.
func (w *Workspace) WriteConfig(config string) {
	w.t.Helper()
	w.WriteFile("main.tf", config)
}

// WriteFile writes a file into the workspace, and returns its path.
func (w *Workspace) WriteFile(name, content string) string {
	w.t.Helper()
	RequireNoError(w.t, w.WriteTextFile(name, content))
	return filepath.Join(w.Dir, name)
}

// ReadFile returns the content of the workspace file name, or "" if the file doesn't exist.
func (w *Workspace) ReadFile(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	if !os.IsNotExist(err) {
		RequireNoError(w.t, err)
	}
	return string(content)
}

// Setenv sets an environment variable for subsequent commands. An empty value is equivalent to an unset variable.
func (w *Workspace) Setenv(name, value string) { w.Env = append(w.Env, name+"="+value) }

// UseClientCredentials switches from the fixed token to the sandbox's OAuth client.
func (w *Workspace) UseClientCredentials() {
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.Setenv("MOONITORING_CLIENT_ID", sandbox.ClientID)
	w.Setenv("MOONITORING_CLIENT_SECRET", sandbox.ClientSecret)
}

// CommandOutcome is a command's result, with assertion methods.
type CommandOutcome struct {
	cli.Result
	t *testing.T
}

// RunWithExitCode runs a CLI subcommand, and fails the test unless it exits with exitCode.
func (w *Workspace) RunWithExitCode(exitCode int, subcommand string, args ...string) CommandOutcome {
	w.t.Helper()
	return w.WaitForExitCode(exitCode, func() (cli.Result, error) { return w.RunSubcommand(w.t.Context(), subcommand, args...) })
}

// WaitForExitCode calls waitForExit, and fails the test unless the command exits with exitCode.
func (w *Workspace) WaitForExitCode(exitCode int, waitForExit func() (cli.Result, error)) CommandOutcome {
	w.t.Helper()
	result := Must(waitForExit())(w.t)
	if result.ExitCode != exitCode {
		w.t.Fatalf("exit code %d, expected %d:\n%s", result.ExitCode, exitCode, result.GetCombinedOutput())
	}
	if exitCode == 1 {
		w.t.Logf("stderr:\n%.3000s", result.Stderr)
	}
	return CommandOutcome{Result: result, t: w.t}
}

// RunApply runs `apply -auto-approve` with args, and requires exit code 0.
func (w *Workspace) RunApply(args ...string) CommandOutcome {
	w.t.Helper()
	return w.RunWithExitCode(0, "apply", append([]string{"-auto-approve"}, args...)...)
}

// AssertApplyFails runs `apply -auto-approve` with args, and requires exit code 1.
func (w *Workspace) AssertApplyFails(args ...string) CommandOutcome {
	w.t.Helper()
	return w.RunWithExitCode(1, "apply", append([]string{"-auto-approve"}, args...)...)
}

// AssertPlanEmpty runs `plan -detailed-exitcode` with args, and requires exit code 0 (no changes).
func (w *Workspace) AssertPlanEmpty(args ...string) CommandOutcome {
	w.t.Helper()
	return w.RunWithExitCode(0, "plan", append([]string{"-detailed-exitcode"}, args...)...)
}

// AssertPlanHasChanges runs `plan -detailed-exitcode` with args, and requires exit code 2 (changes).
func (w *Workspace) AssertPlanHasChanges(args ...string) CommandOutcome {
	w.t.Helper()
	return w.RunWithExitCode(2, "plan", append([]string{"-detailed-exitcode"}, args...)...)
}

// AssertPlanFails runs `plan` with args, and requires exit code 1.
func (w *Workspace) AssertPlanFails(args ...string) CommandOutcome {
	w.t.Helper()
	return w.RunWithExitCode(1, "plan", args...)
}

// AssertOutputContains fails the test unless the output contains every text.
func (o CommandOutcome) AssertOutputContains(texts ...string) CommandOutcome {
	o.t.Helper()
	return o.assertOutput(true, texts)
}

// AssertOutputOmits fails the test if the output contains any of the texts.
func (o CommandOutcome) AssertOutputOmits(texts ...string) CommandOutcome {
	o.t.Helper()
	return o.assertOutput(false, texts)
}

func (o CommandOutcome) assertOutput(expectsMatch bool, texts []string) CommandOutcome {
	o.t.Helper()
	for _, text := range texts {
		if o.OutputContains(text) != expectsMatch {
			o.t.Fatalf("the output contains %q: %t, expected %t:\n%.8000s", text, !expectsMatch, expectsMatch, o.GetCombinedOutput())
		}
	}
	return o
}

type stateFile struct {
	Outputs   map[string]struct{ Value json.RawMessage }
	Resources []struct {
		Mode, Type string
		Instances  []struct{ Attributes struct{ ID string } }
	}
}

func (w *Workspace) readState() stateFile {
	w.t.Helper()
	var state stateFile
	if stateJSON := w.ReadFile("terraform.tfstate"); stateJSON != "" {
		RequireNoError(w.t, json.Unmarshal([]byte(stateJSON), &state))
	}
	return state
}

// ReadSubscriptionIDs returns the IDs of the managed subscription resources in terraform.tfstate.
func (w *Workspace) ReadSubscriptionIDs() []string {
	w.t.Helper()
	var ids []string
	for _, resource := range w.readState().Resources {
		for _, instance := range resource.Instances {
			if resource.Mode == "managed" && resource.Type == "moonitoring_webhook_subscription" {
				ids = append(ids, instance.Attributes.ID)
			}
		}
	}
	return ids
}

// ReadOutput decodes the output value name from the terraform.tfstate of w.
func ReadOutput[T any](w *Workspace, name string) T {
	w.t.Helper()
	var value T
	RequireNoError(w.t, json.Unmarshal(w.readState().Outputs[name].Value, &value))
	return value
}

// WatchLog redirects the provider log of command, which must not have started, to a file. The returned channel is closed when
// the log contains text, or when the test ends.
func (w *Workspace) WatchLog(command *exec.Cmd, text string) <-chan struct{} {
	logPath := w.WriteFile("provider.log", "")
	command.Env = append(command.Env, "TF_LOG_PROVIDER=trace", "TF_LOG_SDK_FRAMEWORK=off", "TF_LOG_PATH="+logPath)
	matchSignal := make(chan struct{})
	go func() {
		defer close(matchSignal)
		for w.t.Context().Err() == nil {
			if log, _ := os.ReadFile(logPath); strings.Contains(string(log), text) {
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	return matchSignal
}
