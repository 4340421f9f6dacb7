package e2e_test

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

// The outages in this file end after a fixed request count, so they don't depend on machine speed. The client and lifecycle
// unit tests cover full-length outages on a fake clock.

// newOutageFault applies outageFault to every request, until one request that matches pattern has failed six times. Six attempts
// exceed a typical retry limit.
func newOutageFault(pattern string, outageFault fault.Fault) fault.Fault {
	matchesPattern := regexp.MustCompile(pattern).MatchString
	var mu sync.Mutex
	failureCounts, hasOutageEnded := map[string]int{}, false
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		mu.Lock()
		handleRequest := outageFault
		if hasOutageEnded {
			handleRequest = fault.PassThrough
		} else if requestLine := r.Method + " " + r.URL.Path; matchesPattern(requestLine) {
			key := requestLine + r.Header.Get("Idempotency-Key")
			failureCounts[key]++
			hasOutageEnded = failureCounts[key] == 6
		}
		mu.Unlock()
		handleRequest(w, r, api)
	}
}

func TestAccOutage_AfterCreateCommit(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription("count = 40", indexedURLArgument, calvingTypeArgument))
	startOutage := func() {
		env.Faults.InjectPersistentFault(fault.AnyRequest, newOutageFault(fault.CreateRequest, unavailableFault))
	}
	env.Faults.QueueFaults(fault.CreateRequest, fault.InjectAfterCommit(fault.RunHookBefore(startOutage, unavailableFault)))
	w.RunApply()
	assertEqual(t, "subscriptions", len(env.ListSubscriptions()), 40)
	assertEqual(t, "state", sortStrings(w.ReadSubscriptionIDs()), listServerSubscriptionIDs(env))
}

func TestAccOutage_DuringPlan(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription("count = 12", indexedAccountArgument, calvingTypeArgument))
	// Respond with 503 first: a connection closed before any response is treated as an incorrect endpoint, which fails sooner.
	env.Faults.QueueFaults(fault.AnyRequest, unavailableFault)
	env.Faults.InjectFaultAfter(1, fault.AnyRequest, newOutageFault(fault.GetRequest, fault.DropConnection))
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
}

func TestAccRateLimit_IsRetried(t *testing.T) {
	t.Parallel()
	for _, limit := range fault.ListLimitVariants(15)[1:3] {
		t.Run(limit.String(), func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
			eventIDs := env.FailDeliveries(acctest.CalvingEventType, 60)
			// A slow machine may never reach the rate limit, so inject some 429 responses unconditionally.
			rateLimitFault := fault.RespondWithProblem(http.StatusTooManyRequests, webhooksv1.ProblemCodeRateLimited)
			env.Faults.QueueFaults(fault.CreateRequest, rateLimitFault, rateLimitFault)
			env.Faults.QueueFaults(fault.RedeliverRequest, rateLimitFault, rateLimitFault)
			env.Faults.InjectPersistentFault(fault.AnyRequest, limit.EnforceLimit(new(atomic.Int64)))
			w.Setenv("MOONITORING_MAX_RETRIES", "0")
			w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument) +
				formatBlock(`resource "moonitoring_webhook_subscription" "more"`, "count = 30", indexedAccountArgument, calvingTypeArgument))
			w.RunApply().AssertOutputContains("31 added")
			env.AssertEventsReceived(env.Receiver, eventIDs)
		})
	}
}

func TestAccUnreachableReceiver_SharesOneTimeout(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusBadGateway))
	w := env.NewWorkspace(formatSubscription("count = 50", indexedURLArgument, calvingTypeArgument, shortTimeouts) +
		formatBlock(`resource "moonitoring_webhook_subscription" "neighbour"`, secondURLArgument, calvingTypeArgument))
	w.AssertApplyFails().AssertOutputContains("the timeout for retrying that host ran out")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	// With a separate timeout, each of the 50 resources would send 3 or 4 challenges. A slow machine only lowers the count.
	if challengeCount := len(env.Receiver.ListChallengeAudiences()); challengeCount > 100 {
		t.Fatalf("challenge count = %d, expected at most 100", challengeCount)
	}
}

func TestAccUnresponsiveEndpoint_FailsPlan(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.DropConnection)
	env.NewWorkspace(formatSubscription("count = 50", indexedAccountArgument, calvingTypeArgument)).AssertPlanFails().AssertOutputContains("hasn't responded once in this run", "Check the network")
}

// blackholeListener discards all writes on its first connection once isDropping is set.
type blackholeListener struct {
	net.Listener
	isDropping      atomic.Bool
	connectionCount atomic.Int32
}

type blackholeConn struct {
	net.Conn
	isDropping *atomic.Bool
}

func (l *blackholeListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil && l.connectionCount.Add(1) == 1 {
		conn = blackholeConn{conn, &l.isDropping}
	}
	return conn, err
}

func (c blackholeConn) Write(data []byte) (int, error) {
	if c.isDropping.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// startTLSServer serves the API over HTTP/2 with a private CA, and returns the path of the CA certificate.
func startTLSServer(env *acctest.Env, w *acctest.Workspace) (*blackholeListener, string) {
	server := httptest.NewUnstartedServer(env.Faults)
	listener := &blackholeListener{Listener: server.Listener}
	server.Listener, server.EnableHTTP2, server.Config.ErrorLog = listener, true, log.New(io.Discard, "", 0)
	server.StartTLS()
	env.T.Cleanup(server.Close)
	w.Setenv("MOONITORING_ENDPOINT", server.URL)
	return listener, w.WriteFile("authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

func TestAccTLS_ReportsUnknownCA(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(accountArgument, calvingTypeArgument))
	startTLSServer(env, w)
	w.AssertPlanFails().AssertOutputContains("SSL_CERT_FILE").AssertOutputOmits("Check the network")
}

func TestAccHTTP2_ReplacesUnresponsiveConnection(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace(formatDataSource("delivery_identity", "x"))
	listener, caCertificatePath := startTLSServer(env, w)
	w.Setenv("SSL_CERT_FILE", caCertificatePath)
	// Without an HTTP/2 ping, the retry after the request timeout would reuse the unresponsive connection.
	w.Setenv("MOONITORING_MAX_RETRIES", "2")
	env.Faults.QueueFaults(fault.AnyRequest, unavailableFault, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.ProtoMajor != 2 {
			t.Errorf("protocol = %s, expected HTTP/2", r.Proto)
		}
		listener.isDropping.Store(true)
		api.ServeHTTP(w, r)
	})
	w.AssertPlanHasChanges()
	assertEqual(t, "connections", listener.connectionCount.Load(), 2)
}
