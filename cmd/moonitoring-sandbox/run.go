package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// credentialVariables are unset in the child process: they conflict with the sandbox's token, and may hold production secrets.
var credentialVariables = []string{
	"MOONITORING_ACCESS_TOKEN_FILE", "MOONITORING_ACCESS_TOKEN_COMMAND",
	"MOONITORING_CLIENT_ID", "MOONITORING_CLIENT_SECRET", "MOONITORING_TOKEN_URL", "MOONITORING_SCOPES", "MOONITORING_TOKEN_PARAMETERS",
}

type runCommand struct {
	startFlags
	Command []string `arg:"" passthrough:"partial" help:"The command and its arguments, after --."`
}

func (c *runCommand) Run(ctx context.Context) error {
	arguments := c.Command
	if arguments[0] == "--" {
		arguments = arguments[1:]
	}
	if len(arguments) == 0 {
		return errors.New("name a command, like: moonitoring-sandbox run -- terraform test")
	}
	// Keep the sandbox running after SIGINT or SIGTERM, because the child process may call the API during its cleanup.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	server, err := c.startSandbox(ctx, sandbox.Config{})
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()

	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	inheritedVariables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(credentialVariables, name)
	})
	command.Env = slices.Concat(inheritedVariables, server.ListEnvironmentVariables())
	relay := newSignalRelay()
	if err := command.Start(); err != nil {
		return err
	}
	go relay.forwardSignals(signals, command.Process)
	return command.Wait()
}

// getExitStatus returns 128 plus the signal number for a process that a signal terminated, as shells do.
func getExitStatus(exitErr *exec.ExitError) int {
	if status, ok := exitErr.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exitErr.ExitCode()
}
