package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const (
	challengeType = "subscription.verification.v1"
	maxBodyBytes  = 1 << 20
	idCacheSize   = 100_000
)

type receiver struct {
	authenticateRequest  func(*http.Request) error
	allowedOrganizations map[string]bool
	handleEvent          func(context.Context, event) error
	handledIDs           *lru.Cache[[sha256.Size]byte, struct{}] // Keyed by hash, to bound the memory per ID.
	inFlightCalls        singleflight.Group
}

func newReceiver(s settings, handleEvent func(context.Context, event) error) (*receiver, error) {
	authenticateRequest, err := s.token.newAuthenticator()
	if err != nil {
		return nil, err
	}
	allowedOrganizations, err := parseOrganizations(s.organizationIDs)
	if err != nil {
		return nil, err
	}
	handledIDs, err := lru.New[[sha256.Size]byte, struct{}](idCacheSize)
	return &receiver{authenticateRequest: authenticateRequest, allowedOrganizations: allowedOrganizations, handleEvent: handleEvent, handledIDs: handledIDs}, err
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The body is parsed first, so that the log entry for a rejected token contains the event ID.
	e, readErr := readEvent(r.Header, http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err := rc.authenticateRequest(r); err != nil {
		rejectRequest(w, e, http.StatusUnauthorized, err)
		return
	}
	if readErr != nil {
		rejectRequest(w, e, http.StatusBadRequest, readErr)
		return
	}
	// The token proves that Moonitoring sent the request, but not who subscribed this address.
	// A rejected event becomes a failed delivery, so it can be redelivered if allowedOrganizations is stale.
	if !rc.allowedOrganizations[e.getOrganizationID()] {
		rejectRequest(w, e, http.StatusForbidden, fmt.Errorf("the source %q is not an Organization in -organizations", e.Source))
		return
	}
	if e.Type == challengeType {
		// The provider sends a challenge before a delete, as evidence that events are being stored.
		if err := rc.handleEvent(r.Context(), e); err != nil {
			rejectRequest(w, e, http.StatusInternalServerError, err)
			return
		}
		echoChallenge(w, e)
		return
	}
	if err := rc.handleEventOnce(r.Context(), e); err != nil {
		rejectRequest(w, e, http.StatusInternalServerError, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// handleEventOnce deduplicates by e.ID, and caches the ID only after handleEvent succeeds. A concurrent duplicate waits for the
// same result, because an early acknowledgement would lose the event if handleEvent fails.
func (rc *receiver) handleEventOnce(ctx context.Context, e event) error {
	_, err, _ := rc.inFlightCalls.Do(e.ID, func() (any, error) {
		key := sha256.Sum256([]byte(e.ID))
		if rc.handledIDs.Contains(key) {
			return nil, nil
		}
		err := rc.handleEvent(ctx, e)
		if err == nil {
			rc.handledIDs.Add(key, struct{}{})
		}
		return nil, err
	})
	return err
}

func echoChallenge(w http.ResponseWriter, e event) {
	var data struct {
		Challenge string `json:"challenge"`
	}
	if err := json.Unmarshal(e.Data, &data); err != nil || data.Challenge == "" {
		rejectRequest(w, e, http.StatusBadRequest, errors.New("the verification event has no data.challenge"))
		return
	}
	slog.Info("echoing a challenge")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, data.Challenge)
}

// rejectRequest logs the reason but omits it from the response, since the caller may be unauthenticated. Pub/Sub retries a
// rejected delivery.
func rejectRequest(w http.ResponseWriter, e event, status int, reason error) {
	slog.Warn("refused", "status", status, "reason", fmt.Sprintf("%.300v", reason), "event_id", fmt.Sprintf("%.100s", e.ID))
	http.Error(w, http.StatusText(status), status)
}
