package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// maxEventTypeCount limits the size of the `names` set. The framework validates and compares a set in quadratic time.
const maxEventTypeCount = 1000

type eventTypesModel struct {
	Prefix            types.String     `tfsdk:"prefix"`
	IncludeDeprecated types.Bool       `tfsdk:"include_deprecated"`
	Names             []string         `tfsdk:"names"`
	EventTypes        []eventTypeModel `tfsdk:"event_types"`
}

type eventTypeModel struct {
	Name        string       `tfsdk:"name"`
	Description string       `tfsdk:"description"`
	Deprecated  bool         `tfsdk:"deprecated"`
	SunsetAt    types.String `tfsdk:"sunset_at"`
}

func newEventTypesDataSource() datasource.DataSource {
	return &dataSource[eventTypesModel]{
		typeSuffix: "event_types",
		operation:  "read the catalog of event types",
		newSchema:  newEventTypesSchema,
		readModel:  readEventTypes,
	}
}

func newEventTypesSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "The event types that a subscription can choose, from Moonitoring's live catalog. It fails if more than 1,000 match.",
		Attributes: map[string]schema.Attribute{
			"prefix":             newOptionalString("Return only the types whose name starts with this text, such as `data_issue.`.", nil),
			"include_deprecated": newOptionalBool("Also include deprecated types. Defaults to false."),
			"names": schema.SetAttribute{
				MarkdownDescription: "The types' names, for use as a subscription's `event_types`.",
				Computed:            true,
				ElementType:         types.StringType,
			},
			"event_types": newComputedList("The types, sorted by name.", map[string]schema.Attribute{
				"name":        newComputedString("The type's name, which ends in its version."),
				"description": newComputedString("What the event reports."),
				"deprecated":  newComputedBool("Whether the type is deprecated, which means that Moonitoring plans to stop publishing it."),
				"sunset_at":   newComputedString("When Moonitoring stops publishing this type. Null if no date is set."),
			}),
		},
	}
}

func readEventTypes(ctx context.Context, s *session, model *eventTypesModel) error {
	catalog, err := s.catalogChecker.GetEventTypes(ctx)
	if err != nil {
		return err
	}
	model.Names, model.EventTypes = []string{}, []eventTypeModel{}
	for _, name := range slices.Sorted(maps.Keys(catalog)) {
		eventType := catalog[name]
		if strings.HasPrefix(name, normalizeValue(model.Prefix)) && (!eventType.Deprecated || model.IncludeDeprecated.ValueBool()) {
			model.Names = append(model.Names, name)
			model.EventTypes = append(model.EventTypes, eventTypeModel{
				Name:        name,
				Description: eventType.Description,
				Deprecated:  eventType.Deprecated,
				SunsetAt:    toTimeOrNull(eventType.SunsetAt),
			})
		}
	}
	if len(model.Names) > maxEventTypeCount {
		err := fmt.Errorf("%d event types match, and this data source returns at most %d", len(model.Names), maxEventTypeCount)
		return diagnostic.WithAttribute(diagnostic.WithNextStep(err, "Set prefix to select fewer types."), "prefix")
	}
	return nil
}
