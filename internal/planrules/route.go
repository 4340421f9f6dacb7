package planrules

import (
	"cmp"
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// wildcard represents a value that is unknown at plan.
const wildcard = "*"

// route is one event type of one Organization that a resource receives.
// Each type has two routes: one with the resource's destination, and one with an empty destination.
type route struct {
	organizationID, eventType, destination string
}

func listRoutes(organizationID string, eventTypes []string, destination string) []route {
	routes := make([]route, 0, 2*len(eventTypes))
	for _, eventType := range eventTypes {
		routes = append(routes, route{organizationID, eventType, ""}, route{organizationID, eventType, destination})
	}
	return routes
}

// matchesSettings reports whether a subscription with organizationID and settings has the route r. settings.EventTypes must be
// sorted.
func (r route) matchesSettings(organizationID string, settings webhook.Settings) bool {
	_, hasType := slices.BinarySearch(settings.EventTypes, r.eventType)
	return hasType && r.organizationID == organizationID && (r.destination == "" || r.destination == settings.GetDestination())
}

// listPatterns returns r, and each wildcard variant that matches r.
func (r route) listPatterns() []route {
	var patterns []route
	for _, organizationID := range []string{r.organizationID, wildcard} {
		for _, eventType := range []string{r.eventType, wildcard} {
			patterns = append(patterns, route{organizationID, eventType, r.destination})
			if r.destination != "" {
				patterns = append(patterns, route{organizationID, eventType, wildcard})
			}
		}
	}
	return patterns
}

func (c *Change) hadRoute(r route) bool {
	return r.matchesSettings(c.Ref.OrganizationID, c.PriorSettings)
}

// listPlannedRoutes returns the resource's routes after the apply, which may contain wildcards.
func (c *Change) listPlannedRoutes() []route {
	if c.PlannedConfig == nil {
		return nil
	}
	eventTypes := c.PlannedConfig.DesiredSettings.EventTypes
	if c.hasUnknownEventTypes() {
		eventTypes = append(slices.Clip(eventTypes), wildcard)
	}
	return listRoutes(c.getTargetOrganization(), eventTypes, cmp.Or(c.PlannedConfig.DesiredSettings.GetDestination(), wildcard))
}

func (c *Change) listStartedRoutes() []route {
	return slices.DeleteFunc(c.listPlannedRoutes(), c.hadRoute)
}

// listStoppedRoutes returns the routes that the change removes, including routes that an unknown value may preserve.
func (c *Change) listStoppedRoutes() []route {
	return slices.DeleteFunc(listRoutes(c.Ref.OrganizationID, c.PriorSettings.EventTypes, c.PriorSettings.GetDestination()), func(r route) bool {
		return c.PlannedConfig != nil && r.matchesSettings(c.getTargetOrganization(), c.PlannedConfig.DesiredSettings)
	})
}
