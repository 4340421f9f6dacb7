package health_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/health"
)

func TestReportText_GroupsFindingsByCategory(t *testing.T) {
	earliestDeadline := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	category := health.Category{Kind: health.KindPaused, Severity: health.SeverityCritical, Summary: "paused", NextStep: "Fix it."}
	findings := []health.Finding{{Kind: health.KindBacklog, Severity: health.SeverityNotice, Summary: "disabled", OrganizationID: organizationB, Detail: "By choice."}}
	for i := 199; i >= 0; i-- {
		findings = append(findings, health.Finding{Category: category, OrganizationID: fmt.Sprint(i), OrganizationName: fmt.Sprint("Farm ", i),
			SubscriptionID: fmt.Sprint("s", i), Deadline: earliestDeadline.AddDate(0, 0, i), Detail: "Why."})
	}
	report := health.NewReport(findings, 201, 201)
	expected := `201 findings for 201 subscriptions in 201 Organizations: 200 paused, 1 notice.

Critical: paused (200 findings). Nearest deadline: 2027-03-01 12:00 UTC.
- Affected: Farm 0, Farm 1, Farm 2, Farm 3, Farm 4 and 195 more.
- Farm 0, subscription s0: Why.
- Fix it.

Notice: disabled.
- ` + organizationB + `: By choice.`
	if diff := cmp.Diff(expected, report.FormatText()); diff != "" {
		t.Errorf("the report (-expected +actual):\n%s", diff)
	}
	if actual := report.GetNextDeadline(); !actual.Equal(earliestDeadline) {
		t.Errorf("the next deadline is %v, expected %v", actual, earliestDeadline)
	}

	for i := range findings {
		findings[i].Summary = fmt.Sprint("category ", i)
	}
	if text := health.NewReport(findings, 201, 201).FormatText(); !strings.HasSuffix(text, "193 less urgent findings are listed only in findings.") {
		t.Errorf("a report of many categories isn't truncated:\n%s", text)
	}
}
