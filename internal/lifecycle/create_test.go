package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func newCreation(desiredSettings webhook.Settings) Creation {
	return Creation{OrganizationID: organizationID, DesiredSettings: desiredSettings}
}

func TestCreate_ConvergesOrReportsOutcome(t *testing.T) {
	connectionErr := errors.New("the response was lost")
	for name, c := range map[string]struct {
		setUpAPI                                func(f *fakeAPI)
		expectedTexts                           []string
		expectedServerCount, expectedStateCount int
	}{
		"a healthy receiver": {func(*fakeAPI) {}, nil, 1, 1},
		"a receiver that starts after four minutes": {func(f *fakeAPI) {
			getOutageError := newTransientFault(4*time.Minute, newChallengeError("unreachable", 0))
			f.getChallengeError = func(string) error { return getOutageError() }
		}, nil, 1, 1},
		"a server that is busy for a minute": {func(f *fakeAPI) {
			f.errorsByCall["verify"] = newTransientFault(time.Minute, newProblemError(409, `"type": "busy"`))
		}, nil, 1, 1},
		"a persistent wrong-status error": {func(f *fakeAPI) {
			f.errorsByCall["verify"] = newPersistentFault(newProblemError(409, `"type": "wrong-status"`))
		}, []string{"409", "nothing is left behind"}, 0, 0},
		"an incorrect challenge response": {func(f *fakeAPI) {
			f.getChallengeError = func(string) error { return newChallengeError("wrong_challenge", 200) }
		},
			[]string{"3 times", "data.challenge", "enabled = false"}, 0, 0},
		"a rejected token": {func(f *fakeAPI) { f.getChallengeError = func(string) error { return newChallengeError("status", 403) } },
			[]string{"hooks.example.com", "the timeout for retrying that host ran out", "delivery service account", "nothing is left behind"}, 0, 0},
		"a failed rollback": {func(f *fakeAPI) {
			f.errorsByCall["verify"], f.errorsByCall["delete"] = newPersistentFault(newProblemError(500, "")), newPersistentFault(newProblemError(500, ""))
		}, []string{"tainted"}, 1, 1},
		"an unreadable response": {func(f *fakeAPI) {
			f.errorsByCall["response"] = newPersistentFault(&client.UnreadableError{Field: "status"})
		}, []string{"its status", "tainted"}, 1, 1},
		"a lost response": {func(f *fakeAPI) { f.errorsByCall["response"] = newPersistentFault(connectionErr) }, []string{"outcome is unknown", "import {"}, 1, 0},
		"a lost request": {func(f *fakeAPI) {
			f.errorsByCall["create"] = newPersistentFault(&client.UnknownOutcomeError{Cause: connectionErr})
		},
			[]string{"No identical subscription exists", "creates no second one"}, 0, 0},
		"a lost response and no list": {func(f *fakeAPI) {
			f.errorsByCall["response"] = func() error {
				f.errorsByCall["list"] = newPersistentFault(connectionErr)
				return connectionErr
			}
		}, []string{"couldn't be listed either"}, 1, 0},
		"a duplicate": {func(f *fakeAPI) { f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusDisabled) }, []string{"identical", "import {", "allow_duplicate"}, 1, 0},
		"a duplicate that can't be read": {func(f *fakeAPI) {
			f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusActive)
			f.errorsByCall["get"] = newPersistentFault(connectionErr)
		}, []string{"identical"}, 1, 0},
		"a duplicate, after a transient 403": {func(f *fakeAPI) {
			f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusActive)
			f.errorsByCall["list"] = newTransientFault(latency*2, newProblemError(403, ""))
		}, []string{"identical"}, 1, 0},
		"a persistent outage": {func(f *fakeAPI) { f.errorsByCall["list"] = newPersistentFault(newProblemError(503, "")) }, []string{"503", "Nothing was created"}, 0, 0},
		"another address":     {func(f *fakeAPI) { f.seedSubscription(newPushSettings(secondReceiverURL), webhooksv1.StatusActive) }, nil, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				c.setUpAPI(f)
				result, err := m.CreateSubscription(newOperationContext(t), newCreation(newPushSettings(receiverURL)))
				assertError(t, err, c.expectedTexts...)
				if len(f.rows) != c.expectedServerCount || (result.Subscription != nil) != (c.expectedStateCount == 1) {
					t.Fatalf("%d on the server and %v for state, expected %d and %d", len(f.rows), result.Subscription, c.expectedServerCount, c.expectedStateCount)
				}
				if err == nil && result.Subscription.Status != webhooksv1.StatusActive {
					t.Fatalf("the status is %s, expected active", result.Subscription.Status)
				}
			})
		})
	}
}

func TestCreate_FindsDuplicateDespiteUnreadableRow(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		f.seedSubscription(withEventTypes(newPushSettings(secondReceiverURL)), webhooksv1.StatusActive)
		f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusActive)
		_, err := m.CreateSubscription(newOperationContext(t), newCreation(newPushSettings(receiverURL)))
		assertError(t, err, "is identical to subscription")
		result, err := m.CreateSubscription(newOperationContext(t), newCreation(newPushSettings(secondReceiverURL)))
		assertError(t, err)
		if actual := listSummaries(result.Warnings); actual != "Not checked for an identical subscription" {
			t.Fatalf("the warnings are %q", actual)
		}
	})
}

func TestCreate_NeedsAllowDuplicateIfListIsDenied(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		f.errorsByCall["list"] = newPersistentFault(newProblemError(403, ""))
		creation := newCreation(newPullSettings())
		_, err := m.CreateSubscription(newOperationContext(t), creation)
		assertError(t, err, "403", "Nothing was created", "allow_duplicate = true")
		creation.AllowDuplicate = true
		if _, err = m.CreateSubscription(newOperationContext(t), creation); err != nil || len(f.rows) != 1 {
			t.Fatalf("%v and %d subscriptions, expected no error and 1", err, len(f.rows))
		}
	})
}

// runWithTenWorkers runs operations with Terraform's default parallelism, and returns the failure count.
func runWithTenWorkers(operationCount int, runOperation func(i int) error) int {
	var workers errgroup.Group
	workers.SetLimit(10)
	var failureCount atomic.Int64
	for i := range operationCount {
		workers.Go(func() error {
			if runOperation(i) != nil {
				failureCount.Add(1)
			}
			return nil
		})
	}
	_ = workers.Wait()
	return int(failureCount.Load())
}

func TestCreate_RejectsDuplicatesInOneApply(t *testing.T) {
	for allowDuplicate, expected := range map[bool]int{false: 1, true: 10} {
		runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
			runWithTenWorkers(10, func(int) error {
				_, err := m.CreateSubscription(newOperationContext(t), Creation{OrganizationID: organizationID, DesiredSettings: newPushSettings(receiverURL), AllowDuplicate: allowDuplicate})
				return err
			})
			if len(f.rows) != expected {
				t.Fatalf("with allow_duplicate %t there are %d subscriptions, expected %d", allowDuplicate, len(f.rows), expected)
			}
		})
	}
}

func TestCreate_IgnoresExpiredListing(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		_, err := m.CreateSubscription(newOperationContext(t), newCreation(newPullSettings()))
		assertError(t, err)
		f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusActive)
		time.Sleep(11 * time.Second)
		_, err = m.CreateSubscription(newOperationContext(t), newCreation(newPushSettings(receiverURL)))
		assertError(t, err, "identical", "import {")
	})
}

// The offset loop starts the concurrent write at each stage of the create, including the create's last read.
func TestCreate_RaceWithDuplicateRemovalPreservesOneSubscription(t *testing.T) {
	for name, removeDuplicate := range map[string]func(context.Context, *Manager, webhook.Ref){
		"a delete": func(ctx context.Context, m *Manager, ref webhook.Ref) {
			_, _ = m.DeleteSubscription(ctx, Deletion{Ref: ref}, time.Minute)
		},
		"a forced delete": func(ctx context.Context, m *Manager, ref webhook.Ref) {
			_, _ = m.DeleteSubscription(ctx, newForcedDeletion(ref), time.Minute)
		},
		"an edit": func(ctx context.Context, m *Manager, ref webhook.Ref) {
			change := Change{Ref: ref, PriorSettings: newPushSettings(receiverURL), DesiredSettings: newPushSettings(secondReceiverURL)}
			if endUpdate, err := m.run.BeginUpdate(change, false); err == nil {
				defer endUpdate()
				_, _ = m.UpdateSubscription(ctx, change)
			}
		},
	} {
		outcomes := map[bool]bool{}
		for offset := time.Duration(0); offset < 10*latency; offset += latency / 3 {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				existingRef, ctx := f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusActive), newOperationContext(t)
				var writeGroup sync.WaitGroup
				writeGroup.Go(func() {
					time.Sleep(offset)
					removeDuplicate(ctx, m, existingRef)
				})
				time.Sleep(4 * latency)
				_, _ = m.CreateSubscription(ctx, newCreation(newPushSettings(receiverURL)))
				writeGroup.Wait()
				matchingRows := slices.DeleteFunc(f.rows, func(row *webhooksv1.Subscription) bool { return row.URL != receiverURL })
				if len(matchingRows) != 1 {
					t.Fatalf("%s after %s: %d subscriptions have receiverURL, expected 1", name, offset, len(matchingRows))
				}
				outcomes[matchingRows[0].ID == existingRef.ID] = true
			})
		}
		if len(outcomes) != 2 {
			t.Errorf("%s: the race had the same outcome at every offset", name)
		}
	}
}

func TestCreate_SharesTimeoutOfUnreachableHost(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		unreachableErr := newChallengeError("unreachable", 0)
		f.getChallengeError = func(address string) error {
			if strings.HasPrefix(address, receiverURL) && !strings.HasSuffix(address, "/99") {
				return unreachableErr
			}
			return nil
		}
		startedAt := time.Now()
		failureCount := runWithTenWorkers(110, func(i int) error {
			address := fmt.Sprint(receiverURL, "/", i)
			if i >= 100 {
				address = fmt.Sprint(secondReceiverURL, "/", i)
			}
			if i == 99 {
				time.Sleep(time.Second) // An earlier success would reset the host's shared timeout.
			}
			_, err := m.CreateSubscription(newOperationContext(t), newCreation(newPushSettings(address)))
			return err
		})
		if elapsed := time.Since(startedAt); failureCount != 99 || len(f.rows) != 11 || elapsed < transport.DefaultTimeout || elapsed > transport.DefaultTimeout+30*time.Second {
			t.Fatalf("%d creates failed and %d subscriptions exist, after %s", failureCount, len(f.rows), elapsed)
		}
	})
}

func TestCreate_AcceptsAllowDuplicateOnEitherResource(t *testing.T) {
	for offset := time.Duration(0); offset < 16*latency; offset += latency / 2 {
		runWithFakeAPI(t, func(t *testing.T, _ *fakeAPI, m *Manager) {
			failureCount := runWithTenWorkers(2, func(i int) error {
				time.Sleep([]time.Duration{8 * latency, offset}[i])
				_, err := m.CreateSubscription(newOperationContext(t), Creation{OrganizationID: organizationID, DesiredSettings: newPushSettings(receiverURL), AllowDuplicate: i == 0})
				return err
			})
			if failureCount > 0 {
				t.Fatalf("a create with the start offset %s was rejected", offset)
			}
		})
	}
}
