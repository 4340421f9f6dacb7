package sandbox

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/recent"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	inboxHost = "inbox.example.com"

	maxInboxItems = 100_000
	maxInboxBytes = 64 << 20
)

// InboxItem is a delivery that the built-in receiver accepted.
type InboxItem struct {
	URL   string          `json:"url"`
	Event json.RawMessage `json:"event"`
}

// inbox is the built-in receiver.
type inbox struct {
	status         atomic.Int64
	rejectedIDs    sync.Map    // Set of event IDs that always get HTTP 500.
	hasRejectedIDs atomic.Bool // Avoids decoding events while rejectedIDs is empty.
	acceptedItems  *recent.List[acceptedItem]
}

type acceptedItem struct {
	InboxItem
	organizationID string
}

func newInbox() *inbox {
	i := &inbox{acceptedItems: recent.New[acceptedItem](maxInboxItems, maxInboxBytes)}
	i.status.Store(http.StatusOK)
	return i
}

func isInbox(address string) bool {
	parsedURL, err := url.Parse(address)
	return err == nil && parsedURL.Hostname() == inboxHost
}

func (i *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status := int(i.status.Load())
	if !push.IsAckStatus(status) {
		w.WriteHeader(status)
		return
	}
	// JSON decoding is a large part of a push's CPU time, so body declares only the fields that ServeHTTP reads.
	var body struct {
		Message struct {
			Attributes map[string]string `json:"attributes"`
			Data       []byte            `json:"data"`
		} `json:"message"`
		Data struct{ Challenge string }
	}
	isChallenge := r.Header.Get("Content-Type") == envelope.ContentType
	rawBody := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, rawBody); err != nil || json.Unmarshal(rawBody, &body) != nil || (!isChallenge && !json.Valid(body.Message.Data)) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if !isChallenge && i.shouldRejectEvent(body.Message.Data) {
		http.Error(w, "the inbox was set to refuse this event", http.StatusInternalServerError)
		return
	}
	w.WriteHeader(status)
	if isChallenge {
		_, _ = io.WriteString(w, body.Data.Challenge)
		return
	}
	item := InboxItem{URL: r.URL.String(), Event: body.Message.Data}
	i.acceptedItems.AddItem(acceptedItem{item, body.Message.Attributes[webhook.OrganizationAttribute]}, len(item.URL)+len(item.Event))
}

func (i *inbox) shouldRejectEvent(event []byte) bool {
	if !i.hasRejectedIDs.Load() {
		return false
	}
	id, _ := envelope.ParseIDAndType(event)
	_, isRejected := i.rejectedIDs.Load(id)
	return isRejected
}

// waitForInbox blocks until every previously published event has had a push attempt to the inbox.
func (s *Sandbox) waitForInbox(ctx context.Context) error {
	return s.broker.WaitForPushes(ctx, s.broker.GetLastSequence(), isInbox)
}

func (s *Sandbox) listInbox(r *rest.Request) (rest.Response, error) {
	if err := s.waitForInbox(r.Context()); err != nil {
		return rest.Response{}, err
	}
	acceptedItems, isTruncated := s.inbox.acceptedItems.FilterItems(func(item acceptedItem) bool { return r.Caller.CanAccess(item.organizationID) })
	listing := Listing[InboxItem]{Items: make([]InboxItem, len(acceptedItems)), IsTruncated: isTruncated}
	for i, item := range acceptedItems {
		listing.Items[i] = item.InboxItem
	}
	return rest.NewOKResponse(listing)
}

// InboxSettings configures the built-in receiver's responses. A zero-valued field leaves its setting unchanged.
type InboxSettings struct {
	Status *int `json:"status,omitempty"`
	// RejectEventID is an event ID for which the inbox returns HTTP 500 until the same ID is passed as AcceptEventID.
	RejectEventID string `json:"refuse,omitempty"`
	AcceptEventID string `json:"accept,omitempty"`
}

func (settings *InboxSettings) validateFields() error {
	var fieldErrors problem.FieldErrors
	if *settings == (InboxSettings{}) {
		fieldErrors.AddError("/status", "give a status, or an event's ID to refuse or accept")
	}
	if settings.Status != nil && (*settings.Status < 200 || *settings.Status > 599) {
		fieldErrors.AddError("/status", "the status must be from 200 to 599")
	}
	if settings.RejectEventID != "" {
		settings.RejectEventID = fieldErrors.ParseField("/refuse", settings.RejectEventID, webhook.ParseID)
	}
	if settings.AcceptEventID != "" {
		settings.AcceptEventID = fieldErrors.ParseField("/accept", settings.AcceptEventID, webhook.ParseID)
	}
	if settings.AcceptEventID != "" && settings.AcceptEventID == settings.RejectEventID {
		fieldErrors.AddError("/accept", "the same event can't be refused and accepted; choose one")
	}
	return fieldErrors.Err()
}

func (s *Sandbox) updateInboxSettings(r *rest.Request) (rest.Response, error) {
	var settings InboxSettings
	if err := r.DecodeBody(&settings); err != nil {
		return rest.Response{}, err
	}
	if err := settings.validateFields(); err != nil {
		return rest.Response{}, err
	}
	// Wait for in-flight pushes, so that they deterministically use the previous settings.
	if err := s.waitForInbox(r.Context()); err != nil {
		return rest.Response{}, err
	}
	if settings.RejectEventID != "" {
		s.inbox.rejectedIDs.Store(settings.RejectEventID, true)
		s.inbox.hasRejectedIDs.Store(true)
		s.log.Info("the inbox now refuses an event", "event", settings.RejectEventID)
	}
	if settings.AcceptEventID != "" {
		s.inbox.rejectedIDs.Delete(settings.AcceptEventID)
		s.log.Info("the inbox accepts an event again", "event", settings.AcceptEventID)
	}
	if settings.Status != nil {
		s.inbox.status.Store(int64(*settings.Status))
		s.log.Info("the inbox's status changed", "status", *settings.Status)
	}
	return rest.Response{Status: http.StatusNoContent}, nil
}
