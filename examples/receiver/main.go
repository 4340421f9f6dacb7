// Receiver is a push receiver for Moonitoring's webhooks. Copy this directory, and
// implement your event handler in storeEvent.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// pushTimeout is Pub/Sub's response timeout.
const pushTimeout = 10 * time.Second

func main() {
	var s settings
	_ = s.newFlagSet().Parse(os.Args[1:]) // With flag.ExitOnError, Parse exits on an error.
	if err := runServer(s); err != nil {
		fmt.Fprintln(os.Stderr, "receiver:", err)
		os.Exit(1)
	}
}

func runServer(s settings) error {
	ctx, stopSignalHandling := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopSignalHandling()

	handler, err := newReceiver(s, addHandledLogging(s.handledLogPath, storeEvent))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.listenAddress)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr())

	server := &http.Server{Handler: handler, ReadTimeout: pushTimeout, IdleTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
		return err
	}
	// Shut down gracefully, so that in-flight deliveries get a response and Pub/Sub doesn't retry them.
	shutdownCtx, cancel := context.WithTimeout(context.Background(), pushTimeout)
	defer cancel()
	return server.Shutdown(shutdownCtx)
}

// addHandledLogging wraps handleEvent to append each handled event's ID to the file at path, unless path is empty.
// Only tests read the file.
func addHandledLogging(path string, handleEvent func(context.Context, event) error) func(context.Context, event) error {
	return func(ctx context.Context, e event) error {
		if err := handleEvent(ctx, e); err != nil || path == "" {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(file, e.ID)
		return errors.Join(err, file.Close())
	}
}

// storeEvent is a placeholder for the write to your database or queue. An error causes a retry.
// storeEvent also receives challenges. Store them too, so that a challenge fails while the database or queue is unavailable.
func storeEvent(_ context.Context, e event) error {
	slog.Info("event", "id", e.ID, "type", e.Type, "data", string(e.Data))
	return nil
}
