// Command terraform-provider-moonitoring serves the provider to Terraform or OpenTofu.
package main

import (
	"flag"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	debugMode := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()
	if err := serveProvider(*debugMode); err != nil {
		log.Fatal(err)
	}
}

func serveProvider(debugMode bool) error {
	// A plan allocates many short-lived objects, so garbage collection would run constantly. An untouched heap ballast
	// uses no RAM and makes collections less frequent. A higher GOGC would also multiply a large plan's peak memory.
	heapBallast := make([]byte, 32<<20)
	defer runtime.KeepAlive(heapBallast)

	var options []tf6server.ServeOpt
	if debugMode {
		options = append(options, tf6server.WithManagedDebug())
	} else {
		disableUnusedLogs()
		exitWithParent()
	}
	newServer := func() tfprotov6.ProviderServer { return provider.NewServer(version) }
	return tf6server.Serve("registry.terraform.io/moonitoring/moonitoring", newServer, options...)
}

// exitWithParent makes the provider exit when the CLI exits, and not earlier. A CI runner sends SIGTERM to the whole
// process group. The CLI then shuts down gracefully, and needs the provider to return the resources that it created.
func exitWithParent() {
	// Unlike signal.Ignore, a signal.Notify handler isn't inherited by the access token command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	go func() {
		waitForParentExit()
		provider.StopChildProcesses()
		os.Exit(1)
	}()
}

// disableUnusedLogs disables the loggers, which default to trace level. Unless a TF_LOG variable is set, Terraform
// parses and discards each line.
func disableUnusedLogs() {
	isLoggingEnabled := func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "TF_LOG") && value != "" && !strings.EqualFold(value, "off")
	}
	if slices.ContainsFunc(os.Environ(), isLoggingEnabled) {
		return
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_PROVIDER_MOONITORING"} {
		_ = os.Setenv(name, "off")
	}
}
