package provider

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// newDestinationsAttribute returns the destinations attribute, whose description starts with firstSentence.
func newDestinationsAttribute(firstSentence string, extraValidators ...validator.List) schema.ListAttribute {
	return schema.ListAttribute{
		MarkdownDescription: firstSentence + " Each element is a URL prefix, which selects push subscriptions, or a service account, which selects pull subscriptions. " +
			"A prefix matches whole hosts and whole path segments: `https://example.com/farm` matches `https://example.com/farm/7`, but not `https://example.com/farmers`.",
		ElementType: types.StringType,
		Optional:    true,
		Validators: append(extraValidators, listvalidator.SizeAtLeast(1), listvalidator.NoNullValues(),
			listvalidator.ValueStringsAre(newParseValidator(webhook.ParseDestination)...)),
	}
}

// readDestinations parses list, which must have passed validation. For a null list, the result matches no subscription.
func readDestinations(list types.List) webhook.Destinations {
	destinations, _ := webhook.ParseDestinations(listKnownStrings(list.Elements()))
	return destinations
}
