package verification

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

// newDelayedReceiver returns a transport to a receiver that echoes the challenge after delay.
func newDelayedReceiver(t *testing.T, delay time.Duration) http.RoundTripper {
	return httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event struct{ Data struct{ Challenge string } }
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			t.Error(err)
		}
		select {
		case <-time.After(delay):
			_, _ = io.WriteString(w, event.Data.Challenge+"\r\n")
		case <-r.Context().Done():
		}
	})).Client().Transport
}

func TestSend_TimesOutAfterTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		challenge, err := envelope.NewChallenge("organization", time.Now())
		if err != nil {
			t.Fatal(err)
		}
		sendWithResponseDelay := func(delay time.Duration) error {
			return SendChallenge(t.Context(), newDelayedReceiver(t, delay), "https://hooks.example.com", "token", challenge).Err
		}
		if err := sendWithResponseDelay(9900 * time.Millisecond); err != nil {
			t.Errorf("9.9s delay: error = %v, expected nil", err)
		}
		err = sendWithResponseDelay(10100 * time.Millisecond)
		if apiProblem, ok := errors.AsType[*problem.Error](err); !ok || apiProblem.Reason != webhooksv1.VerificationReasonTimeout {
			t.Errorf("10.1s delay: error = %v, expected a timeout problem", err)
		}
	})
}
