package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// redeliveryModel holds the arguments that the redelivery resource and the redeliver action share.
type redeliveryModel struct {
	failureFilterModel
	Destinations      types.List    `tfsdk:"destinations"`
	OrganizationIDs   types.List    `tfsdk:"organization_ids"`
	EventIDs          types.List    `tfsdk:"event_ids"`
	FailedDeliveryIDs types.List    `tfsdk:"failed_delivery_ids"`
	MaxPerSecond      types.Float64 `tfsdk:"max_per_second"`
	WaitForDelivery   types.String  `tfsdk:"wait_for_delivery"`
}

func newRedeliveryAttributes() map[string]schema.Attribute {
	attributes := newFailureFilterAttributes()
	attributes["subscription_id"] = newOptionalString("The one subscription to recover. Set either this or `destinations`.", newParseValidator(webhook.ParseID))
	attributes["destinations"] = newDestinationsAttribute("Recover every subscription that delivers to one of these. Set either this or `subscription_id`.",
		listvalidator.ExactlyOneOf(path.MatchRoot("subscription_id"), path.MatchRoot("destinations")))
	attributes["organization_ids"] = newOptionalIDList("The Organizations in which `destinations` selects subscriptions. Defaults to the provider's `organization_ids`, else to its `organization_id`.",
		listvalidator.ConflictsWith(path.MatchRoot("subscription_id"), path.MatchRoot("organization_id")))
	attributes["event_ids"] = newOptionalOpaqueIDList("Keep only the failed deliveries of these events. An empty list keeps none.")
	attributes["failed_delivery_ids"] = newOptionalOpaqueIDList(
		"Queue exactly these failed deliveries, in place of `event_ids`, `event_type`, `since`, `until` and `max_age`. An empty list queues none.",
		listvalidator.ConflictsWith(path.MatchRoot("event_ids"), path.MatchRoot("event_type"), path.MatchRoot("since"), path.MatchRoot("until"), path.MatchRoot("max_age")))
	attributes["max_per_second"] = schema.Float64Attribute{
		MarkdownDescription: fmt.Sprintf("How many events a second this run may send to one receiver's host, over all its subscriptions. Defaults to %g.", ratelimit.DefaultRate),
		Optional:            true,
		Validators:          []validator.Float64{float64validator.AtLeast(float64(redelivery.MinRate))},
	}
	attributes["wait_for_delivery"] = newOptionalString(
		"After queueing, watch for new failed deliveries for at most this duration, such as `1h`. The watch ends one `drain_time` after the last event was queued. "+
			"Events that fail again are queued again at half the rate, and the run fails if any keep failing.",
		newParseValidator(webhook.ParsePositiveDuration))
	return attributes
}

// newOptionalOpaqueIDList returns a list attribute for IDs with no published format. It rejects only null and blank IDs.
func newOptionalOpaqueIDList(description string, extraValidators ...validator.List) schema.ListAttribute {
	nonBlankValidator := parseValidator(func(id string) error {
		if strings.TrimSpace(id) == "" {
			return errors.New("an ID can't be empty")
		}
		return nil
	})
	return schema.ListAttribute{
		MarkdownDescription: description,
		ElementType:         types.StringType,
		Optional:            true,
		Validators:          append(extraValidators, listvalidator.NoNullValues(), listvalidator.ValueStringsAre(nonBlankValidator)),
	}
}

func (m *redeliveryModel) usesProviderOrganizations() bool {
	return m.SubscriptionID.IsNull() && m.OrganizationID.IsNull() && m.OrganizationIDs.IsNull()
}

// isKnown reports whether every value that toJob needs is known at plan time.
func (m *redeliveryModel) isKnown(s *session) bool {
	arguments := []attr.Value{
		m.OrganizationID, m.SubscriptionID, m.EventType, m.Since, m.Until, m.MaxAge,
		m.Destinations, m.OrganizationIDs, m.EventIDs, m.FailedDeliveryIDs, m.MaxPerSecond, m.WaitForDelivery,
	}
	return s.isReady() && !slices.ContainsFunc(arguments, hasUnknownValue) && (!m.usesProviderOrganizations() || !s.areOrganizationIDsUnknown)
}

// toJob converts m to a redelivery.Job. It ignores parse errors: after validation, only a null argument fails to parse.
func (m *redeliveryModel) toJob(s *session, isAutomatic bool) (job redelivery.Job, err error) {
	job = redelivery.Job{
		OrganizationIDs: toStringsOrNil(m.OrganizationIDs), SubscriptionID: m.SubscriptionID.ValueString(), Destinations: readDestinations(m.Destinations),
		EventType: m.EventType.ValueString(), EventIDs: toStringsOrNil(m.EventIDs), FailedDeliveryIDs: toStringsOrNil(m.FailedDeliveryIDs),
		Rate: ratelimit.Rate(m.MaxPerSecond.ValueFloat64()), IsAutomatic: isAutomatic,
	}
	job.Since, _ = webhook.ParseTime(m.Since.ValueString())
	job.Until, _ = webhook.ParseTime(m.Until.ValueString())
	job.MaxAge, _ = webhook.ParsePositiveDuration(m.MaxAge.ValueString())
	job.WatchTimeout, _ = webhook.ParsePositiveDuration(m.WaitForDelivery.ValueString())
	switch {
	case m.usesProviderOrganizations():
		job.OrganizationIDs, err = s.listDefaultOrganizations()
	case m.OrganizationIDs.IsNull():
		job.OrganizationIDs = make([]string, 1)
		job.OrganizationIDs[0], err = s.resolveOrganization(m.OrganizationID)
	}
	return job, err
}

// previewRedelivery reports whether the redelivery may resume a subscription or queue an event, and appends its summary to diags.
func (m *redeliveryModel) previewRedelivery(ctx context.Context, s *session, diags *diag.Diagnostics, isAutomatic bool) (hasWork bool, err error) {
	// A nonzero write count implies an apply, whose plan has already shown the preview.
	if !m.isKnown(s) || s.api.GetWriteCount() > 0 {
		return true, nil
	}
	job, err := m.toJob(s, isAutomatic)
	if err != nil {
		return false, err
	}
	result, err := s.redeliveryService.PreviewJob(ctx, job)
	reportWarnings(diags, result.Warnings)
	if err == nil && result.HasWork {
		// Terraform consolidates warnings with the same summary.
		diags.AddWarning("Redelivery preview", result.Summary)
	}
	return result.HasWork, err
}

func (m *redeliveryModel) runRedelivery(ctx context.Context, s *session, diags *diag.Diagnostics, isAutomatic bool, reportProgress func(string)) (redelivery.Result, error) {
	job, err := m.toJob(s, isAutomatic)
	if err != nil {
		return redelivery.Result{}, err
	}
	result, err := s.redeliveryService.RunJob(ctx, job, reportProgress)
	reportWarnings(diags, result.Warnings)
	return result, err
}
