package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type failureSummaryModel struct {
	failureQueryModel
	Total          types.Int64      `tfsdk:"total"`
	BySubscription map[string]int64 `tfsdk:"by_subscription"`
	ByEventType    map[string]int64 `tfsdk:"by_event_type"`
	OldestFailedAt types.String     `tfsdk:"oldest_failed_at"`
	NewestFailedAt types.String     `tfsdk:"newest_failed_at"`
}

func newFailureSummaryDataSource() datasource.DataSource {
	return &dataSource[failureSummaryModel]{
		typeSuffix: "failure_summary",
		operation:  "count the failed deliveries",
		newSchema:  newFailureSummarySchema,
		readModel:  readFailureSummary,
	}
}

func newFailureSummarySchema() schema.Schema {
	newCountMapAttribute := func(description string) schema.MapAttribute {
		return schema.MapAttribute{MarkdownDescription: description, Computed: true, ElementType: types.Int64Type}
	}
	attributes := newFailureQueryAttributes()
	attributes["total"] = newComputedNumber("How many failed deliveries match.")
	attributes["by_subscription"] = newCountMapAttribute("The count for each subscription that has any, by its ID.")
	attributes["by_event_type"] = newCountMapAttribute("The count for each event type that has any.")
	attributes["oldest_failed_at"] = newComputedString("When the oldest matching delivery failed, or null if there is none.")
	attributes["newest_failed_at"] = newComputedString("When the newest matching delivery failed, or null if there is none.")
	return schema.Schema{MarkdownDescription: "Counts of failed deliveries, however many there are.", Attributes: attributes}
}

func readFailureSummary(ctx context.Context, s *session, model *failureSummaryModel) error {
	organizationID, err := s.resolveAndSetOrganization(&model.OrganizationID)
	if err != nil {
		return err
	}
	filter, err := model.toFilter().ResolveTimeRange(ctx, s.api, organizationID)
	// A nonexistent subscription_id or event_type must return an error, not a total of 0.
	if err == nil && filter.SubscriptionID != "" {
		_, err = getSubscriptionByID(ctx, s, "subscription_id", webhook.Ref{OrganizationID: organizationID, ID: filter.SubscriptionID})
	}
	if err == nil {
		err = s.catalogChecker.checkEventTypeFilter(ctx, organizationID, filter.EventType)
	}
	if err != nil {
		return err
	}
	model.BySubscription, model.ByEventType = map[string]int64{}, map[string]int64{}
	var failureCount int64
	var oldestFailureTime, newestFailureTime time.Time
	for failure, err := range s.api.ListFailedDeliveries(ctx, organizationID, filter) {
		if err != nil {
			return err
		}
		if failure.FailedAt.IsZero() {
			return &client.UnreadableError{Field: "failed_at"}
		}
		if failure.EventType == "" {
			return &client.UnreadableError{Field: "event_type"}
		}
		failureCount++
		model.BySubscription[failure.SubscriptionID]++
		model.ByEventType[failure.EventType]++
		if oldestFailureTime.IsZero() || failure.FailedAt.Before(oldestFailureTime) {
			oldestFailureTime = failure.FailedAt
		}
		if failure.FailedAt.After(newestFailureTime) {
			newestFailureTime = failure.FailedAt
		}
	}
	model.Total, model.OldestFailedAt, model.NewestFailedAt = types.Int64Value(failureCount), toTimeOrNull(oldestFailureTime), toTimeOrNull(newestFailureTime)
	return nil
}
