package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// fastpath.Server skips defaults, plan modifiers, custom types and write-only handling, so they would be silently ignored.
func TestSubscriptionSchema_HasNoDefaultsOrPlanModifiers(t *testing.T) {
	for name, attribute := range getSubscriptionSchema().Attributes {
		needsFrameworkPass := true
		switch a := attribute.(type) {
		case schema.StringAttribute:
			needsFrameworkPass = a.Default != nil || a.PlanModifiers != nil || a.CustomType != nil || a.WriteOnly
		case schema.BoolAttribute:
			needsFrameworkPass = a.Default != nil || a.PlanModifiers != nil || a.CustomType != nil || a.WriteOnly
		case schema.Int64Attribute:
			needsFrameworkPass = a.Default != nil || a.PlanModifiers != nil || a.CustomType != nil || a.WriteOnly
		case schema.ListAttribute:
			needsFrameworkPass = a.Default != nil || a.PlanModifiers != nil || a.CustomType != nil || a.WriteOnly
		case schema.SetAttribute:
			needsFrameworkPass = a.Default != nil || a.PlanModifiers != nil || a.CustomType != nil
		}
		if needsFrameworkPass {
			t.Errorf("%s has a default, a plan modifier, a custom type or an attribute type that this test doesn't support", name)
		}
	}
}
