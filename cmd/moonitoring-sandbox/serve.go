package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
)

// startFlags are shared by the commands that start a sandbox.
type startFlags struct {
	Route   []string `placeholder:"HOST=URL" sep:"none" help:"Send a host's challenges and deliveries to a local receiver, like hooks.example.com=http://127.0.0.1:9000. The host may start with a wildcard, like *.preview.example.com. Repeatable."`
	Catalog []string `placeholder:"FILE" sep:"none" help:"Replace the sample event types with an AsyncAPI 3 document, or a list of {name, description, deprecated, sunset_at}, in YAML or JSON. Repeat it to merge several files."`
	Minimal bool     `help:"Leave out every optional call and field that Moonitoring's published rules don't promise. Production may lack them too."`

	RateLimit   int    `placeholder:"N" help:"Accept N API requests per second, and return 429 for the rest."`
	Deprecation string `placeholder:"DATE" help:"Announce in each API response that this API version is deprecated from this date, like 2030-01-01."`
	Sunset      string `placeholder:"DATE" help:"Announce in each API response that this API version is deprecated, and ends on this date."`
}

func (f startFlags) startSandbox(ctx context.Context, config sandbox.Config) (*sandbox.Sandbox, error) {
	config.Log, config.Routes = slog.Default(), map[string]string{}
	if err := f.setAPIOptions(&config); err != nil {
		return nil, err
	}
	for _, route := range f.Route {
		host, targetURL, ok := strings.Cut(route, "=")
		if !ok {
			return nil, fmt.Errorf("--route %q: write it like hooks.example.com=http://127.0.0.1:9000", route)
		}
		if _, isDuplicate := config.Routes[host]; isDuplicate {
			return nil, fmt.Errorf("--route: %q has two routes; keep one", host)
		}
		config.Routes[host] = targetURL
	}
	// Ignore empty --catalog values, so that an unset shell variable selects the default catalog.
	if paths := slices.DeleteFunc(f.Catalog, func(path string) bool { return path == "" }); len(paths) > 0 {
		var err error
		if config.Catalog, err = catalog.ReadFiles(paths...); err != nil {
			return nil, fmt.Errorf("--catalog %w", err)
		}
	}
	server, err := sandbox.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	slog.Info("the sandbox is ready; it keeps nothing on disk, so its data is lost when it stops", "endpoint", server.Endpoint())
	return server, nil
}

func (f startFlags) setAPIOptions(config *sandbox.Config) (err error) {
	config.IsMinimal, config.RateLimit = f.Minimal, f.RateLimit
	if f.RateLimit < 0 {
		return errors.New("--rate-limit can't be negative; give the requests per second, or 0 for no limit")
	}
	if config.DeprecationTime, err = catalog.ParseDate(f.Deprecation); err != nil {
		return fmt.Errorf("--deprecation: %w", err)
	}
	if config.SunsetTime, err = catalog.ParseDate(f.Sunset); err != nil {
		return fmt.Errorf("--sunset: %w", err)
	}
	if !config.SunsetTime.IsZero() && config.SunsetTime.Before(config.DeprecationTime) {
		return errors.New("--sunset is before --deprecation; swap the dates, or leave out --deprecation")
	}
	return nil
}

type serveCommand struct {
	Listen       string `default:"127.0.0.1:8480" help:"The API's address. Port 0 picks a free port."`
	PubSubListen string `name:"pubsub-listen" default:"127.0.0.1:8481" help:"Pub/Sub's address. Port 0 picks a free port."`
	EnvFile      string `placeholder:"FILE" help:"Once ready, write the variables here as KEY=VALUE lines."`
	startFlags
}

func (c *serveCommand) Run(ctx context.Context) error {
	ctx, stopSignalHandling := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopSignalHandling()
	server, err := c.startSandbox(ctx, sandbox.Config{ListenAddress: c.Listen, PubSubListenAddress: c.PubSubListen})
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	variables := strings.Join(server.ListEnvironmentVariables(), "\n") + "\n"
	if c.EnvFile != "" {
		if err := writeEnvFile(c.EnvFile, variables); err != nil {
			return fmt.Errorf("--env-file: %w", err)
		}
	}
	fmt.Print(variables)
	<-ctx.Done()
	slog.Info("the sandbox is stopping")
	return nil
}
