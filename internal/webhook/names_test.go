package webhook

import (
	"strings"
	"testing"
)

// nameTestCases lists parser inputs and outputs. An empty expected field means that parseText must return an error.
var nameTestCases = []struct {
	parseText      func(string) (string, error)
	text, expected string
}{
	{ParseID, " AAAAAAAA-0000-4000-8000-000000000001\n", "aaaaaaaa-0000-4000-8000-000000000001"},
	{ParseID, "aaaaaaaa000040008000000000000001", ""},
	{ParseID, "../aaaaaaaa-0000-4000-8000-000000000001", ""},
	{ParseEventType, "Calving.Registered.V1 ", "calving.registered.v1"},
	{ParseEventType, "organization.entitlement.changed.v12", "organization.entitlement.changed.v12"},
	{ParseEventType, "calving.registered", ""},
	{ParseEventType, "calving.*.v1", ""},
	{ParseEventType, `a.b.v1"]`, ""},
	{ParseServiceAccount, "serviceAccount: Reader@My-Project.iam.gserviceaccount.com\r\n", "reader@my-project.iam.gserviceaccount.com"},
	{ParseServiceAccount, "123-compute@developer.gserviceaccount.com", "123-compute@developer.gserviceaccount.com"},
	{ParseServiceAccount, "farm.example.com@appspot.gserviceaccount.com", "farm.example.com@appspot.gserviceaccount.com"},
	{ParseServiceAccount, "reader@farm.example.com.iam.gserviceaccount.com", "reader@farm.example.com.iam.gserviceaccount.com"},
	{ParseServiceAccount, "reader@notgserviceaccount.com", ""},
	{ParseServiceAccount, "user:reader@my-project.iam.gserviceaccount.com", ""},
	{ParseServiceAccount, strings.Repeat("a", 300) + "@p.iam.gserviceaccount.com", ""},
	{ParseAudience, " https://Herd.example.com/ ", "https://Herd.example.com/"},
	{ParseAudience, " ", ""},
	{ParseAudience, "a\nb", ""},
}

func TestParseNames(t *testing.T) {
	for _, c := range nameTestCases {
		if actual, err := c.parseText(c.text); actual != c.expected || (err != nil) != (c.expected == "") {
			t.Errorf("parsing %q returned %q, %v; expected %q", c.text, actual, err, c.expected)
		}
	}
}

func FuzzParseNames(f *testing.F) {
	for _, c := range nameTestCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		assertIdempotent(t, ParseID, text)
		assertIdempotent(t, ParseEventType, text)
		assertIdempotent(t, ParseServiceAccount, text)
	})
}
