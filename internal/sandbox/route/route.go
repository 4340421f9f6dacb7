// Package route sends challenges and pushes to the configured receivers. The sandbox dials no other address.
package route

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Table is a routing table that implements http.RoundTripper. It follows no redirects.
type Table struct {
	builtInHandlers map[string]http.Handler
	targets         map[string]*url.URL
	transport       *http.Transport
}

// New returns a table that sends each host in routes to a base URL.
func New(routes map[string]string) (*Table, error) {
	t := &Table{
		builtInHandlers: map[string]http.Handler{},
		targets:         map[string]*url.URL{},
		transport:       &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
	}
	for name, baseURL := range routes {
		host, err := parseHost(name)
		if err != nil {
			return nil, fmt.Errorf("route %q: %w", name, err)
		}
		target, err := url.Parse(strings.TrimSpace(baseURL))
		switch {
		case err != nil || (target.Scheme != "http" && target.Scheme != "https") || target.Host == "" || !isValidPort(target.Port()):
			return nil, fmt.Errorf("route %q: write the receiver's URL like http://127.0.0.1:9000", name)
		case t.targets[host] != nil:
			return nil, fmt.Errorf("route %q: %s has two routes; keep one", name, host)
		}
		t.targets[host] = target
	}
	return t, nil
}

func isValidPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return text == "" || (err == nil && port != 0)
}

// parseHost returns the normalized host, with its port and "*." prefix if present.
func parseHost(text string) (string, error) {
	text = strings.TrimPrefix(webhook.NormalizeIdentifier(text), "https://")
	if domain, isWildcard := strings.CutPrefix(text, "*."); isWildcard && !strings.Contains(domain, "*") {
		const placeholderLabel = "any."
		host, err := parseHost(placeholderLabel + domain)
		return "*." + strings.TrimPrefix(host, placeholderLabel), err
	}
	if strings.Contains(text, "*") {
		return "", errors.New("a * must be the whole first part of the host, like *.preview.example.com")
	}
	address, err := webhook.ParseAddress("https://" + text)
	if err != nil {
		return "", err
	}
	host := strings.TrimPrefix(address, "https://")
	if strings.Contains(host, "/") {
		return "", errors.New("give the host alone, since each request keeps its path")
	}
	return host, nil
}

// findTarget returns the most specific route for address: the exact host, then wildcards from longest to shortest. At each level,
// a route with the port takes precedence.
func (t *Table) findTarget(address *url.URL) *url.URL {
	port := ":" + address.Port()
	for host := strings.TrimSuffix(address.Host, port); ; {
		if target := cmp.Or(t.targets[host+port], t.targets[host]); target != nil {
			return target
		}
		_, parentDomain, ok := strings.Cut(strings.TrimPrefix(host, "*."), ".")
		if !ok {
			return nil
		}
		host = "*." + parentDomain
	}
}

// RegisterHandler registers an in-process handler for host on all ports. It must be called before the first RoundTrip.
func (t *Table) RegisterHandler(host string, handler http.Handler) error {
	for routedHost := range t.targets {
		if routedHost == host || strings.HasPrefix(routedHost, host+":") {
			return fmt.Errorf("route %q: that host is built in; route another", routedHost)
		}
	}
	t.builtInHandlers[host] = handler
	return nil
}

// RoundTrip forwards r to the route target of its host, preserving the path, query and Host header. Like a TLS-terminating proxy,
// it adds the X-Forwarded headers.
func (t *Table) RoundTrip(r *http.Request) (*http.Response, error) {
	if handler := t.builtInHandlers[r.URL.Hostname()]; handler != nil {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, r)
		return response.Result(), nil
	}
	target := t.findTarget(r.URL)
	if target == nil {
		return nil, problem.NewInvalidRequest(http.StatusUnprocessableEntity,
			"the sandbox has no route to %s; start it with --route %[1]s=http://127.0.0.1:PORT", r.URL.Host)
	}
	proxyRequest := httputil.ProxyRequest{In: r, Out: r.Clone(r.Context())}
	proxyRequest.SetURL(target)
	proxyRequest.Out.Host = r.URL.Host
	proxyRequest.Out.Header.Set("X-Forwarded-Proto", r.URL.Scheme)
	proxyRequest.Out.Header.Set("X-Forwarded-Host", r.URL.Host)
	proxyRequest.Out.Header.Set("X-Forwarded-Port", cmp.Or(r.URL.Port(), "443"))
	proxyRequest.Out.Header.Set("X-Forwarded-For", "127.0.0.1")
	return t.transport.RoundTrip(proxyRequest.Out)
}

// Close closes the idle connections to receivers.
func (t *Table) Close() { t.transport.CloseIdleConnections() }
