package planrules

import (
	"fmt"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// A replacement must create before it deletes. The order is known only at apply time; this file contains the plan-time
// checks of that rule.

// CreateFirstBlock is indented, because Terraform doesn't wrap an indented line.
const CreateFirstBlock = `  lifecycle {
    create_before_destroy = true
  }`

// CheckReplacement returns an error if successor is identical to the subscription replacedRef. The apply would fail in
// either order: create-first as a duplicate, and delete-first because of the delivery gap.
func (c *Checker) CheckReplacement(replacedRef webhook.Ref, successor *Config, force diagnostic.Force) error {
	c.acquireLock()
	defer c.mu.Unlock()
	change := c.changesByRef[replacedRef]
	if change == nil || successor.AllowDuplicate || force.IsEnabled || (&Change{Ref: replacedRef, PriorSettings: change.PriorSettings, PlannedConfig: successor}).ChangesRouting() {
		return nil
	}
	err := fmt.Errorf("this plan replaces subscription %s by an identical one. If the old one is deleted first, events published in between are lost. "+
		"If the new one is created first, it is a duplicate", replacedRef.ID)
	alternativeAdvice := "You probably don't need a replacement. An edit or a plain apply changes or resumes the subscription in place."
	if change.PriorSettings.URL != "" {
		alternativeAdvice += " To test the receiver again, use the action moonitoring_webhook_verify."
	}
	return diagnostic.WithNextStep(err, diagnostic.JoinParagraphs(alternativeAdvice,
		"To replace it with no gap, add this to the resource:", "  allow_duplicate = true\n"+CreateFirstBlock,
		force.FormatAdvice("replace it without create_before_destroy and accept the gap")))
}

// NewKindChangeWarning returns the warning for a plan that replaces a push subscription with a pull subscription, or the
// reverse.
func NewKindChangeWarning(ref webhook.Ref, force diagnostic.Force) diagnostic.Warning {
	defaultOrderNote := "Without it, the apply will refuse the replacement and change nothing."
	if force.IsEnabled {
		defaultOrderNote = "Without it, events published between the delete and the create are lost. " + force.FormatPlanNote()
	}
	return diagnostic.Warning{Summary: "A change between push and pull replaces the subscription", Detail: diagnostic.JoinParagraphs(
		fmt.Sprintf("This plan replaces subscription %s. The provider can't see the resource's lifecycle block, so this warning applies only if create_before_destroy isn't set. In that case, add:", ref.ID),
		CreateFirstBlock, defaultOrderNote)}
}
