package openapidiff

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// location identifies a value of the contract, and describes how the provider uses it.
type location struct {
	subject    string
	isRequired bool
	// isRequest is true for a request value, which must match exactly. The provider parses response values leniently.
	isRequest bool
}

// compareValue recursively compares actual with expected. The recursion terminates because the contract's schemas are acyclic.
func (c *comparison) compareValue(valueLocation location, expected *openapi3.SchemaRef, actual schema) {
	contractSchema := mergeSchemas(expected)
	if acceptedTypes := listAcceptedTypes(valueLocation, expected); len(acceptedTypes) > 0 && len(actual.types) > 0 && computeJaccardIndex(acceptedTypes, actual.types) == 0 {
		c.addDifference(getSeverity(valueLocation.isRequired), valueLocation.subject, "has the type "+strings.Join(actual.types, " or ")+", expected "+contractSchema.types[0], "")
		return
	}
	c.compareEnum(valueLocation, contractSchema.enum, actual.enum)
	switch {
	case len(contractSchema.items) > 0:
		c.compareValue(valueLocation, contractSchema.items[0], mergeSchemas(actual.items...))
	case len(contractSchema.properties) > 0 && len(actual.properties) == 0:
		c.addDifference(SeverityUnchecked, valueLocation.subject, "has no fields in the document", "")
	case len(contractSchema.properties) > 0:
		c.compareFields(valueLocation, expected, actual)
	}
}

func listAcceptedTypes(valueLocation location, expected *openapi3.SchemaRef) []string {
	types := mergeSchemas(expected).types
	if slices.Contains(types, openapi3.TypeInteger) {
		types = append(types, openapi3.TypeNumber)
	}
	if valueLocation.isRequest {
		return types
	}
	return append(types, toStrings(expected.Value.Extensions[typesExtension])...)
}

func (c *comparison) compareEnum(valueLocation location, expected, actual []string) {
	if len(actual) == 0 {
		return
	}
	unmatchedValues := slices.DeleteFunc(slices.Clone(actual), func(value string) bool { return slices.Contains(expected, value) })
	for _, value := range expected {
		isMatch := func(actualValue string) bool {
			return actualValue == value || (!valueLocation.isRequest && strings.EqualFold(actualValue, value))
		}
		if !slices.ContainsFunc(actual, isMatch) {
			c.addDifference(getSeverity(valueLocation.isRequired), valueLocation.subject, "lacks the value "+value, findSimilarName(value, unmatchedValues))
		}
	}
}

func (c *comparison) compareFields(parent location, expected *openapi3.SchemaRef, actual schema) {
	extensions, properties := expected.Value.Extensions, expected.Value.Properties
	aliases, _ := extensions[aliasesExtension].(map[string]any)
	describeField := func(name string) string {
		if expected.Ref == "" {
			return "field " + name + " in the " + parent.subject
		}
		return "field " + path.Base(expected.Ref) + "." + name
	}
	unmatchedFields := listUnmatchedFields(properties, actual)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if slices.Contains(toStrings(extensions[unusedExtension]), name) {
			continue
		}
		valueLocation := location{subject: describeField(name), isRequired: parent.isRequired && slices.Contains(toStrings(extensions[requiredExtension]), name), isRequest: parent.isRequest}
		actualDefinitions := actual.properties[name]
		if alias, _ := aliases[name].(string); actualDefinitions == nil {
			actualDefinitions = actual.properties[alias]
		}
		if actualDefinitions == nil {
			counterpart := findCounterpartField(name, properties[name], unmatchedFields)
			c.addDifference(getSeverity(valueLocation.isRequired), valueLocation.subject, "is missing", counterpart)
			actualDefinitions = unmatchedFields[counterpart]
			delete(unmatchedFields, counterpart)
		}
		if actualDefinitions != nil {
			c.compareValue(valueLocation, properties[name], mergeSchemas(actualDefinitions...))
		}
	}
	if !parent.isRequest {
		return
	}
	for _, name := range actual.requiredProperties {
		isAlwaysSent := slices.Contains(expected.Value.Required, name)
		isReportedCounterpart := properties[name] == nil && actual.properties[name] != nil && unmatchedFields[name] == nil
		if !isAlwaysSent && !isReportedCounterpart && !mergeSchemas(actual.properties[name]...).isReadOnly {
			c.addDifference(getSeverity(parent.isRequired), describeField(name), "is mandatory, but the provider may omit it", "")
		}
	}
}

// listUnmatchedFields returns the fields of actual that expected lacks, and their own fields as "parent.child".
func listUnmatchedFields(expected openapi3.Schemas, actual schema) map[string][]*openapi3.SchemaRef {
	unmatchedFields := map[string][]*openapi3.SchemaRef{}
	for name, definitions := range actual.properties {
		if expected[name] != nil {
			continue
		}
		unmatchedFields[name] = definitions
		for child, childDefinitions := range mergeSchemas(definitions...).properties {
			unmatchedFields[name+"."+child] = childDefinitions
		}
	}
	return unmatchedFields
}

// findCounterpartField returns the key of candidates that most likely represents the field name, or "".
func findCounterpartField(name string, expected *openapi3.SchemaRef, candidates map[string][]*openapi3.SchemaRef) string {
	contractSchema := mergeSchemas(expected)
	itemFields := slices.Collect(maps.Keys(mergeSchemas(contractSchema.items...).properties))
	return findBestCandidate(slices.Sorted(maps.Keys(candidates)), minNameSimilarity, func(key string) float64 {
		candidate := mergeSchemas(candidates[key]...)
		// Skip a candidate that has properties: an object can contain the matching field, but can't match the field itself.
		if len(candidate.properties) > 0 {
			return 0
		}
		leafName := key[strings.LastIndex(key, ".")+1:]
		// A page's array field is often named after its item type, so also compare the field names of the items.
		itemSimilarity := computeJaccardIndex(itemFields, slices.Collect(maps.Keys(mergeSchemas(candidate.items...).properties)))
		return max(computeNameSimilarity(name, leafName), computeNameSimilarity(name, key), 2*itemSimilarity)
	})
}
