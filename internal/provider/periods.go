package provider

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

var (
	periodType      = types.ObjectType{AttrTypes: map[string]attr.Type{"from": types.StringType, "until": types.StringType}}
	emptyPeriodList = types.ListValueMust(periodType, nil)
)

// readTime returns the zero time for a null value.
func readTime(value types.String) time.Time {
	parsedTime, _ := time.Parse(time.RFC3339, value.ValueString())
	return parsedTime.UTC()
}

// readPeriods converts the value of a lost_periods attribute.
func readPeriods(list types.List) []webhook.Period {
	var periods []webhook.Period
	for _, element := range list.Elements() {
		object, _ := element.(types.Object)
		startValue, _ := object.Attributes()["from"].(types.String)
		endValue, _ := object.Attributes()["until"].(types.String)
		periods = append(periods, webhook.Period{From: readTime(startValue), Until: readTime(endValue)})
	}
	return periods
}

func toPeriodList(periods []webhook.Period) types.List {
	elements := make([]attr.Value, len(periods))
	for i, period := range periods {
		elements[i] = types.ObjectValueMust(periodType.AttrTypes, map[string]attr.Value{"from": toTimeOrNull(period.From), "until": toTimeOrNull(period.Until)})
	}
	return types.ListValueMust(periodType, elements)
}
