package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// jsonObject is a JSON object in the command's output. Its keys match the attribute names of the provider's data sources.
type jsonObject = map[string]any

func writeJSON(output io.Writer, value jsonObject) error {
	return json.MarshalEncode(jsontext.NewEncoder(output, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)), value, json.Deterministic(true))
}

// convertZeroToNull returns nil for the zero value, which represents an absent attribute.
func convertZeroToNull[T comparable](value T) any {
	var zeroValue T
	if value == zeroValue {
		return nil
	}
	return value
}

// formatTime formats t as RFC 3339, which --since and --until accept. It returns "" for the zero time.
func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func printWarnings(stderr io.Writer, warnings []diagnostic.Warning) {
	for _, warning := range warnings {
		fmt.Fprintf(stderr, "Warning: %s\n%s\n\n", diagnostic.FormatSentence(warning.Summary), warning.Detail)
	}
}

func printError(stderr io.Writer, err error) {
	for _, message := range diagnostic.Explain(err) {
		fmt.Fprintln(stderr, "Error:", message.Detail)
	}
}
