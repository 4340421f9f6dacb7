package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// schema is the subset of JSON Schema that the sandbox uses: structure and JSON types. Other keywords aren't compiled, so they
// can't cause a valid document to fail to load.
type schema struct {
	keywords           map[string]any // The raw keywords. Nil for a boolean schema.
	rejectsAll         bool
	types              []string
	description        string
	requiredProperties []string
	properties         map[string]*schema
	itemSchema         *schema
	allOf              []*schema
	anyOf              []*schema
	oneOf              []*schema
}

var jsonTypes = []string{"object", "array", "string", "integer", "number", "boolean", "null"}

// schemaReader memoizes schemas, so that parse time is linear in the document size for shared and recursive schemas.
type schemaReader struct {
	*walker
	schemasByAddress map[uintptr]*schema // Keyed by the address of the decoded map.
	depth            int
}

// readSchema returns nil for an empty node.
func (r schemaReader) readSchema(n node) *schema {
	if n.value == nil || r.err != nil {
		return nil
	}
	if acceptsAll, isBool := n.value.(bool); isBool {
		return &schema{rejectsAll: !acceptsAll}
	}
	keywords := r.assertType[map[string]any](n, "a schema")
	address := reflect.ValueOf(keywords).Pointer()
	if s := r.schemasByAddress[address]; s != nil {
		return s
	}
	s := &schema{keywords: keywords, properties: map[string]*schema{}}
	r.schemasByAddress[address] = s
	if r.depth++; r.depth > maxSchemaDepth { // r is a value receiver, so the increment applies only to nested calls.
		r.recordError(n, "through their $refs, the schemas are nested deeper than the limit of %d levels; shorten the chain", maxSchemaDepth)
	}

	r.getMember(n, "$ref") // Called only to reject "$ref" in a different letter case.
	s.types = r.readTypes(r.getMember(n, "type"))
	s.description = r.assertType[string](r.getMember(n, "description"), "text")
	for _, name := range r.getItems(r.getMember(n, "required")) {
		s.requiredProperties = append(s.requiredProperties, r.assertType[string](name, "text"))
	}
	for name, property := range r.getEntries(r.getMember(n, "properties")) {
		s.properties[name] = r.readSchema(property)
	}
	// An array value for "items" describes a tuple, whose element types aren't checked.
	if itemsNode := r.getMember(n, "items"); reflect.TypeOf(itemsNode.value) != reflect.TypeFor[[]any]() {
		s.itemSchema = r.readSchema(itemsNode)
	}
	s.allOf, s.anyOf, s.oneOf = r.readSchemas(n, "allOf"), r.readSchemas(n, "anyOf"), r.readSchemas(n, "oneOf")
	return s
}

func (r schemaReader) readSchemas(parent node, keyword string) (schemas []*schema) {
	for _, item := range r.getItems(r.getMember(parent, keyword)) {
		schemas = append(schemas, r.readSchema(item))
	}
	return schemas
}

func (r schemaReader) readTypes(n node) (types []string) {
	names := []node{n}
	if _, isText := n.value.(string); !isText {
		names = r.getItems(n)
	}
	for _, name := range names {
		text, _ := name.value.(string)
		if !slices.Contains(jsonTypes, text) {
			r.recordError(name, "the type must be one of %s, and \"null\" needs its quotes", strings.Join(jsonTypes, ", "))
		}
		types = append(types, text)
	}
	return types
}

// schemaSet is a set of schemas that all describe the same value.
type schemaSet []*schema

// flattenSchemas returns schemas and all their transitive allOf subschemas.
func flattenSchemas(schemas ...*schema) (flattenedSchemas schemaSet) {
	visitedSchemas := map[*schema]bool{nil: true}
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !visitedSchemas[s] {
			visitedSchemas[s], flattenedSchemas, queue = true, append(flattenedSchemas, s), append(queue, s.allOf...)
		}
	}
	return flattenedSchemas
}

// collectSubschemas returns the flattened results of selectSubschema for each schema in set, such as the schemas of one property.
func (set schemaSet) collectSubschemas(selectSubschema func(*schema) *schema) schemaSet {
	selectedSchemas := make([]*schema, len(set))
	for i, s := range set {
		selectedSchemas[i] = selectSubschema(s)
	}
	return flattenSchemas(selectedSchemas...)
}

func (set schemaSet) getProperty(name string) schemaSet {
	return set.collectSubschemas(func(s *schema) *schema { return s.properties[name] })
}

func (set schemaSet) getItemSchemas() schemaSet {
	return set.collectSubschemas(func(s *schema) *schema { return s.itemSchema })
}

func (set schemaSet) collectRequiredNames() map[string]bool {
	requiredSet := map[string]bool{}
	for _, s := range set {
		for _, name := range s.requiredProperties {
			requiredSet[name] = true
		}
	}
	return requiredSet
}

func (set schemaSet) isEnvelope() bool {
	hasProperty := func(name string) bool { return len(set.getProperty(name)) > 0 }
	return hasProperty("specversion") || (hasProperty("data") && hasProperty("type"))
}

// Field is a member of an event's data.
type Field struct {
	Name string `json:"name"`
	// Type is empty if the schema has no "type" keyword.
	Type        string `json:"type,omitempty"`
	IsRequired  bool   `json:"required"`
	Description string `json:"description,omitempty"`
}

// describeFields returns a Field for each property. It passes each property's schema count to recordSchemaCount, and returns nil
// if that call returns false.
func (set schemaSet) describeFields(recordSchemaCount func(schemas int) bool) (fields []Field) {
	properties, requiredSet := map[string][]*schema{}, set.collectRequiredNames()
	for _, s := range set {
		for name, property := range s.properties {
			properties[name] = append(properties[name], property)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		field, schemas := Field{Name: name, IsRequired: requiredSet[name]}, flattenSchemas(properties[name]...)
		if !recordSchemaCount(len(schemas)) {
			return nil
		}
		for _, s := range schemas {
			field.Description = cmp.Or(field.Description, s.description)
			field.Type = cmp.Or(field.Type, strings.Join(s.types, " or "))
		}
		fields = append(fields, field)
	}
	return fields
}

// getJSONType returns the JSON type of a decoded value.
func getJSONType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}
