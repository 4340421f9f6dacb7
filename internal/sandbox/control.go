package sandbox

import (
	"cmp"
	"net/http"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	eventTypesPath  = "/sandbox/v1/event-types"
	eventsPath      = "/sandbox/v1/events"
	resendsPath     = "/sandbox/v1/resends"
	clockPath       = "/sandbox/v1/clock"
	inboxPath       = "/sandbox/v1/inbox"
	deliveriesPath  = "/sandbox/v1/deliveries"
	checksPath      = "/sandbox/v1/checks"
	revocationsPath = "/sandbox/v1/revocations"
)

func (s *Sandbox) registerControlRoutes(server *rest.Server) {
	server.HandleOperation("GET "+eventTypesPath, rest.ReadCapability, s.listEventTypes)
	server.HandleOperation("POST "+eventsPath, rest.ManageCapability, s.publishEvents)
	server.HandleOperation("POST "+resendsPath, rest.ManageCapability, s.resendEvent)
	server.HandleOperation("POST "+clockPath, rest.ManageCapability, s.advanceClock)
	server.HandleOperation("GET "+inboxPath, rest.ReadCapability, s.listInbox)
	server.HandleOperation("POST "+inboxPath, rest.ManageCapability, s.updateInboxSettings)
	server.HandleOperation("GET "+deliveriesPath, rest.ReadCapability, s.listDeliveries)
	server.HandleOperation("POST "+checksPath, rest.ManageCapability, s.checkReceiver)
	server.HandleOperation("POST "+revocationsPath, rest.ManageCapability, s.updateRevocation)
}

// resolveOrganization returns requestedID normalized, or caller.OrganizationID if requestedID is empty.
func resolveOrganization(caller rest.Caller, requestedID string) (string, error) {
	if requestedID == "" && caller.OrganizationID == "" {
		return "", problem.NewFieldError("/organization_id", "a partner's token belongs to many Organizations; name one with --organization")
	}
	id, err := webhook.ParseID(cmp.Or(requestedID, caller.OrganizationID))
	switch {
	case err != nil:
		return "", problem.NewFieldError("/organization_id", "%v", err)
	case caller.CanAccess(id):
		return id, nil
	case caller.OrganizationID == "":
		return "", problem.NewNotFound("Organization", id).AppendDetail("; it has revoked the partner's access, which `revoke --undo` restores")
	}
	return "", problem.NewNotFound("Organization", id).AppendDetail("; the token belongs to %s, so name that one with --organization", caller.OrganizationID)
}

type revocationRequest struct {
	OrganizationID string `json:"organization_id"`
	ShouldUndo     bool   `json:"undo"`
}

func (s *Sandbox) updateRevocation(r *rest.Request) (rest.Response, error) {
	var request revocationRequest
	if err := r.DecodeBody(&request); err != nil {
		return rest.Response{}, err
	}
	id, err := webhook.ParseID(request.OrganizationID)
	if err != nil {
		return rest.Response{}, problem.NewFieldError("/organization_id", "%v", err)
	}
	if request.ShouldUndo {
		s.revokedOrganizations.Delete(id)
		s.log.Info("the partner has access again", "organization", id)
	} else {
		s.revokedOrganizations.Store(id, true)
		s.log.Info("the partner's access is revoked", "organization", id)
	}
	return rest.Response{Status: http.StatusNoContent}, nil
}

func (s *Sandbox) isRevoked(organizationID string) bool {
	_, hasRevocation := s.revokedOrganizations.Load(organizationID)
	return hasRevocation
}
