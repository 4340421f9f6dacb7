package diagnostic

// Force records whether a forced delete is enabled for one subscription, and by which setting.
type Force struct {
	IsEnabled      bool
	SubscriptionID string
	// Setting names the argument or the environment variable that enabled the forced delete.
	Setting string
	// IsFromEnvironment is set if Setting is an environment variable, which a saved plan doesn't contain.
	IsFromEnvironment bool
}

// FormatAdvice returns instructions for forcing the delete of only f.SubscriptionID. The text starts with "To " and purpose.
func (f Force) FormatAdvice(purpose string) string {
	// The variable assignment is indented because Terraform doesn't wrap indented lines.
	return "To " + purpose + ", run again with this environment variable, or add the ID to the provider's force_destroy_ids. " +
		"Either forces only the subscriptions that it lists. Separate several IDs with commas.\n\n  MOONITORING_FORCE_DESTROY_IDS=" + f.SubscriptionID
}

// FormatPlanNote returns the suffix for each warning of a forced plan.
func (f Force) FormatPlanNote() string {
	note := "This is forced by " + f.Setting + ". To keep the events, remove that setting and plan again."
	if f.IsFromEnvironment {
		note += " If you save this plan, its apply needs the variable too."
	}
	return note
}
