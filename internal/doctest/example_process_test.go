package doctest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// buildExampleCopy copies the Go example exampleName into a separate module, runs go vet and go build, and returns the executable's
// path.
func buildExampleCopy(t *testing.T, exampleName string) string {
	t.Helper()
	directory := t.TempDir()
	acctest.RequireNoError(t, os.CopyFS(directory, os.DirFS(exampleName)))
	_, requirements, _ := strings.Cut(readFile(t, "../go.mod"), "\n")
	acctest.RequireNoError(t, os.WriteFile(filepath.Join(directory, "go.mod"), []byte("module "+exampleName+"\n"+requirements), 0o600))
	acctest.RequireNoError(t, os.WriteFile(filepath.Join(directory, "go.sum"), []byte(readFile(t, "../go.sum")), 0o600))
	for _, args := range [][]string{{"vet"}, {"build", "-ldflags=-s -w"}} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = directory
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s in a copy of %s: %v\n%s", args[0], exampleName, err, output)
		}
	}
	return filepath.Join(directory, exampleName)
}

// exampleFixture runs an example's executable against a sandbox.
type exampleFixture struct {
	t           *testing.T
	apiClient   *client.Client
	control     sandbox.Control
	environment []string
	logPath     string
}

func newExampleFixture(t *testing.T, config sandbox.Config) *exampleFixture {
	server := acctest.Must(sandbox.Start(t.Context(), config))(t)
	t.Cleanup(func() { _ = server.Close() })
	return &exampleFixture{
		t:           t,
		apiClient:   client.New(client.Config{Endpoint: server.Endpoint(), Credentials: credentials.NewStaticSource(sandbox.PartnerToken)}),
		control:     sandbox.Control{Endpoint: server.Endpoint(), Token: sandbox.Token},
		environment: server.ListEnvironmentVariables(),
		logPath:     filepath.Join(t.TempDir(), "log"),
	}
}

// startProcess runs executablePath until the test ends, with only the variables in f.environment.
func (f *exampleFixture) startProcess(executablePath string, args ...string) *exec.Cmd {
	logFile := acctest.Must(os.Create(f.logPath))(f.t)
	defer logFile.Close()
	command := exec.CommandContext(f.t.Context(), executablePath, args...)
	command.Env, command.Stderr = f.environment, logFile
	acctest.RequireNoError(f.t, command.Start())
	f.t.Cleanup(func() { _ = command.Wait() })
	return command
}

// waitForLog polls the log until pattern has matchCount matches, and returns the last capture group of each match. It advances
// the sandbox's clock by clockStep between polls.
func (f *exampleFixture) waitForLog(pattern string, matchCount int, clockStep time.Duration) (groups []string) {
	f.t.Helper()
	expression := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		logContent := readFile(f.t, f.logPath)
		if matches := expression.FindAllStringSubmatch(logContent, -1); len(matches) >= matchCount {
			for _, match := range matches {
				groups = append(groups, match[len(match)-1])
			}
			return groups
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("timed out waiting for %d matches of %s in:\n%s", matchCount, pattern, logContent)
		}
		acctest.Must(f.control.AdvanceClock(f.t.Context(), clockStep))(f.t)
	}
}

func (f *exampleFixture) publishEvents(eventType string, eventCount int) []string {
	return acctest.Must(f.control.PublishEvents(f.t.Context(), sandbox.PublishRequest{Type: eventType, Count: eventCount}))(f.t)
}

func (f *exampleFixture) assertEventsHandledOnce(eventIDs []string) {
	f.t.Helper()
	handledIDs := f.waitForLog(`event id=(\S+) type=(?:`+acctest.CalvingEventType+`|`+acctest.DataIssueEventType+`)`, len(eventIDs), 0)
	if slices.Sort(handledIDs); !slices.Equal(handledIDs, slices.Sorted(slices.Values(eventIDs))) {
		f.t.Errorf("handled %v, expected each of %v once", handledIDs, eventIDs)
	}
}
