package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

const (
	maxReasonRunes   = 60
	maxInstanceRunes = 200
	maxFieldErrors   = 20
)

// APIError is a response with a status other than 2xx.
type APIError struct {
	Status int
	// IsFromAPI is true if the body is an RFC 9457 problem. Any other body, such as a gateway's error
	// page, is excluded from messages because it may echo the request.
	IsFromAPI bool
	// Fields holds the validation errors for fields of the request body.
	Fields    []FieldError
	problem   webhooksv1.Problem
	operation webhooksv1.Operation
	// mayDenyOrganization is true if the response may mean that the Organization has revoked the token's access.
	mayDenyOrganization bool
}

// FieldError is a validation error for a top-level field of a request body.
type FieldError struct {
	Name, Detail string
}

// newResponseError returns the error for a response with a status other than 2xx.
func (c *Client) newResponseError(req request, resp response) error {
	apiErr := newAPIError(req.Operation, resp.Response, c.newResponseRedactor(req, resp.token))
	apiErr.mayDenyOrganization = apiErr.IsFromAPI && mayDenyOrganization(req.Operation.Method, resp.Response)
	return apiErr
}

func newAPIError(operation webhooksv1.Operation, resp transport.Response, redactor transport.Redactor) *APIError {
	apiErr := &APIError{Status: resp.Status, operation: operation}
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if mediaType != "application/problem+json" {
		return apiErr
	}
	// RFC 9457 requires ignoring a member with a mismatched type, which json.Unmarshal does.
	err := json.Unmarshal(resp.Body, &apiErr.problem)
	if _, isTypeMismatch := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !isTypeMismatch {
		return apiErr
	}
	apiErr.IsFromAPI = true
	// Append the problem's instance to every detail message, because Moonitoring's support uses the
	// instance to locate the failure.
	var instance string
	if !isBlank(apiErr.problem.Instance) {
		instanceRedactor := redactor
		instanceRedactor.RedactUnknownURLs = nil // The instance member is a URL that must remain visible.
		instance = fmt.Sprintf(" (reference for Moonitoring's support: %.*s)", maxInstanceRunes, instanceRedactor.RedactFragment(apiErr.problem.Instance))
	}
	apiErr.problem.Detail = strings.TrimSpace(redactor.RedactFragment(cmp.Or(apiErr.problem.Detail, apiErr.problem.Title)) + instance)
	apiErr.problem.Reason = webhooksv1.VerificationReason(fmt.Sprintf("%.*s", maxReasonRunes, redactor.RedactFragment(string(apiErr.problem.Reason))))
	for _, field := range apiErr.problem.Errors[:min(len(apiErr.problem.Errors), maxFieldErrors)] {
		// Skip an errors item without a detail member, which would replace the problem's top-level detail with an empty message.
		if isBlank(field.Detail) {
			continue
		}
		name, _, _ := strings.Cut(strings.TrimLeft(field.Pointer, "#/"), "/")
		apiErr.Fields = append(apiErr.Fields, FieldError{Name: toSettingName(redactor.RedactFragment(name)), Detail: redactor.RedactFragment(field.Detail) + instance})
	}
	return apiErr
}

func (e *APIError) Error() string {
	if !e.IsFromAPI {
		return fmt.Sprintf("the response was %s, and not in the API's own format%s", e.describeStatus(), describeRequest(e.operation))
	}
	if e.MayBeContractMismatch() {
		return "the API returned " + e.describeStatus() + describeRequest(e.operation)
	}
	return "the API returned " + e.describeStatus()
}

// MayBeContractMismatch reports whether the status suggests that the API expects another path, method, parameter or body.
func (e *APIError) MayBeContractMismatch() bool {
	return isUnsupportedOperationStatus(e.Status) || e.Status == http.StatusBadRequest || e.Status == http.StatusNotAcceptable || e.Status == http.StatusUnsupportedMediaType
}

// describeStatus returns the status text, followed by the problem's detail if present.
func (e *APIError) describeStatus() string {
	if !e.IsFromAPI || e.problem.Detail == "" {
		return transport.FormatStatus(e.Status)
	}
	return transport.FormatStatus(e.Status) + ": " + e.problem.Detail
}

func (e *APIError) getProblemCode() webhooksv1.ProblemCode {
	return webhooksv1.ProblemCode(getLastSegment(e.problem.Type))
}

// GetStatusCode returns the HTTP status of the *APIError that err wraps, or 0.
func GetStatusCode(err error) int {
	if apiErr, ok := errors.AsType[*APIError](err); ok {
		return apiErr.Status
	}
	return 0
}

// isAPIProblem reports whether err is an RFC 9457 problem with the given status, as opposed to a gateway's response.
func isAPIProblem(err error, status int) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && apiErr.IsFromAPI && apiErr.Status == status
}

// ChallengeFailure describes why a receiver's URL failed the verification challenge.
type ChallengeFailure struct {
	Reason webhooksv1.VerificationReason
	Detail string
}

// IsStatusConflict reports whether the API rejected a call because of the subscription's status.
func IsStatusConflict(err error) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && apiErr.getProblemCode() == webhooksv1.ProblemCodeWrongStatus
}

// IsGenericRejection reports whether err is a 422 problem with no field errors and no recognized problem type.
func IsGenericRejection(err error) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && isAPIProblem(err, http.StatusUnprocessableEntity) && len(apiErr.Fields) == 0 && !apiErr.getProblemCode().Valid()
}

// AsChallengeFailure extracts the ChallengeFailure from err, and reports whether err is a verification-failed problem.
func AsChallengeFailure(err error) (ChallengeFailure, bool) {
	apiErr, ok := errors.AsType[*APIError](err)
	if !ok || apiErr.getProblemCode() != webhooksv1.ProblemCodeVerificationFailed {
		return ChallengeFailure{}, false
	}
	problem := apiErr.problem
	return ChallengeFailure{Reason: problem.Reason, Detail: problem.Detail}, true
}
