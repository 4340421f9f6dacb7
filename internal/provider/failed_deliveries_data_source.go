package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/failures"
)

const maxDeliveryCount = 10_000

type failedDeliveriesModel struct {
	failureQueryModel
	OrganizationIDs types.List            `tfsdk:"organization_ids"`
	Destinations    types.List            `tfsdk:"destinations"`
	EventIDs        types.List            `tfsdk:"event_ids"`
	Limit           types.Int64           `tfsdk:"limit"`
	Deliveries      []failedDeliveryModel `tfsdk:"deliveries"`
	HasMore         types.Bool            `tfsdk:"has_more"`

	warnings []diagnostic.Warning
}

type failedDeliveryModel struct {
	ID             string       `tfsdk:"id"`
	OrganizationID string       `tfsdk:"organization_id"`
	SubscriptionID string       `tfsdk:"subscription_id"`
	EventID        types.String `tfsdk:"event_id"`
	EventType      types.String `tfsdk:"event_type"`
	EventTime      types.String `tfsdk:"event_time"`
	Attempts       types.Int64  `tfsdk:"attempts"`
	FailedAt       types.String `tfsdk:"failed_at"`
	ExpiresAt      types.String `tfsdk:"expires_at"`
	RedeliveredAt  types.String `tfsdk:"redelivered_at"`
}

func newFailedDeliveriesDataSource() datasource.DataSource {
	return &dataSource[failedDeliveriesModel]{
		typeSuffix: "failed_deliveries",
		operation:  "list the failed deliveries",
		newSchema:  newFailedDeliveriesSchema,
		readModel:  readFailedDeliveries,
	}
}

func newFailedDeliveriesSchema() schema.Schema {
	attributes := newFailureQueryAttributes()
	attributes["organization_ids"] = newOptionalIDList("The Organizations to search, in place of `organization_id`. With `destinations` or `event_ids`, it defaults to the provider's `organization_ids`.",
		listvalidator.ConflictsWith(path.MatchRoot("organization_id")))
	attributes["destinations"] = newDestinationsAttribute("Keep only the failed deliveries of the subscriptions that deliver to these destinations.")
	attributes["event_ids"] = newOptionalOpaqueIDList("Keep only the failed deliveries of these events. An empty list keeps none.")
	attributes["limit"] = schema.Int64Attribute{
		MarkdownDescription: fmt.Sprintf("The maximum number of failed deliveries to return, up to %d. Defaults to %d. Filters apply before it.", maxDeliveryCount, failures.DefaultLimit),
		Optional:            true,
		Validators:          []validator.Int64{int64validator.Between(1, maxDeliveryCount)},
	}
	attributes["has_more"] = newComputedBool("Whether more deliveries match than `limit` allows.")
	attributes["deliveries"] = newComputedList("The failed deliveries, newest first.", map[string]schema.Attribute{
		"id":              newComputedString("The failed delivery's ID, for use in a redelivery's `failed_delivery_ids`."),
		"organization_id": newComputedString("The ID of the subscription's Organization."),
		"subscription_id": newComputedString("The ID of the subscription that the event wasn't delivered to."),
		"event_id":        newComputedString("The event's ID. It stays the same when the event is redelivered."),
		"event_type":      newComputedString("The event's type."),
		"event_time":      newComputedString("When the event happened."),
		"attempts":        newComputedNumber("How many times Pub/Sub tried to deliver the event."),
		"failed_at":       newComputedString("When Pub/Sub stopped trying."),
		"expires_at":      newComputedString("When this record is deleted, and the event can no longer be redelivered."),
		"redelivered_at":  newComputedString("When the event was queued for redelivery. Null if it hasn't been."),
	})
	return schema.Schema{MarkdownDescription: "The failed deliveries of the last 30 days: events that Pub/Sub has stopped trying to deliver.", Attributes: attributes}
}

func readFailedDeliveries(ctx context.Context, s *session, model *failedDeliveriesModel) error {
	organizationIDs, err := model.resolveOrganizations(s)
	if err != nil {
		return err
	}
	query := failures.Query{
		Filter: model.toFilter(), OrganizationIDs: organizationIDs, EventIDs: toStringsOrNil(model.EventIDs),
		Limit: int(cmp.Or(model.Limit.ValueInt64(), failures.DefaultLimit)),
	}
	if !model.Destinations.IsNull() {
		query.Destinations = new(readDestinations(model.Destinations))
	}
	result, err := failures.Search(ctx, s.api, query)
	// An inaccessible Organization causes only a warning. Any other read error fails the data source.
	for _, readError := range result.ReadErrors {
		if !client.IsInaccessible(readError.Err) {
			return fmt.Errorf("in Organization %.100s, %w", readError.OrganizationID, readError.Err)
		}
	}
	model.HasMore, model.warnings = types.BoolValue(result.HasMore), result.Warnings
	model.Deliveries = make([]failedDeliveryModel, len(result.Rows))
	for i, row := range result.Rows {
		model.Deliveries[i] = newFailedDeliveryModel(row)
	}
	return err
}

func (m *failedDeliveriesModel) getWarnings() []diagnostic.Warning { return m.warnings }

// resolveOrganizations returns the IDs of the Organizations to search. If organization_id or its default determines the
// result, it also sets m.OrganizationID.
func (m *failedDeliveriesModel) resolveOrganizations(s *session) ([]string, error) {
	switch {
	case !m.OrganizationIDs.IsNull():
		return toStringsOrNil(m.OrganizationIDs), nil
	case !m.OrganizationID.IsNull(), m.Destinations.IsNull() && m.EventIDs.IsNull():
		id, err := s.resolveAndSetOrganization(&m.OrganizationID)
		return []string{id}, err
	case s.areOrganizationIDsUnknown:
		return nil, diagnostic.WithNextStep(errors.New("the provider's organization_ids won't be known until apply"), "Set organization_ids on this data source too.")
	}
	return s.listDefaultOrganizations()
}

func newFailedDeliveryModel(row failures.Row) failedDeliveryModel {
	return failedDeliveryModel{
		ID:             row.ID,
		OrganizationID: row.OrganizationID,
		SubscriptionID: row.SubscriptionID,
		EventID:        toStringOrNull(row.EventID),
		EventType:      toStringOrNull(row.EventType),
		EventTime:      toTimeOrNull(row.EventTime),
		Attempts:       toCountOrNull(row.Attempts),
		FailedAt:       toTimeOrNull(row.FailedAt),
		ExpiresAt:      toTimeOrNull(row.ExpiresAt),
		RedeliveredAt:  toTimeOrNull(row.RedeliveredAt),
	}
}
