package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
)

var errAllSubscriptionsDeleted = errors.New("none of the Pub/Sub subscriptions exists any more")

// runConsumer consumes messages until ctx is canceled. After event_types changes, it reads both the
// replaced Pub/Sub subscription, which holds the backlog, and the current one, which receives new events.
func (c *consumer) runConsumer(ctx context.Context, args []string) error {
	id, names, err := parseArguments(args)
	if err != nil {
		return err
	}
	lookupNames := func(context.Context) ([]string, error) { return nil, nil }
	if id == "" {
		slog.Warn("without the subscription's id, a change of event types needs a restart with the new names")
	} else {
		resolver, err := newNameResolver(id)
		if err != nil {
			return err
		}
		lookupNames = resolver.getNames
	}
	currentNames, err := lookupNames(ctx)
	if err != nil {
		return err
	}
	names = append(names, currentNames...)
	client, err := pubsub.NewClient(ctx, strings.Split(names[0], "/")[1],
		option.WithGRPCDialOption(grpc.WithChainStreamInterceptor(c.metrics.interceptStream)))
	if err != nil {
		return err
	}
	defer client.Close()
	return c.runReaders(ctx, client, names, lookupNames)
}

// runReaders starts a reader for each new name. A reader stops only when its Pub/Sub subscription is deleted, so a name that is no
// longer listed still drains.
func (c *consumer) runReaders(ctx context.Context, client *pubsub.Client, names []string, lookupNames func(context.Context) ([]string, error)) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type readerResult struct {
		name string
		err  error
	}
	activeNames, results := map[string]bool{}, make(chan readerResult)
	startReader := func(name string) {
		activeNames[name] = true
		slog.Info("reading", "subscription", name)
		readers.Go(func() {
			select {
			case results <- readerResult{name, c.readSubscription(ctx, client.Subscriber(name))}:
			case <-ctx.Done():
			}
		})
	}
	for {
		for _, name := range names {
			if !activeNames[name] {
				startReader(name)
			}
		}
		names = nil
		select {
		case <-ctx.Done():
			return nil
		case result := <-results:
			if result.err != nil {
				return result.err
			}
			delete(activeNames, result.name)
		case <-time.After(c.pollInterval):
			var err error
			names, err = lookupNames(ctx)
			if len(activeNames) == 0 && len(names) == 0 && (err == nil || errors.Is(err, errNotFound)) {
				return errAllSubscriptionsDeleted
			}
			if err != nil && ctx.Err() == nil {
				slog.Warn("couldn't look for new Pub/Sub subscriptions; trying again", "reason", err)
			}
		}
	}
}
