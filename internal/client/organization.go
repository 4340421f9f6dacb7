package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// OrganizationError means that the API, not a gateway, denied a request to list an Organization's
// subscriptions, or returned 404 for a create request in that Organization.
type OrganizationError struct {
	OrganizationID, Endpoint string
	// Status is 403 or 404.
	Status int
	// Reason is the redacted detail of the API's problem response. It may be empty.
	Reason    string
	operation webhooksv1.Operation
}

func (e *OrganizationError) Error() string {
	response := strings.TrimSuffix(transport.FormatStatus(e.Status)+": "+e.Reason, ": ")
	if e.Status == http.StatusNotFound {
		response += "; request: " + e.operation.String()
	}
	return fmt.Sprintf("the API at %s denied access to Organization %s (%s)", e.Endpoint, e.OrganizationID, response)
}

// IsInaccessible reports whether err wraps an *OrganizationError. A token of another Organization also causes that error.
func IsInaccessible(err error) bool { return errors.As(err, new(*OrganizationError)) }

// mayDenyOrganization reports whether response is a 404, or a 403 for a GET, with no other stated cause. Retry-After
// indicates a temporary rejection, and insufficient_scope is RFC 6750's error code for a token that lacks a scope.
func mayDenyOrganization(method string, response transport.Response) bool {
	const scopeErrorCode = "insufficient_scope"
	hasDenialStatus := response.Status == http.StatusNotFound || (response.Status == http.StatusForbidden && method == http.MethodGet)
	lacksScope := strings.Contains(strings.Join(response.Header.Values("WWW-Authenticate"), ","), scopeErrorCode) || bytes.Contains(response.Body, []byte(scopeErrorCode))
	return hasDenialStatus && !lacksScope && response.Header.Get("Retry-After") == ""
}

func isDenial(err error) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && apiErr.mayDenyOrganization
}

// markOrganizationDenied converts err into an *OrganizationError if err denies access to the
// Organization's subscription collection.
func (c *Client) markOrganizationDenied(err error, organizationID string) error {
	if apiErr, ok := errors.AsType[*APIError](err); ok && apiErr.mayDenyOrganization {
		return &OrganizationError{OrganizationID: organizationID, Endpoint: c.endpoint, Status: apiErr.Status, Reason: apiErr.problem.Detail, operation: apiErr.operation}
	}
	return err
}

// classifyDenial returns an *OrganizationError if listing the subscriptions of organizationID is also denied, and
// otherwise denialErr. Only that list request shows whether access to the whole Organization is denied.
func (c *Client) classifyDenial(ctx context.Context, organizationID string, denialErr error) error {
	if err := c.checkOrganizationAccess(ctx, organizationID); IsInaccessible(err) {
		return err
	}
	return denialErr
}

// classifyListDenial determines whether denialErr, the 403 or 404 for listReq, applies to the whole Organization.
func (c *Client) classifyListDenial(ctx context.Context, listReq listRequest, denialErr error) error {
	switch {
	case listReq.Operation == webhooksv1.ListSubscriptions:
		return c.markOrganizationDenied(denialErr, listReq.organizationID)
	case GetStatusCode(denialErr) == http.StatusForbidden:
		return c.classifyDenial(ctx, listReq.organizationID, denialErr)
	}
	if err := c.checkOrganizationAccess(ctx, listReq.organizationID); err != nil {
		return err
	}
	return fmt.Errorf("%w: Organization %s can be read, but %s", ErrInvalidResponse, listReq.organizationID, denialErr.Error())
}

func getLastSegment(uri string) string { return uri[strings.LastIndexAny(uri, "/#:")+1:] }
