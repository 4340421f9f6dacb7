// Consumer reads a pull subscription of Moonitoring's webhooks. Copy this directory, and
// implement your event handler in printEvent.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	c := newConsumer(printEvent)
	metricsAddress := flag.String("metrics", "", "serve Prometheus metrics on this address, such as 127.0.0.1:9464")
	flag.DurationVar(&c.pollInterval, "poll-interval", c.pollInterval, "interval between subscription lookups, and between retries after PermissionDenied")
	flag.Parse()

	ctx, stopSignalHandling := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := c.metrics.startServer(*metricsAddress)
	if err == nil {
		err = c.runConsumer(ctx, flag.Args())
	}
	stopSignalHandling()
	if err != nil {
		fmt.Fprintln(os.Stderr, "consumer:", err)
		os.Exit(1)
	}
}

// printEvent is a placeholder for your event handler. If it returns an error, Pub/Sub redelivers the message.
func printEvent(_ context.Context, e event) error {
	slog.Info("event", "id", e.ID, "type", e.Type, "data", string(e.Data))
	return nil
}
