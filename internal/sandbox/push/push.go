// Package push defines Pub/Sub's push request format and sends single attempts.
package push

import (
	"net/http"
	"net/url"
	"time"
)

// The attributes that Pub/Sub adds to a dead letter.
const (
	SourceSubscription  = "CloudPubSubDeadLetterSourceSubscription"
	SourceProject       = "CloudPubSubDeadLetterSourceSubscriptionProject"
	SourceDeliveryCount = "CloudPubSubDeadLetterSourceDeliveryCount"
	SourcePublishTime   = "CloudPubSubDeadLetterSourceTopicPublishTime"
)

// ContentType is the media type of a wrapped push.
const ContentType = "application/json"

// Body is Pub/Sub's wrapped push body.
type Body struct {
	Message         Message `json:"message"`
	Subscription    string  `json:"subscription"`
	DeliveryAttempt int32   `json:"deliveryAttempt,omitempty"`
}

// Message has its ID and publish time in both camelCase and snake_case, as in Pub/Sub.
type Message struct {
	Attributes           map[string]string `json:"attributes,omitempty"`
	Data                 []byte            `json:"data,omitempty"`
	ID                   string            `json:"messageId"`
	SnakeCaseID          string            `json:"message_id"`
	PublishTime          time.Time         `json:"publishTime"`
	SnakeCasePublishTime time.Time         `json:"publish_time"`
}

// NewMessage sets the camelCase and snake_case fields.
func NewMessage(id string, publishTime time.Time, attributes map[string]string, data []byte) Message {
	return Message{Attributes: attributes, Data: data, ID: id, SnakeCaseID: id, PublishTime: publishTime, SnakeCasePublishTime: publishTime}
}

// IsAckStatus reports whether Pub/Sub treats the final HTTP status as an acknowledgement.
func IsAckStatus(status int) bool {
	switch status {
	case http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent:
		return true
	}
	return false
}

// GetHost returns the host of address, for display. The path and query may contain secrets.
func GetHost(address string) string {
	parsedURL, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsedURL.Host
}
