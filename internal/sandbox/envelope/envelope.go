// Package envelope encodes events and challenges as the events' contract specifies.
package envelope

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"time"
	"uuid"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	// ContentType marks a structured CloudEvent.
	ContentType = event.ApplicationCloudEventsJSON
	// ChallengeType is the type of the event that verifies an address.
	ChallengeType = "subscription.verification.v1"
)

// Event is a structured CloudEvent, with its routing attributes.
type Event struct {
	ID, OrganizationID, Type string
	Body                     []byte
}

// New returns an event with a new ID.
func New(organizationID, eventType string, eventTime time.Time, data any) (Event, error) {
	e := event.New()
	e.SetID(uuid.New().String())
	e.SetSource("//moonitoring.com/organizations/" + organizationID)
	e.SetType(eventType)
	e.SetTime(eventTime.Truncate(time.Microsecond))
	if err := e.SetData(event.ApplicationJSON, data); err != nil {
		return Event{}, err
	}
	body, err := e.MarshalJSON()
	return Event{ID: e.ID(), OrganizationID: organizationID, Type: eventType, Body: body}, err
}

// BuildAttributes returns the attributes of the event's Pub/Sub message.
func (e Event) BuildAttributes() map[string]string {
	return map[string]string{
		// The CloudEvents Pub/Sub binding specifies "content-type", but the Go SDK reads only "Content-Type".
		"content-type": ContentType,
		"Content-Type": ContentType,

		webhook.OrganizationAttribute: e.OrganizationID,
		webhook.EventTypeAttribute:    e.Type,
	}
}

// ParseIDAndType returns the id and type attributes of body. Both are empty if body isn't a CloudEvent.
func ParseIDAndType(body []byte) (id, eventType string) {
	var fields struct{ ID, Type string }
	_ = json.Unmarshal(body, &fields)
	return fields.ID, fields.Type
}

// Challenge is a verification event whose random Text the receiver must echo.
type Challenge struct {
	Event
	Text string
}

type challengeData struct {
	Challenge string `json:"challenge"`
}

// NewChallenge returns a Challenge with a random Text.
func NewChallenge(organizationID string, eventTime time.Time) (Challenge, error) {
	text := rand.Text()
	e, err := New(organizationID, ChallengeType, eventTime, challengeData{text})
	return Challenge{e, text}, err
}

// IsEchoedBy reports whether response contains exactly c.Text, as plain text or as the JSON member "challenge".
func (c Challenge) IsEchoedBy(response []byte) bool {
	var echoedData challengeData
	return string(bytes.TrimSpace(response)) == c.Text || (json.Unmarshal(response, &echoedData) == nil && echoedData.Challenge == c.Text)
}
