//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
)

// startSandboxWithFailingReceiver starts a sandbox and returns its environment variables. The receiver
// rejects each challenge with 415, and blocks on each event until the request is canceled.
func startSandboxWithFailingReceiver(t *testing.T) []string {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get("Content-Type") == envelope.ContentType && r.URL.Path != "/stalls" {
			w.WriteHeader(http.StatusUnsupportedMediaType)
			return
		}
		<-r.Context().Done()
	}))
	t.Cleanup(receiver.Close)
	server, err := sandbox.Start(t.Context(), sandbox.Config{Routes: map[string]string{"hooks.example.com": receiver.URL, "down.example.com": "http://127.0.0.1:1"}})
	requireNoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server.ListEnvironmentVariables()
}

func TestCheck_StreamsResults(t *testing.T) {
	t.Parallel()
	command := newCommand(t, "check", "https://hooks.example.com/a")
	command.Env = append(command.Env, startSandboxWithFailingReceiver(t)...)
	output, err := command.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, command.Start())
	var initialOutput []byte
	for buffer := make([]byte, 4096); !strings.Contains(string(initialOutput), envelope.ContentType); {
		n, err := output.Read(buffer)
		requireNoError(t, err)
		initialOutput = append(initialOutput, buffer[:n]...)
	}
	requireNoError(t, command.Process.Kill())
	remainingOutput, _ := io.ReadAll(output)
	_ = command.Wait()
	if text := string(initialOutput) + string(remainingOutput); !strings.Contains(text, "FAIL     echoes the challenge") || strings.Contains(text, "acknowledges an event") {
		t.Errorf("expected only the challenge's result, got:\n%s", text)
	}
}

func TestCheck_ExitsWith2WhenIncomplete(t *testing.T) {
	t.Parallel()
	variables := startSandboxWithFailingReceiver(t)
	for arguments, expected := range map[string]string{
		"https://hooks.example.com/stalls --timeout 50ms":       "raise --timeout",
		"https://hooks.example.com/a --timeout 0s":              "above zero",
		"https://hooks.example.com/a --handled " + os.TempDir(): "isn't a regular file",
		"https://down.example.com --wait 0s":                    "Start the receiver",
	} {
		command := newCommand(t, strings.Fields("check "+arguments)...)
		command.Env = append(command.Env, variables...)
		output, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), expected) {
			t.Errorf("%s: %s with %q, expected status 2 with %q", arguments, command.ProcessState, output, expected)
		}
	}
}

func TestWaitForHandledLog_ReadsDelayedUTF16File(t *testing.T) {
	path := filepath.Join(t.TempDir(), "handled")
	content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("LAST\r\n")
	requireNoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		time.AfterFunc(3*time.Second, func() { _ = os.WriteFile(path, []byte(content), 0o600) })
		handledLog, err := (&checkCommand{Handled: path, Wait: 10 * time.Second}).waitForHandledLog(func(text string) bool { return text != "" })
		if err != nil || handledLog != "LAST\r\n" {
			t.Errorf("read %q, %v", handledLog, err)
		}
	})
}
