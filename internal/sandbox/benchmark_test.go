//go:build unix

package sandbox_test

import (
	"net/http/httptest"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// BenchmarkIdle measures a sandbox with 2,500 push and 2,500 pull subscriptions. It is declared first because its memory metric
// includes earlier benchmarks.
func BenchmarkIdle(b *testing.B) {
	client := startUnvalidatedSandbox(b, sandbox.Config{})
	for i := range 2500 {
		client.createActivePush(inboxURL+strconv.Itoa(i), calvingEventType)
		client.createSubscription(newPullBody(calvingEventType))
	}
	b.Run("idle", func(b *testing.B) {
		initialCPUTime := getCPUTime(b)
		for b.Loop() {
			time.Sleep(time.Second)
		}
		b.ReportMetric(100*(getCPUTime(b)-initialCPUTime).Seconds()/b.Elapsed().Seconds(), "%core")
		reportMemory(b)
	})
	b.Run("advance-30-days", func(b *testing.B) {
		for b.Loop() {
			client.advanceClock(30 * day)
		}
	})
	b.Run("unselected-event", func(b *testing.B) {
		for b.Loop() {
			client.publishEvents(issueOpenedEventType, 1, "")
		}
	})
}

// reportMemory reports the total memory that the process has obtained from the operating system.
func reportMemory(b *testing.B) {
	var memoryStats runtime.MemStats
	runtime.ReadMemStats(&memoryStats)
	b.ReportMetric(float64(memoryStats.Sys)/1e6, "MB")
}

func getCPUTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	requireNoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkReady(b *testing.B) {
	for b.Loop() {
		server, err := sandbox.Start(b.Context(), sandbox.Config{})
		requireNoError(b, err)
		_, err = sandbox.Control{Endpoint: server.Endpoint(), Token: sandbox.Token}.ListInboxItems(b.Context())
		requireNoError(b, err)
		requireNoError(b, server.Close())
	}
}

func BenchmarkPushes(b *testing.B) {
	const eventCount = 10_000
	client := startUnvalidatedSandbox(b, sandbox.Config{})
	s := client.createActivePush(inboxURL+"a", calvingEventType)
	for b.Loop() {
		client.publishEvents(calvingEventType, eventCount, "")
	}
	b.ReportMetric(float64(b.N*eventCount)/b.Elapsed().Seconds(), "pushes/s")
	assertEqual(b, "undelivered", client.getBacklog(s).UndeliveredCount, 0)
	assertEqual(b, "inbox item count", len(client.listInboxIDs()[s.URL]), min(b.N*eventCount, 100_000))
}

// BenchmarkMillionEvents delivers 1,000,000 events to the inbox, then lists the inbox. Run it in isolation, because its memory
// metric includes earlier benchmarks.
func BenchmarkMillionEvents(b *testing.B) {
	client := startUnvalidatedSandbox(b, sandbox.Config{})
	s := client.createActivePush(inboxURL+"a", calvingEventType)
	for b.Loop() {
		for range 10 {
			client.publishEvents(calvingEventType, 100_000, "")
		}
		// Discard the response body, so that the memory metric excludes client allocations.
		request := httptest.NewRequestWithContext(b.Context(), "GET", "/sandbox/v1/inbox", nil)
		request.Header.Set("Authorization", "Bearer "+client.token)
		response := &httptest.ResponseRecorder{}
		client.apiHandler.ServeHTTP(response, request)
		assertEqual(b, "status, and undelivered", []int{response.Code, client.getBacklog(s).UndeliveredCount}, []int{200, 0})
	}
	reportMemory(b)
}

// BenchmarkOutage measures 100,000 events that each fail five attempts and become a failed delivery.
func BenchmarkOutage(b *testing.B) {
	const eventCount = 100_000
	client := startUnvalidatedSandbox(b, sandbox.Config{})
	client.createActivePush(inboxURL+"a", calvingEventType)
	client.setInboxStatus(503)
	for b.Loop() {
		client.publishEvents(calvingEventType, eventCount, "")
		client.advanceClock(10 * time.Minute)
	}
	assertEqual(b, "failed deliveries", len(client.listFailures("")), b.N*eventCount)
}
