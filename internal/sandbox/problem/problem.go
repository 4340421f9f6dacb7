// Package problem holds the RFC 9457 problems that the sandbox returns.
package problem

import (
	"fmt"
	"net/http"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

const typeBaseURL = "https://access.moonitoring.com/problems/"

// Error is a problem as a Go error.
type Error webhooksv1.Problem

func (e *Error) Error() string { return e.Detail }

// AppendDetail appends formatted text to e.Detail and returns e.
func (e *Error) AppendDetail(format string, args ...any) *Error {
	e.Detail += fmt.Sprintf(format, args...)
	return e
}

func newError(status int, code webhooksv1.ProblemCode, title, detail string) *Error {
	return &Error{Type: typeBaseURL + string(code), Title: title, Status: status, Detail: detail}
}

// NewInvalidRequest returns an invalid-request problem with the given status.
func NewInvalidRequest(status int, format string, args ...any) *Error {
	return newError(status, webhooksv1.ProblemCodeInvalidRequest, "Invalid request", fmt.Sprintf(format, args...))
}

// NewUnauthenticated returns a 401 problem.
func NewUnauthenticated(detail string) *Error {
	return newError(http.StatusUnauthorized, webhooksv1.ProblemCodeUnauthenticated, "Unauthenticated", detail)
}

// NewForbidden returns a 403 problem that names the missing capability.
func NewForbidden(capability string) *Error {
	return newError(http.StatusForbidden, webhooksv1.ProblemCodeForbidden, "Forbidden", "the token lacks the capability "+capability)
}

// NewNotFound returns a 404 problem, for a resource that is missing or hidden from the caller.
func NewNotFound(resourceType, id string) *Error {
	return newError(http.StatusNotFound, webhooksv1.ProblemCodeNotFound, "Not found", fmt.Sprintf("%s %.200q wasn't found", resourceType, id))
}

// NewKeyReused returns the problem for an idempotency key that was used with a different request.
func NewKeyReused() *Error {
	return newError(http.StatusUnprocessableEntity, webhooksv1.ProblemCodeIdempotencyKeyReused, "Idempotency key reused",
		"this Idempotency-Key came with another request before; use a new key")
}

// NewRequestInProgress returns the problem for a retry while the original request is in progress.
func NewRequestInProgress() *Error {
	return newError(http.StatusConflict, webhooksv1.ProblemCodeRequestInProgress, "Request in progress",
		"the first request with this Idempotency-Key is still running; try again shortly")
}

// NewStatusConflict returns the problem for an operation that the subscription's kind or status doesn't allow.
func NewStatusConflict(format string, args ...any) *Error {
	return newError(http.StatusConflict, webhooksv1.ProblemCodeWrongStatus, "Wrong status", fmt.Sprintf(format, args...))
}

// NewVersionMismatch returns the problem for a stale If-Match.
func NewVersionMismatch() *Error {
	return newError(http.StatusPreconditionFailed, webhooksv1.ProblemCodeVersionMismatch, "Version mismatch",
		"the subscription has changed since that ETag, or If-Match lacks its quotes; read it again")
}

// NewRateLimited returns a 429 problem.
func NewRateLimited(requestsPerSecond int) *Error {
	return newError(http.StatusTooManyRequests, webhooksv1.ProblemCodeRateLimited, "Rate limited",
		fmt.Sprintf("the sandbox was started with --rate-limit %d; wait a second and try again", requestsPerSecond))
}

// NewVerificationFailed returns the problem for a failed challenge, with its reason.
func NewVerificationFailed(reason webhooksv1.VerificationReason, format string, args ...any) *Error {
	verificationErr := newError(http.StatusUnprocessableEntity, webhooksv1.ProblemCodeVerificationFailed, "Verification failed", fmt.Sprintf(format, args...))
	verificationErr.Reason = reason
	return verificationErr
}

// NewChallengeRejected returns the problem for a challenge response with a status other than 200.
func NewChallengeRejected(receiverStatus int) *Error {
	verificationErr := NewVerificationFailed(webhooksv1.VerificationReasonStatus, "the receiver returned HTTP %d", receiverStatus)
	verificationErr.ReceiverStatus = receiverStatus
	return verificationErr
}

// NewInternalError returns a 500 problem with err as its detail.
func NewInternalError(err error) *Error {
	return &Error{Title: "Internal Server Error", Status: http.StatusInternalServerError, Detail: err.Error()}
}

// FieldErrors collects validation errors for a request body.
type FieldErrors []webhooksv1.FieldError

// AddError records an error at a JSON Pointer.
func (f *FieldErrors) AddError(pointer, format string, args ...any) {
	*f = append(*f, webhooksv1.FieldError{Pointer: pointer, Detail: fmt.Sprintf(format, args...)})
}

// ParseField returns the result of parseValue(text), and records any error at pointer.
func (f *FieldErrors) ParseField(pointer, text string, parseValue func(string) (string, error)) string {
	parsedValue, err := parseValue(text)
	if err != nil {
		f.AddError(pointer, "%v", err)
	}
	return parsedValue
}

// Err returns the problem that lists the errors, or nil if there are none.
func (f *FieldErrors) Err() error {
	if len(*f) == 0 {
		return nil
	}
	firstError := (*f)[0]
	validationErr := NewInvalidRequest(http.StatusUnprocessableEntity, "%s: %s", strings.TrimPrefix(firstError.Pointer, "/"), firstError.Detail)
	validationErr.Errors = *f
	return validationErr
}

// NewFieldError returns a validation problem for one field of a request body.
func NewFieldError(pointer, format string, args ...any) error {
	var fieldErrors FieldErrors
	fieldErrors.AddError(pointer, format, args...)
	return fieldErrors.Err()
}
