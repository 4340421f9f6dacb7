package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"uuid"
)

const (
	maxOverridesBytes = 4 << 10
	maxDataBytes      = 64 << 10
)

// BuildData returns the type's example data merged with overrides, a JSON object. If the type has no example, it generates the
// required fields, and returns an error if no generated value satisfies the schema.
func (t Type) BuildData(overrides json.RawMessage) (json.RawMessage, error) {
	data := map[string]any{}
	maps.Copy(data, t.example)
	if len(overrides) > 0 {
		members, err := t.checkOverrides(overrides)
		if err != nil {
			return nil, err
		}
		maps.Copy(data, members)
	}
	if t.example == nil {
		if err := t.fillRequiredFields(data, len(overrides) > 0); err != nil {
			return nil, err
		}
	}
	encodedData, err := json.Marshal(data)
	if len(encodedData) > maxDataBytes {
		return nil, fmt.Errorf("the data of %s is larger than the limit of %d KiB; shorten its example in the catalog", t.Name, maxDataBytes>>10)
	}
	return encodedData, err
}

// fillRequiredFields adds generated values to data. If hasUserData is true, object-level constraints aren't checked.
func (t Type) fillRequiredFields(data map[string]any, hasUserData bool) error {
	if len(t.schemas) == 0 && !hasUserData {
		entity, _, _ := strings.Cut(t.Name, ".")
		data[entity+"_id"] = uuid.New().String()
		return nil
	}
	if !hasUserData {
		value, _ := new(sampler).generateValue(flattenSchemas(append(slices.Clone(t.schemas), &schema{types: []string{"object"}})...))
		if generatedData, ok := value.(map[string]any); ok {
			maps.Copy(data, generatedData)
			return nil
		}
	}
	var fieldSampler sampler
	for _, name := range slices.Sorted(maps.Keys(t.schemas.collectRequiredNames())) {
		if _, isProvided := data[name]; isProvided {
			continue
		}
		var ok bool
		if data[name], ok = fieldSampler.generateValue(t.schemas.getProperty(name)); !ok {
			return fmt.Errorf(`%s has no example, and the sandbox can't generate a valid %.100q; set it with --data '{%.100[2]q: ...}', or add an example to the catalog`, t.Name, name)
		}
	}
	if !hasUserData {
		return fmt.Errorf("%s has no example, and the sandbox can't generate valid data for it; pass --data, or add an example to the catalog", t.Name)
	}
	return nil
}

func (t Type) checkOverrides(overrides json.RawMessage) (map[string]any, error) {
	value, _ := parseJSON(overrides)
	members, isObject := value.(map[string]any)
	if !isObject || len(overrides) > maxOverridesBytes {
		return nil, fmt.Errorf(`the data must be a JSON object of at most %d bytes, like {"animal_id": "a1"}`, maxOverridesBytes)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		schemas := t.schemas.getProperty(name)
		similarIndex := slices.IndexFunc(t.Fields, func(f Field) bool { return strings.EqualFold(f.Name, strings.TrimSpace(name)) })
		if len(schemas) == 0 && similarIndex >= 0 {
			return nil, fmt.Errorf("write %q as %q", name, t.Fields[similarIndex].Name)
		}
		if typeErr := (typeChecker{}).checkType(&schema{allOf: schemas}, members[name], name); typeErr != nil {
			return nil, fmt.Errorf("%s must be of type %s, not %s; `moonitoring-sandbox events %s` shows the fields",
				typeErr.path, strings.Join(typeErr.expectedTypes, " or "), typeErr.actualType, t.Name)
		}
	}
	return members, nil
}
