package main

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// readOrganizationsFile returns the Organization names in the file at path, keyed by normalized ID. The path "-" reads stdin.
func readOrganizationsFile(path string, stdin io.Reader) (map[string]string, error) {
	input := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, newFlagError("--organizations-file", err)
		}
		defer file.Close()
		input = file
	}
	namesByID, err := parseOrganizations(input)
	if err != nil {
		return nil, diagnostic.WithNextStep(fmt.Errorf("the file %q of --organizations-file is invalid: %w", path, err),
			`Write one JSON object from Organization ID to name, like {"aaaaaaaa-0000-4000-8000-000000000001": "Alder Farm"}. `+
				"With Terraform, name the output: terraform output -json customers")
	}
	return namesByID, nil
}

func parseOrganizations(input io.Reader) (map[string]string, error) {
	// Windows editors and PowerShell write a byte order mark, with UTF-8 or UTF-16.
	content, err := io.ReadAll(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, errors.New("it is empty")
	}
	var document any
	if err := json.Unmarshal(content, &document); err != nil {
		return nil, fmt.Errorf("it isn't valid JSON (%w)", err)
	}
	valuesByID, isObject := document.(map[string]any)
	if !isObject {
		return nil, errors.New("it isn't a JSON object")
	}
	namesByID := make(map[string]string, len(valuesByID))
	for _, key := range slices.Sorted(maps.Keys(valuesByID)) {
		id, err := webhook.ParseID(key)
		if err != nil {
			return nil, fmt.Errorf("the key %w", err)
		}
		value := valuesByID[key]
		// Accept an object with a "name" member, which is the format of the customers variable in the partner guide.
		if customer, isObject := value.(map[string]any); isObject {
			value = customer["name"]
		}
		name, isString := value.(string)
		if !isString && value != nil {
			return nil, fmt.Errorf("the name of %s isn't a string", id)
		}
		namesByID[id] = diagnostic.StripControlCharacters(name)
	}
	return namesByID, nil
}
