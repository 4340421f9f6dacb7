package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func FuzzParseImportID(f *testing.F) {
	const organizationID, id = "aaaaaaaa-0000-4000-8000-000000000001", "CCCCCCCC-0000-4000-8000-000000000003"
	for _, text := range []string{id, organizationID + " / " + id + "\n", "/" + id, id + "/", organizationID + "/" + id + "/x", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := parseImportID(text, organizationID)
		if err != nil {
			return
		}
		if !strings.HasSuffix(strings.ToLower(strings.TrimSpace(text)), ref.ID) {
			t.Fatalf("parseImportID(%q) = %v, expected the ID to be a suffix of the input", text, ref)
		}
		if reparsedRef, err := parseImportID(ref.String(), ""); reparsedRef != ref || err != nil {
			t.Fatalf("parseImportID(%q) = %v, but parsing its String() returns %v, %v", text, ref, reparsedRef, err)
		}
	})
}

func TestParseTime_AcceptsOnlyUnambiguousTimestamps(t *testing.T) {
	expected := time.Date(2027, 1, 31, 8, 0, 0, 0, time.UTC)
	for _, text := range []string{"2027-01-31T08:00:00Z", " 2027-01-31t08:00:00z\n", "2027-01-31 09:00:00+01:00"} {
		if actual, err := webhook.ParseTime(text); !actual.Equal(expected) || err != nil {
			t.Errorf("webhook.ParseTime(%q) = %v, %v", text, actual, err)
		}
	}
	for _, ambiguousText := range []string{"2027-01-31", "2027-01-31T08:00:00", "01/02/2027"} {
		if _, err := webhook.ParseTime(ambiguousText); err == nil {
			t.Errorf("webhook.ParseTime(%q) returned no error for ambiguous input", ambiguousText)
		}
	}
}
