package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const testDrainTime = 12 * time.Minute

func newForcedDeletion(ref webhook.Ref) Deletion {
	return Deletion{Ref: ref, Force: diagnostic.Force{IsEnabled: true, SubscriptionID: ref.ID}}
}

// seedDeletion adds a subscription that was verified an hour ago, and returns its unforced Deletion.
func (f *fakeAPI) seedDeletion(settings webhook.Settings, status webhooksv1.Status) Deletion {
	ref := f.seedSubscription(settings, status)
	verifiedAt := time.Now().Add(-time.Hour)
	f.rows[len(f.rows)-1].VerifiedAt = verifiedAt
	return Deletion{Ref: ref, Force: diagnostic.Force{SubscriptionID: ref.ID}, PriorSettings: settings, PriorStatus: status, PriorVerifiedAt: verifiedAt}
}

func TestDelete_AllowsOnlyActivePushWithoutFailures(t *testing.T) {
	for _, settings := range []webhook.Settings{newPushSettings(receiverURL), newPullSettings()} {
		for _, status := range []webhooksv1.Status{"active", "paused", "disabled", "pending_verification", "quarantined"} {
			isActivePush := status == webhooksv1.StatusActive && settings.URL != ""
			for name, c := range map[string]struct {
				setUpTest    func(*fakeAPI)
				isRejected   bool
				expectedText string
			}{
				"no failed delivery": {func(*fakeAPI) {}, !isActivePush, "may hold"},
				"failed deliveries":  {func(f *fakeAPI) { f.getFailureCount = func() int { return 7 } }, true, "7 failed deliveries"},
				"list error":         {func(f *fakeAPI) { f.errorsByCall["failures"] = newPersistentFault(newProblemError(400, "")) }, true, "can't be checked"},
			} {
				t.Run(fmt.Sprint(settings.GetKind(), " ", status, " ", name), func(t *testing.T) {
					runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
						deletion := f.seedDeletion(settings, status)
						c.setUpTest(f)
						var expectedTexts []string
						if c.isRejected {
							expectedTexts = []string{c.expectedText, "Nothing was deleted", "MOONITORING_FORCE_DESTROY_IDS=" + deletion.Ref.ID}
						}
						_, err := m.PlanDelete(t.Context(), deletion)
						assertError(t, err, expectedTexts...)
						_, err = m.DeleteSubscription(t.Context(), deletion, time.Minute)
						assertError(t, err, expectedTexts...)
						if c.isRejected {
							planWarnings, _ := m.PlanDelete(t.Context(), newForcedDeletion(deletion.Ref))
							applyWarnings, err := m.DeleteSubscription(t.Context(), newForcedDeletion(deletion.Ref), time.Minute)
							assertError(t, err)
							expected := fmt.Sprintf("Undelivered events of subscription %s will be lost; Undelivered events of subscription %[1]s are lost", deletion.Ref.ID)
							if actual := listSummaries(planWarnings, applyWarnings); actual != expected {
								t.Fatalf("the forced delete's warnings are %q", actual)
							}
						}
						if len(f.rows) != 0 {
							t.Fatal("the subscription wasn't deleted")
						}
					})
				})
			}
		}
	}
}

func TestDelete_WaitsForDrainTime(t *testing.T) {
	failChallengesAfter := func(delay time.Duration) func(string) error {
		startTime := time.Now()
		return func(string) error {
			if time.Since(startTime) < delay {
				return nil
			}
			return newChallengeError("status", 503)
		}
	}
	for name, c := range map[string]struct {
		setUpTest        func(*fakeAPI, *Manager, *Deletion, context.CancelFunc)
		expectedDuration time.Duration
		expectedTexts    []string
	}{
		"healthy": {func(*fakeAPI, *Manager, *Deletion, context.CancelFunc) {}, testDrainTime, nil},
		"forced":  {func(_ *fakeAPI, _ *Manager, d *Deletion, _ context.CancelFunc) { d.Force.IsEnabled = true }, 0, nil},
		"never active, after a failed create": {func(f *fakeAPI, _ *Manager, d *Deletion, _ context.CancelFunc) {
			f.rows[0].Status, f.rows[0].VerifiedAt, d.PriorStatus, d.HasFailedCreate = "pending_verification", time.Time{}, "pending_verification", true
		}, 0, nil},
		"never active, imported": {func(f *fakeAPI, _ *Manager, d *Deletion, _ context.CancelFunc) {
			f.rows[0].Status, f.rows[0].VerifiedAt, d.PriorStatus = "pending_verification", time.Time{}, "pending_verification"
		}, 0, []string{"may hold undelivered events", "enabled = true"}},
		"active after a failed create": {func(_ *fakeAPI, _ *Manager, d *Deletion, _ context.CancelFunc) { d.HasFailedCreate = true }, testDrainTime, nil},
		"disabled during the wait": {func(f *fakeAPI, _ *Manager, d *Deletion, _ context.CancelFunc) {
			ref := d.Ref
			time.AfterFunc(time.Minute, func() { _, _ = f.DisableSubscription(context.Background(), ref) })
		}, testDrainTime, []string{"because it is disabled"}},
		"resumed since the plan": {func(_ *fakeAPI, _ *Manager, d *Deletion, _ context.CancelFunc) { d.PriorStatus = "paused" }, testDrainTime, nil},
		"receiver is unavailable": {func(f *fakeAPI, _ *Manager, _ *Deletion, _ context.CancelFunc) {
			f.getChallengeError = failChallengesAfter(0)
		}, 0, []string{"didn't pass a challenge"}},
		"receiver stops during the wait": {func(f *fakeAPI, _ *Manager, _ *Deletion, _ context.CancelFunc) {
			f.getChallengeError = failChallengesAfter(time.Minute)
		}, testDrainTime, []string{"didn't pass a challenge"}},
		"event fails at the end of the drain time": {func(f *fakeAPI, _ *Manager, _ *Deletion, _ context.CancelFunc) {
			startTime := time.Now()
			f.getFailureCount = func() int { return int(time.Since(startTime) / testDrainTime) }
		}, testDrainTime, []string{"1 failed delivery"}},
		"redelivery during the wait": {func(_ *fakeAPI, m *Manager, d *Deletion, _ context.CancelFunc) {
			ref := d.Ref
			time.AfterFunc(time.Minute, func() { m.RecordActivity(ref) })
		}, testDrainTime + time.Minute, nil},
		"redelivery during the last check": {func(_ *fakeAPI, m *Manager, d *Deletion, _ context.CancelFunc) {
			ref := d.Ref
			time.AfterFunc(testDrainTime+latency/2, func() { m.RecordActivity(ref) })
		}, testDrainTime + transport.DefaultTimeout, []string{"timeout ran out during the wait"}},
		"create during the wait": {func(_ *fakeAPI, m *Manager, _ *Deletion, _ context.CancelFunc) {
			time.AfterFunc(time.Minute, func() {
				_, _ = m.CreateSubscription(context.Background(), newCreation(newPushSettings(secondReceiverURL)))
			})
		}, testDrainTime + time.Minute, nil},
		"interrupt": {func(_ *fakeAPI, _ *Manager, _ *Deletion, cancel context.CancelFunc) {
			time.AfterFunc(time.Minute, cancel)
		}, time.Minute, []string{"interrupted", "Nothing was deleted"}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				m.options.DrainTime = testDrainTime
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				deletion, startTime := f.seedDeletion(newPushSettings(receiverURL), "active"), time.Now()
				c.setUpTest(f, m, &deletion, cancel)
				_, err := m.DeleteSubscription(ctx, deletion, transport.DefaultTimeout)
				assertError(t, err, c.expectedTexts...)
				isDeleted := len(f.rows) == 0 || f.rows[0].ID != deletion.Ref.ID
				if elapsed := time.Since(startTime); elapsed < c.expectedDuration || elapsed > c.expectedDuration+time.Second || isDeleted != (err == nil) {
					t.Fatalf("deleted: %t, after %s; expected %s", isDeleted, elapsed, c.expectedDuration)
				}
			})
		})
	}
}

func TestDelete_SharesWaitAcrossRun(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		const subscriptionCount, workerCount = 100, 10
		m.options.DrainTime = testDrainTime
		deletions := make(chan Deletion, subscriptionCount)
		for range subscriptionCount {
			deletions <- f.seedDeletion(newPushSettings(receiverURL), "active")
		}
		close(deletions)
		startTime := time.Now()
		var workers sync.WaitGroup
		for range workerCount {
			workers.Go(func() {
				for deletion := range deletions {
					if _, err := m.DeleteSubscription(t.Context(), deletion, time.Minute); err != nil {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
		if elapsed := time.Since(startTime); elapsed < testDrainTime || elapsed > testDrainTime+2*time.Second {
			t.Errorf("the deletes took %s, expected one drain time", elapsed)
		}
	})
}

func TestDelete_RejectsDestroyBeforeCreateReplacement(t *testing.T) {
	for name, c := range map[string]struct {
		editDeletion  func(*Deletion, *webhooksv1.Subscription)
		expectedTexts []string
	}{
		"same Organization":    {func(*Deletion, *webhooksv1.Subscription) {}, []string{"create_before_destroy = true", "allow_duplicate = true", "Nothing was deleted"}},
		"tainted":              {func(d *Deletion, _ *webhooksv1.Subscription) { d.IsTainted = true }, []string{"terraform untaint"}},
		"unknown Organization": {func(d *Deletion, _ *webhooksv1.Subscription) { d.Successor.OrganizationID = "" }, []string{"create_before_destroy"}},
		"another Organization": {func(d *Deletion, _ *webhooksv1.Subscription) { d.Successor.OrganizationID = "p" }, nil},
		"forced":               {func(d *Deletion, _ *webhooksv1.Subscription) { d.Force.IsEnabled = true }, nil},
		"tainted and never active": {func(d *Deletion, row *webhooksv1.Subscription) {
			row.Status, row.VerifiedAt, d.PriorStatus, d.IsTainted = "pending_verification", time.Time{}, "pending_verification", true
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				deletion := f.seedDeletion(newPushSettings(receiverURL), "active")
				deletion.Successor = new(newCreation(newPushSettings(receiverURL)))
				c.editDeletion(&deletion, f.rows[0])
				_, err := m.DeleteSubscription(t.Context(), deletion, time.Minute)
				assertError(t, err, c.expectedTexts...)
				if (len(f.rows) == 0) != (err == nil) {
					t.Fatalf("%d subscriptions remain", len(f.rows))
				}
			})
		})
	}
}

func TestDelete_KeepsSubscriptionIfSuccessorCannotBeChecked(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		deletion := newForcedDeletion(f.seedSubscription(newPushSettings(receiverURL), webhooksv1.StatusActive))
		deletion.Successor = new(newCreation(newPullSettings()))
		f.errorsByCall["list"] = newPersistentFault(newProblemError(400, ""))
		_, err := m.DeleteSubscription(t.Context(), deletion, time.Minute)
		assertError(t, err, "check for an identical subscription failed", "Nothing was deleted", "allow_duplicate = true")

		deletion.Successor.AllowDuplicate = true
		_, err = m.DeleteSubscription(t.Context(), deletion, time.Minute)
		assertError(t, err)
	})
}
