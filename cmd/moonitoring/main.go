// Command moonitoring operates Moonitoring's webhooks from a shell, without Terraform or its state.
// It holds only flags and output; the logic is in the packages that the provider uses.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/failures"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
)

// version is set by the release build.
var version = "dev"

// softMemoryLimit makes the garbage collector run earlier in a redelivery for thousands of customers, each of which has a goroutine.
const softMemoryLimit = 140 << 20

const description = `Operates Moonitoring's webhooks, without Terraform or its state.

It reads the provider's environment variables, such as MOONITORING_ENDPOINT and MOONITORING_ACCESS_TOKEN.

Exit code: 0 if all is well, 2 if the command found a problem, 1 if the command itself failed or was interrupted.`

const (
	exitSuccess      = 0
	exitError        = 1
	exitProblemFound = 2
)

// errProblemFound maps to the exit code exitProblemFound. A subcommand returns this error after printing its result.
var errProblemFound = errors.New("the command found a problem")

// commandLine lists the subcommands. Each has a method Run(context.Context, *environment) error.
type commandLine struct {
	Health           healthCommand           `cmd:"" help:"Report what is wrong with the subscriptions, and by when it must be fixed."`
	FailedDeliveries failedDeliveriesCommand `cmd:"" help:"List failed deliveries, or find out whether an event failed."`
	Redeliver        redeliverCommand        `cmd:"" help:"Resume paused subscriptions, and send their failed deliveries again."`
	Conformance      conformanceCommand      `cmd:"" help:"Check whether the provider works with an API, or with its OpenAPI document."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Don't handle SIGHUP if it is ignored, as under nohup, because the signal would then cancel the command.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	// The first signal cancels ctx. Later signals are discarded, so that cleanup finishes.
	ctx, stopSignalHandling := signal.NotifyContext(context.Background(), signals...)
	exitCode := runCommandLine(ctx, os.Args[1:], &environment{getenv: os.Getenv, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr})
	credentials.StopCommands()
	stopSignalHandling()
	os.Exit(exitCode)
}

// runCommandLine parses args, runs the selected subcommand, and returns the exit code.
func runCommandLine(ctx context.Context, args []string, env *environment) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	// Kong calls Exit after it has printed the help or the version.
	hasPrintedHelp := false
	parser := kong.Must(&commandLine{},
		kong.Name("moonitoring"),
		kong.Description(description),
		kong.Vars{"version": version, "default_limit": strconv.Itoa(failures.DefaultLimit), "default_rate": fmt.Sprint(ratelimit.DefaultRate)},
		kong.Writers(env.stdout, env.stderr),
		kong.Exit(func(int) { hasPrintedHelp = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command, err := parser.Parse(args)
	switch {
	case hasPrintedHelp:
		return exitSuccess
	case err != nil:
		// Sanitize kong's error, which quotes an unexpected argument that may be a URL with a secret path.
		cause := errors.New(strings.TrimSuffix(transport.SanitizeText(err.Error()), "?"))
		err = diagnostic.WithNextStep(cause, "Run the command with --help to list its flags.")
	default:
		// Unlike Run, RunNode doesn't wrap the error with errors.Join, which would hide its next step.
		err = command.RunNode(command.Selected(), env)
	}
	switch {
	case err == nil:
		return exitSuccess
	case errors.Is(err, errProblemFound):
		return exitProblemFound
	}
	printError(env.stderr, err)
	return exitError
}
