package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
)

const (
	testUUID            = "aaaaaaaa-0000-4000-8000-000000000001"
	topicName           = "projects/p/topics/events"
	oldSubscriptionName = "projects/p/subscriptions/old"
	newSubscriptionName = "projects/p/subscriptions/new"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startFakeServers starts Google's fake Pub/Sub, and an API that responds with status and body.
func startFakeServers(t *testing.T, status int, body string) *pstest.Server {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}))
	t.Cleanup(api.Close)
	pubsub := pstest.NewServerWithAddress("127.0.0.1:0")
	t.Cleanup(func() { _ = pubsub.Close() })
	t.Setenv("PUBSUB_EMULATOR_HOST", pubsub.Addr)
	t.Setenv("MOONITORING_ENDPOINT", api.URL)
	t.Setenv("MOONITORING_ORGANIZATION_ID", testUUID)
	t.Setenv("MOONITORING_ACCESS_TOKEN", "token")
	return pubsub
}

func TestRunConsumer_RetriesEventAfterHandlerError(t *testing.T) {
	pubsub := startFakeServers(t, http.StatusOK, fmt.Sprintf(`{"subscription_name": %q}`, newSubscriptionName))
	requireValue(pubsub.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: topicName}))
	requireValue(pubsub.GServer.CreateSubscription(t.Context(), &pubsubpb.Subscription{Name: newSubscriptionName, Topic: topicName, AckDeadlineSeconds: 10}))
	pubsub.Publish(topicName, []byte(`{"id": "e1"}`), nil)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	callCount := 0
	c := newConsumer(func(context.Context, event) error {
		callCount++
		if callCount == 1 {
			return errors.New("the database is down")
		}
		cancel()
		return nil
	})
	if err := c.runConsumer(ctx, []string{testUUID}); err != nil || callCount != 2 {
		t.Errorf("run returned %v after %d handler calls, expected nil after 2", err, callCount)
	}
}

func TestRunConsumer_RejectsUnreadableSubscriptions(t *testing.T) {
	startFakeServers(t, http.StatusNotFound, "")
	for args, expected := range map[string]string{
		"":       "give the subscription's id",
		testUUID: errNotFound.Error(),
		"herd":   "nor of the form",
		oldSubscriptionName + "," + newSubscriptionName:           "nor of the form",
		oldSubscriptionName + "\n" + newSubscriptionName + "\r\n": errAllSubscriptionsDeleted.Error(),
	} {
		c := newConsumer(printEvent)
		c.pollInterval = 10 * time.Millisecond
		if err := c.runConsumer(t.Context(), []string{args}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", args, err, expected)
		}
	}
}

// system_version retains the name of a deleted Pub/Sub subscription, and runReaders starts a reader for each returned name.
func TestGetNames_ReturnsReplacedNameOnce(t *testing.T) {
	startFakeServers(t, http.StatusOK, fmt.Sprintf(`{"subscription_name": %q, "system_version": {"previous": [%q]}}`, newSubscriptionName, oldSubscriptionName))
	resolver := requireValue(newNameResolver(testUUID))
	for _, expected := range [][]string{{newSubscriptionName, oldSubscriptionName}, {newSubscriptionName}} {
		if names, err := resolver.getNames(t.Context()); err != nil || !slices.Equal(names, expected) {
			t.Errorf("got %v and %v, expected %v", names, err, expected)
		}
	}
}

func TestHandleEventOnce_SkipsDuplicateID(t *testing.T) {
	var handledIDs []string
	c := newConsumer(func(_ context.Context, e event) error {
		handledIDs = append(handledIDs, e.ID)
		return nil
	})
	for _, id := range []string{"a", "b", "a"} {
		if err := c.handleEventOnce(t.Context(), []byte(`{"id":"`+id+`"}`)); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(handledIDs, []string{"a", "b"}) {
		t.Errorf("handled %v, expected a and b once each", handledIDs)
	}
}
