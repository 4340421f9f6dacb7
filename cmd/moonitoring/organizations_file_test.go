package main

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestReadOrganizationsFile_AcceptsCommonFormats(t *testing.T) {
	const plainJSON = `{"` + sandbox.OrganizationID + `": "Ærø Farm"}`
	for name, content := range map[string]string{
		"plain":            plainJSON,
		"UTF-8 with a BOM": "\ufeff" + plainJSON + "\r\n",
		"UTF-16":           acctest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainJSON))(t),
		"upper-case ID":    `{" ` + strings.ToUpper(sandbox.OrganizationID) + `": " Ærø\tFarm"}`,
		"object as value":  `{"` + sandbox.OrganizationID + `": {"name": "Ærø Farm", "enabled": true}}`,
	} {
		testconfig.AssertEqual(t, name, acctest.Must(readOrganizationsFile("-", strings.NewReader(content)))(t), map[string]string{sandbox.OrganizationID: "Ærø Farm"})
	}
}

func TestReadOrganizationsFile_ErrorIncludesCause(t *testing.T) {
	for content, expectedText := range map[string]string{
		``:                                     "it is empty",
		`null`:                                 "isn't a JSON object",
		`["` + sandbox.OrganizationID + `"]`:   "isn't a JSON object",
		`{"customers": {"value": {}}}`:         `the key "customers" isn't a UUID`,
		`{"` + sandbox.OrganizationID + `":7}`: "isn't a string",
		"{}\n{}":                               "after top-level value",
		"{\"a\": \"\xc6r\xf8\"}":               "invalid UTF-8",
	} {
		if _, err := readOrganizationsFile("-", strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), expectedText) {
			t.Errorf("%q returned %v, expected an error with %q", content, err, expectedText)
		}
	}
}
