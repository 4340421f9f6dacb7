package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

var apiPathPattern = regexp.MustCompile(`(?i)(/webhooks/v1)?/*$`)

// Control is the client of a sandbox's control API.
type Control struct{ Endpoint, Token string }

// PublishEvents publishes the events in request and returns their IDs after each push to the inbox has been attempted.
func (c Control) PublishEvents(ctx context.Context, request PublishRequest) ([]string, error) {
	var response publishResponse
	err := c.sendRequest(ctx, http.MethodPost, eventsPath, request, &response)
	return response.IDs, err
}

// AdvanceClock advances the sandbox clock by duration and returns the new time after all due timers have run. A zero duration only
// waits for in-flight pushes.
func (c Control) AdvanceClock(ctx context.Context, duration time.Duration) (time.Time, error) {
	var response clockResponse
	err := c.sendRequest(ctx, http.MethodPost, clockPath, clockRequest{duration.String()}, &response)
	return response.CurrentTime, err
}

// ResendEvent republishes the event with eventID from the outbox history, preserving its ID.
func (c Control) ResendEvent(ctx context.Context, eventID string) error {
	return c.sendRequest(ctx, http.MethodPost, resendsPath, resendRequest{eventID}, nil)
}

// ListEventTypes returns the event type called name, or every type in the catalog if name is empty.
func (c Control) ListEventTypes(ctx context.Context, name string) ([]EventType, error) {
	var listing Listing[EventType]
	err := c.sendRequest(ctx, http.MethodGet, eventTypesPath+"?type="+url.QueryEscape(name), nil, &listing)
	return listing.Items, err
}

// ListDeliveries returns the recent delivery attempts that match filter in the token's Organizations, oldest first.
func (c Control) ListDeliveries(ctx context.Context, filter DeliveryFilter) (listing Listing[Delivery], err error) {
	query := url.Values{"failed": {strconv.FormatBool(filter.FailedOnly)}, "event_id": {filter.EventID}}
	err = c.sendRequest(ctx, http.MethodGet, deliveriesPath+"?"+query.Encode(), nil, &listing)
	return listing, err
}

// RevokeAccess makes the API return 404 to PartnerToken for organizationID. The Organization's subscriptions continue to deliver.
func (c Control) RevokeAccess(ctx context.Context, organizationID string) error {
	return c.sendRequest(ctx, http.MethodPost, revocationsPath, revocationRequest{OrganizationID: organizationID}, nil)
}

// RestoreAccess restores PartnerToken's access to organizationID.
func (c Control) RestoreAccess(ctx context.Context, organizationID string) error {
	return c.sendRequest(ctx, http.MethodPost, revocationsPath, revocationRequest{OrganizationID: organizationID, ShouldUndo: true}, nil)
}

// ListInboxItems returns the recent events that the built-in receiver acknowledged for the token's Organizations.
func (c Control) ListInboxItems(ctx context.Context) ([]InboxItem, error) {
	listing, err := c.GetInboxListing(ctx)
	return listing.Items, err
}

// GetInboxListing returns the same items as ListInboxItems, and reports whether older items were evicted.
func (c Control) GetInboxListing(ctx context.Context) (listing Listing[InboxItem], err error) {
	err = c.sendRequest(ctx, http.MethodGet, inboxPath, nil, &listing)
	return listing, err
}

// SetInboxStatus sets the status that the built-in receiver returns. 200 restores normal operation.
func (c Control) SetInboxStatus(ctx context.Context, status int) error {
	return c.SetInbox(ctx, InboxSettings{Status: &status})
}

// SetInbox applies settings to the built-in receiver.
func (c Control) SetInbox(ctx context.Context, settings InboxSettings) error {
	return c.sendRequest(ctx, http.MethodPost, inboxPath, settings, nil)
}

func (c Control) sendRequest(ctx context.Context, method, path string, body, result any) error {
	var encodedBody bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encodedBody).Encode(body); err != nil {
			return err
		}
	}
	endpoint := apiPathPattern.ReplaceAllString(strings.TrimSpace(c.Endpoint), "")
	if !strings.Contains(endpoint, "://") {
		return fmt.Errorf("the endpoint %.100q has no scheme; write it like http://127.0.0.1:8480", endpoint)
	}
	request, err := http.NewRequestWithContext(ctx, method, endpoint+path, &encodedBody)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.Token))
	request.Header.Set("Content-Type", "application/json")
	// RoundTrip follows no redirect, so the token is sent only to endpoint.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("can't reach a sandbox at %s; start one with `moonitoring-sandbox serve`, or set --endpoint: %w", endpoint, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		var apiProblem problem.Error
		if json.NewDecoder(response.Body).Decode(&apiProblem) != nil || apiProblem.Detail == "" {
			return fmt.Errorf("%s returned %s, so it is probably not a sandbox; check --endpoint and MOONITORING_ENDPOINT", endpoint, response.Status)
		}
		return &apiProblem
	}
	if result == nil {
		return nil
	}
	if readBody, isStream := result.(func(io.Reader) error); isStream {
		return readBody(response.Body)
	}
	return json.NewDecoder(response.Body).Decode(result)
}
