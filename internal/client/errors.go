package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

var (
	// ErrSubscriptionDeleted means that a deletion is confirmed: the API returned a 404 problem for the subscription
	// ID, and the Organization's list doesn't contain that ID.
	ErrSubscriptionDeleted = errors.New("the subscription doesn't exist")
	// ErrInvalidResponse marks a response that the contract doesn't describe.
	ErrInvalidResponse = errors.New("the response isn't one that the Webhooks API gives")
	// ErrUnboundedList marks a listing that exceeds a limit or repeats a cursor.
	ErrUnboundedList = errors.New("the list can't be read to its end")
)

// UnknownOutcomeError means that a create may have taken effect although it failed.
type UnknownOutcomeError struct {
	Cause error
}

func (e *UnknownOutcomeError) Error() string { return e.Cause.Error() }
func (e *UnknownOutcomeError) Unwrap() error { return e.Cause }

// UnreadableError means that a required response field is missing or can't be decoded.
type UnreadableError struct {
	Field string
	// UnknownValue is set if Field was decoded but has an enum value that this release doesn't support.
	UnknownValue string
}

func (e *UnreadableError) Error() string {
	if e.UnknownValue != "" {
		return fmt.Sprintf("the API returned the %s %q, which this release of the provider doesn't know", e.Field, e.UnknownValue)
	}
	return fmt.Sprintf("%v: its %s is missing or can't be read", ErrInvalidResponse, e.Field)
}

func (e *UnreadableError) Unwrap() error { return ErrInvalidResponse }

// annotateWithOperation appends the method and path template of operation to err if err wraps ErrInvalidResponse.
func annotateWithOperation(err error, operation webhooksv1.Operation) error {
	if !errors.Is(err, ErrInvalidResponse) {
		return err
	}
	return fmt.Errorf("%w%s", err, describeRequest(operation))
}

func describeRequest(operation webhooksv1.Operation) string {
	return " (request: " + operation.String() + ")"
}

// IsConfigurationError reports whether err shows that no request can succeed with the provider's configuration.
func IsConfigurationError(err error) bool {
	if outageErr, ok := errors.AsType[*transport.OutageError](err); ok {
		return outageErr.HasNeverResponded
	}
	isCredentialError := errors.As(err, new(*credentials.Error)) && !errors.Is(err, context.DeadlineExceeded)
	return isCredentialError || GetStatusCode(err) == http.StatusUnauthorized ||
		errors.As(err, new(*transport.ProxyError)) || errors.As(err, new(*tls.CertificateVerificationError))
}

// IsUnsupportedOperation reports whether err has status 404, 405 or 501, which suggests an unimplemented optional operation.
func IsUnsupportedOperation(err error) bool {
	return isUnsupportedOperationStatus(GetStatusCode(err))
}

func isUnsupportedOperationStatus(status int) bool {
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
}

// IsPermanentError reports whether err is a non-transient error response, which a retry wouldn't change.
func IsPermanentError(err error) bool {
	if status := GetStatusCode(err); status != 0 {
		return !transport.IsTransientStatus(status)
	}
	return errors.As(err, new(*OrganizationError)) ||
		slices.ContainsFunc([]error{ErrSubscriptionDeleted, ErrInvalidResponse, transport.ErrResponseTooLarge, ErrUnboundedList}, func(finalErr error) bool { return errors.Is(err, finalErr) })
}
