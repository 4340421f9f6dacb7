package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/outbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const maxPublishCount = 100_000

// EventType is a catalog entry. Example is a complete CloudEvent, and is omitted if example data can't be generated.
type EventType struct {
	catalog.Type
	Example json.RawMessage `json:"example,omitempty"`
}

// PublishRequest describes the events to publish.
type PublishRequest struct {
	// OrganizationID defaults to the token's Organization.
	OrganizationID string `json:"organization_id,omitempty"`
	Type           string `json:"type"`
	// Data is a JSON object whose members override or extend the event type's example data.
	Data json.RawMessage `json:"data,omitempty"`
	// Count is the number of events to publish. The default is 1.
	Count int `json:"count,omitempty"`
	// Interval is the duration by which the clock advances after each event.
	Interval string `json:"every,omitempty"`
	// CrashPoint is "before-publish" to delay the events, or "after-publish" to duplicate them.
	CrashPoint string `json:"crash,omitempty"`
}

type (
	publishResponse struct {
		IDs []string `json:"ids"`
	}
	resendRequest struct {
		EventID string `json:"event_id"`
	}
)

func (s *Sandbox) listEventTypes(r *rest.Request) (rest.Response, error) {
	eventTypes := s.catalog
	if name := r.URL.Query().Get("type"); name != "" {
		eventType, err := eventTypes.FindType(name)
		if err != nil {
			return rest.Response{}, problem.NewInvalidRequest(http.StatusNotFound, "%v", err)
		}
		eventTypes = catalog.Catalog{eventType}
	}
	var listing Listing[EventType]
	for _, t := range eventTypes {
		data, err := t.BuildData(nil)
		if err != nil {
			// List the type without Example. A publish request for the type returns err.
			listing.Items = append(listing.Items, EventType{Type: t})
			continue
		}
		example, err := envelope.New(cmp.Or(r.Caller.OrganizationID, OrganizationID), t.Name, s.clock.GetServerTime(), data)
		if err != nil {
			return rest.Response{}, err
		}
		listing.Items = append(listing.Items, EventType{t, example.Body})
	}
	return rest.NewOKResponse(listing)
}

func (s *Sandbox) publishEvents(r *rest.Request) (rest.Response, error) {
	request := PublishRequest{Count: 1}
	if err := r.DecodeBody(&request); err != nil {
		return rest.Response{}, err
	}
	events, interval, err := s.parsePublishRequest(r.Caller, request)
	if err != nil {
		return rest.Response{}, err
	}
	if interval > 0 {
		events.Count = 1
		defer s.expiryLog.flushCounts()
	}
	var response publishResponse
	for len(response.IDs) < request.Count {
		ids, err := s.outbox.ProduceEvents(r.Context(), events)
		response.IDs = append(response.IDs, ids...)
		if quotaErr, ok := errors.AsType[*problem.Error](err); ok {
			err = quotaErr.AppendDetail(". Events published: %d of %d", len(response.IDs), request.Count)
		}
		if err == nil && interval > 0 {
			err = s.advanceTime(r.Context(), interval)
		}
		if err != nil {
			return rest.Response{}, err
		}
	}
	return rest.Response{Status: http.StatusOK, Body: response}, s.waitForInbox(r.Context())
}

func (s *Sandbox) parsePublishRequest(caller rest.Caller, request PublishRequest) (events outbox.ProduceRequest, interval time.Duration, err error) {
	events = outbox.ProduceRequest{Count: request.Count, CrashPoint: outbox.CrashPoint(webhook.NormalizeIdentifier(request.CrashPoint))}
	if events.OrganizationID, err = resolveOrganization(caller, request.OrganizationID); err != nil {
		return events, 0, err
	}
	var fieldErrors problem.FieldErrors
	if events.Type, err = s.catalog.FindType(request.Type); err != nil {
		fieldErrors.AddError("/type", "%v", err)
	}
	if events.Data, err = events.Type.BuildData(request.Data); err != nil {
		fieldErrors.AddError("/data", "%v", err)
	}
	if events.CrashPoint != "" && events.CrashPoint != outbox.CrashBeforePublish && events.CrashPoint != outbox.CrashAfterPublish {
		fieldErrors.AddError("/crash", "write %s for a late event, or %s for a duplicate", outbox.CrashBeforePublish, outbox.CrashAfterPublish)
	}
	interval, err = webhook.ParseDuration(cmp.Or(request.Interval, "0"))
	switch {
	case request.Count < 1 || request.Count > maxPublishCount:
		fieldErrors.AddError("/count", "the count must be from 1 to %d", maxPublishCount)
	case err != nil:
		fieldErrors.AddError("/every", "%v", err)
	case interval > maxAdvanceDuration/time.Duration(request.Count):
		fieldErrors.AddError("/every", "with this count, "+advanceLimitMessage)
	}
	return events, interval, fieldErrors.Err()
}

func (s *Sandbox) resendEvent(r *rest.Request) (rest.Response, error) {
	var request resendRequest
	if err := r.DecodeBody(&request); err != nil {
		return rest.Response{}, err
	}
	if err := s.outbox.ResendEvent(r.Context(), webhook.NormalizeIdentifier(request.EventID), r.Caller.CanAccess); err != nil {
		return rest.Response{}, err
	}
	return rest.Response{Status: http.StatusNoContent}, s.waitForInbox(r.Context())
}

func (s *Sandbox) recordRelayResult(publishedCount int, err error) {
	s.relayedSequence.Store(uint64(s.broker.GetLastSequence()))
	if err != nil {
		s.log.Error("the relay failed and will run again", "cause", err)
		return
	}
	s.log.Info("the relay published what was left in the outbox", "count", publishedCount)
}
