// Package client implements the operations of the Webhooks API of Moonitoring's access service. It is the only provider
// package that depends on the assumed wire format. It gets tokens from package credentials, and sends requests through
// package transport.
package client

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Config holds the settings of a Client. Only LogAttempt and Transport are optional.
type Config struct {
	// Endpoint is the API's base URL, as ParseEndpoint returns it.
	Endpoint    string
	Credentials credentials.Source
	MaxRetries  int
	UserAgent   string
	// LogAttempt is called once per HTTP attempt. Its fields contain no header, query or body.
	LogAttempt func(ctx context.Context, message string, fields ...map[string]any)
	// Transport, if not nil, replaces the default http.RoundTripper.
	Transport http.RoundTripper
}

// Client calls the Webhooks API. It is safe for concurrent use.
type Client struct {
	endpoint    string
	transport   *transport.Transport
	tokenCache  *credentials.Cache
	deprecation deprecationNotice
	clock       apiClock
	writeCount  atomic.Uint64
	versions    knownVersions
	urls        knownURLs
	// idLists holds a *memo.Cache[idSet] for each Organization in which a subscription returned 404.
	idLists sync.Map
}

// New returns a Client for config. It sends no request.
func New(config Config) *Client {
	sender := transport.New(transport.Config{MaxRetries: config.MaxRetries, UserAgent: config.UserAgent, LogAttempt: config.LogAttempt, BaseTransport: config.Transport})
	return &Client{
		endpoint:   config.Endpoint,
		transport:  sender,
		tokenCache: credentials.NewCache(config.Credentials, sender),
		versions:   knownVersions{byRef: map[webhook.Ref]knownVersion{}},
		urls:       knownURLs{byRef: map[webhook.Ref]string{}},
	}
}

// GetWriteCount returns a counter that is incremented at the start and at the end of each write request, so
// a cache can detect that it may be stale.
func (c *Client) GetWriteCount() uint64 { return c.writeCount.Load() }

// GetEndpoint returns the API's base URL.
func (c *Client) GetEndpoint() string { return c.endpoint }

// IsThrottled reports whether a recent 429 still limits the request rate.
func (c *Client) IsThrottled() bool { return c.transport.GetRateLimiter().IsLimiting() }

// RunConcurrently calls runTask for each index below taskCount, and returns when all calls have
// returned. All callers share the concurrency limit of the rate limiter. Calls may nest.
func (c *Client) RunConcurrently(taskCount int, runTask func(index int)) {
	c.transport.GetRateLimiter().RunConcurrently(taskCount, runTask)
}
