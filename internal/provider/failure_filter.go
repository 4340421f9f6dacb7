package provider

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/failures"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// failureFilterModel holds the arguments that select failed deliveries for a data source or a redelivery.
type failureFilterModel struct {
	OrganizationID types.String `tfsdk:"organization_id"`
	SubscriptionID types.String `tfsdk:"subscription_id"`
	EventType      types.String `tfsdk:"event_type"`
	Since          types.String `tfsdk:"since"`
	Until          types.String `tfsdk:"until"`
	MaxAge         types.String `tfsdk:"max_age"`
}

func newFailureFilterAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"organization_id": newOrganizationAttribute(false),
		"subscription_id": newOptionalString("Keep only this subscription's failed deliveries. An ID that doesn't exist is an error.", newParseValidator(webhook.ParseID)),
		"event_type":      newOptionalString("Keep only the failed deliveries of this event type. A type that doesn't exist is an error.", newParseValidator(webhook.ParseEventType)),
		"since":           newOptionalString("Keep only the deliveries that failed at or after this RFC 3339 time.", newParseValidator(webhook.ParseTime)),
		"until":           newOptionalString("Keep only the deliveries that failed before this RFC 3339 time.", newParseValidator(webhook.ParseTime)),
		"max_age": newOptionalString("Keep only the deliveries that failed within this duration, such as `24h` or `7d`, by the API's clock. It can't be used with `since`.",
			append(newParseValidator(webhook.ParsePositiveDuration), stringvalidator.ConflictsWith(path.MatchRoot("since")))),
	}
}

// failureQueryModel holds the arguments common to the failed_deliveries and failure_summary data sources.
type failureQueryModel struct {
	failureFilterModel
	IncludeRedelivered types.Bool `tfsdk:"include_redelivered"`
}

func newFailureQueryAttributes() map[string]dataschema.Attribute {
	attributes := convertAttributes[dataschema.Attribute](newFailureFilterAttributes())
	attributes["organization_id"] = newOrganizationAttribute(true)
	attributes["include_redelivered"] = newOptionalBool("Also include the failed deliveries that have been redelivered. Defaults to false.")
	return attributes
}

// toFilter converts m to a failures.Filter. It ignores parse errors: after validation, only a null argument fails to parse.
func (m *failureQueryModel) toFilter() failures.Filter {
	filter := failures.Filter{SubscriptionID: normalizeValue(m.SubscriptionID), EventType: normalizeValue(m.EventType), IncludeRedelivered: m.IncludeRedelivered.ValueBool()}
	filter.Since, _ = webhook.ParseTime(m.Since.ValueString())
	filter.Until, _ = webhook.ParseTime(m.Until.ValueString())
	filter.MaxAge, _ = webhook.ParsePositiveDuration(m.MaxAge.ValueString())
	return filter
}
