package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/services"
)

// session holds the state that a configured provider shares among its resources for one plan or apply.
type session struct {
	// If unknownArguments is non-empty, api is nil, and the only settings available are
	// defaultOrganizationID and forceSettings.
	unknownArguments      []string
	defaultOrganizationID string
	forceSettings         config.ForceSettings
	// organizationIDs is the optional argument organization_ids.
	organizationIDs           []string
	areOrganizationIDsUnknown bool
	settings                  config.Settings

	api              *client.Client
	listCache        *listcache.Reader
	catalogChecker   *eventTypeChecker
	lifecycleManager *lifecycle.Manager
	currentRun       *lifecycle.Run

	redeliveryService *redelivery.Service

	// isSharedAcrossRuns is true if all runs of a `terraform test` file share the session: see session_shared.go.
	isSharedAcrossRuns bool
}

func newSession(settings config.Settings) *session {
	s := &session{
		defaultOrganizationID: settings.OrganizationID,
		organizationIDs:       settings.OrganizationIDs,
		settings:              settings,
		api:                   client.New(settings.Client),
	}
	s.startRun()
	return s
}

func (s *session) startRun() {
	runServices := services.New(s.api, s.settings, tflog.Warn)
	s.currentRun, s.listCache, s.lifecycleManager, s.redeliveryService = runServices.Run, runServices.Cache, runServices.Lifecycle, runServices.Redeliveries
	s.catalogChecker = &eventTypeChecker{Catalog: listcache.NewCatalog(s.api.ListEventTypes), api: s.api}
}

// getSession returns the session in providerData, or an unconfigured session if providerData is nil, as during validation.
func getSession(providerData any) *session {
	if providerSession, ok := providerData.(*session); ok {
		return providerSession.getCallSession()
	}
	return &session{currentRun: &lifecycle.Run{}}
}

// configuredResource provides the session to a resource or a list.
type configuredResource struct {
	*session
}

func (r *configuredResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.session = getSession(req.ProviderData)
}

func (s *session) isReady() bool { return s.api != nil }

func (s *session) newNotReadyError() error {
	return diagnostic.WithNextStep(
		fmt.Errorf("the provider's %s won't be known until apply, so the API can't be called yet", strings.Join(s.unknownArguments, " and ")),
		"First apply the resources that this value depends on, with -target. Or give the provider a value that is known at plan.")
}

// callAPI calls executeOperation and appends its error to diags as "Can't <operation>". It skips the call if
// diags already has an error.
func (s *session) callAPI(diags *diag.Diagnostics, operation string, executeOperation func() error) {
	if diags.HasError() {
		return
	}
	if !s.isReady() {
		reportError(diags, operation, s.newNotReadyError())
		return
	}
	if err := executeOperation(); err != nil {
		reportError(diags, operation, err)
	}
	if deprecation, ok := s.api.ConsumeDeprecation(); ok {
		reportDeprecation(diags, deprecation)
	}
}

var errNoOrganization = diagnostic.WithAttribute(diagnostic.WithNextStep(errors.New("no Organization is set"),
	"Set organization_id here or on the provider, or set the environment variable MOONITORING_ORGANIZATION_ID."), "organization_id")

// resolveOrganization returns the normalized configuredID, or the provider's default Organization ID if configuredID is null.
func (s *session) resolveOrganization(configuredID types.String) (string, error) {
	switch {
	case !configuredID.IsNull():
		return normalizeValue(configuredID), nil
	case s.defaultOrganizationID == "":
		return "", errNoOrganization
	}
	return s.defaultOrganizationID, nil
}

// listDefaultOrganizations returns the Organizations for a health check or a redelivery that specifies none.
func (s *session) listDefaultOrganizations() ([]string, error) {
	switch {
	case len(s.organizationIDs) > 0, s.organizationIDs != nil && s.defaultOrganizationID == "":
		return s.organizationIDs, nil
	case s.defaultOrganizationID != "":
		return []string{s.defaultOrganizationID}, nil
	}
	return nil, diagnostic.WithAttribute(diagnostic.WithNextStep(errors.New("no Organization is set"),
		"Set organization_ids here or on the provider, or the provider's organization_id."), "organization_ids")
}

// resolveAndSetOrganization calls resolveOrganization, and stores the resolved ID in attribute if attribute is null.
func (s *session) resolveAndSetOrganization(attribute *types.String) (string, error) {
	id, err := s.resolveOrganization(*attribute)
	if attribute.IsNull() {
		*attribute = types.StringValue(id)
	}
	return id, err
}
