package config

import (
	"cmp"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// ForceSettings holds the provider's force_destroy and force_destroy_ids. The zero value forces no delete.
type ForceSettings struct {
	providerForce diagnostic.Force
	forceByID     map[string]diagnostic.Force
}

// ResolveForce returns the Force for subscriptionID. resourceForceDestroy is the resource's force_destroy, or nil if
// unset. The precedence is force_destroy_ids, resourceForceDestroy, the provider's force_destroy.
func (f ForceSettings) ResolveForce(subscriptionID string, resourceForceDestroy *bool) diagnostic.Force {
	force, isListed := f.forceByID[subscriptionID]
	switch {
	case isListed:
	case resourceForceDestroy != nil:
		force = diagnostic.Force{IsEnabled: *resourceForceDestroy, Setting: "the resource's force_destroy"}
	default:
		force = f.providerForce
	}
	force.SubscriptionID = subscriptionID
	return force
}

func (s *sources) resolveForce() ForceSettings {
	settings := ForceSettings{providerForce: s.describeForce("force_destroy"), forceByID: map[string]diagnostic.Force{}}
	settings.providerForce.IsEnabled = s.parseSetting("force_destroy", parseBool, false)
	// MOONITORING_FORCE_DESTROY_IDS is merged with the argument, so that error messages can always
	// recommend setting the variable.
	const name = "force_destroy_ids"
	for _, source := range []*sources{{getenv: s.getenv}, s} {
		for _, text := range source.getList(name) {
			// Also accept an import ID in the format ORGANIZATION_ID/ID.
			id, err := webhook.ParseID(text[strings.LastIndex(text, "/")+1:])
			if err != nil {
				source.recordInvalidSetting(name, err)
				s.err = cmp.Or(s.err, source.err)
				continue
			}
			settings.forceByID[id] = source.describeForce(name)
		}
	}
	return settings
}

func (s *sources) describeForce(name string) diagnostic.Force {
	if s.isArgument(name) {
		return diagnostic.Force{IsEnabled: true, Setting: "the provider's " + name}
	}
	return diagnostic.Force{IsEnabled: true, Setting: "the environment variable " + GetVariableName(name), IsFromEnvironment: true}
}
