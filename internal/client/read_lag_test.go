package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// replica simulates a lagging read replica with one subscription, which is readable from readableAt and listed from listedAt.
type replica struct {
	readableAt, listedAt time.Time
	isAccessRevoked      bool
	fullListingCount     int
}

func getTimeAfter(d time.Duration) time.Time { return time.Now().Add(d) }

const infiniteDelay = 1000 * time.Hour

func (p *replica) handleRequest(w http.ResponseWriter, r *http.Request) {
	isList := path.Base(r.URL.Path) == "subscriptions"
	if isList && r.Method == http.MethodGet && r.URL.Query().Get("limit") != "1" {
		p.fullListingCount++
	}
	switch {
	case p.isAccessRevoked, !isList && time.Now().Before(p.readableAt):
		writeJSON(w, http.StatusNotFound, jsonObject{})
	case !isList, r.Method == http.MethodPost:
		writeJSON(w, http.StatusOK, pushRow)
	case time.Now().Before(p.listedAt):
		writeJSON(w, http.StatusOK, newPage())
	default:
		writeJSON(w, http.StatusOK, newPage(pushRow))
	}
}

func TestNotFound_RequiresProofOfDeletion(t *testing.T) {
	for name, test := range map[string]struct {
		readLag, listLag time.Duration
		isCreated        bool
		expected         string
	}{
		"neither read nor listed":      {infiniteDelay, infiniteDelay, false, "doesn't exist"},
		"listed, and read soon":        {20 * time.Second, 0, false, "<nil>"},
		"listed, and never read":       {infiniteDelay, 0, false, "list shows it"},
		"just created, read soon":      {20 * time.Second, infiniteDelay, true, "<nil>"},
		"just created, never readable": {infiniteDelay, infiniteDelay, true, "has just created it"},
	} {
		for operationName, sendRequest := range map[string]func(*testing.T, *client.Client) error{
			"read": func(t *testing.T, c *client.Client) error {
				return discardValue(c.GetSubscription(t.Context(), subscriptionRef))
			},
			"verify": func(t *testing.T, c *client.Client) error {
				return discardValue(c.VerifySubscription(t.Context(), subscriptionRef))
			},
			"delete": func(t *testing.T, c *client.Client) error {
				ctx, cancel := transport.WithDefaultTimeout(t.Context())
				defer cancel()
				return transport.RetryWithBackoff(ctx, func() error { return c.DeleteSubscription(ctx, subscriptionRef) })
			},
		} {
			t.Run(name+"/"+operationName, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					c := newClientWithHandler((&replica{readableAt: getTimeAfter(test.readLag), listedAt: getTimeAfter(test.listLag)}).handleRequest)
					if test.isCreated {
						createSubscription(t, c)
					}
					if err := sendRequest(t, c); !strings.Contains(fmt.Sprint(err), test.expected) {
						t.Errorf("got %v, expected %q", err, test.expected)
					}
					time.Sleep(time.Second) // A shared listing may still be running after the request's timeout.
				})
			})
		}
	}
}

func discardValue[T any](_ T, err error) error { return err }

func createSubscription(t *testing.T, c *client.Client) {
	t.Helper()
	if _, err := c.CreateSubscription(t.Context(), subscriptionRef.OrganizationID, webhook.Settings{}); err != nil {
		t.Fatal(err)
	}
}

func TestNotFound_SharesOneListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &replica{readableAt: getTimeAfter(infiniteDelay)}
		c := newClientWithHandler(api.handleRequest)
		readSubscription := func(i int) error {
			return discardValue(c.GetSubscription(t.Context(), webhook.Ref{OrganizationID: subscriptionRef.OrganizationID, ID: fmt.Sprint(i)}))
		}
		for i := range 500 {
			if err := readSubscription(i); !errors.Is(err, client.ErrSubscriptionDeleted) {
				t.Fatal(err)
			}
		}
		// The 500 sequential reads span several cache lifetimes, so up to 10 listings are allowed.
		if api.fullListingCount > 10 {
			t.Errorf("got %d listings, expected at most 10", api.fullListingCount)
		}
		api.isAccessRevoked = true
		if err := readSubscription(0); !errors.As(err, new(*client.OrganizationError)) {
			t.Errorf("after access to the Organization is revoked, got %v", err)
		}
	})
}

func TestNotFound_IgnoresListingOlderThanCreate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &replica{readableAt: getTimeAfter(time.Second), listedAt: getTimeAfter(time.Second)}
		c := newClientWithHandler(api.handleRequest)
		_, _ = c.GetSubscription(t.Context(), webhook.Ref{OrganizationID: subscriptionRef.OrganizationID, ID: "deleted"})
		time.Sleep(time.Second)
		createSubscription(t, c)
		_, _ = c.GetSubscription(t.Context(), subscriptionRef)
		time.Sleep(6 * time.Second)
		api.readableAt = getTimeAfter(time.Second)
		if _, err := c.GetSubscription(t.Context(), subscriptionRef); err != nil {
			t.Error(err)
		}
	})
}

// The known version has status disabled, and the lagging replica returns status paused.
func TestRead_RetriesStaleResponse(t *testing.T) {
	writtenAt := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) // The time at which synctest's clock starts.
	preciseWrittenAt := writtenAt.Add(123456789)
	for name, test := range map[string]struct {
		knownUpdatedAt, replicaUpdatedAt any
		// The read starts after delay, and the replica is up to date after a further lag.
		delay, lag time.Duration
		expected   string
	}{
		"older":                      {writtenAt, writtenAt.Add(-time.Second), 0, 3 * time.Second, "disabled"},
		"older, with a long lag":     {writtenAt, writtenAt.Add(-time.Second), 10 * time.Minute, 2 * time.Minute, "disabled"},
		"older until the timeout":    {writtenAt, writtenAt.Add(-time.Second), 0, infiniteDelay, "its reads are lagging"},
		"older after a restore":      {writtenAt, writtenAt.Add(-time.Second), 2 * time.Hour, infiniteDelay, "paused"},
		"newer":                      {writtenAt, writtenAt.Add(time.Second), 0, infiniteDelay, "paused"},
		"same second":                {writtenAt, writtenAt, 0, 3 * time.Second, "disabled"},
		"same second, not lagging":   {writtenAt, writtenAt, 0, infiniteDelay, "paused"},
		"truncated to microseconds":  {preciseWrittenAt, preciseWrittenAt.Truncate(time.Microsecond), 0, infiniteDelay, "paused"},
		"no updated_at":              {writtenAt, nil, 0, 3 * time.Second, "disabled"},
		"no updated_at, not lagging": {writtenAt, nil, time.Minute, time.Second, "paused"},
	} {
		for _, variant := range []struct{ source, operationName string }{{"write", "get"}, {"write", "list"}, {"state", "get"}, {"state", "list"}} {
			t.Run(fmt.Sprint(name, variant), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					replicatedAt := getTimeAfter(test.delay + test.lag)
					c := newClientWithHandler(func(w http.ResponseWriter, r *http.Request) {
						response := withChanges(pushRow, jsonObject{"updated_at": test.knownUpdatedAt, "status": "disabled"})
						if r.Method == http.MethodGet && time.Now().Before(replicatedAt) {
							response = withChanges(pushRow, jsonObject{"updated_at": test.replicaUpdatedAt})
						}
						if path.Base(r.URL.Path) == "subscriptions" {
							response = newPage(response)
						}
						writeJSON(w, http.StatusOK, response)
					})
					if variant.source == "state" {
						c.RecordVersion(subscriptionRef, client.Version{UpdatedAt: test.knownUpdatedAt.(time.Time), Status: "disabled"})
					} else if _, err := c.DisableSubscription(t.Context(), subscriptionRef); err != nil {
						t.Fatal(err)
					}
					time.Sleep(test.delay)
					if actual := readStatus(t, c, variant.operationName); !strings.Contains(actual, test.expected) {
						t.Errorf("got %s, expected %s", actual, test.expected)
					}
				})
			})
		}
	}
}

func TestRead_IsNotRepeatedForConcurrentWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readCount atomic.Int64
		c := newClientWithHandler(func(w http.ResponseWriter, r *http.Request) {
			response := withChanges(pushRow, jsonObject{"updated_at": time.Now()})
			if r.Method == http.MethodGet {
				readCount.Add(1)
				time.Sleep(time.Second)
			}
			writeJSON(w, http.StatusOK, response)
		})
		time.AfterFunc(time.Second/2, func() { _, _ = c.VerifySubscription(t.Context(), subscriptionRef) })
		if _, err := c.GetSubscription(t.Context(), subscriptionRef); err != nil || readCount.Load() != 1 {
			t.Errorf("got %v after %d reads, expected one successful read", err, readCount.Load())
		}
	})
}

// readStatus returns the subscription's status, or the error's message.
func readStatus(t *testing.T, c *client.Client, operationName string) string {
	if operationName == "get" {
		subscription, err := c.GetSubscription(t.Context(), subscriptionRef)
		if err != nil {
			return err.Error()
		}
		return string(subscription.Status)
	}
	listedSubscriptions, err := client.CollectAll(c.ListSubscriptions(t.Context(), subscriptionRef.OrganizationID, client.SubscriptionFilter{}))
	if err != nil {
		return err.Error()
	}
	return string(listedSubscriptions[0].Status)
}

func TestNotFound_RetriesWithinReadLagOfRecordedVersion(t *testing.T) {
	for age, expected := range map[time.Duration]string{time.Second: "paused", time.Minute: "doesn't exist"} {
		synctest.Test(t, func(t *testing.T) {
			updatedAt := getTimeAfter(-age)
			c := newClientWithHandler((&replica{readableAt: getTimeAfter(2 * time.Second), listedAt: getTimeAfter(2 * time.Second)}).handleRequest)
			c.RecordVersion(subscriptionRef, client.Version{UpdatedAt: updatedAt})
			if actual := readStatus(t, c, "get"); !strings.Contains(actual, expected) {
				t.Errorf("written %s ago: got %s, expected %s", age, actual, expected)
			}
		})
	}
}

func TestGetServerTime_UsesLastValidDateHeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		futureTime := getTimeAfter(240 * time.Hour)
		var date string
		c := newClientWithHandler(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", date)
			writeJSON(w, http.StatusOK, pushRow)
		})
		for _, step := range []struct {
			date     string
			expected time.Time
		}{{"", time.Now()}, {futureTime.UTC().Format(http.TimeFormat), futureTime}, {"", futureTime}, {"soon", futureTime}} {
			date = step.date
			_, _ = c.GetSubscription(t.Context(), subscriptionRef)
			if c.GetServerTime().Sub(step.expected).Abs() > client.MaxClockError {
				t.Errorf("after the Date header %q, the server time is %v, expected %v", date, c.GetServerTime(), step.expected)
			}
		}
	})
}
