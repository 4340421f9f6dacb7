package provider

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The framework's schema packages define identical Attribute interfaces, so the constructors in this file work for resources,
// data sources, actions and list resources.

func newComputedString(description string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: description, Computed: true}
}

func newComputedNumber(description string) schema.Int64Attribute {
	return schema.Int64Attribute{MarkdownDescription: description, Computed: true}
}

func newComputedBool(description string) schema.BoolAttribute {
	return schema.BoolAttribute{MarkdownDescription: description, Computed: true}
}

func newOptionalString(description string, validators []validator.String) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: description, Optional: true, Validators: validators}
}

func newOptionalBool(description string) schema.BoolAttribute {
	return schema.BoolAttribute{MarkdownDescription: description, Optional: true}
}

// newOptionalIDList returns a list attribute, not a set: the framework checks a set for duplicates in quadratic time.
func newOptionalIDList(description string, extraValidators ...validator.List) schema.ListAttribute {
	return schema.ListAttribute{
		MarkdownDescription: description,
		ElementType:         types.StringType,
		Optional:            true,
		Validators:          append(extraValidators, listvalidator.NoNullValues(), listvalidator.ValueStringsAre(newParseValidator(webhook.ParseID)...)),
	}
}

func newRequiredID(description string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: description, Required: true, Validators: newParseValidator(webhook.ParseID)}
}

// newOrganizationAttribute returns the organization_id attribute. Set isComputed if state must record the resolved ID.
func newOrganizationAttribute(isComputed bool) schema.StringAttribute {
	attribute := newOptionalString("The Organization's ID. Defaults to the provider's `organization_id`.", newParseValidator(webhook.ParseID))
	attribute.Computed = isComputed
	return attribute
}

// convertAttributes copies sharedAttributes into a map of another schema package's Attribute type.
func convertAttributes[Attribute any](sharedAttributes map[string]schema.Attribute) map[string]Attribute {
	attributes := make(map[string]Attribute, len(sharedAttributes))
	for name, attribute := range sharedAttributes {
		attributes[name], _ = attribute.(Attribute)
	}
	return attributes
}
