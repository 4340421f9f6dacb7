package broker

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// longestValue is the attribute value that makes a filter exactly maxFilterBytes long.
var longestValue = strings.Repeat("x", maxFilterBytes-len(`attributes.a=""`))

var filterCases = map[string]struct {
	expected filter
	code     codes.Code
}{
	"":                                         {},
	webhook.FormatOrganizationFilter("o1"):     {expected: filter{webhook.OrganizationAttribute, "o1"}},
	" attributes.Key_1\t=\"é = \"\r\n":         {expected: filter{"Key_1", "é = "}},
	`attributes.a=""`:                          {expected: filter{"a", ""}},
	`attributes.a="` + longestValue + `"`:      {expected: filter{"a", longestValue}},
	`attributes.a="` + longestValue + `x"`:     {code: codes.InvalidArgument},
	`attributes.a = "b" OR attributes.a = "c"`: {code: codes.Unimplemented},
	`attributes.a != "b"`:                      {code: codes.Unimplemented},
	`attributes.a = "\u0062"`:                  {code: codes.Unimplemented},
	`attributes. = ""`:                         {code: codes.Unimplemented},
	`attributes:a`:                             {code: codes.Unimplemented},
}

func TestParseFilter(t *testing.T) {
	for text, test := range filterCases {
		if actual, err := parseFilter(text); actual != test.expected || status.Code(err) != test.code {
			t.Errorf("parseFilter(%q) = %q, %v; expected %q, %v", text, actual, err, test.expected, test.code)
		}
	}
}

// formatFilter adds no whitespace, so that a filter of maxFilterBytes doesn't exceed the limit when formatted.
func formatFilter(f filter) string {
	if f == (filter{}) {
		return ""
	}
	return "attributes." + f.attribute + `="` + f.value + `"`
}

func FuzzParseFilter(f *testing.F) {
	for text := range filterCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsedFilter, err := parseFilter(text)
		if err != nil {
			return
		}
		if parsedFilter.attribute == "" && text != "" {
			t.Fatalf("filter %q matches every Organization's messages", text)
		}
		if reparsedFilter, err := parseFilter(formatFilter(parsedFilter)); reparsedFilter != parsedFilter || err != nil {
			t.Fatalf("parseFilter(%q) = %q, but its round trip returned %q, %v", text, parsedFilter, reparsedFilter, err)
		}
	})
}
