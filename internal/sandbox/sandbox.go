// Package sandbox runs Moonitoring's Webhooks domain locally. It wires the REST
// API, the rules, the broker and the token issuer together, and adds a control
// API and a built-in receiver.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/broker"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/outbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/recent"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/route"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Config holds a sandbox's settings. The zero value is valid.
type Config struct {
	// ListenAddress and PubSubListenAddress default to an ephemeral port on the loopback interface.
	ListenAddress, PubSubListenAddress string
	// Routes maps a hostname to the base URL that receives its challenges and pushes. A hostname may have the wildcard prefix
	// "*.".
	Routes map[string]string
	// Catalog replaces the default event types if it is non-nil.
	Catalog catalog.Catalog
	// IsMinimal omits the optional operations and fields that Moonitoring's specification doesn't define.
	IsMinimal bool
	// RateLimit is the maximum number of Webhooks API requests per second. Zero disables the limit.
	RateLimit int
	// DeprecationTime and SunsetTime set the Deprecation and Sunset headers of Webhooks API responses. If only SunsetTime is set,
	// DeprecationTime defaults to the earlier of the start time and SunsetTime.
	DeprecationTime, SunsetTime time.Time
	// Log receives one record per challenge, delivery, dead letter and pause. A nil Log discards the records.
	Log *slog.Logger
}

// Sandbox is a running sandbox instance. All state is in memory.
type Sandbox struct {
	endpoint, pubSubAddress string

	log      *slog.Logger
	mux      *http.ServeMux
	handler  http.Handler
	inbox    *inbox
	clock    *clock.Clock
	broker   *broker.Broker
	service  *access.Service
	outbox   *outbox.Outbox
	checker  check.Sender
	catalog  catalog.Catalog
	identity webhooksv1.DeliveryIdentity

	quota                quota.Quota
	attempts             *recent.List[attempt]
	expiryLog            expiryLogger
	relayedSequence      atomic.Uint64 // The broker's last sequence number after the relay's last run.
	revokedOrganizations sync.Map      // Set of IDs of the Organizations that revoked partner access.

	closers   []func()
	closeOnce sync.Once
}

// Start starts a sandbox and blocks until it accepts requests. ctx applies only to startup; call Close to stop the sandbox.
func Start(ctx context.Context, cfg Config) (*Sandbox, error) {
	s := &Sandbox{log: cmp.Or(cfg.Log, slog.New(slog.DiscardHandler)), mux: http.NewServeMux(), inbox: newInbox()}
	s.attempts, s.expiryLog.log = recent.New[attempt](maxHistoryAttempts, maxHistoryBytes), s.log
	s.handler = s.addDateHeader(applyMiddleware(cfg, s.mux))
	if err := s.startComponents(ctx, cfg); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) startComponents(ctx context.Context, cfg Config) error {
	defaultCatalog, err := catalog.LoadDefault()
	if err != nil {
		return err
	}
	s.catalog = defaultCatalog
	if cfg.Catalog != nil {
		s.catalog = cfg.Catalog
	}
	routes, err := route.New(cfg.Routes)
	if err != nil {
		return err
	}
	s.registerCloser(routes.Close)
	listener, address, err := s.openListener(ctx, cfg.ListenAddress)
	if err != nil {
		return fmt.Errorf("listening for the API: %w", err)
	}
	s.endpoint = "http://" + address
	tokenIssuer := issuer.New(s.endpoint)
	s.identity = webhooksv1.DeliveryIdentity{Issuer: s.endpoint, JwksURI: tokenIssuer.KeysURL(), ServiceAccount: access.DeliveryAccount}
	s.checker = check.Sender{Transport: routes, Issuer: tokenIssuer, Account: access.DeliveryAccount}

	s.clock, s.quota.Limit = clock.New(), quota.DefaultLimit
	s.broker = broker.New(broker.Config{Clock: s.clock, Quota: &s.quota, Transport: routes, SignToken: tokenIssuer.GetToken, OnPush: s.recordPush, OnExpiry: s.expiryLog.recordExpiry})
	client, err := s.servePubSub(ctx, cfg.PubSubListenAddress)
	// Closers run in reverse order, so pushes and sweeps stop before their connection closes.
	s.registerCloser(s.expiryLog.flushCounts)
	s.registerCloser(s.clock.Stop)
	s.registerCloser(s.broker.Close)
	if err != nil {
		return err
	}

	s.outbox = outbox.New(outbox.Config{
		Clock: s.clock, PubSub: client, Topic: access.EventsTopic, Quota: &s.quota, WaitForPushes: s.waitForPushesWithTimeout, OnRelay: s.recordRelayResult,
		CountSubscribers: func(id string) int {
			return s.broker.CountSubscribers(access.EventsTopic, webhook.OrganizationAttribute, id)
		},
	})
	s.service, err = access.New(ctx, access.Config{
		Clock: s.clock, PubSub: client, Monitor: s.broker, Quota: &s.quota, Catalog: s.catalog.FilterDeliverableTypes(),
		Transport: routes, SignToken: tokenIssuer.GetToken, OnChallenge: s.recordChallenge, Log: s.log,
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(routes.RegisterHandler(inboxHost, s.inbox), routes.RegisterHandler(access.DeadLetterHost, http.HandlerFunc(s.service.ReceiveDeadLetter))); err != nil {
		return err
	}
	s.serveAPI(listener, tokenIssuer)
	return nil
}

// Endpoint returns the API's base URL.
func (s *Sandbox) Endpoint() string { return s.endpoint }

// PubSubAddress returns the broker's host and port.
func (s *Sandbox) PubSubAddress() string { return s.pubSubAddress }

// Handler returns the HTTP handler that is served at Endpoint.
func (s *Sandbox) Handler() http.Handler { return s.handler }

// NewFullAPIHandler returns a handler for the full contract without middleware such as the rate limit, so that tests can read the
// fields that the minimal API omits.
func (s *Sandbox) NewFullAPIHandler() http.Handler { return s.addDateHeader(s.mux) }

// GetBacklog returns the backlog of the subscription ref. It is for tests only: the API has no equivalent operation.
func (s *Sandbox) GetBacklog(ref webhook.Ref) (access.Backlog, error) {
	return s.service.GetBacklog(access.Key{OrganizationID: ref.OrganizationID, ID: ref.ID})
}

// ListEnvironmentVariables returns the KEY=VALUE pairs that configure the provider, Pub/Sub clients and receivers to use this sandbox.
func (s *Sandbox) ListEnvironmentVariables() []string {
	return []string{
		"MOONITORING_ENDPOINT=" + s.endpoint,
		"MOONITORING_ORGANIZATION_ID=" + OrganizationID,
		"MOONITORING_ACCESS_TOKEN=" + Token,
		"MOONITORING_DRAIN_TIME=" + access.DrainTime.String(),
		"PUBSUB_EMULATOR_HOST=" + s.pubSubAddress,
		"MOONITORING_DELIVERY_ISSUER=" + s.identity.Issuer,
		"MOONITORING_DELIVERY_JWKS_URI=" + s.identity.JwksURI,
		"MOONITORING_DELIVERY_CERTS_URI=" + s.checker.Issuer.CertsURL(),
		"MOONITORING_DELIVERY_SERVICE_ACCOUNT=" + s.identity.ServiceAccount,
	}
}

func (s *Sandbox) registerCloser(f func()) { s.closers = append(s.closers, f) }

// Close cancels the requests and pushes in flight, and closes the listeners.
func (s *Sandbox) Close() error {
	s.closeOnce.Do(func() {
		for _, f := range slices.Backward(s.closers) {
			f()
		}
	})
	return nil
}
