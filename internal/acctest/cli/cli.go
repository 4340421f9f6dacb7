// Package cli runs Terraform or OpenTofu as a subprocess, with providers from a filesystem mirror and no registry
// access.
package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// Mirror is the path of a provider filesystem mirror, which includes a CLI configuration that disables other sources.
type Mirror string

// AddProvider installs binaryPath in the mirror as providerSource, such as "moonitoring/moonitoring", for Terraform and OpenTofu. It
// uses version 0.1.0, which the examples pin.
func (m Mirror) AddProvider(providerSource, binaryPath string) error {
	return m.AddProviderVersion(providerSource, "0.1.0", binaryPath)
}

// AddProviderVersion installs binaryPath in the mirror as the given version of providerSource.
func (m Mirror) AddProviderVersion(providerSource, version, binaryPath string) error {
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		directory := filepath.Join(string(m), host, providerSource, version, runtime.GOOS+"_"+runtime.GOARCH)
		if err := os.MkdirAll(directory, 0o755); err != nil {
			return err
		}
		if err := os.Symlink(binaryPath, filepath.Join(directory, "terraform-provider-"+path.Base(providerSource)+"_v"+version)); err != nil {
			return err
		}
	}
	if _, err := os.Stat(m.getConfigPath()); err == nil {
		return nil // Don't rewrite cli.tfrc: a CLI process may be reading it concurrently.
	}
	return os.WriteFile(m.getConfigPath(), fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", m), 0o600)
}

func (m Mirror) getConfigPath() string { return filepath.Join(string(m), "cli.tfrc") }

// Workspace is the working directory and environment of a CLI process.
type Workspace struct {
	BinaryPath string
	Dir        string
	Mirror     Mirror
	// Env is the CLI's environment, in addition to PATH and HOME. Later entries override earlier ones.
	Env []string
}

// Result holds the exit code and output of a finished command.
type Result struct {
	ExitCode       int
	Stdout, Stderr string
}

// GetCombinedOutput returns Stdout concatenated with Stderr.
func (r Result) GetCombinedOutput() string { return r.Stdout + r.Stderr }

// OutputContains reports whether the output contains a text, ignoring line wrapping.
func (r Result) OutputContains(text string) bool {
	return strings.Contains(strings.Join(strings.Fields(r.GetCombinedOutput()), " "), text)
}

// WriteTextFile writes a file in the workspace directory.
func (w *Workspace) WriteTextFile(name, content string) error {
	return os.WriteFile(filepath.Join(w.Dir, name), []byte(content), 0o600)
}

// NewCommand returns an unstarted exec.Cmd that runs program with the workspace's directory and environment.
func (w *Workspace) NewCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = w.Dir
	command.Env = append([]string{
		"PATH=" + filepath.Dir(w.BinaryPath) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + w.Dir,
		"TF_CLI_CONFIG_FILE=" + w.Mirror.getConfigPath(),
		"TF_INPUT=0",
		"CHECKPOINT_DISABLE=1",
		"MOONITORING_ENDPOINT=http://127.0.0.1:1",
		"PUBSUB_EMULATOR_HOST=127.0.0.1:1",
	}, w.Env...)
	return command
}

// RunSubcommand runs a CLI subcommand with -no-color and args, and waits for it to exit.
func (w *Workspace) RunSubcommand(ctx context.Context, subcommand string, args ...string) (Result, error) {
	return StartCommand(w.NewCommand(ctx, w.BinaryPath, append([]string{subcommand, "-no-color"}, args...)...))()
}

// StartCommand starts command, and returns a function that waits for the process to exit and returns its Result.
func StartCommand(command *exec.Cmd) func() (Result, error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Start()
	return func() (Result, error) {
		if err == nil {
			err = command.Wait()
		}
		if _, isExitError := errors.AsType[*exec.ExitError](err); err != nil && !isExitError {
			return Result{}, err
		}
		return Result{ExitCode: command.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}, nil
	}
}
