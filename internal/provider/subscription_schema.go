package provider

import (
	"context"
	"maps"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// getSubscriptionAttributes returns the attributes common to the subscription resource, data sources and list resource.
var getSubscriptionAttributes = sync.OnceValue(func() map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"kind": schema.StringAttribute{
			MarkdownDescription: "`push` or `pull`. Defaults to `push` if `url` is set, and to `pull` if `service_account` is set.",
			Optional:            true,
			Computed:            true,
			Validators:          newParseValidator(parseKind),
		},
		"organization_id":   newOrganizationAttribute(true),
		"id":                newComputedString("The subscription's ID."),
		"status":            newComputedString("`pending_verification`, `active`, `paused` (by the platform, after 24 hours of failures) or `disabled` (by the owner). A resource whose Organization can't be read shows `inaccessible`."),
		"subscription_name": newComputedString("The Pub/Sub subscription that delivers new events, as `projects/P/subscriptions/S`."),
		"subscription_names": schema.ListAttribute{
			MarkdownDescription: "Every Pub/Sub subscription that a pull consumer must read: `subscription_name`, then the replaced ones that may still hold events. A replaced name may stay for seven days, even after it is deleted.",
			ElementType:         types.StringType,
			Computed:            true,
		},
		"verified_at":    newComputedString("When the push address last passed the challenge."),
		"paused_reason":  newComputedString("Why the platform paused the subscription."),
		"created_by":     newComputedString("Who created the subscription: a user's ID, or JSON text if the API gives an object."),
		"system_version": newComputedString("The API's `system_version`, as JSON text. Its shape isn't published."),
		"created_at":     newComputedString("When the subscription was created."),
		"updated_at":     newComputedString("When the subscription last changed."),
	}
	for _, argument := range settingArguments {
		attributes[argument.name] = argument.attribute
	}
	return attributes
})

// getSubscriptionSchema returns the resource's schema. It must have no defaults or plan modifiers, which fastpath.Server skips.
var getSubscriptionSchema = sync.OnceValue(func() schema.Schema {
	const timeoutNote = "A duration such as `30s` or `10m`. Defaults to five minutes."
	attributes := maps.Clone(getSubscriptionAttributes())
	attributes["lost_periods"] = lostPeriodsAttribute
	attributes["failed_delivery_count"] = failedDeliveryCountAttribute
	attributes["force_destroy"] = newOptionalBool("Destroy or replace the subscription even if that loses events. Defaults to the provider's `force_destroy`. Changing this argument sends nothing to the API.")
	attributes["allow_duplicate"] = newOptionalBool("Allow the subscription to be identical to another one. Each event then arrives twice. Defaults to false.")
	return schema.Schema{
		MarkdownDescription: "A webhook subscription: events pushed to an HTTPS address, or pulled by a Google service account.",
		Attributes:          attributes,
		Blocks: map[string]schema.Block{
			"timeouts": timeouts.Block(context.Background(), timeouts.Opts{
				Create: true, CreateDescription: "How long to keep trying to create and verify. " + timeoutNote,
				Read: true, ReadDescription: "How long to keep trying to read. " + timeoutNote,
				Update: true, UpdateDescription: "How long to keep trying to change, verify and resume. " + timeoutNote,
				Delete: true, DeleteDescription: "How long to keep trying to check and delete, in addition to the provider's `drain_time`. " + timeoutNote,
			}),
		},
	}
})

// newComputedSubscriptionAttributes returns the resource's attributes as outputs of a data source.
func newComputedSubscriptionAttributes() map[string]dataschema.Attribute {
	computedAttributes := map[string]dataschema.Attribute{}
	for name, attribute := range getSubscriptionAttributes() {
		description := attribute.GetMarkdownDescription()
		switch attribute.(type) {
		case schema.BoolAttribute:
			computedAttributes[name] = dataschema.BoolAttribute{MarkdownDescription: description, Computed: true}
		case schema.SetAttribute:
			computedAttributes[name] = dataschema.SetAttribute{MarkdownDescription: description, Computed: true, ElementType: types.StringType}
		case schema.ListAttribute:
			computedAttributes[name] = dataschema.ListAttribute{MarkdownDescription: description, Computed: true, ElementType: types.StringType}
		default:
			computedAttributes[name] = newComputedString(description)
		}
	}
	return computedAttributes
}
