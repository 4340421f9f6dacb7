package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const requestLatency = 50 * time.Millisecond

// fixture is one case's sandbox, the proxy in front of it, a receiver, and a directory for workspaces.
type fixture struct {
	options
	directory string
	// cliPath is the path of the CLI that new workspaces use.
	cliPath string
	// mirror has our provider and restapi. nullMirror has the null plugin under our provider's name.
	mirror, nullMirror                 cli.Mirror
	sandbox                            *sandbox.Sandbox
	faults                             *fault.Injector
	receiver                           *receiver
	proxy, receiverServer, stateServer *httptest.Server
	// rateLimit applies to timed runs, if set, and rateLimitedCount counts the 429 responses of the latest run.
	rateLimit        fault.RateLimit
	rateLimitedCount atomic.Int64
	// api and control bypass the proxy, and serve the setup of a case.
	api     *client.Client
	control sandbox.Control
}

func newFixture(ctx context.Context, o options) (*fixture, error) {
	directory, err := os.MkdirTemp("", "moonitoring-bench")
	if err != nil {
		return nil, err
	}
	r := &fixture{options: o, directory: directory, cliPath: o.terraformPath, mirror: cli.Mirror(filepath.Join(directory, "mirror")), nullMirror: cli.Mirror(filepath.Join(directory, "null"))}
	r.receiver = &receiver{}
	r.receiverServer = httptest.NewServer(r.receiver)
	if r.sandbox, err = sandbox.Start(ctx, sandbox.Config{IsMinimal: true, Routes: map[string]string{receiverHost: r.receiverServer.URL}}); err != nil {
		r.receiverServer.Close()
		return nil, errors.Join(err, os.RemoveAll(directory))
	}
	r.faults = fault.NewInjector(addIdempotencyKeys(r.sandbox.Handler()))
	r.proxy, r.stateServer = httptest.NewServer(r.faults), httptest.NewServer(newStateBackend(directory))
	r.api = client.New(client.Config{Endpoint: r.sandbox.Endpoint(), Credentials: credentials.NewStaticSource(sandbox.PartnerToken)})
	r.control = sandbox.Control{Endpoint: r.sandbox.Endpoint(), Token: sandbox.PartnerToken}
	if err := errors.Join(r.mirror.AddProvider("moonitoring/moonitoring", o.providerPath), r.mirror.AddProvider("mastercard/restapi", o.restapiPath), r.nullMirror.AddProvider("moonitoring/moonitoring", o.nullPluginPath)); err != nil {
		r.releaseResources()
		return nil, err
	}
	return r, nil
}

func (r *fixture) releaseResources() {
	r.proxy.Close()
	r.stateServer.Close()
	_ = r.sandbox.Close()
	r.receiverServer.Close()
	_ = os.RemoveAll(r.directory)
}

// addIdempotencyKeys adds an idempotency key to each create, because restapi can't generate one per request.
func addIdempotencyKeys(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.Header.Get("Idempotency-Key") == "" {
			r.Header.Set("Idempotency-Key", uuid.New().String())
		}
		api.ServeHTTP(w, r)
	})
}

// newWorkspace returns an initialised directory that holds a configuration.
func (r *fixture) newWorkspace(ctx context.Context, mirror cli.Mirror, config string) (*cli.Workspace, error) {
	dir, err := os.MkdirTemp(r.directory, "workspace")
	if err != nil {
		return nil, err
	}
	w := &cli.Workspace{BinaryPath: r.cliPath, Dir: dir, Mirror: mirror, Env: append(r.sandbox.ListEnvironmentVariables(), "MOONITORING_ENDPOINT="+r.proxy.URL, "MOONITORING_ACCESS_TOKEN="+sandbox.PartnerToken)}
	if err := errors.Join(w.WriteTextFile("main.tf", config), w.WriteTextFile("backend.tf", r.formatBackendConfig(dir))); err != nil {
		return nil, err
	}
	return w, runCLI(ctx, w, "init")
}

// newSubjects returns a subject for each configuration, all with the same command.
func (r *fixture) newSubjects(ctx context.Context, args []string, configs ...string) ([]subject, error) {
	var subjects []subject
	for _, config := range configs {
		w, err := r.newWorkspace(ctx, r.mirror, config)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, subject{workspace: w, args: args})
	}
	return subjects, nil
}

// runCLI runs a command that must exit with 0. For a plan with -detailed-exitcode, that means no change.
func runCLI(ctx context.Context, w *cli.Workspace, args ...string) error {
	result, err := w.RunSubcommand(ctx, args[0], args[1:]...)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("%v exited with %d:\n%.4000s", args, result.ExitCode, result.Stderr+result.Stdout)
	}
	return err
}
