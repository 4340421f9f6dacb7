package acctest

import (
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

// AccelerateDrain sets the drain time of w to 1s and, from the next write request, advances the sandbox's clock by one minute
// per real second. The drain wait then spans all of Pub/Sub's retries, whereas a delete that skips the wait spans almost none.
// Faults.Reset stops the acceleration.
func (e *Env) AccelerateDrain(w *Workspace) {
	const accelerationFactor = 60
	w.Setenv("MOONITORING_DRAIN_TIME", "1s")
	var mu sync.Mutex
	var lastAdvanceTime time.Time
	e.Faults.InjectPersistentFault(fault.AnyRequest, func(response http.ResponseWriter, r *http.Request, api http.Handler) {
		mu.Lock()
		if !lastAdvanceTime.IsZero() {
			elapsedTime := time.Since(lastAdvanceTime)
			lastAdvanceTime = time.Now()
			if _, err := e.Control.AdvanceClock(e.T.Context(), accelerationFactor*min(elapsedTime, 2*time.Second)); err != nil && e.T.Context().Err() == nil {
				e.T.Error(err)
			}
		} else if r.Method != http.MethodGet {
			lastAdvanceTime = time.Now()
		}
		mu.Unlock()
		api.ServeHTTP(response, r)
	})
}

// RejectEvents echoes challenges, and responds to every event with 503.
func RejectEvents(w http.ResponseWriter, r *http.Request, challenge string) {
	if challenge == "" {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	RespondWithSuccess(w, r, challenge)
}

// DelayEvents echoes challenges immediately, and accepts each event after delay.
func DelayEvents(delay time.Duration) ResponseFunc {
	return func(w http.ResponseWriter, r *http.Request, challenge string) {
		if challenge == "" {
			time.Sleep(delay)
		}
		RespondWithSuccess(w, r, challenge)
	}
}

var forceAdvicePattern = regexp.MustCompile(`(MOONITORING_FORCE_DESTROY_IDS)=(\S+)`)

// FollowForceAdvice sets MOONITORING_FORCE_DESTROY_IDS to the exact value printed in failedOutcome.Stderr.
func (w *Workspace) FollowForceAdvice(failedOutcome CommandOutcome) {
	w.t.Helper()
	match := forceAdvicePattern.FindStringSubmatch(failedOutcome.Stderr)
	if match == nil {
		w.t.Fatalf("stderr doesn't contain MOONITORING_FORCE_DESTROY_IDS:\n%s", failedOutcome.Stderr)
	}
	w.Setenv(match[1], match[2])
}
