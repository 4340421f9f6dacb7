package catalog

import (
	"encoding/json"
	"regexp"
	"testing"
)

// FuzzRead asserts that every input produces either an error or a valid Catalog.
func FuzzRead(f *testing.F) {
	f.Add(`[{"name": "a.b.v1", "deprecated": true, "sunset_at": "2030-01-01"}]`)
	f.Add("- &type {name: a.b.v1}\n- <<: *type\n  name: a.b.v2\n")
	f.Add(`asyncapi: 3.0.0
channels: {c: {messages: {m: {$ref: "#/components/messages/a.b.v1"}}}}
components:
  messages:
    a.b.v1:
      traits: [x-moonitoring-deliverable: true]
      payload:
        allOf: [{$ref: "#/id"}]
        required: [id, list]
        properties:
          list: {type: array, minItems: 2, items: {oneOf: [{$ref: "#/id"}, {type: integer, minimum: 3}]}}
    a.b.v2: {payload: {schema: true}, examples: [payload: {specversion: "1.0", data: {id: 1}}]}
id: {type: object, properties: {id: {type: [string, "null"], format: uuid, pattern: "^[^x]", enum: [a]}}}
`)
	// Inputs with an external $ref are skipped, so that the fuzzer opens no file.
	const location = "fuzz:///catalog"
	externalRefPattern := regexp.MustCompile(`"\$ref":"[^#]`)
	f.Fuzz(func(t *testing.T, text string) {
		document, err := parseDocument([]byte(text))
		if encodedDocument, _ := json.Marshal(document); err != nil || externalRefPattern.Match(encodedDocument) {
			return
		}
		eventTypes, err := readCatalog(documents{location: document}, location)
		if err != nil {
			return
		}
		for _, eventType := range eventTypes {
			if foundType, err := eventTypes.FindType(eventType.Name); err != nil || foundType.Name != eventType.Name {
				t.Errorf("%q can't be found: %v", eventType.Name, err)
			}
			for _, overrides := range []string{"", `{"id": 1, "list": [null]}`} {
				if data, err := eventType.BuildData([]byte(overrides)); err == nil && (!json.Valid(data) || data[0] != '{') {
					t.Errorf("the data of %s is %q", eventType.Name, data)
				}
			}
		}
	})
}
