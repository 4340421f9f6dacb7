package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/broker"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	maxHistoryAttempts     = 10_000
	maxHistoryBytes        = 64 << 20
	maxStoredResponseBytes = 1 << 10
)

// Delivery is one attempt to deliver an event or a challenge.
type Delivery struct {
	Time           time.Time `json:"time"`
	OrganizationID string    `json:"organization_id"`
	EventID        string    `json:"event_id"`
	EventType      string    `json:"event_type"`
	// Attempt is the 1-based delivery attempt number, or 0 for a challenge.
	Attempt int32           `json:"attempt,omitempty"`
	Request DeliveryRequest `json:"request"`
	// Status is zero if there was no response.
	Status int `json:"status,omitempty"`
	// Response is the response body, truncated to maxStoredResponseBytes.
	Response             string  `json:"response"`
	DurationMilliseconds float64 `json:"milliseconds"`
	// Error is empty if the attempt succeeded.
	Error string `json:"error,omitempty"`
}

// DeliveryRequest is the request that was sent to a receiver.
type DeliveryRequest struct {
	URL         string `json:"url"`
	ContentType string `json:"content_type"`
	// Claims holds the JWT's claims. The JWT itself is omitted, because a reader could use it to impersonate the sender.
	Claims map[string]any  `json:"claims,omitempty"`
	Body   json.RawMessage `json:"body"`
	// Event is the CloudEvent in Body, or nil if the payload isn't valid JSON.
	Event json.RawMessage `json:"event,omitempty"`
}

// DeliveryFilter selects deliveries. A zero-valued field matches every delivery.
type DeliveryFilter struct {
	FailedOnly bool
	EventID    string
}

// attempt is the stored form of a Delivery. toDelivery decodes it on demand.
type attempt struct {
	push.Attempt
	timestamp      time.Time
	organizationID string
	event          []byte
	attemptNumber  int32
}

func (s *Sandbox) recordAttempt(a attempt) {
	a.timestamp = s.clock.GetServerTime()
	a.ResponseBody = bytes.Clone(a.ResponseBody[:min(len(a.ResponseBody), maxStoredResponseBytes)])
	s.attempts.AddItem(a, len(a.Body)+len(a.event)+len(a.ResponseBody))
}

func (s *Sandbox) recordChallenge(organizationID string, result push.Attempt) {
	s.recordAttempt(attempt{Attempt: result, organizationID: organizationID, event: result.Body})
}

func (s *Sandbox) recordPush(p broker.Push) {
	if p.URL == access.DeadLetterAddress {
		return
	}
	message, attemptNumber := p.WrappedBody.Message, p.WrappedBody.DeliveryAttempt
	s.recordAttempt(attempt{Attempt: p.Attempt, organizationID: message.Attributes[webhook.OrganizationAttribute], event: message.Data, attemptNumber: attemptNumber})
	if !s.log.Enabled(context.Background(), slog.LevelWarn) {
		return
	}
	id, eventType := envelope.ParseIDAndType(message.Data)
	logAttributes := []any{"type", eventType, "event", id, "host", push.GetHost(p.URL), "attempt", attemptNumber}
	if p.Err != nil {
		s.log.Warn("delivery failed", append(logAttributes, "cause", p.Err)...)
		return
	}
	s.log.Info("delivered", logAttributes...)
}

// waitForPushesWithTimeout waits for pushes to the inbox, then up to one second for pushes to other receivers, so that a slow
// receiver doesn't block a command.
func (s *Sandbox) waitForPushesWithTimeout(ctx context.Context) {
	_ = s.waitForInbox(ctx) // waitForInbox fails only if ctx is cancelled.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = s.broker.WaitForPushes(ctx, s.broker.GetLastSequence(), matchAnyEndpoint)
}

// listDeliveries waits for in-flight pushes first, so that the response includes the attempts of a preceding publish request.
func (s *Sandbox) listDeliveries(r *rest.Request) (rest.Response, error) {
	query := r.URL.Query()
	failedOnly, eventID := strings.EqualFold(query.Get("failed"), "true"), webhook.NormalizeIdentifier(query.Get("event_id"))
	s.waitForPushesWithTimeout(r.Context())

	attempts, isTruncated := s.attempts.FilterItems(func(a attempt) bool {
		return r.Caller.CanAccess(a.organizationID) && (!failedOnly || a.Err != nil)
	})
	listing := Listing[Delivery]{IsTruncated: isTruncated}
	for _, a := range attempts {
		if id, _ := envelope.ParseIDAndType(a.event); eventID == "" || eventID == webhook.NormalizeIdentifier(id) {
			listing.Items = append(listing.Items, a.toDelivery())
		}
	}
	return rest.NewOKResponse(listing)
}

func (a attempt) toDelivery() Delivery {
	d := Delivery{
		Time: a.timestamp, OrganizationID: a.organizationID, Attempt: a.attemptNumber,
		Request: DeliveryRequest{URL: a.URL, ContentType: a.ContentType, Body: a.Body},
		Status:  a.Status, Response: string(a.ResponseBody), DurationMilliseconds: float64(a.Duration.Microseconds()) / 1000,
	}
	d.EventID, d.EventType = envelope.ParseIDAndType(a.event)
	if json.Valid(a.event) {
		d.Request.Event = a.event
	}
	if token, err := jwt.ParseSigned(a.Token, []jose.SignatureAlgorithm{jose.RS256}); err == nil {
		_ = token.UnsafeClaimsWithoutVerification(&d.Request.Claims) // No verification is needed: the sandbox signed a.Token.
	}
	if a.Err != nil {
		d.Error = a.Err.Error()
	}
	return d
}
