package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// The Pub/Sub settings that Moonitoring's rules specify for every webhook subscription.
const (
	EventsTopicID     = "platform.external.v1"
	DeadLetterTopicID = "platform.external.dead.v1"
	SubscriberRole    = "roles/pubsub.subscriber"
	Retention         = 7 * 24 * time.Hour
)

// The assumed attributes of a message on the events topic.
const (
	OrganizationAttribute = "organization_id"
	EventTypeAttribute    = "event_type"
	// RedeliveryAttribute holds the short ID of the Pub/Sub subscription that a redelivery targets.
	RedeliveryAttribute = "redeliver_to"
)

// FormatOrganizationFilter returns the assumed Pub/Sub filter that matches only the events of organizationID.
func FormatOrganizationFilter(organizationID string) string {
	return fmt.Sprintf("attributes.%s = %q", OrganizationAttribute, organizationID)
}

// TransformFunctionName names the function that Transform.RenderJavaScript defines.
const TransformFunctionName = "keepChosenEvents"

// publish_time has second precision, so an event in the same second as the cutoff may precede or follow the cutoff. The
// transform retains such an event, and an event with no publish_time.
const (
	transformPrefix = "function " + TransformFunctionName + `(message, metadata) {
  const settings = `
	transformSuffix = `;
  const attributes = message.attributes || {};
  if (attributes.` + RedeliveryAttribute + ` !== undefined) {
    return attributes.` + RedeliveryAttribute + ` === settings.subscription_id ? message : null;
  }
  if (settings.cutoff && Date.parse(metadata.publish_time) > Date.parse(settings.cutoff)) {
    return null;
  }
  return settings.event_types.includes(attributes.` + EventTypeAttribute + `) ? message : null;
}
`
)

// Transform is the assumed message transform, which drops the event types that
// aren't in EventTypes, and the redeliveries meant for other subscriptions.
type Transform struct {
	// SubscriptionID is the Pub/Sub subscription's short ID, which is compared with RedeliveryAttribute.
	SubscriptionID string   `json:"subscription_id"`
	EventTypes     []string `json:"event_types"`
	// Cutoff is zero unless the subscription is draining. Events published after Cutoff are dropped.
	Cutoff time.Time `json:"cutoff,omitzero"`
}

// RenderJavaScript returns the transform's code, with the cutoff in whole seconds.
func (t Transform) RenderJavaScript() string {
	t.EventTypes = append([]string{}, t.EventTypes...)
	t.Cutoff = t.Cutoff.UTC().Truncate(time.Second)
	settings, _ := json.Marshal(t) // Only a year past 9999 fails.
	return transformPrefix + string(settings) + transformSuffix
}

// ParseTransform parses the output of Transform.RenderJavaScript. It returns false unless code equals that output exactly.
func ParseTransform(code string) (Transform, bool) {
	settings := strings.TrimSuffix(strings.TrimPrefix(code, transformPrefix), transformSuffix)
	var t Transform
	if json.Unmarshal([]byte(settings), &t) != nil || t.RenderJavaScript() != code {
		return Transform{}, false
	}
	return t, true
}
