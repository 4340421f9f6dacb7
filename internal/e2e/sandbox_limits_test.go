//go:build linux

package e2e_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccSandbox_RejectsOversizedCatalog(t *testing.T) {
	t.Parallel()
	const catalogHeader = "asyncapi: 3.0.0\ncomponents: {messages: {a.b.v1: {x-moonitoring-deliverable: true, payload: {$ref: '#/s0'}}}}\n"
	nestedSchema := strings.Repeat(`{"type":"object","properties":{"a":`, 2000) + "{}" + strings.Repeat("}}", 2000)
	var referenceChain, wideCatalog strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&referenceChain, "s%d: {items: {$ref: '#/s%d'}}\n", i, i+1)
	}
	wideCatalog.WriteString("asyncapi: 3.0.0\ncomponents:\n  messages:\n")
	for i := range 1100 {
		fmt.Fprintf(&wideCatalog, "    a.b.v%d: {payload: {$ref: '#/wide'}}\n", i+1)
	}
	wideCatalog.WriteString("wide:\n  properties:\n")
	for i := range 1000 {
		fmt.Fprintf(&wideCatalog, "    f%d: {}\n", i)
	}
	// manyKeysDocument is within the size limits, so it is fully parsed. A quadratic duplicate-key check would exceed the CPU
	// limit.
	var manyKeysDocument strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&manyKeysDocument, "k%d: 1\n", i)
	}
	for _, test := range []struct{ name, content, expected string }{
		{"deep.yaml", catalogHeader + "s0: " + nestedSchema, "limit of 200 levels"},
		{"deep.json", `{"asyncapi": "3.0.0", "s0": ` + nestedSchema + "}", "limit of 200 levels"},
		{"chain.yaml", catalogHeader + referenceChain.String(), "limit of 10000 levels"},
		{"aliases.yaml", catalogHeader + "s0: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 900) + "]", "limit of 16 MiB"},
		{"dense.yaml", catalogHeader + "s0: [" + strings.Repeat("1,", 7_000_000) + "]", "limit of 500000 lines and commas"},
		{"carriage-returns.yaml", strings.Repeat("- 1\r", 4_000_000), "limit of 500000 lines and commas"},
		{"cycle.yaml", catalogHeader + "s0: &a [*a]", "limit of 200 levels"},
		{"keys.yaml", manyKeysDocument.String(), "neither an AsyncAPI document"},
		{"wide.yaml", wideCatalog.String(), "limit of 1000000 fields"},
	} {
		path := filepath.Join(t.TempDir(), test.name)
		acctest.RequireNoError(t, os.WriteFile(path, []byte(test.content), 0o600))
		command := acctest.NewLimitedSandboxCommand(t, 5, "run", "--catalog", path, "--", "true")
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), test.expected) {
			t.Errorf("%s: %s with %.300q, expected %q", test.name, command.ProcessState, output, test.expected)
		}
	}
}

func TestAccSandbox_EnforcesEventQuota(t *testing.T) {
	env := acctest.StartEnv(t)
	serveCommand := acctest.NewLimitedSandboxCommand(t, 30, "serve", "--listen", "127.0.0.1:0", "--pubsub-listen", "127.0.0.1:0")
	stdout := acctest.Must(serveCommand.StdoutPipe())(t)
	acctest.RequireNoError(t, serveCommand.Start())
	t.Cleanup(func() { _ = serveCommand.Wait() }) // Cancelling t.Context() kills the process.
	firstLine := acctest.Must(bufio.NewReader(stdout).ReadString('\n'))(t)
	endpoint := strings.TrimSpace(strings.TrimPrefix(firstLine, "MOONITORING_ENDPOINT="))
	env.DirectClient = client.New(client.Config{Endpoint: endpoint, Credentials: credentials.NewStaticSource(sandbox.Token)})
	env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))

	_, err := sandbox.Control{Endpoint: endpoint, Token: sandbox.Token}.PublishEvents(t.Context(), sandbox.PublishRequest{
		Type: acctest.CalvingEventType, Count: 75_000, Data: []byte(`{"note": "` + strings.Repeat("x", 4000) + `"}`),
	})
	if err == nil || !strings.Contains(err.Error(), "its limit is 250000 or 128 MiB") {
		t.Errorf("Publish returned %v, expected a quota error", err)
	}
	assertEqual(t, "subscriptions in the sandbox, which must still be running", len(env.ListSubscriptions()), 1)
}
