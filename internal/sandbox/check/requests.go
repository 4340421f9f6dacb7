package check

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"
	"uuid"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/verification"
)

const (
	subscriptionName = "projects/moonitoring-sandbox/subscriptions/receiver-check"
	unknownEventType = "nothing.known_happened.v1"
	// oldEventAge is within the 30-day retention period of failed deliveries.
	oldEventAge = 29 * 24 * time.Hour
)

// kind is a request type: challengeKind or eventKind.
type kind string

const (
	challengeKind kind = "challenge"
	eventKind     kind = "event"
)

var allRequestKinds = []kind{challengeKind, eventKind}

type request struct {
	kind  kind
	token string
	event envelope.Event
	// challengeText is the string that the receiver must echo.
	challengeText string
	// mustHandle is true if the receiver must handle the event when it acknowledges the request.
	mustHandle bool
}

// exchange is a request with its response or transport error.
type exchange struct {
	request
	push.Attempt
}

// isAccepted reports whether the receiver treated the request as valid.
func (x exchange) isAccepted() bool {
	if x.kind == challengeKind {
		return x.isSuccessful()
	}
	return push.IsAckStatus(x.Status)
}

// isSuccessful reports whether the response was complete, within the timeout, and correct for a valid request.
func (x exchange) isSuccessful() bool { return x.Err == nil && push.IsAckStatus(x.Status) }

// isClientError reports a 4xx status other than 408 and 429, which depend on load.
func (x exchange) isClientError() bool {
	return x.Status/100 == 4 && x.Status != http.StatusRequestTimeout && x.Status != http.StatusTooManyRequests
}

func (x exchange) hasTimedOut() bool { return x.Duration >= push.Timeout }

func (x exchange) isDisconnected() bool { return x.Status == 0 && !x.hasTimedOut() }

// sendAndRecordRequest calls sendRequest and records the exchange in r.
func (r *Run) sendAndRecordRequest(ctx context.Context, request request) exchange {
	x := r.sendRequest(ctx, request)
	r.recordExchange(x)
	return x
}

func (r *Run) recordExchange(x exchange) {
	r.isKnownHealthy, r.lastRequestCheck = false, r.currentCheck
	if x.mustHandle && x.isSuccessful() && !slices.Contains(r.acknowledgedIDs, x.event.ID) {
		r.acknowledgedIDs = append(r.acknowledgedIDs, x.event.ID)
	}
}

// sendRequest is safe for concurrent use. Like a redelivery, it wraps an event in a new message each time.
func (r *Run) sendRequest(ctx context.Context, request request) exchange {
	if request.kind == challengeKind {
		challenge := envelope.Challenge{Event: request.event, Text: request.challengeText}
		return exchange{request, verification.SendChallenge(ctx, r.transport, r.target.URL, request.token, challenge)}
	}
	messageID := strconv.FormatInt(rand.Int64N(1<<53), 10)
	body := mustEncode(json.Marshal(push.Body{
		Subscription:    subscriptionName,
		DeliveryAttempt: 1,
		Message:         push.NewMessage(messageID, time.Now().UTC(), request.event.BuildAttributes(), request.event.Body),
	}))
	pushRequest := push.Request{URL: r.target.URL, ContentType: push.ContentType, Token: request.token, Body: body}
	return exchange{request, pushRequest.SendAttempt(ctx, r.transport, push.Timeout)}
}

// mustEncode panics on err. It is for marshalling strings and decoded JSON, which can't fail.
func mustEncode[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *Run) newRequest(k kind, organizationID string) request {
	if k == eventKind {
		return r.newEvent(organizationID, r.target.EventType, time.Now(), r.target.Data)
	}
	challenge := mustEncode(envelope.NewChallenge(organizationID, time.Now().UTC()))
	return request{kind: k, token: r.tokens[issuer.NoDefect], event: challenge.Event, challengeText: challenge.Text}
}

func (r *Run) newEvent(organizationID, eventType string, eventTime time.Time, data any) request {
	event := mustEncode(envelope.New(organizationID, eventType, eventTime.UTC(), data))
	return request{kind: eventKind, token: r.tokens[issuer.NoDefect], event: event}
}

func (r *Run) newValidRequest(k kind) request {
	if k == eventKind {
		return r.newValidEvent(time.Now(), r.target.Data)
	}
	return r.newRequest(k, r.target.OrganizationID)
}

func (r *Run) newValidEvent(eventTime time.Time, data any) request {
	validRequest := r.newEvent(r.target.OrganizationID, r.target.EventType, eventTime, data)
	validRequest.mustHandle = true
	return validRequest
}

// newOtherOrganizationRequest uses a random Organization ID, because a partner's receiver may accept every sandbox Organization.
func (r *Run) newOtherOrganizationRequest(k kind) request {
	return r.newRequest(k, uuid.New().String())
}

func (r *Run) newUnknownTypeEvent() request {
	return r.newEvent(r.target.OrganizationID, unknownEventType, time.Now(), map[string]string{"nothing_id": uuid.New().String()})
}

func (r *Run) newOldEvent() request {
	return r.newValidEvent(time.Now().Add(-oldEventAge), r.target.Data)
}

// newAddedFieldsEvent returns a valid event with one additional field in its data and one in its envelope.
func (r *Run) newAddedFieldsEvent() request {
	data := map[string]json.RawMessage{"added_later_id": json.RawMessage(`"x1"`)}
	maps.Copy(data, r.target.Data)
	extendedRequest := r.newValidEvent(time.Now(), data)
	extendedRequest.event.Body = slices.Concat([]byte(`{"addedlater":"x1",`), extendedRequest.event.Body[len("{"):])
	return extendedRequest
}
