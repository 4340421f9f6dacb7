package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxIdleConnections sizes the connection pool for all concurrent requests, including those of Terraform's workers.
	maxIdleConnections = 2 * maxConcurrency
	// Without pings, a dead HTTP/2 connection stays in the pool and every retry uses it.
	pingInterval, pingTimeout = 10 * time.Second, 5 * time.Second
)

// ProxyError means that a proxy refused to forward a request, for a reason that a retry wouldn't change.
type ProxyError struct {
	Status int
}

func (e *ProxyError) Error() string {
	return fmt.Sprintf("the proxy refused the connection with %s", FormatStatus(e.Status))
}

// networkTransport is an http.RoundTripper that doesn't resend a rejected proxy password, since repeated failures could lock the account.
type networkTransport struct {
	httpTransport *http.Transport
	// authenticationLock serializes requests through an authenticating proxy until the proxy has accepted the password.
	authenticationLock   *semaphore.Weighted
	isProxyAuthenticated atomic.Bool
	// proxyErrors holds a *ProxyError for each host that the proxy refused.
	proxyErrors sync.Map
}

// NewNetworkTransport returns the default for Config.BaseTransport. It uses the proxy that HTTPS_PROXY specifies.
func NewNetworkTransport() http.RoundTripper { return newNetworkTransport(http.ProxyFromEnvironment) }

func newNetworkTransport(getProxyURL func(*http.Request) (*url.URL, error)) *networkTransport {
	n := &networkTransport{authenticationLock: semaphore.NewWeighted(1)}
	n.httpTransport = &http.Transport{
		Proxy:                  getProxyURL,
		OnProxyConnectResponse: n.checkProxyResponse,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        90 * time.Second,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingTimeout},
	}
	return n
}

func (n *networkTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if proxyURL, _ := n.httpTransport.Proxy(req); proxyURL != nil && proxyURL.User != nil && !n.isProxyAuthenticated.Load() {
		if err := n.authenticationLock.Acquire(req.Context(), 1); err != nil {
			return nil, err
		}
		if n.isProxyAuthenticated.Load() {
			n.authenticationLock.Release(1)
		} else {
			defer n.authenticationLock.Release(1)
		}
	}
	if proxyErr, ok := n.proxyErrors.Load(req.URL.Host); ok {
		return nil, proxyErr.(error)
	}
	response, err := n.httpTransport.RoundTrip(req)
	if proxyErr, ok := errors.AsType[*ProxyError](err); ok {
		n.proxyErrors.Store(req.URL.Host, proxyErr)
	} else if err == nil {
		n.isProxyAuthenticated.Store(true)
	}
	return response, err
}

func (n *networkTransport) checkProxyResponse(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		n.isProxyAuthenticated.Store(true)
	case !IsTransientStatus(status):
		return &ProxyError{Status: status}
	}
	return nil
}
