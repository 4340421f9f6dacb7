package diagnostic

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

const (
	endpointAdvice = "Check that the provider's endpoint is the Webhooks API itself, with no proxy or sign-in page in front of it. " +
		"If it is, the API may differ from the provider's contract: `moonitoring conformance` shows how."
	organizationAdvice = "Check organization_id, and that the credentials belong to that Organization or to its partner."
	networkAdvice      = "Check the network and the provider's endpoint, then try again."
)

// nextStepProvider is implemented by errors of other packages that supply their own next step, which may be empty.
type nextStepProvider interface {
	error
	GetNextStep() string
}

// GetNextStep returns the recommended user action for err.
func GetNextStep(err error) string {
	if nextStep := collectAnnotations(err).nextStep; nextStep != "" {
		return nextStep
	}
	if providerErr, ok := errors.AsType[nextStepProvider](err); ok && providerErr.GetNextStep() != "" {
		return providerErr.GetNextStep()
	}
	outageErr, isOutage := errors.AsType[*transport.OutageError](err)
	unreadableErr, isUnreadable := errors.AsType[*client.UnreadableError](err)
	organizationErr, isDenial := errors.AsType[*client.OrganizationError](err)
	unsupportedErr, isUnsupported := errors.AsType[*client.UnsupportedOperationError](err)
	credentialErr, _ := errors.AsType[*credentials.Error](err)
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "If the API's certificate comes from a private authority, set SSL_CERT_FILE to a file that holds that authority's certificate."
	case errors.As(err, new(*transport.ProxyError)):
		return "Check the proxy's address, user name and password in HTTPS_PROXY, written like http://USER:PASSWORD@HOST:PORT, and that the proxy allows this host. " +
			"Percent-encode any special character in the password. To connect without the proxy, add the host to NO_PROXY."
	case isOutage && outageErr.HasNeverResponded:
		return networkAdvice
	case errors.Is(err, context.Canceled):
		return "Run the command again to finish."
	case errors.As(err, new(*transport.RetryAfterTooLongError)):
		return "Try again once that time has passed."
	case isOutage, errors.Is(err, context.DeadlineExceeded):
		return "Try again later. On a subscription resource, the timeouts block allows more time. If the error stays, check the provider's endpoint and run `moonitoring conformance`."
	case credentialErr != nil:
		return credentialErr.Advice
	case isDenial && organizationErr.Status == http.StatusNotFound:
		return organizationAdvice + " A wrong path returns 404 too. " + endpointAdvice
	case isDenial:
		return organizationAdvice
	case errors.Is(err, client.ErrSubscriptionDeleted):
		return "Check the ID. The data source moonitoring_webhook_subscriptions lists those that exist."
	case isUnsupported:
		return "The call is optional, and managing subscriptions doesn't need it. " + unsupportedErr.Alternative
	case isUnreadable && unreadableErr.UnknownValue != "":
		return "Upgrade the provider to a release that knows this value."
	case errors.Is(err, client.ErrUnboundedList), errors.Is(err, transport.ErrResponseTooLarge), errors.Is(err, client.ErrInvalidResponse):
		return endpointAdvice
	}
	if apiErr, ok := errors.AsType[*client.APIError](err); ok {
		return selectNextStep(apiErr)
	}
	return networkAdvice
}

func selectNextStep(apiErr *client.APIError) string {
	switch status := apiErr.Status; {
	case status < http.StatusBadRequest:
		return "Redirects aren't followed, because they would carry the token. Set endpoint to the API's final address."
	case status == http.StatusUnauthorized:
		return "The token is wrong, expired or revoked. Supply a valid one; access_token_file, access_token_command and client credentials can renew it during a run."
	case status == http.StatusNotImplemented:
		return endpointAdvice
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return "The error is on the API's side. Try again later, or unset the provider's max_retries, so that it retries until the timeout."
	case status == http.StatusBadRequest && apiErr.IsFromAPI:
		return "If the reason is about a value in the configuration, correct it and run again. Otherwise: " + endpointAdvice
	case !apiErr.IsFromAPI, apiErr.MayBeContractMismatch():
		return endpointAdvice
	case status == http.StatusForbidden:
		return "If the reason is a missing right or scope, use credentials that have it: a plan needs to read webhooks, and an apply to manage them. " +
			"For any other reason, contact Moonitoring."
	case status == http.StatusConflict, status == http.StatusPreconditionFailed:
		return "The subscription changed during this run. Make a new plan and apply it."
	}
	return "Correct the configuration and run again. If the reason isn't about a value in it, `moonitoring conformance` shows whether the API differs from the provider's contract."
}
