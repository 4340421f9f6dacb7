package catalog_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	eventsv1 "github.com/moonitoring/terraform-provider-moonitoring/api/events/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readCatalog writes content and common.yaml, a $ref target, to a temporary directory, and parses content with ReadFiles.
func readCatalog(t *testing.T, content string) (catalog.Catalog, error) {
	const sharedSchemas = `
Envelope: {properties: {specversion: {type: string}, data: {type: object}}}
ID: {type: string, format: uuid, description: An ID.}
Outside: {x-moonitoring-deliverable: true}
`
	directory := filepath.Join(t.TempDir(), "my events #1")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"catalog": content, "common.yaml": sharedSchemas} {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return catalog.ReadFiles(filepath.Join(directory, "catalog"))
}

func summarizeTypes(eventTypes catalog.Catalog) (lines []string) {
	for _, t := range eventTypes {
		lines = append(lines, string(mustSucceed(json.Marshal(t)))+string(mustSucceed(t.BuildData([]byte("{}")))))
	}
	return lines
}

func TestReadFiles_IgnoresEncodingAndFormatting(t *testing.T) {
	text, expected := string(eventsv1.Contract), summarizeTypes(mustSucceed(catalog.LoadDefault()))
	var document any
	if err := yaml.Unmarshal(eventsv1.Contract, &document); err != nil {
		t.Fatal(err)
	}
	jsonText := string(bytes.ReplaceAll(mustSucceed(json.MarshalIndent(document, "", "\t")), []byte("/"), []byte(`\/`)))
	for name, content := range map[string]string{
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"byte order mark": "\uFEFF" + text,
		"UTF-16":          mustSucceed(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"JSON":            "\uFEFF" + jsonText,
		"names' case":     strings.ReplaceAll(text, "name: calving.registered.v", "name: Calving.Registered.V"),
		"flags' case":     strings.ReplaceAll(text, ": true", ": TRUE"),
		"date only":       strings.ReplaceAll(text, `"2030-01-01T00:00:00Z"`, "2030-01-01"),
		"an offset":       strings.ReplaceAll(text, "2030-01-01T00:00:00Z", "2030-01-01 01:00:00+0100"),
		"YAML markers":    "---\n" + text + "---\n",
	} {
		actual, err := readCatalog(t, content)
		if diff := cmp.Diff(expected, summarizeTypes(actual)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestReadFiles_SupportsTraitsAndPayloadVariants(t *testing.T) {
	eventTypes, err := readCatalog(t, `
asyncapi: 3.1.0
channels:
  herds:
    messages:
      Ping: {payload: {type: string}}
      herd.sold.v1:
        description: Its payload is the data alone.
        traits: [$ref: "common.yaml#/Outside"]
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            required: [herd_id]
            properties:
              herd_id: {$ref: "common.yaml#/ID"}
              sold_on: {oneOf: [{type: string, format: date}, {type: "null"}]}
        examples: [payload: {herd_id: h1, sold_on: 2027-01-31}]
      HerdBought:
        name: herd.bought.v1
        payload:
          allOf:
            - $ref: "common.yaml#/Envelope"
            - properties: {data: {properties: {count: {type: integer}}}}
`)
	expected := []string{
		`{"deprecated":false,"description":"","name":"herd.bought.v1","deliverable":false,"fields":[{"name":"count","type":"integer","required":false}]}{}`,
		`{"deprecated":false,"description":"Its payload is the data alone.","name":"herd.sold.v1","deliverable":true,"fields":[` +
			`{"name":"herd_id","type":"string","required":true,"description":"An ID."},{"name":"sold_on","required":false}]}{"herd_id":"h1","sold_on":"2027-01-31"}`,
	}
	if diff := cmp.Diff(expected, summarizeTypes(eventTypes)); err != nil || diff != "" {
		t.Fatalf("%v\n%s", err, diff)
	}
	for data, isValid := range map[string]bool{
		`{"herd_id": "no UUID"}`: true, `{"sold_on": "soon"}`: true, `{"sold_on": null}`: true,
		`{"herd_id": 1}`: false, `{"sold_on": 1}`: false,
	} {
		if _, err := eventTypes[1].BuildData([]byte(data)); (err == nil) != isValid {
			t.Errorf("data %s: error = %v", data, err)
		}
	}
}

func TestReadFiles_ParsesYAMLAndJSONLists(t *testing.T) {
	expected := []string{`{"deprecated":true,"description":"","name":"a.b.v1","sunset_at":"2030-01-01T00:00:00Z","deliverable":true}{}`}
	for _, content := range []string{
		`[{"Name": " A.b.V1 ", "DEPRECATED": true, "sunset_at": "2030-01-01T01:00:00+01:00", "description": null}]`,
		"# Ours\n- name: a.b.v1\n  deprecated: True\n  sunset_at: 2030-01-01\n",
	} {
		actual, err := readCatalog(t, content)
		if diff := cmp.Diff(expected, summarizeTypes(actual)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", content, err, diff)
		}
	}
}

func TestReadFiles_ReportsInvalidCatalog(t *testing.T) {
	newMessageDocument := func(members string) string {
		return "asyncapi: 3.0.0\ncomponents:\n  messages:\n    a.b.v1: {" + members + "}\n"
	}
	const deliverableMember = "x-moonitoring-deliverable: true, "
	for content, expected := range map[string]string{
		"\n":                    "no event types",
		"calving.registered.v1": "neither an AsyncAPI",
		"// Ours\n[]":           "line 1 isn't valid JSON",
		"- name:\u00a0a.b.v1\n  deprecated: true":                                                   "non-breaking space",
		"- name: a.b.v1\n  name: a.b.v2":                                                            `line 2 repeats the key "name" of line 1`,
		"openapi: 3.0.3":                                                                            "neither an AsyncAPI",
		"asyncapi: 2.6.0":                                                                           "convert it to version 3",
		"AsyncAPI: 3.0.0":                                                                           `write "AsyncAPI" as "asyncapi"`,
		"- name: a.b.v1\n---\n[1]":                                                                  "second YAML document",
		"- name: caf\xe9":                                                                           "save it as UTF-8",
		"[\n{\"name\": \"a.b.v1\"},\n]":                                                             "line 3 isn't valid JSON",
		`[{"name": "a.b.v1", "depracated": true}]`:                                                  "depracated",
		`[{"name": "a.b.v1"}, {"name": "A.B.v1"}]`:                                                  "entry 2: a.b.v1",
		`[{"name": "a.b"}]`:                                                                         "with its version",
		`[{"name": "a.b.v1", "sunset_at": "01/02/2030"}]`:                                           "like 2030-01-01",
		newMessageDocument("name: CalvingRegistered"):                                               `every message was skipped, so it has no event types: "calvingregistered" isn't an event type with its version`,
		newMessageDocument("name: subscription.verification.v1"):                                    "subscription.verification.v1 is the challenge",
		newMessageDocument(""):                                                                      "x-moonitoring-deliverable: true",
		newMessageDocument("x-moonitoring-deliverable: 'true'"):                                     "true or false",
		newMessageDocument("X-Moonitoring-Deliverable: true"):                                       `as "x-moonitoring-deliverable"`,
		newMessageDocument(deliverableMember + "name: CalvingRegistered"):                           "with its version",
		newMessageDocument(deliverableMember) + "    other: {name: A.b.v1}":                         "also defined at #/components/messages/a.b.v1",
		newMessageDocument("$ref: '#/components/messages/a.b.v1'"):                                  "form a cycle",
		newMessageDocument("$ref: 'missing.yaml#/a'"):                                               "missing.yaml",
		newMessageDocument(deliverableMember + "payload: {Properties: {}}"):                         `write "Properties" as "properties"`,
		newMessageDocument(deliverableMember + "payload: {properties: {a: {Type: string}}}"):        `write "Type" as "type"`,
		newMessageDocument(deliverableMember + "payload: {allOf: [$ref: 'https://example.com/a']}"): "doesn't fetch",
		newMessageDocument(deliverableMember + "payload: {schemaFormat: application/vnd.apache.avro, schema: {}}"): "reads JSON Schema",
	} {
		if _, err := readCatalog(t, content); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("catalog %q: error = %v, expected %q", content, err, expected)
		}
	}
}
