package planrules

import (
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Config holds a resource's configured values.
type Config struct {
	// OrganizationID is empty while organization_id is unknown.
	OrganizationID string `json:"organization_id"`
	// DesiredSettings omits the settings that are unknown at plan time. UnknownFields lists their names.
	DesiredSettings webhook.Settings `json:"desired"`
	UnknownFields   []string         `json:"unknown,omitempty"`
	AllowDuplicate  bool             `json:"allow_duplicate,omitempty"`
}

// IsKnown reports whether the Organization and all settings are known.
func (c *Config) IsKnown() bool { return c.OrganizationID != "" && len(c.UnknownFields) == 0 }

// DuplicateKey is equal for subscriptions that send the same events to the same destination, with the same audience.
type DuplicateKey struct {
	organizationID, fingerprint string
}

// NewDuplicateKey returns the key of a subscription with these settings.
func NewDuplicateKey(organizationID string, settings webhook.Settings) DuplicateKey {
	return DuplicateKey{organizationID, settings.ComputeFingerprint()}
}

// DuplicateKey returns the key of the configured subscription. The result is valid only if c.IsKnown() is true.
func (c *Config) DuplicateKey() DuplicateKey {
	return NewDuplicateKey(c.OrganizationID, c.DesiredSettings)
}

// Change is the planned action for one resource, which may be a no-op.
type Change struct {
	// Ref and PriorSettings describe the subscription in state. Both are zero for a create.
	Ref           webhook.Ref
	PriorSettings webhook.Settings
	// PlannedConfig is nil for a destroy.
	PlannedConfig *Config
	Force         diagnostic.Force
}

// IsCreate reports whether the change has no prior state. That includes a tainted resource, whose prior state Terraform
// doesn't send.
func (c *Change) IsCreate() bool { return c.Ref.ID == "" }

// ChangesRouting reports whether the change may alter which events go to which destination.
func (c *Change) ChangesRouting() bool {
	return c.IsCreate() || c.PlannedConfig == nil || len(c.PlannedConfig.UnknownFields) > 0 ||
		c.getTargetOrganization() != c.Ref.OrganizationID || c.PriorSettings.ComputeFingerprint() != c.PlannedConfig.DesiredSettings.ComputeFingerprint()
}

// getTargetOrganization returns the Organization after the apply. An unknown value never moves an existing subscription.
func (c *Change) getTargetOrganization() string {
	switch {
	case c.PlannedConfig.OrganizationID != "":
		return c.PlannedConfig.OrganizationID
	case c.IsCreate():
		return wildcard
	}
	return c.Ref.OrganizationID
}

func (c *Change) hasUnknownEventTypes() bool {
	return c.PlannedConfig != nil && slices.Contains(c.PlannedConfig.UnknownFields, webhook.FieldEventTypes)
}
