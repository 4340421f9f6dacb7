package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
)

// metrics holds the series that alerts.yml uses.
type metrics struct {
	registry                *prometheus.Registry
	ackedCount, nackedCount prometheus.Counter
	messageAge              prometheus.Summary
	lastResponseTime        *prometheus.GaugeVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	messageCount := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "moonitoring_consumer_messages_total",
		Help: "Messages processed, by result.",
	}, []string{"result"})
	return &metrics{
		registry:    registry,
		ackedCount:  messageCount.WithLabelValues("acked"),
		nackedCount: messageCount.WithLabelValues("nacked"),
		messageAge: factory.NewSummary(prometheus.SummaryOpts{
			Name: "moonitoring_consumer_message_age_seconds",
			Help: "Time from a message's publication to the end of its processing.",
		}),
		lastResponseTime: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "moonitoring_consumer_last_response_timestamp_seconds",
			Help: "Time of the last streaming pull response, keepalives included, or of the reader's start.",
		}, []string{"subscription"}),
	}
}

// startServer starts an HTTP server for the metrics on address, which runs until the process exits. An empty address disables it.
func (m *metrics) startServer(address string) error {
	if address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("-metrics: %w", err)
	}
	slog.Info("serving metrics", "address", listener.Addr())
	server := &http.Server{Handler: promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}), ReadTimeout: time.Minute}
	go func() { slog.Error("the metrics server stopped", "reason", server.Serve(listener)) }()
	return nil
}

func (m *metrics) recordMessage(publishTime time.Time, handlerErr error) {
	m.messageAge.Observe(max(time.Since(publishTime), 0).Seconds())
	if handlerErr != nil {
		m.nackedCount.Inc()
	} else {
		m.ackedCount.Inc()
	}
}

func (m *metrics) recordResponse(subscriptionName string) {
	m.lastResponseTime.WithLabelValues(subscriptionName).SetToCurrentTime()
}

// interceptStream records each streaming pull response. The Pub/Sub client retries connection errors
// without reporting them, so only the responses to its keepalives, sent every 30 seconds,
// distinguish an idle subscription from an unreachable one.
func (m *metrics) interceptStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	streamer grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := streamer(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return &instrumentedStream{ClientStream: stream, metrics: m}, nil
}

type instrumentedStream struct {
	grpc.ClientStream
	metrics          *metrics
	subscriptionName atomic.Pointer[string] // Set by the stream's first request.
}

func (s *instrumentedStream) SendMsg(message any) error {
	if request, ok := message.(*pubsubpb.StreamingPullRequest); ok && request.GetSubscription() != "" {
		s.subscriptionName.Store(new(request.GetSubscription()))
	}
	return s.ClientStream.SendMsg(message)
}

func (s *instrumentedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if name := s.subscriptionName.Load(); err == nil && name != nil {
		s.metrics.recordResponse(*name)
	}
	return err
}
