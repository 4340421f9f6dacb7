package config

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// sources reads settings from arguments, then environment variables, and stores the first error in err.
type sources struct {
	arguments Arguments
	getenv    func(string) string
	err       error
}

func (s *sources) recordError(err error, nextStep string) {
	if s.err == nil {
		s.err = diagnostic.WithNextStep(err, nextStep)
	}
}

func (s *sources) recordInvalidSetting(name string, cause error) {
	source := "the variable " + GetVariableName(name)
	if s.isArgument(name) {
		source = "the argument " + name
	}
	s.recordError(fmt.Errorf("%s is invalid: %w", source, cause), "Correct it and run again.")
}

// recordEmptyArgument records an error for the empty argument name. The usual cause is a missing CI secret,
// which a fallback to the environment variable would mask.
func (s *sources) recordEmptyArgument(name string) {
	s.recordError(fmt.Errorf("the argument %s is empty", name), "Give it a value, or set it to null to use "+GetVariableName(name)+".")
}

func (s *sources) isArgument(name string) bool {
	_, isSet := s.arguments[name]
	return isSet
}

func (s *sources) isVariable(name string) bool { return s.getVariable(name) != "" }

func (s *sources) getVariable(name string) string {
	return strings.TrimSpace(s.getenv(GetVariableName(name)))
}

// getString returns the trimmed value of the setting name, or "" if the setting is absent.
func (s *sources) getString(name string) string {
	if !s.isArgument(name) {
		return s.getVariable(name)
	}
	text := strings.TrimSpace(s.arguments[name][0])
	if text == "" {
		s.recordEmptyArgument(name)
	}
	return text
}

// parseSetting parses the setting name with parseValue, or returns defaultValue if the setting is absent.
func (s *sources) parseSetting[T any](name string, parseValue func(string) (T, error), defaultValue T) T {
	text := s.getString(name)
	if text == "" {
		return defaultValue
	}
	value, err := parseValue(text)
	if err != nil {
		s.recordInvalidSetting(name, err)
	}
	return value
}

// getList returns the trimmed elements of the list setting name, or nil if the setting is absent. The
// environment variable may be comma-separated, whitespace-separated or a JSON array.
func (s *sources) getList(name string) []string {
	if s.isArgument(name) {
		// Preserve blank elements, because they usually indicate a missing value.
		elements := make([]string, len(s.arguments[name]))
		for i, element := range s.arguments[name] {
			elements[i] = strings.TrimSpace(element)
		}
		return elements
	}
	text := s.getVariable(name)
	if text == "" {
		return nil
	}
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,[]"`, r) })
}
