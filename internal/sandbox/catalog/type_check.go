package catalog

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
)

// typeMismatch describes a value whose JSON type the schema doesn't allow.
type typeMismatch struct {
	path          string
	actualType    string
	expectedTypes []string
}

// typeChecker checks the JSON types in one value. It ignores all other rules,
// such as formats and unknown fields, so that users can publish short IDs.
// It memoizes results, so a schema that is reachable by several paths is checked once.
type typeChecker map[typeCheckKey]*typeMismatch

type typeCheckKey struct {
	schema *schema
	path   string
}

// checkType returns the first type mismatch between value and s, or nil.
func (t typeChecker) checkType(s *schema, value any, path string) *typeMismatch {
	key := typeCheckKey{s, path}
	if result, isCached := t[key]; isCached || s == nil {
		return result
	}
	t[key] = nil // Terminates recursion for a self-referential schema.
	t[key] = t.checkTypeUncached(s, value, path)
	return t[key]
}

func (t typeChecker) checkTypeUncached(s *schema, value any, path string) *typeMismatch {
	if !s.allowsTypeOf(value) {
		return &typeMismatch{path, getJSONType(value), s.types}
	}
	var results []*typeMismatch
	object, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		results = append(results, t.checkType(s.properties[name], object[name], path+"/"+name))
	}
	array, _ := value.([]any)
	for i, item := range array {
		results = append(results, t.checkType(s.itemSchema, item, path+"/"+strconv.Itoa(i)))
	}
	for _, subschema := range s.allOf {
		results = append(results, t.checkType(subschema, value, path))
	}
	for _, alternatives := range [][]*schema{s.anyOf, s.oneOf} {
		if len(alternatives) > 0 && t.countMatches(alternatives, value, path) == 0 {
			results = append(results, t.checkType(alternatives[0], value, path))
		}
	}
	for _, result := range results {
		if result != nil {
			return result
		}
	}
	return nil
}

// countMatches returns the number of alternatives for which value has no type mismatch.
func (t typeChecker) countMatches(alternatives []*schema, value any, path string) (matchCount int) {
	for _, alternative := range alternatives {
		if t.checkType(alternative, value, path) == nil {
			matchCount++
		}
	}
	return matchCount
}

func (s *schema) allowsTypeOf(value any) bool {
	if len(s.types) == 0 || slices.Contains(s.types, getJSONType(value)) {
		return true
	}
	number, isNumber := toFloat(value)
	return isNumber && number == math.Trunc(number) && slices.Contains(s.types, "integer")
}

func toFloat(value any) (float64, bool) {
	text, _ := value.(json.Number)
	number, err := text.Float64()
	return number, err == nil
}
