package provider

import (
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func isKnown(value attr.Value) bool { return !value.IsNull() && !value.IsUnknown() }

// hasUnknownValue reports whether a value, or an element of a set or a list, is unknown.
func hasUnknownValue(value attr.Value) bool {
	collection, isCollection := value.(interface{ Elements() []attr.Value })
	return value.IsUnknown() || (isCollection && slices.ContainsFunc(collection.Elements(), attr.Value.IsUnknown))
}

// normalizeValue returns the normalized form of an ID or a name that has passed validation, or "" for null.
func normalizeValue(value types.String) string {
	return webhook.NormalizeIdentifier(value.ValueString())
}

func toStringOrNull(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

func toTimeOrNull(t time.Time) types.String {
	if t.IsZero() {
		return types.StringNull()
	}
	return types.StringValue(t.UTC().Format(time.RFC3339Nano))
}

func toStringValues(stringValues []string) []attr.Value {
	values := make([]attr.Value, len(stringValues))
	for i, text := range stringValues {
		values[i] = types.StringValue(text)
	}
	return values
}

// listKnownStrings returns the string values of elements, omitting null and unknown elements.
func listKnownStrings(elements []attr.Value) []string {
	stringValues := make([]string, 0, len(elements))
	for _, element := range elements {
		if text, ok := element.(types.String); ok && isKnown(text) {
			stringValues = append(stringValues, text.ValueString())
		}
	}
	return stringValues
}

// toStringsOrNil returns nil for a null list, and an empty slice for an empty list.
func toStringsOrNil(list types.List) []string {
	if list.IsNull() {
		return nil
	}
	return listKnownStrings(list.Elements())
}

func toCountOrNull(count int) types.Int64 {
	if count == 0 {
		return types.Int64Null()
	}
	return types.Int64Value(int64(count))
}

// isBlank reports whether value is known and is empty or contains only whitespace.
func isBlank(value types.String) bool {
	return isKnown(value) && strings.TrimSpace(value.ValueString()) == ""
}
