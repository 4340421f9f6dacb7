// Command moonitoring-sandbox runs Moonitoring's Webhooks API on this machine.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// version is set by the release build.
var version = "dev"

// softMemoryLimit keeps a sandbox with a full event quota under 1 GB. Without it, the garbage collector lets the heap grow to a
// multiple of the live data.
const softMemoryLimit = 600 << 20

const description = `Moonitoring's Webhooks API on this machine. Challenges, signed pushes, pulls,
retries, dead letters and pauses really happen. Nothing is kept on disk.

https://inbox.example.com is a built-in receiver. To rehearse an outage:

    moonitoring-sandbox inbox --status 503
    moonitoring-sandbox publish calving.registered.v1 --count 30 --every 1h`

type commandLine struct {
	Serve      serveCommand      `cmd:"" help:"Run the sandbox until interrupted."`
	Run        runCommand        `cmd:"" help:"Run a command against a fresh sandbox, and exit with its status."`
	Check      checkCommand      `cmd:"" help:"Check that a push receiver follows the rules. Exits with 1 if it doesn't, and with 2 if the checks couldn't run or finish."`
	Events     eventsCommand     `cmd:"" help:"List the event types, or show one with its fields and an example."`
	Publish    publishCommand    `cmd:"" help:"Publish events, and print their IDs."`
	Resend     resendCommand     `cmd:"" help:"Publish a recent event again, with the same ID."`
	Deliveries deliveriesCommand `cmd:"" help:"Show recent delivery attempts, with the receiver's responses."`
	Advance    advanceCommand    `cmd:"" help:"Move the clock forward, and wait for the retries, pauses and expiries of that period."`
	Inbox      inboxCommand      `cmd:"" help:"Show what the built-in receiver accepted, or set how it responds."`
	Revoke     revokeCommand     `cmd:"" help:"Withdraw the partner token's access to an Organization."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	log.SetFlags(log.Ltime)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command := kong.Parse(&commandLine{},
		kong.Name("moonitoring-sandbox"),
		kong.Description(description),
		kong.Vars{"version": version},
		kong.Exit(exitProcess),
		kong.BindTo(context.Background(), (*context.Context)(nil)),
	)
	err := command.Run()
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(getExitStatus(exitErr))
	}
	if errors.Is(err, errChecksFailed) {
		os.Exit(1)
	}
	command.FatalIfErrorf(err)
}

// exitProcess exits with status. The check command reserves status 1 for errChecksFailed, so its other errors exit with 2.
func exitProcess(status int) {
	if status != 0 && os.Args[1] == "check" {
		status = 2
	}
	os.Exit(status)
}
