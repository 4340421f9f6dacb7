package openapidiff

import (
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// schema is the union of JSON schemas and of their allOf, oneOf and anyOf subschemas.
type schema struct {
	// types excludes "null". It is empty if the schemas allow any type.
	types []string
	// enum holds the string values of enum and const.
	enum []string
	// properties and items hold lists of definitions, because several subschemas may define the same property or item.
	properties map[string][]*openapi3.SchemaRef
	items      []*openapi3.SchemaRef
	// requiredProperties holds the properties that every alternative requires.
	requiredProperties []string
	isReadOnly         bool
}

func mergeSchemas(refs ...*openapi3.SchemaRef) schema {
	mergedSchema := schema{properties: map[string][]*openapi3.SchemaRef{}}
	requiredPropertiesBySchema := map[*openapi3.Schema][]string{}
	for _, ref := range refs {
		mergedSchema.requiredProperties = append(mergedSchema.requiredProperties, mergedSchema.mergeSchema(ref, requiredPropertiesBySchema)...)
	}
	return mergedSchema
}

// mergeSchema merges ref into s, and returns the properties that ref requires.
// requiredPropertiesBySchema memoizes the result, which also stops the recursion on cyclic references.
func (s *schema) mergeSchema(ref *openapi3.SchemaRef, requiredPropertiesBySchema map[*openapi3.Schema][]string) []string {
	if ref == nil || ref.Value == nil {
		return nil
	}
	value := ref.Value
	if requiredProperties, isVisited := requiredPropertiesBySchema[value]; isVisited {
		return requiredProperties
	}
	requiredPropertiesBySchema[value] = nil

	for _, name := range value.Type.Slice() {
		if name != openapi3.TypeNull && !slices.Contains(s.types, name) {
			s.types = append(s.types, name)
		}
	}
	s.enum = append(s.enum, toStrings(append([]any{value.Const}, value.Enum...))...)
	for name, property := range value.Properties {
		s.properties[name] = append(s.properties[name], property)
	}
	if value.Items != nil {
		s.items = append(s.items, value.Items)
	}
	s.isReadOnly = s.isReadOnly || value.ReadOnly

	requiredProperties := slices.Clone(value.Required)
	for _, subschema := range value.AllOf {
		requiredProperties = append(requiredProperties, s.mergeSchema(subschema, requiredPropertiesBySchema)...)
	}
	var commonProperties []string
	for index, alternative := range slices.Concat(value.OneOf, value.AnyOf) {
		alternativeProperties := s.mergeSchema(alternative, requiredPropertiesBySchema)
		if index == 0 {
			commonProperties = slices.Clone(alternativeProperties)
		}
		commonProperties = slices.DeleteFunc(commonProperties, func(name string) bool { return !slices.Contains(alternativeProperties, name) })
	}
	requiredPropertiesBySchema[value] = slices.Compact(slices.Sorted(slices.Values(append(requiredProperties, commonProperties...))))
	return requiredPropertiesBySchema[value]
}

// toStrings returns the strings in a decoded JSON array.
func toStrings(array any) []string {
	var texts []string
	elements, _ := array.([]any)
	for _, element := range elements {
		if text, ok := element.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
