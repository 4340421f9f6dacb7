package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// scopeFlags select Organizations and subscriptions. They are parsed in Run and not by kong,
// so that `health --output` also records an invalid flag value as a failed check.
type scopeFlags struct {
	OrganizationIDs   []string `name:"organization-id" sep:"none" placeholder:"ID" help:"An Organization; repeatable. Defaults to MOONITORING_ORGANIZATION_IDS, else to MOONITORING_ORGANIZATION_ID."`
	OrganizationsFile *string  `placeholder:"FILE" help:"Organizations as a JSON object from ID to name, in addition to any --organization-id. - reads standard input."`
	Destinations      []string `name:"destination" sep:"none" placeholder:"PREFIX" help:"Select the subscriptions that deliver to this URL prefix or service account; repeatable."`
}

// scope holds the parsed values of scopeFlags and of the MOONITORING_* environment variables.
type scope struct {
	settings        config.Settings
	organizationIDs []string
	// organizationNames maps each normalized Organization ID to its name.
	organizationNames map[string]string
	// destinations is nil without --destination.
	destinations *webhook.Destinations
}

func (f scopeFlags) loadScope(env *environment) (s scope, err error) {
	if s.settings, err = env.loadSettings(); err != nil {
		return s, err
	}
	if f.Destinations != nil {
		destinations, err := webhook.ParseDestinations(f.Destinations)
		if err != nil {
			return s, newFlagError("--destination", err)
		}
		s.destinations = &destinations
	}
	if f.OrganizationsFile != nil {
		if s.organizationNames, err = readOrganizationsFile(*f.OrganizationsFile, env.stdin); err != nil {
			return s, err
		}
	}
	sourceName, rawIDs := "--organization-id", f.OrganizationIDs
	switch {
	case f.OrganizationIDs != nil || f.OrganizationsFile != nil:
	case len(s.settings.OrganizationIDs) > 0:
		sourceName, rawIDs = config.GetVariableName("organization_ids"), s.settings.OrganizationIDs
	case s.settings.OrganizationID != "":
		rawIDs = []string{s.settings.OrganizationID}
	default:
		return s, diagnostic.WithNextStep(errors.New("no Organization is set"), "Pass --organization-id or --organizations-file, or set MOONITORING_ORGANIZATION_ID.")
	}
	s.organizationIDs = slices.Sorted(maps.Keys(s.organizationNames))
	for _, rawID := range rawIDs {
		id, err := webhook.ParseID(rawID)
		if err != nil {
			return s, newFlagError(sourceName, err)
		}
		s.organizationIDs = append(s.organizationIDs, id)
	}
	return s, nil
}

func newFlagError(flag string, cause error) error {
	return diagnostic.WithNextStep(fmt.Errorf("the value of %s is invalid: %w", flag, cause), "Correct it and run again.")
}
