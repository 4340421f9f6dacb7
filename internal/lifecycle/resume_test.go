package lifecycle

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// seedPausedSubscriptions adds subscriptionCount paused subscriptions to f, and returns copies of the rows.
func seedPausedSubscriptions(f *fakeAPI, subscriptionCount int) []*webhooksv1.Subscription {
	var listedSubscriptions []*webhooksv1.Subscription
	for i := range subscriptionCount {
		f.seedSubscription(newPushSettings(fmt.Sprint(receiverURL, "/", i)), "paused")
		listedSubscriptions = append(listedSubscriptions, new(*f.rows[i]))
	}
	return listedSubscriptions
}

// resumeSubscriptions resumes listedSubscriptions concurrently, and returns the duration of each successful resume and the failure
// count.
func resumeSubscriptions(ctx context.Context, m *Manager, listedSubscriptions []*webhooksv1.Subscription, retryTimeout time.Duration) (resumeDurations []time.Duration, failureCount int) {
	var mu sync.Mutex
	var workers sync.WaitGroup
	startTime := time.Now()
	for _, subscription := range listedSubscriptions {
		workers.Go(func() {
			_, err := m.ResumeSubscription(ctx, subscription, ratelimit.DefaultRate, retryTimeout)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failureCount++
			} else {
				resumeDurations = append(resumeDurations, time.Since(startTime))
			}
		})
	}
	workers.Wait()
	return resumeDurations, failureCount
}

func TestResume_RunsOnceWithConcurrentUpdateInAnyOrder(t *testing.T) {
	for _, isEnabled := range []bool{true, false} {
		for startOffset := -6 * latency; startOffset <= 6*latency; startOffset += latency / 2 {
			runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
				listedSubscription := seedPausedSubscriptions(f, 1)[0]
				priorSettings := webhook.ExtractSettings(listedSubscription)
				desiredSettings := priorSettings
				desiredSettings.Enabled = isEnabled
				var redeliveryGroup sync.WaitGroup
				redeliveryGroup.Go(func() {
					time.Sleep(startOffset)
					_, err := m.ResumeSubscription(t.Context(), listedSubscription, ratelimit.DefaultRate, time.Minute)
					assertError(t, err)
				})
				time.Sleep(-startOffset)
				result, err := m.UpdateSubscription(newOperationContext(t), Change{Ref: webhook.NewRef(listedSubscription), PriorSettings: priorSettings, PriorStatus: "paused", DesiredSettings: desiredSettings})
				redeliveryGroup.Wait()
				assertError(t, err)
				resumeCount := strings.Count(f.listWrites(), "resume")
				if f.rows[0].Status != desiredSettings.GetDesiredStatus() || result.Subscription.Status != desiredSettings.GetDesiredStatus() || resumeCount > 1 || len(result.Warnings) > 0 {
					t.Errorf("enabled = %t, offset %s: the status is %s after the writes %q, with the warnings %v", isEnabled, startOffset, f.rows[0].Status, f.listWrites(), result.Warnings)
				}
			})
		}
	}
}

func TestResume_PreservesConcurrentDisable(t *testing.T) {
	for name, disableDelay := range map[string]time.Duration{"since the listing": 0, "between attempts": 20 * time.Second} {
		runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
			listedSubscription := seedPausedSubscriptions(f, 1)[0]
			f.errorsByCall["resume"] = newTransientFault(time.Minute, newChallengeError("status", 503))
			time.AfterFunc(disableDelay, func() { _, _ = f.DisableSubscription(t.Context(), webhook.NewRef(listedSubscription)) })
			result, err := m.ResumeSubscription(t.Context(), listedSubscription, ratelimit.DefaultRate, time.Hour)
			if err != nil || result.Subscription.Status != "disabled" || f.rows[0].Status != "disabled" {
				t.Errorf("%s: the status is %s after the writes %q; the error is %v", name, f.rows[0].Status, f.listWrites(), err)
			}
		})
	}
}

func TestResume_FailingHostSharesTimeoutAndRetryLimit(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		listedSubscriptions, startTime := seedPausedSubscriptions(f, 300), time.Now()
		f.errorsByCall["resume"] = newPersistentFault(newChallengeError("status", 503))
		_, failureCount := resumeSubscriptions(t.Context(), m, listedSubscriptions, 5*time.Minute)
		if elapsed, attemptCount := time.Since(startTime), strings.Count(f.listWrites(), "resume"); failureCount != 300 || elapsed > 5*time.Minute+10*time.Second || attemptCount > 300+retryBurst+300*retriesPerSecond {
			t.Errorf("%d failed after %s and %d attempts", failureCount, elapsed, attemptCount)
		}
	})
}

func TestResume_FailingReceiversDoNotDelayOthers(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		listedSubscriptions, challengeErr := seedPausedSubscriptions(f, 200), newChallengeError("status", 503)
		f.getChallengeError = func(address string) error {
			if strings.ContainsAny(address[len(address)-1:], "02468") {
				return challengeErr
			}
			return nil
		}
		resumeDurations, failureCount := resumeSubscriptions(t.Context(), m, listedSubscriptions, 5*time.Minute)
		if failureCount != 100 || resumeDurations[99] > 6*time.Second {
			t.Errorf("%d resumes failed, and the last successful resume took %s", failureCount, resumeDurations[len(resumeDurations)-1])
		}
	})
}

func TestResume_SharesTimeoutWithUpdate(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		listedSubscriptions, startTime, challengeErr := seedPausedSubscriptions(f, 2), time.Now(), newChallengeError("status", 503)
		f.getChallengeError = func(address string) error { return map[string]error{listedSubscriptions[0].URL: challengeErr}[address] }
		settings := webhook.ExtractSettings(listedSubscriptions[0])
		_, err := m.UpdateSubscription(newOperationContext(t), Change{Ref: webhook.NewRef(listedSubscriptions[0]), PriorSettings: settings, PriorStatus: "paused", DesiredSettings: settings})
		assertError(t, err, "failed verification")
		// listedSubscriptions[1], on the same host, resumes successfully between the two failures of listedSubscriptions[0].
		_, healthyFailureCount := resumeSubscriptions(t.Context(), m, listedSubscriptions[1:], 5*time.Minute)
		_, failureCount := resumeSubscriptions(t.Context(), m, listedSubscriptions[:1], 5*time.Minute)
		if elapsed := time.Since(startTime); healthyFailureCount != 0 || failureCount != 1 || elapsed > 5*time.Minute+time.Second {
			t.Errorf("%d healthy and %d unhealthy subscriptions failed to resume, after %s", healthyFailureCount, failureCount, elapsed)
		}
	})
}

func TestUpdate_WarnsOfUnplannedResume(t *testing.T) {
	for _, isRedeliveryFirst := range []bool{false, true} {
		runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
			listedSubscription := seedPausedSubscriptions(f, 1)[0]
			f.getFailureCount = func() int { return 25 }
			if isRedeliveryFirst {
				resumeSubscriptions(t.Context(), m, []*webhooksv1.Subscription{listedSubscription}, time.Minute)
			}
			result, err := m.UpdateSubscription(newOperationContext(t), Change{Ref: webhook.NewRef(listedSubscription), PriorSettings: webhook.ExtractSettings(listedSubscription), PriorStatus: "active", DesiredSettings: newPushSettings(secondReceiverURL)})
			if err != nil || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Detail, "It has 25 failed deliveries") {
				t.Errorf("got the warnings %v and the error %v", result.Warnings, err)
			}
		})
	}
}

func TestUpdate_OmitsRedeliveryAdviceWithoutFailedDeliveries(t *testing.T) {
	runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
		warning := m.newUnplannedResumeWarning(newOperationContext(t), seedPausedSubscriptions(f, 1)[0])
		if !strings.HasSuffix(warning.Detail, "It has no failed delivery left to redeliver.") {
			t.Errorf("the warning is %q", warning.Detail)
		}
	})
}

func TestUpdate_FailingResumesShareOneTimeout(t *testing.T) {
	const workerCount = 10 // Terraform's default parallelism.
	for name, urlPattern := range map[string]string{"one host": "https://hooks.example.com/%d", "a host each": "https://c%d.example.com/in"} {
		runWithFakeAPI(t, func(t *testing.T, f *fakeAPI, m *Manager) {
			challengeErr, challengeErrors := newChallengeError("status", 503), map[string]error{}
			f.getChallengeError = func(url string) error { return challengeErrors[url] }
			changes := make(chan Change, 120)
			for i := range cap(changes) {
				settings := newPushSettings(fmt.Sprintf(urlPattern, i))
				if i%2 == 0 {
					challengeErrors[settings.URL] = challengeErr
				}
				changes <- Change{Ref: f.seedSubscription(settings, "paused"), PriorSettings: settings, PriorStatus: "paused", DesiredSettings: settings}
			}
			close(changes)
			startTime := time.Now()
			var workers sync.WaitGroup
			for range workerCount {
				workers.Go(func() {
					for change := range changes {
						_, err := m.UpdateSubscription(newOperationContext(t), change)
						if isFailing := challengeErrors[change.DesiredSettings.URL] != nil; (err != nil) != isFailing || (!isFailing && time.Since(startTime) > time.Minute) {
							t.Errorf("%s: the update of %s returned %v after %s", name, change.DesiredSettings.URL, err, time.Since(startTime))
						}
					}
				})
			}
			workers.Wait()
			if elapsed := time.Since(startTime); elapsed < 5*time.Minute || elapsed > 5*time.Minute+10*time.Second {
				t.Errorf("%s: the updates took %s, expected one timeout", name, elapsed)
			}
		})
	}
}
