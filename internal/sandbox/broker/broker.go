// Package broker is an in-process Pub/Sub emulator for the gRPC methods that webhooks use. All other methods return
// codes.Unimplemented.
package broker

import (
	"context"
	"net/http"
	"sync"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/dop251/goja"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/quota"
)

// maxRequestBytes is Pub/Sub's limit on a publish request.
const maxRequestBytes = 10_000_000

// Config holds the broker's dependencies and callbacks.
type Config struct {
	Clock *clock.Clock
	// Quota counts every message in a backlog.
	Quota *quota.Quota
	// Transport sends push requests.
	Transport http.RoundTripper
	// SignToken returns an OpenID Connect token for a push.
	SignToken func(account, audience string) (string, error)
	// OnPush is called with the result of each push.
	OnPush func(Push)
	// OnExpiry is called for each message that exceeds the retention duration, with the broker's mutex held.
	OnExpiry func(subscriptionName string)
}

// Broker holds topics, subscriptions and their messages in memory.
type Broker struct {
	pubsubpb.UnimplementedPublisherServer
	pubsubpb.UnimplementedSubscriberServer
	iampb.UnimplementedIAMPolicyServer

	config       Config
	pushCtx      context.Context
	cancelPushes context.CancelFunc
	pushWorkers  sync.WaitGroup

	// mu protects the fields below and every subscription. It is never held across a push.
	mu                   sync.Mutex
	topics               map[string]*topic
	subscriptions        map[string]*subscription
	pushingSubscriptions map[*subscription]struct{} // Subscriptions with at least one push worker.
	lastSequence         uint64
	jsRuntime            *goja.Runtime
}

// New returns an empty broker.
func New(config Config) *Broker {
	b := &Broker{
		config:               config,
		topics:               map[string]*topic{},
		subscriptions:        map[string]*subscription{},
		pushingSubscriptions: map[*subscription]struct{}{},
		jsRuntime:            goja.New(),
	}
	b.jsRuntime.SetMaxCallStackSize(1000)
	b.pushCtx, b.cancelPushes = context.WithCancel(context.Background())
	return b
}

// NewServer returns a gRPC server with the broker's services and Pub/Sub's transport limits.
func (b *Broker) NewServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxRequestBytes),
		// The default enforcement policy disconnects clients at the keepalive interval of some Pub/Sub libraries.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)
	pubsubpb.RegisterPublisherServer(server, b)
	pubsubpb.RegisterSubscriberServer(server, b)
	iampb.RegisterIAMPolicyServer(server, b)
	return server
}

// Close cancels the pushes in flight and waits for the push workers to exit.
func (b *Broker) Close() {
	b.mu.Lock()
	b.cancelPushes()
	b.mu.Unlock()
	b.pushWorkers.Wait()
}
