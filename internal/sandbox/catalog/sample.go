package catalog

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"
	"uuid"
)

// maxSampleSteps bounds value generation for very large or recursively required schemas.
const maxSampleSteps = 10_000

// samplesByFormat maps each supported string format, except uuid, to a valid value.
var samplesByFormat = map[string]string{
	"date-time": "2027-01-01T06:30:00Z", "date": "2027-01-01", "time": "06:30:00Z",
	"email": "owner@example.com", "hostname": "example.com", "uri": "https://example.com/", "uri-reference": "/example",
}

// unsupportedKeywords lists the JSON Schema keywords whose constraints sampler can't guarantee.
var unsupportedKeywords = []string{
	"not", "if", "multipleOf", "contains", "prefixItems", "minProperties", "maxProperties", "patternProperties",
	"propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties", "unevaluatedItems",
}

// sampler generates values for a type that has no example. It returns only values that satisfy their schemas.
type sampler struct{ stepCount int }

func (g *sampler) generateValue(set schemaSet) (value any, ok bool) {
	return g.generateFromAlternatives(set, nil)
}

// generateFromAlternatives selects an alternative for each anyOf and oneOf whose schema isn't in resolvedSchemas.
func (g *sampler) generateFromAlternatives(set schemaSet, resolvedSchemas []*schema) (value any, ok bool) {
	if g.stepCount += 1 + len(set); g.stepCount > maxSampleSteps {
		return nil, false
	}
	for _, s := range set {
		if len(s.anyOf)+len(s.oneOf) == 0 || slices.Contains(resolvedSchemas, s) {
			continue
		}
		if len(s.anyOf) > 0 && len(s.oneOf) > 0 {
			return nil, false
		}
		for _, alternative := range slices.Concat(s.anyOf, s.oneOf) {
			if g.stepCount > maxSampleSteps || slices.Contains(set, alternative) {
				continue
			}
			value, ok := g.generateFromAlternatives(flattenSchemas(append(slices.Clone(set), alternative)...), append(resolvedSchemas, s))
			if ok && (typeChecker{}).countMatches(s.oneOf, value, "") <= 1 {
				return value, true
			}
		}
		return nil, false
	}
	return g.generateValueByType(set)
}

// generateValueByType tries the scalar candidates from the schemas, then one value of each type.
func (g *sampler) generateValueByType(set schemaSet) (value any, ok bool) {
	isObject := len(set.collectRequiredNames()) > 0 || slices.ContainsFunc(set, func(s *schema) bool { return len(s.properties) > 0 })
	if isObject {
		if value, ok := g.generateObject(set); ok && set.isValid(value) {
			return value, true
		}
	}
	for _, value := range set.listScalarCandidates() {
		if g.stepCount++; g.stepCount <= maxSampleSteps && set.isValid(value) {
			return value, true
		}
	}
	if value, ok := g.generateArray(set); ok && set.isValid(value) {
		return value, true
	}
	emptyObject := map[string]any{}
	if !isObject && set.isValid(emptyObject) {
		return emptyObject, true
	}
	return nil, set.isValid(nil)
}

func (g *sampler) generateObject(set schemaSet) (object map[string]any, ok bool) {
	object = map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(set.collectRequiredNames())) {
		if object[name], ok = g.generateValue(set.getProperty(name)); !ok {
			return nil, false
		}
	}
	return object, true
}

// generateArray generates a non-empty array if possible, which is more useful for testing a receiver.
func (g *sampler) generateArray(set schemaSet) (array []any, ok bool) {
	if !slices.ContainsFunc(set, func(s *schema) bool { return slices.Contains(s.types, "array") }) {
		return nil, false
	}
	array = []any{}
	for len(array) == 0 || !set.isValid(array) {
		item, ok := g.generateValue(set.getItemSchemas())
		if !ok {
			return []any{}, true
		}
		array = append(array, item)
	}
	return array, true
}

func (set schemaSet) listScalarCandidates() (values []any) {
	var bounds []any
	for _, s := range set {
		enum, _ := s.keywords["enum"].([]any)
		examples, _ := s.keywords["examples"].([]any)
		values = slices.Concat(values, []any{s.keywords["const"], s.keywords["example"]}, examples, []any{s.keywords["default"]}, enum)
		if format, _ := s.keywords["format"].(string); samplesByFormat[format] != "" {
			values = append(values, samplesByFormat[format])
		}
		for keyword, step := range map[string]float64{"minimum": 0, "exclusiveMinimum": 1, "maximum": 0, "exclusiveMaximum": -1} {
			if bound, ok := toFloat(s.keywords[keyword]); ok {
				bounds = append(bounds, json.Number(strconv.FormatFloat(bound+step, 'f', -1, 64)))
			}
		}
	}
	values = slices.DeleteFunc(values, func(value any) bool { return slices.Contains([]string{"object", "array", "null"}, getJSONType(value)) })
	return slices.Concat(values, []any{uuid.New().String(), "sample", json.Number("1")}, bounds, []any{true})
}

// isValid validates value without recursion. Its members and items were generated from their own schemas.
func (set schemaSet) isValid(value any) bool {
	return !slices.ContainsFunc(set, func(s *schema) bool { return !s.isValid(value) })
}

func (s *schema) isValid(value any) bool {
	hasKeyword := func(keyword string) bool { _, ok := s.keywords[keyword]; return ok }
	equalsValue := func(candidate any) bool { return reflect.DeepEqual(value, candidate) }
	enum, _ := s.keywords["enum"].([]any)
	if s.rejectsAll || !s.allowsTypeOf(value) || slices.ContainsFunc(unsupportedKeywords, hasKeyword) ||
		(hasKeyword("const") && !equalsValue(s.keywords["const"])) || (hasKeyword("enum") && !slices.ContainsFunc(enum, equalsValue)) {
		return false
	}
	switch value := value.(type) {
	case string:
		return s.isWithinBounds(float64(utf8.RuneCountInString(value)), "minLength", "maxLength") && s.isValidString(value)
	case json.Number:
		number, _ := toFloat(value)
		return s.isWithinBounds(number, "minimum", "maximum") && s.isWithinBounds(number, "exclusiveMinimum", "exclusiveMaximum") &&
			number != s.getBound("exclusiveMinimum", math.NaN()) && number != s.getBound("exclusiveMaximum", math.NaN())
	case []any:
		_, isTuple := s.keywords["items"].([]any)
		return s.isWithinBounds(float64(len(value)), "minItems", "maxItems") && !isTuple && (len(value) < 2 || s.keywords["uniqueItems"] != true)
	case map[string]any:
		for name := range value {
			if s.properties[name] == nil && hasKeyword("additionalProperties") && s.keywords["additionalProperties"] != true {
				return false
			}
		}
	}
	return true
}

func (s *schema) getBound(keyword string, fallback float64) float64 {
	if bound, ok := toFloat(s.keywords[keyword]); ok {
		return bound
	}
	return fallback
}

func (s *schema) isWithinBounds(number float64, minKeyword, maxKeyword string) bool {
	return number >= s.getBound(minKeyword, math.Inf(-1)) && number <= s.getBound(maxKeyword, math.Inf(1))
}

// isValidString skips validation if text is one of the schema's example, const or enum values, because Go may not support the
// schema's pattern or format.
func (s *schema) isValidString(text string) bool {
	enum, _ := s.keywords["enum"].([]any)
	examples, _ := s.keywords["examples"].([]any)
	if slices.Contains(slices.Concat(examples, []any{s.keywords["example"], s.keywords["const"]}, enum), any(text)) {
		return true
	}
	pattern, _ := s.keywords["pattern"].(string)
	if isMatch, err := regexp.MatchString(pattern, text); err != nil || !isMatch {
		return false
	}
	format, _ := s.keywords["format"].(string)
	_, uuidErr := uuid.Parse(text)
	return format == "" || text == samplesByFormat[format] || (format == "uuid" && uuidErr == nil)
}
