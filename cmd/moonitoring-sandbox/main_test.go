//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// TestMain runs main when RUN_AS_SANDBOX is set, so tests can execute the test binary as the program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SANDBOX") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func newCommand(t *testing.T, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], arguments...)
	// The race detector otherwise sleeps for a second at each exit.
	command.Env = append(os.Environ(), "RUN_AS_SANDBOX=1", "GORACE=atexit_sleep_ms=0")
	return command
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// startAndReadLines starts command, and returns the first lineCount lines of its stdout.
func startAndReadLines(t *testing.T, command *exec.Cmd, lineCount int) (lines []string) {
	output, err := command.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, command.Start())
	for scanner := bufio.NewScanner(output); len(lines) < lineCount && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	if len(lines) < lineCount {
		t.Fatalf("the output ended after %q", lines)
	}
	return lines
}

func TestServe_HandlesCommandsUntilSignal(t *testing.T) {
	t.Parallel()
	catalog, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("[\r\n{\"name\": \" Herd.Sold.V1 \"}\r\n]\r\n")
	requireNoError(t, err)
	envFile := writeFile(t, "MOONITORING_ENDPOINT=http://127.0.0.1:1\r\nMOONITORING_ACCESS_TOKEN=sandbox-token\r\nMOONITORING_DELIVERY_ISSUER=http://127.0.0.1:1\r\n")
	serveProcess := newCommand(t, "serve", "--listen", " :0 ", "--pubsub-listen", ":0", "--env-file", envFile, "--catalog", writeFile(t, catalog))
	variables := startAndReadLines(t, serveProcess, 9)
	envFileContent, err := os.ReadFile(envFile)
	requireNoError(t, err)
	if string(envFileContent) != strings.Join(variables, "\n")+"\n" || strings.Count(string(envFileContent), "127.0.0.1:") != 5 {
		t.Errorf("printed %q and wrote %q", variables, envFileContent)
	}

	for _, test := range []struct {
		arguments, output string
		expectedExitCode  int
	}{
		{"publish herd.sold.v1 --count 2 --every 1D", "-", 0},
		{"publish calving.registered.v1", "isn't in the catalog", 1},
		{"publish herd.sold.v1 --data {id:1}", "--data isn't JSON", 1},
		{"publish herd.sold.v1 --count 0", "at least 1", 1},
		{"publish herd.sold.v1 --token sandbox-other-token", "the token belongs to bbbbbbbb-", 1},
		{"publish herd.sold.v1 --token sandbox-partner-token --organization=", "name one with --organization", 1},
		{"inbox --endpoint " + strings.TrimPrefix(variables[0], "MOONITORING_ENDPOINT=") + "/Webhooks/V1/", "empty", 0},
		{"inbox --endpoint localhost:1", "has no scheme", 1},
		{"publish herd.sold.v1 --crash later", "before-publish for a late event", 1},
		{"events", "herd.sold.v1  deliverable", 0},
		{"events herd.sold.v2", "isn't in the catalog", 1},
		{"deliveries --failed", "No delivery attempts", 0},
		{"resend 42", "among the last 10000", 1},
		{"revoke " + sandbox.OrganizationID, "", 0},
		{"publish herd.sold.v1 --token sandbox-partner-token", "revoke --undo", 1},
		{"revoke --undo " + sandbox.OrganizationID, "", 0},
		{"publish herd.sold.v1 --token sandbox-partner-token", "-", 0},
		{"revoke alder", "isn't a UUID", 1},
		{"advance 1d12h", "Z\n", 0},
		{"advance 30", "like 90m", 1},
		{"inbox", "empty", 0},
		{"inbox --refuse 42", "isn't a UUID", 1},
		{"inbox --status 503 --token sandbox-read-token", "lacks the capability", 1},
		{"check https://inbox.example.com --type herd.sold.v1", "FAIL     refuses a missing token", 1},
		{"check https://inbox.example.com --type herd.sold.v1 --json", `"name":"acts-once","title":"acts once on a duplicate","verdict":"unknown"`, 1},
		{"check https://inbox.example.com/secret --type herd.sold.v1 --audience https://inbox.example.com/secret/", "with the audience from --audience\n", 1},
		{"check https://inbox.example.com --type herd.sold.v1", "Not checked: Google rotates its signing keys", 1},
		{"check https://inbox.example.com", "--type", 2},
		{"check https://hooks.example.com --type herd.sold.v1", "--route hooks.example.com=", 2},
		{"check http://127.0.0.1:9000", "production address", 2},
		{"check https://inbox.example.com --jsno", "unknown flag", 2},
		{"deliveries --json", "No delivery attempts", 0},
	} {
		command := newCommand(t, strings.Fields(test.arguments)...)
		command.Env = append(command.Env, variables...)
		output, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != test.expectedExitCode || !strings.Contains(string(output), test.output) {
			t.Errorf("%s: %s with %q, expected %d with %q", test.arguments, command.ProcessState, output, test.expectedExitCode, test.output)
		}
	}
	requireNoError(t, serveProcess.Process.Signal(os.Interrupt))
	requireNoError(t, serveProcess.Wait())
}

func TestCommands_ResendAndListDeliveries(t *testing.T) {
	t.Parallel()
	server, err := sandbox.Start(t.Context(), sandbox.Config{})
	requireNoError(t, err)
	defer server.Close()
	api := client.New(client.Config{Endpoint: server.Endpoint(), Credentials: credentials.NewStaticSource(sandbox.Token)})
	createResult, err := api.CreateSubscription(t.Context(), sandbox.OrganizationID,
		webhook.Settings{URL: "https://inbox.example.com/a", EventTypes: []string{"calving.registered.v1"}, Enabled: true})
	requireNoError(t, err)
	_, err = api.VerifySubscription(t.Context(), webhook.NewRef(createResult.Subscription))
	requireNoError(t, err)
	assertOutput := func(arguments string, expected ...string) string {
		t.Helper()
		command := newCommand(t, strings.Fields(arguments)...)
		command.Env = append(command.Env, server.ListEnvironmentVariables()...)
		output, err := command.CombinedOutput()
		for _, text := range expected {
			if err != nil || !strings.Contains(string(output), text) {
				t.Errorf("%s: got the error %v, expected nil and %q in the output:\n%s", arguments, err, text, output)
			}
		}
		return strings.TrimSpace(string(output))
	}

	assertOutput("events Calving.Registered.V1", "data.farm_id", "The farm.", `"calving_id": "c0000000-`)
	assertOutput("publish sync.committed.v1", "is an internal event type")
	id := assertOutput("publish calving.registered.v1")
	assertOutput("inbox --status 503")
	assertOutput("resend " + id)
	assertOutput("deliveries", "subscription.verification.v1", "HTTP 200")
	assertOutput("deliveries --failed --json", `"event_id":"`+id, `"status":503`)
	assertOutput("deliveries --event "+id, "POST https://inbox.example.com/a", `"aud": "https://inbox.example.com/a"`, `"messageId"`, `"id": "`+id, "HTTP 200", "failed: HTTP 503")
}

func TestServe_PreservesUnrelatedEnvFile(t *testing.T) {
	t.Parallel()
	for _, content := range []string{"DATABASE_PASSWORD=kept\n", "MOONITORING_ACCESS_TOKEN=kept\n"} {
		path := writeFile(t, content)
		err := (&serveCommand{EnvFile: path}).Run(t.Context())
		actualContent, _ := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), "would be lost") || strings.Contains(err.Error(), "=kept") || string(actualContent) != content {
			t.Errorf("with the file content %q, Run returned %v and the file contains %q", content, err, actualContent)
		}
	}
}

func TestRun_ServesUntilCommandExits(t *testing.T) {
	t.Parallel()
	const script = `trap '"$0" advance 1h >/dev/null && exit 7; exit 1' TERM
		echo "$MOONITORING_ACCESS_TOKEN,$MOONITORING_CLIENT_SECRET$MOONITORING_TOKEN_PARAMETERS"
		while sleep 0.05; do :; done`
	runProcess := newCommand(t, "run", "--", "sh", "-c", script, os.Args[0])
	runProcess.Env = append(runProcess.Env, "MOONITORING_ACCESS_TOKEN=other", "MOONITORING_CLIENT_SECRET=other", "MOONITORING_TOKEN_PARAMETERS=client_assertion=other")
	if actual := startAndReadLines(t, runProcess, 1)[0]; actual != "sandbox-token," {
		t.Errorf("the command's credentials are %q", actual)
	}
	requireNoError(t, runProcess.Process.Signal(syscall.SIGTERM))
	if err := runProcess.Wait(); runProcess.ProcessState.ExitCode() != 7 {
		t.Errorf("run exited with %v, expected the child's exit code 7", err)
	}
}

func TestRun_ReportsInvalidFlags(t *testing.T) {
	t.Parallel()
	const routeSuffix = "=http://127.0.0.1:9000"
	for expected, flags := range map[string]startFlags{
		"write it like hooks":     {Route: []string{"hooks.example.com"}},
		"receiver's URL":          {Route: []string{"hooks.example.com=127.0.0.1:9000"}},
		"host alone":              {Route: []string{"hooks.example.com/path" + routeSuffix}},
		"two routes":              {Route: []string{"hooks.example.com" + routeSuffix, "HOOKS.example.com" + routeSuffix}},
		"built in":                {Route: []string{"inbox.example.com" + routeSuffix}},
		`:8443": that host`:       {Route: []string{"inbox.example.com:8443" + routeSuffix}},
		"whole first part":        {Route: []string{"pr-*.example.com" + routeSuffix}},
		"can't be negative":       {RateLimit: -1},
		`--sunset: "01/02/2030"`:  {Sunset: "01/02/2030"},
		"is before --deprecation": {Deprecation: "2030-01-02", Sunset: "2030-01-01"},
		"URL like http":           {Route: []string{"hooks.example.com=http://127.0.0.1:90000"}},
		"file: entry 1":           {Catalog: []string{writeFile(t, `["a.b.v1"]`)}},
	} {
		err := (&runCommand{startFlags: flags, Command: []string{"true"}}).Run(t.Context())
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("with the flags %v, Run returned %v, expected %q", flags, err, expected)
		}
	}
}
