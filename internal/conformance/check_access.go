package conformance

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

var organizationListOperations = []webhooksv1.Operation{webhooksv1.ListSubscriptions, webhooksv1.ListFailedDeliveries}

func checkPaths(p *probe) string {
	p.assertCondition(p.listFailureDetail == "", "%s", p.listFailureDetail)
	p.assertListsReadable(p.api.organizationID)
	if !p.checkPartialPrecondition(p.hasDestination(), preconditionDestination) || !p.checkPartialPrecondition(len(p.usableEventTypes) > 0, preconditionEventType) {
		return describePartialResult("both lists exist", "the other paths")
	}
	s := p.createSubscription(p.newDefaultCreateBody())
	p.readSubscription(s)
	p.assertSuccess(p.sendPatchRequest(s, "", patchBody{EventTypes: p.getEventTypes(0)}))
	p.assertSuccess(p.sendSubscriptionOperation(s, webhooksv1.DisableSubscription))
	p.assertSuccess(p.sendSubscriptionOperation(s, webhooksv1.DeleteSubscription))
	return "both lists, create, read, update, disable and delete exist; verify, resume and redeliver have their own checks"
}

func (p *probe) assertListsReadable(organizationID string) {
	for _, operation := range organizationListOperations {
		p.assertSuccess(p.sendRequest(request{operation: operation, organizationID: organizationID}))
	}
}

func checkOtherOrganization(p *probe) string {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	p.assertProblem(p.sendRequest(request{operation: webhooksv1.ListSubscriptions, organizationID: uuid.New().String()}), http.StatusNotFound, http.StatusForbidden)
	return describePartialResult("the list of a nonexistent Organization is denied", "an existing Organization of someone else")
}

func checkTokenEndpoint(p *probe) string {
	if p.api.tokenResponse != nil {
		return "it issued the token that this run uses"
	}
	r := p.sendRequest(request{
		operation: webhooksv1.CreateToken, body: []byte("grant_type=client_credentials"),
		header: map[string]string{"Authorization": "", "Content-Type": webhooksv1.CreateToken.ContentType},
	})
	// RFC 6749, section 5.2 allows either status for an unauthenticated client.
	var body webhooksv1.TokenError
	_ = json.Unmarshal(r.Body, &body) // A body that isn't an OAuth error leaves body.Error empty.
	p.assertCondition((r.Status == http.StatusBadRequest || r.Status == http.StatusUnauthorized) && body.Error != "", "expected an OAuth error, but %s", r.formatSummary())
	return describePartialResult("it rejects an unauthenticated request as RFC 6749 specifies", "issuing a token")
}

func checkTokenScope(p *probe) string {
	p.requirePrecondition(len(p.api.requestedScopes) > 0, preconditionScopes)
	// By RFC 6749, section 3.3, the response lists the scopes if they differ from the requested ones.
	var token struct{ Scope string }
	_ = json.Unmarshal(p.api.tokenResponse, &token) // The client has already parsed tokenResponse without an error.
	grantedScopes := strings.Fields(token.Scope)
	for _, scope := range p.api.requestedScopes {
		p.assertCondition(len(grantedScopes) == 0 || slices.Contains(grantedScopes, scope), "the token lacks the scope %q", scope)
	}
	return describePartialResult("a token request with scope is accepted", "that the scopes restrict the token")
}

func checkMultipleOrganizations(p *probe) string {
	p.requirePrecondition(p.CustomerID != "" && p.CustomerID != p.api.organizationID, preconditionCustomer)
	p.assertListsReadable(p.api.organizationID)
	p.assertListsReadable(p.CustomerID)
	return describePartialResult("one token reads the lists of two Organizations", "writes to the second one")
}

func checkReadOnlyPermissions(p *probe) string {
	// The create body is invalid, so no subscription is created. A 403 sets the status of writeProbe, and not of p.
	writeProbe := &probe{deployment: p.deployment, ctx: p.ctx}
	createResponse := writeProbe.sendCreateWithoutURL()
	if writeProbe.err != nil {
		p.abortRun(writeProbe.err)
	}
	p.requirePrecondition(createResponse.Status == http.StatusForbidden, preconditionReadOnlyAccess)
	p.assertListsReadable(p.api.organizationID)
	return describePartialResult("credentials that can't create read both lists", "the other reads and writes")
}
