package sandbox_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func startLoggingSandbox(t *testing.T) (testClient, *logBuffer) {
	t.Helper()
	log := &logBuffer{}
	return startSandbox(t, sandbox.Config{Log: slog.New(slog.NewTextHandler(log, nil))}), log
}

func TestLogsAndProblems_OmitURLPathAndQuery(t *testing.T) {
	t.Parallel()
	client, log := startLoggingSandbox(t)
	const secret = "hidden-path?key=hidden"
	s := client.createActivePush(inboxURL+secret, calvingEventType)
	client.publishEvents(calvingEventType, 1, "")
	client.setInboxStatus(403)
	client.publishEvents(calvingEventType, 5, "6h")
	combinedOutput := client.sendRequest("POST", "subscriptions/"+s.ID+"/resume", nil).assertProblem(422, "verification-failed").Detail
	unroutedSubscription := client.createSubscription(newPushBody("https://other.example.com/"+secret, calvingEventType))
	combinedOutput += client.sendRequest("POST", "subscriptions/"+unroutedSubscription.ID+"/verify", nil).assertProblem(422, "invalid-request").Detail
	combinedOutput += client.sendRequest("POST", "subscriptions", newPushBody("https://localhost/"+secret, calvingEventType)).assertProblem(422, "invalid-request").Detail
	combinedOutput += log.String()
	for _, line := range []string{"challenge passed", "challenge failed", "delivered", "delivery failed", "paused", "host=inbox.example.com"} {
		assertEqual(t, "output contains "+line, strings.Contains(combinedOutput, line), true)
	}
	if strings.Contains(combinedOutput, "hidden") {
		t.Errorf("output contains a URL path or query:\n%s", combinedOutput)
	}
}

func TestExpiry_LogsAggregatedCount(t *testing.T) {
	t.Parallel()
	client, log := startLoggingSandbox(t)
	s := client.createSubscription(newPushBody(inboxURL, calvingEventType))
	client.publishEvents(calvingEventType, 7, "1h")
	client.advanceClock(8 * day)
	assertEqual(t, "lines", strings.Count(log.String(), "expired"), 1)
	assertEqual(t, "the count", strings.Contains(log.String(), `expired" count=7 name=`+s.SubscriptionName), true)
}
