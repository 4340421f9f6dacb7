package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/minimal"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
)

// openListener opens a TCP listener on address, and also returns an address that local clients can dial.
func (s *Sandbox) openListener(ctx context.Context, address string) (net.Listener, string, error) {
	const loopbackHost = "127.0.0.1"
	host, port, err := net.SplitHostPort(cmp.Or(strings.TrimSpace(address), ":0"))
	if err != nil {
		return nil, "", fmt.Errorf("%w; write it like 127.0.0.1:8480", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(host, loopbackHost), port))
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address, or port 0 for a free port", err)
	}
	s.registerCloser(func() { _ = listener.Close() })
	if boundAddress := listener.Addr().(*net.TCPAddr); boundAddress.IP.IsUnspecified() {
		return listener, net.JoinHostPort(loopbackHost, strconv.Itoa(boundAddress.Port)), nil
	}
	return listener, listener.Addr().String(), nil
}

func (s *Sandbox) servePubSub(ctx context.Context, listenAddress string) (*pubsub.Client, error) {
	listener, address, err := s.openListener(ctx, listenAddress)
	if err != nil {
		return nil, fmt.Errorf("listening for Pub/Sub: %w", err)
	}
	s.pubSubAddress = address
	server := s.broker.NewServer()
	go func() { _ = server.Serve(listener) }()
	s.registerCloser(server.Stop)

	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	s.registerCloser(func() { _ = conn.Close() })
	// With option.WithGRPCConn, the client skips the lookup of Google credentials.
	return pubsub.NewClient(ctx, access.Project, option.WithGRPCConn(conn))
}

func (s *Sandbox) serveAPI(listener net.Listener, tokenIssuer *issuer.Issuer) {
	config := rest.Config{Service: s.service, Clock: s.clock, Identity: s.identity}
	config.Tokens, config.Clients = newAccounts(s.isRevoked)
	s.registerControlRoutes(rest.RegisterAPI(s.mux, config))
	tokenIssuer.RegisterRoutes(s.mux)
	server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	s.registerCloser(func() { _ = server.Close() })
}

// applyMiddleware wraps api in the middleware that cfg enables.
func applyMiddleware(cfg Config, api http.Handler) http.Handler {
	if cfg.RateLimit > 0 {
		api = rest.NewRateLimitHandler(cfg.RateLimit, api)
	}
	if cfg.IsMinimal {
		api = minimal.NewHandler(api)
	}
	if cfg.DeprecationTime.IsZero() && !cfg.SunsetTime.IsZero() {
		// RFC 9745 forbids a sunset before the deprecation.
		cfg.DeprecationTime = slices.MinFunc([]time.Time{time.Now(), cfg.SunsetTime}, time.Time.Compare)
	}
	if !cfg.DeprecationTime.IsZero() {
		api = rest.NewDeprecationHandler(cfg.DeprecationTime, cfg.SunsetTime, api)
	}
	return api
}

// addDateHeader sets each response's Date header from the sandbox's clock, so that clients can compute the age of timestamps.
func (s *Sandbox) addDateHeader(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", s.clock.GetServerTime().Format(http.TimeFormat))
		next.ServeHTTP(w, r)
	})
}
