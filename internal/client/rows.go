package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// A row type holds the undecoded members of a JSON object. It accepts the JSON names generated from the
// contract and those of Moonitoring's data model. Its decodeFields method decodes each field leniently and
// returns the contract's type, with an error if a required field is unreadable.

type subscriptionRow struct {
	webhooksv1.RawSubscription
	Organization json.RawMessage `json:"organization"`
}

// decodeFields decodes row into a Subscription. OrganizationID is set from organizationID, the request's path parameter.
func (row *subscriptionRow) decodeFields(organizationID string) (webhooksv1.Subscription, error) {
	s := webhooksv1.Subscription{
		ID:                        decodeUUID(row.ID),
		OrganizationID:            organizationID,
		Kind:                      webhooksv1.Kind(webhook.NormalizeIdentifier(decodeText(row.Kind))),
		Status:                    webhooksv1.Status(webhook.NormalizeIdentifier(decodeText(row.Status))),
		URL:                       decodeText(row.URL),
		Audience:                  decodeOptionalText(row.Audience),
		ServiceAccount:            decodeText(row.ServiceAccount),
		EventTypes:                decodeNames(row.EventTypes),
		SubscriptionName:          decodeText(row.SubscriptionName),
		DrainingSubscriptionNames: decodeNames(row.DrainingSubscriptionNames),
		SystemVersion:             row.SystemVersion,
		PausedReason:              decodeText(row.PausedReason),
		VerifiedAt:                decodeTimestamp(row.VerifiedAt).getTimeOrSentinel(),
		CreatedAt:                 decodeTimestamp(row.CreatedAt).time,
		UpdatedAt:                 decodeTimestamp(row.UpdatedAt).getTimeOrSentinel(),
	}
	_ = json.Unmarshal(row.CreatedBy, &s.CreatedBy) // An absent field stays nil.
	if rowOrganizationID := cmp.Or(decodeUUID(row.OrganizationID), decodeUUID(row.Organization)); rowOrganizationID != "" && rowOrganizationID != organizationID {
		return s, fmt.Errorf("%w: it is about another Organization", ErrInvalidResponse)
	}
	return s, GetUnreadableError(&s)
}

// GetUnreadableError returns nil if s was fully decoded. For a partially decoded list row, it returns an
// *UnreadableError that names the first unreadable field. In such a row any field may be empty, including ID.
func GetUnreadableError(s *webhooksv1.Subscription) error {
	isPull := s.Kind == webhooksv1.KindPull
	if s.ID != "" && s.Kind != "" && !s.Kind.Valid() {
		return &UnreadableError{Field: webhooksv1.SubscriptionFieldKind, UnknownValue: fmt.Sprintf("%.*s", maxReasonRunes, transport.SanitizeText(string(s.Kind)))}
	}
	return cmp.Or(
		requireField(webhooksv1.SubscriptionFieldID, s.ID != ""),
		requireField(webhooksv1.SubscriptionFieldKind, s.Kind.Valid()),
		requireField(webhooksv1.SubscriptionFieldStatus, s.Status != ""),
		requireField(webhooksv1.SubscriptionFieldEventTypes, len(s.EventTypes) > 0),
		requireField(webhooksv1.SubscriptionFieldURL, isPull || s.URL != ""),
		requireField(webhooksv1.SubscriptionFieldAudience, s.Audience != unreadableText),
		requireField(webhooksv1.SubscriptionFieldServiceAccount, !isPull || s.ServiceAccount != ""),
		requireField(webhooksv1.SubscriptionFieldSubscriptionName, !isPull || s.SubscriptionName != ""),
		requireField(webhooksv1.SubscriptionFieldVerifiedAt, !s.VerifiedAt.Equal(unreadableTime)),
		requireField(webhooksv1.SubscriptionFieldUpdatedAt, !s.UpdatedAt.Equal(unreadableTime)),
	)
}

// ReadSubscription decodes a response body with the client's lenient rules. On error, it also returns the decoded fields.
func ReadSubscription(organizationID string, body []byte) (webhooksv1.Subscription, error) {
	var row subscriptionRow
	decodeErr := decodeJSON(body, &row)
	subscription, err := row.decodeFields(organizationID)
	return subscription, cmp.Or(decodeErr, err)
}

type failureRow struct {
	webhooksv1.RawFailedDelivery
	Subscription json.RawMessage `json:"subscription"`
}

// decodeFields decodes row into a FailedDelivery. Each field that filter uses is required, since filter
// would silently drop a row without that field.
func (row *failureRow) decodeFields(filter FailureFilter) (webhooksv1.FailedDelivery, error) {
	failedAt, redeliveredAt := decodeTimestamp(row.FailedAt), decodeTimestamp(row.RedeliveredAt)
	failure := webhooksv1.FailedDelivery{
		ID:             decodeTextOrNumber(row.ID),
		SubscriptionID: cmp.Or(decodeUUID(row.SubscriptionID), decodeUUID(row.Subscription)),
		EventID:        decodeTextOrNumber(row.EventID),
		EventType:      webhook.NormalizeIdentifier(decodeText(row.EventType)),
		EventTime:      decodeTimestamp(row.EventTime).time,
		FailedAt:       failedAt.time,
		ExpiresAt:      decodeTimestamp(row.ExpiresAt).time,
		RedeliveredAt:  redeliveredAt.time,
	}
	hasExactTime := !failure.FailedAt.IsZero() && !failedAt.isDateOnly
	failure.Attempts, _ = strconv.Atoi(decodeTextOrNumber(row.Attempts))
	return failure, cmp.Or(
		requireField(webhooksv1.FailedDeliveryFieldID, isSafeID(failure.ID)),
		requireField(webhooksv1.FailedDeliveryFieldSubscriptionID, failure.SubscriptionID != ""),
		requireField(webhooksv1.FailedDeliveryFieldRedeliveredAt, !redeliveredAt.isUnreadable),
		requireField(webhooksv1.FailedDeliveryFieldEventType, filter.EventType == "" || failure.EventType != ""),
		requireField(webhooksv1.FailedDeliveryFieldFailedAt, (filter.Since.IsZero() && filter.Until.IsZero() && !failedAt.isUnreadable) || hasExactTime),
	)
}

type eventTypeRow webhooksv1.RawEventType

func (row *eventTypeRow) decodeFields() (webhooksv1.EventType, error) {
	eventType := webhooksv1.EventType{Name: webhook.NormalizeIdentifier(decodeText(row.Name)), Description: decodeText(row.Description), SunsetAt: decodeTimestamp(row.SunsetAt).time}
	return eventType, cmp.Or(
		requireField(webhooksv1.EventTypeFieldName, eventType.Name != ""),
		requireField(webhooksv1.EventTypeFieldDeprecated, row.Deprecated == nil || json.Unmarshal(row.Deprecated, &eventType.Deprecated) == nil),
	)
}

func requireField(field string, isReadable bool) error {
	if isReadable {
		return nil
	}
	return &UnreadableError{Field: field}
}
