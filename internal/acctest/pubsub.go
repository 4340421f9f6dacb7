package acctest

import (
	"context"
	"net"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2"
	pubsubadmin "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// NewPubSubClient returns a Google Pub/Sub client that is connected to the sandbox's broker.
func (e *Env) NewPubSubClient() *pubsub.Client {
	e.T.Helper()
	connection := Must(grpc.NewClient(e.Sandbox.PubSubAddress(), grpc.WithTransportCredentials(insecure.NewCredentials())))(e.T)
	client := Must(pubsub.NewClient(e.T.Context(), "test", option.WithGRPCConn(connection)))(e.T)
	e.T.Cleanup(func() { _ = client.Close() })
	return client
}

// PullAllEvents pulls and acknowledges all messages of the given Pub/Sub subscriptions, and returns the event IDs.
func (e *Env) PullAllEvents(subscriptionNames ...string) []string {
	e.T.Helper()
	adminClient := e.NewPubSubClient().SubscriptionAdminClient
	var eventIDs []string
	for _, name := range subscriptionNames {
		pullResponse := Must(adminClient.Pull(e.T.Context(), &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1000, ReturnImmediately: true}))(e.T) //nolint:staticcheck // Only ReturnImmediately makes an empty pull non-blocking.
		for _, receivedMessage := range pullResponse.GetReceivedMessages() {
			eventIDs = append(eventIDs, parseEventID(receivedMessage.GetMessage().GetData()))
			RequireNoError(e.T, adminClient.Acknowledge(e.T.Context(), &pubsubpb.AcknowledgeRequest{Subscription: name, AckIds: []string{receivedMessage.GetAckId()}}))
		}
	}
	return eventIDs
}

// StartPubSubProxy proxies GetSubscription and GetIamPolicy to the broker through interceptor, which can fail a call or modify
// its response. It returns an address for PUBSUB_EMULATOR_HOST.
func (e *Env) StartPubSubProxy(interceptor grpc.UnaryServerInterceptor) string {
	e.T.Helper()
	proxy := &pubSubProxy{adminClient: e.NewPubSubClient().SubscriptionAdminClient}
	server := grpc.NewServer(grpc.UnaryInterceptor(interceptor))
	pubsubpb.RegisterSubscriberServer(server, proxy)
	iampb.RegisterIAMPolicyServer(server, proxy)
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(e.T)
	go func() { _ = server.Serve(listener) }()
	e.T.Cleanup(server.Stop)
	return listener.Addr().String()
}

type pubSubProxy struct {
	pubsubpb.UnimplementedSubscriberServer
	iampb.UnimplementedIAMPolicyServer
	adminClient *pubsubadmin.SubscriptionAdminClient
}

func (f *pubSubProxy) GetSubscription(ctx context.Context, request *pubsubpb.GetSubscriptionRequest) (*pubsubpb.Subscription, error) {
	return f.adminClient.GetSubscription(ctx, request)
}

func (f *pubSubProxy) GetIamPolicy(ctx context.Context, request *iampb.GetIamPolicyRequest) (*iampb.Policy, error) {
	return f.adminClient.GetIamPolicy(ctx, request)
}
