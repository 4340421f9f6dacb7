package doctest

import (
	"errors"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const receiverURL = "https://hooks.example.com/moonitoring"

// startReceiver routes receiverURL through a proxy, because the receiver's port is unknown when the sandbox starts.
func startReceiver(t *testing.T, executablePath string, args ...string) *exampleFixture {
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	f := newExampleFixture(t, sandbox.Config{IsMinimal: true, Routes: map[string]string{"hooks.example.com": "http://" + proxy.Listener.Addr().String()}})
	f.startProcess(executablePath, append(args, "-listen=127.0.0.1:0")...)
	address := f.waitForLog(`listening address=(\S+)\n`, 1, 0)[0]
	proxy.Config.Handler = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Start()
	return f
}

func TestGoReceiver(t *testing.T) {
	t.Parallel()
	executablePath := buildExampleCopy(t, "receiver")

	t.Run("passes every check", func(t *testing.T) {
		handledPath := filepath.Join(t.TempDir(), "handled")
		f := startReceiver(t, executablePath, "-audience", receiverURL, "-handled", handledPath)
		report := acctest.Must(f.control.CheckReceiver(t.Context(), sandbox.CheckRequest{URL: receiverURL}, func(check.Report) {}))(t)
		report.EvaluateHandledFile(readFile(t, handledPath))
		if passCount := report.CountResults(check.Pass); passCount == 0 || passCount != len(report.Results) {
			t.Errorf("%+v", report.Results)
		}
	})

	t.Run("handles each event once", func(t *testing.T) {
		f := startReceiver(t, executablePath, "-audience", receiverURL)
		createSubscription := func(organizationID, audience string) error {
			settings := acctest.NewPushSettings(receiverURL, acctest.CalvingEventType)
			settings.Audience = audience
			createdSubscription := acctest.Must(f.apiClient.CreateSubscription(t.Context(), organizationID, settings))(t)
			_, err := f.apiClient.VerifySubscription(t.Context(), webhook.NewRef(createdSubscription.Subscription))
			return err
		}
		if createSubscription(sandbox.OtherOrganizationID, "") == nil || createSubscription(sandbox.OrganizationID, "another-audience") == nil {
			t.Error("a challenge for another Organization or audience was echoed")
		}
		f.waitForLog(`refused status=(401|403) reason=.* event_id=\w`, 2, 0)

		// Two subscriptions to one URL deliver every event twice.
		acctest.RequireNoError(t, errors.Join(createSubscription(sandbox.OrganizationID, ""), createSubscription(sandbox.OrganizationID, "")))
		publishedIDs := f.publishEvents(acctest.CalvingEventType, 5)
		acctest.Must(f.control.AdvanceClock(t.Context(), time.Hour))(t)
		f.assertEventsHandledOnce(publishedIDs)
	})

	t.Run("starts with the Cloud Run scenario's arguments", func(t *testing.T) {
		config := readFile(t, "scenarios/cloud-run/main.tf")
		var args []string
		for _, match := range regexp.MustCompile(`"(-[a-z-]+=.*)",`).FindAllStringSubmatch(config, -1) {
			args = append(args, regexp.MustCompile(`\$\{.*?\}`).ReplaceAllString(match[1], sandbox.OrganizationID))
		}
		if port := regexp.MustCompile(`container_port = (\d+)`).FindStringSubmatch(config)[1]; args[0] != "-listen=:"+port {
			t.Errorf("the first argument is %s, expected -listen=:%s", args[0], port)
		}
		f := newExampleFixture(t, sandbox.Config{})
		f.environment = []string{} // Cloud Run has none of the sandbox's variables.
		f.startProcess(executablePath, append(args, "-listen=127.0.0.1:0")...)
		f.waitForLog("listening", 1, 0)
	})
}

func TestNodeCheckScript_NamesRequiredVersion(t *testing.T) {
	directory := t.TempDir()
	acctest.RequireNoError(t, os.WriteFile(filepath.Join(directory, "node"), []byte("#!/bin/sh\necho v20.19.0\n"), 0o700))
	command := exec.CommandContext(t.Context(), "sh", "-c", readFile(t, "receiver-node/check.sh"))
	command.Dir, command.Env = directory, []string{"PATH=" + directory}
	if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "needs Node.js 26") {
		t.Errorf("%s with %q, expected status 2 and the required version", command.ProcessState, output)
	}
}
