package client

import (
	"cmp"
	"context"
	"errors"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// ListEventTypes returns the catalog's externally published event types, keyed by normalized name.
func (c *Client) ListEventTypes(ctx context.Context) (map[string]webhooksv1.EventType, error) {
	catalog := map[string]webhooksv1.EventType{}
	for items, err := range c.iteratePages(ctx, listRequest{Request: webhooksv1.NewListEventTypesRequest(), maxItems: maxInMemoryItems}, (*eventTypeRow).decodeFields) {
		if err != nil {
			return nil, wrapUnsupportedOperation(err, "Take the names of the event types from Moonitoring's AsyncAPI documents, and write them in the configuration.")
		}
		for _, eventType := range items {
			catalog[eventType.Name] = eventType
		}
	}
	return catalog, nil
}

const identityAlternative = "Ask Moonitoring for its delivery service account, and write that in the configuration. " +
	"Google's issuer is https://accounts.google.com, and its keys are at https://www.googleapis.com/oauth2/v3/certs."

// GetDeliveryIdentity returns the token issuer, JWKS URI and service account that a receiver must trust.
func (c *Client) GetDeliveryIdentity(ctx context.Context) (webhooksv1.DeliveryIdentity, error) {
	var identity webhooksv1.DeliveryIdentity
	err := c.sendAndDecode(ctx, request{Request: webhooksv1.NewGetDeliveryIdentityRequest()}, &identity)
	return identity, cmp.Or(wrapUnsupportedOperation(err, identityAlternative), annotateWithOperation(cmp.Or(
		requireField(webhooksv1.DeliveryIdentityFieldServiceAccount, !isBlank(identity.ServiceAccount)),
		requireField(webhooksv1.DeliveryIdentityFieldIssuer, !isBlank(identity.Issuer)),
		requireField(webhooksv1.DeliveryIdentityFieldJwksURI, !isBlank(identity.JwksURI)),
	), webhooksv1.GetDeliveryIdentity))
}

// UnsupportedOperationError means that the API doesn't implement an optional operation of the provider's contract.
type UnsupportedOperationError struct {
	Cause *APIError
	// Alternative describes another source for the values that the operation returns.
	Alternative string
}

func (e *UnsupportedOperationError) Error() string {
	return "this API has no such call: " + e.Cause.operation.String() + " returned " + transport.FormatStatus(e.Cause.Status)
}

func (e *UnsupportedOperationError) Unwrap() error { return e.Cause }

func wrapUnsupportedOperation(err error, alternative string) error {
	if apiErr, ok := errors.AsType[*APIError](err); ok && IsUnsupportedOperation(err) {
		return &UnsupportedOperationError{Cause: apiErr, Alternative: alternative}
	}
	return err
}
