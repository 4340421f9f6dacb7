package catalog_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
)

const selfReference = `{$ref: "#/components/messages/a.b.v1/payload"}`

// newDocument returns an AsyncAPI document with one event type, which has the schema payload and no example.
func newDocument(payload string) string {
	return "asyncapi: 3.0.0\ncomponents:\n  messages:\n    a.b.v1: {x-moonitoring-deliverable: true, payload: " + payload + "}\n"
}

func newTypeWithPayload(t *testing.T, payload string) catalog.Type {
	t.Helper()
	eventTypes, err := readCatalog(t, newDocument(payload))
	if err != nil {
		t.Fatalf("%s: %v", payload, err)
	}
	return eventTypes[0]
}

func newRequiredFieldSchema(field string) string {
	return "{required: [x], properties: {x: " + field + "}}"
}

func TestReadFiles_IgnoresUnsupportedKeywords(t *testing.T) {
	for _, field := range []string{
		`{type: string, pattern: '^(?!test)\w+$'}`,
		`{type: string, patternProperties: {'(?<=a)b': {}}}`,
		`{type: string, not: {pattern: '(a)\1'}}`,
		`{type: string, exclusiveMinimum: true, $schema: 'https://example.com/dialect', $id: 'urn:x'}`,
	} {
		eventType := newTypeWithPayload(t, newRequiredFieldSchema(field))
		if _, err := eventType.BuildData([]byte(`{"x": "test"}`)); err != nil {
			t.Errorf("%s rejected a string: %v", field, err)
		}
		if _, err := eventType.BuildData([]byte(`{"x": 1}`)); err == nil {
			t.Errorf("%s accepted a number", field)
		}
	}
}

func TestData_GeneratedValuesSatisfySchema(t *testing.T) {
	payloads := []string{
		"{type: object, additionalProperties: false}",
		"{required: [undescribed]}",
		"{allOf: [{required: [a]}, {required: [b], properties: {a: {type: integer}, b: {type: boolean}}}]}",
		"{anyOf: [" + newRequiredFieldSchema("{type: integer}") + "]}",
	}
	for _, field := range []string{
		"{type: string, format: uuid}", "{type: string, format: date-time}", "{type: string, format: email}", "{type: string, maxLength: 8}",
		"{type: string, pattern: '^[0-9a-f-]{36}$'}", "{type: string, pattern: '^IT[0-9]+$', examples: [IT12]}",
		"{enum: [male, female]}", "{const: 7}", "{const: null}", `{type: ["null", boolean]}`, "{type: 'null'}", "true",
		"{type: integer, minimum: 10}", "{type: number, exclusiveMinimum: 1}", "{type: integer, maximum: -3}",
		"{type: array, minItems: 3, items: {type: string, format: date}}", "{type: array, maxItems: 0}", "{type: array, items: " + selfReference + "}",
		"{oneOf: [{type: string, format: uuid}, {type: 'null'}]}", "{anyOf: [{type: string, pattern: '^x$'}, {type: integer}]}",
		"{allOf: [{type: integer}, {minimum: 5}]}", "{type: object}", "{type: object, required: [y], properties: {y: {type: number}}}",
	} {
		payloads = append(payloads, newRequiredFieldSchema(field))
	}
	for _, payload := range payloads {
		data, err := newTypeWithPayload(t, payload).BuildData(nil)
		if err != nil {
			t.Errorf("%s: %v", payload, err)
			continue
		}
		var parsedDocument any
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		if err := yaml.Unmarshal([]byte(newDocument(payload)), &parsedDocument); err != nil || compiler.AddResource("document", parsedDocument) != nil {
			t.Fatalf("%s can't be compiled: %v", payload, err)
		}
		err = compiler.MustCompile("document#/components/messages/a.b.v1/payload").Validate(mustSucceed(jsonschema.UnmarshalJSON(bytes.NewReader(data))))
		if err != nil {
			t.Errorf("%s doesn't satisfy schema %s: %v", data, payload, err)
		}
	}
}

func TestData_FailsWhenGenerationIsImpossible(t *testing.T) {
	for _, field := range []string{
		"{type: string, pattern: '^IT[0-9]+$'}", "{type: string, pattern: '^(?!a)'}", "{type: string, format: ipv6}", "{type: string, minLength: 99}",
		"{type: integer, multipleOf: 7}", "{oneOf: [{type: string}, {type: string}]}", "false",
		"{type: object, allOf: [" + selfReference + "]}", "{type: array, minItems: 1000000000}",
	} {
		if data, err := newTypeWithPayload(t, newRequiredFieldSchema(field)).BuildData(nil); err == nil || !strings.Contains(err.Error(), `--data '{"x": ...}'`) {
			t.Errorf("schema %s: data = %.100s, error = %v", field, data, err)
		}
	}
	if _, err := newTypeWithPayload(t, "{minProperties: 1}").BuildData(nil); err == nil || !strings.Contains(err.Error(), "pass --data") {
		t.Errorf("object-level constraint: error = %v", err)
	}
	data, err := newTypeWithPayload(t, "{required: [x, y], properties: {x: {type: string, pattern: '^IT'}, y: {const: 2}}}").BuildData([]byte(`{"x": "IT1"}`))
	if string(data) != `{"x":"IT1","y":2}` {
		t.Errorf("--data with one of two required fields returned %s, %v", data, err)
	}
}

// Each of the 60 schemas references the next schema twice, so a traversal without memoization would visit 2^60 paths.
func TestData_VisitsSharedSchemasOnce(t *testing.T) {
	for _, schemaTemplate := range []string{"{anyOf: [%[1]s, %[1]s]}", "{allOf: [%[1]s, %[1]s]}", "{type: object, required: [a, b], properties: {a: %[1]s, b: %[1]s}}"} {
		var text strings.Builder
		text.WriteString(newDocument(newRequiredFieldSchema("{$ref: '#/s0'}")))
		for i := range 60 {
			fmt.Fprintf(&text, "s%d: %s\n", i, fmt.Sprintf(schemaTemplate, fmt.Sprintf("{$ref: '#/s%d'}", i+1)))
		}
		eventType := mustSucceed(readCatalog(t, text.String()+"s60: {type: string}\n"))[0]
		if _, err := eventType.BuildData([]byte(`{"x": 1}`)); err == nil || !strings.Contains(err.Error(), "not number") {
			t.Errorf("schema %s: error = %v, expected a type mismatch", schemaTemplate, err)
		}
		if _, err := eventType.BuildData(nil); err != nil && !strings.Contains(err.Error(), "--data") {
			t.Errorf("schema %s: error = %v", schemaTemplate, err)
		}
	}
}
