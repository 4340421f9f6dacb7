package credentials

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

func TestCommand_ValidatesOutput(t *testing.T) {
	for script, expectedErr := range map[string]string{
		`echo t0ken`:                                              "",
		`printf 'Bearer t0ken\r\n\r\n'`:                           "",
		`echo noise >&2; echo t0ken`:                              "",
		`echo t0ken; sleep 3 &`:                                   "",
		`echo t0ken; echo t0ken >&2; exit 3`:                      "exit status 3",
		`echo '"t0ken"'`:                                          "no quotes",
		`echo '{"access_token":"t0ken","refresh_token":"t0ken"}'`: "jq -r",
		`printf '{\n  "access_token": "t0ken"\n}'`:                "jq -r",
		`echo 'access_token=t0ken&refresh_token=t0ken'`:           "bare token",
		`echo TOKEN=t0ken`:                                        "bare token",
		`echo null`:                                               "bare token",
		`true`:                                                    "empty",
		`echo the token is t0ken`:                                 "the token alone",
		`yes t0ken | head -c 5000000`:                             "longer than",
	} {
		token, err := NewCommandSource([]string{"sh", "-c", script}).GetToken(t.Context())
		switch {
		case expectedErr == "" && (err != nil || token.AccessToken != "t0ken"):
			t.Errorf("%s: got %v, %v", script, token, err)
		case expectedErr != "" && (!strings.Contains(fmt.Sprint(err), expectedErr) || strings.Contains(fmt.Sprint(err), "t0ken")):
			t.Errorf("%s fails with %v; expected %q, and no token", script, err, expectedErr)
		}
	}
}

func TestCommand_UsesNoShellAndOmitsArgumentsFromErrors(t *testing.T) {
	if token, err := NewCommandSource([]string{"echo", "$HOME;*"}).GetToken(t.Context()); err != nil || token.AccessToken != "$HOME;*" {
		t.Errorf("got %v, %v", token, err)
	}
	for _, program := range []string{"echo t0ken", "/absent/t0ken"} {
		if _, err := NewCommandSource([]string{program}).GetToken(t.Context()); !strings.Contains(fmt.Sprint(err), "can't be started") || strings.Contains(fmt.Sprint(err), "t0ken") {
			t.Errorf("%s fails with %v", program, err)
		}
	}
}

func TestCommand_ReportsCommandTimeout(t *testing.T) {
	t.Parallel()
	cache := NewCache(&command{arguments: []string{"sleep", "3600"}, timeout: 2 * time.Second}, newTransport(transport.UnlimitedRetries))
	expiredCtx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	// Both callers, the one running the command and the one blocked on the lock, must report the
	// command's timeout instead of the deadline of expiredCtx.
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			if _, err := cache.GetToken(expiredCtx, ""); !strings.Contains(fmt.Sprint(err), "didn't end within 2 seconds") {
				t.Errorf("got %v", err)
			}
		})
	}
	callers.Wait()
}

// Timeouts need no separate case: like an interrupt, a timeout stops the command by cancelling its context.
func TestCommand_KillsProcessTreeOnInterruptOrExit(t *testing.T) {
	for name, isExit := range map[string]bool{"an interrupt": false, "an exit": true} {
		t.Run(name, func(t *testing.T) {
			pipePath := filepath.Join(t.TempDir(), "pipe")
			if err := exec.Command("mkfifo", pipePath).Run(); err != nil {
				t.Fatal(err)
			}
			ctx, stopCommand := context.WithCancel(t.Context())
			defer stopCommand()
			if isExit {
				stopCommand = StopCommands
			}
			source := &command{arguments: []string{"sh", "-c", `sleep 3600 > "$0" & wait`, pipePath}, timeout: time.Hour}
			errChannel := make(chan error)
			go func() {
				_, err := NewCache(source, newTransport(0)).GetToken(ctx, "")
				errChannel <- err
			}()

			// os.Open returns once the command's child process has opened the FIFO, and io.ReadAll returns once
			// that child has exited.
			pipeReader, err := os.Open(pipePath)
			if err != nil {
				t.Fatal(err)
			}
			defer pipeReader.Close()
			stopCommand()
			if _, err := io.ReadAll(pipeReader); err != nil {
				t.Error(err)
			}
			if <-errChannel == nil {
				t.Error("expected an error from the stopped command")
			}
		})
	}
}
