package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// These limits bound the length of Report.FormatText, so that it fits in a chat message.
const (
	maxParagraphs = 8
	maxNames      = 5
	maxNameRunes  = 80
)

// Report is the result of Check. Findings is sorted in descending order of urgency.
type Report struct {
	Findings                             []Finding
	SubscriptionCount, OrganizationCount int
}

// NewReport sorts findings by severity. Within one severity, KindExpired sorts first, then findings with a deadline, then
// the remainder by kind. A sunset discards no held event, so its finding is sorted by kind.
func NewReport(findings []Finding, subscriptionCount, organizationCount int) Report {
	getRank := func(f Finding) int {
		switch {
		case f.Kind == KindExpired:
			return 0
		case !f.Deadline.IsZero() && f.Kind != KindDeprecatedEventType && f.Kind != KindDeprecatedAPI:
			return 1
		}
		return 2 + slices.Index(Kinds, f.Kind)
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity)), cmp.Compare(getRank(a), getRank(b)), a.Deadline.Compare(b.Deadline),
			cmp.Compare(a.OrganizationID, b.OrganizationID), cmp.Compare(a.SubscriptionID, b.SubscriptionID), cmp.Compare(a.Detail, b.Detail))
	})
	return Report{Findings: findings, SubscriptionCount: subscriptionCount, OrganizationCount: organizationCount}
}

// IsHealthy reports whether every finding has SeverityNotice.
func (r Report) IsHealthy() bool {
	return len(r.Findings) == 0 || r.Findings[0].Severity == SeverityNotice
}

// GetNextDeadline returns the earliest Deadline of the findings, or the zero time if no finding has a deadline.
func (r Report) GetNextDeadline() time.Time { return findEarliestDeadline(r.Findings) }

func findEarliestDeadline(findings []Finding) time.Time {
	var earliestDeadline time.Time
	for _, finding := range findings {
		earliestDeadline = webhook.MinTime(earliestDeadline, finding.Deadline)
	}
	return earliestDeadline
}

// FormatText returns a line of summary, then a paragraph for each group of findings with the same Category.
func (r Report) FormatText() string {
	var categories []Category
	findingsByCategory := map[Category][]Finding{}
	for _, finding := range r.Findings {
		if findingsByCategory[finding.Category] == nil {
			categories = append(categories, finding.Category)
		}
		findingsByCategory[finding.Category] = append(findingsByCategory[finding.Category], finding)
	}
	paragraphs, omittedCount := []string{r.formatSummary()}, len(r.Findings)
	for _, category := range categories[:min(len(categories), maxParagraphs)] {
		paragraphs = append(paragraphs, formatGroup(findingsByCategory[category]))
		omittedCount -= len(findingsByCategory[category])
	}
	if omittedCount > 0 {
		paragraphs = append(paragraphs, diagnostic.FormatCount(omittedCount, "less urgent finding is", "less urgent findings are")+" listed only in findings.")
	}
	return diagnostic.JoinParagraphs(paragraphs...)
}

func (r Report) formatSummary() string {
	scopeDescription := diagnostic.FormatCount(r.SubscriptionCount, "subscription", "subscriptions") + " in " + diagnostic.FormatCount(r.OrganizationCount, "Organization", "Organizations")
	countByKind, noticeCount := map[Kind]int{}, 0
	for _, finding := range r.Findings {
		if finding.Severity == SeverityNotice {
			noticeCount++
		} else {
			countByKind[finding.Kind]++
		}
	}
	var countPhrases []string
	for _, kind := range Kinds {
		if countByKind[kind] > 0 {
			countPhrases = append(countPhrases, fmt.Sprintf("%d %s", countByKind[kind], kind))
		}
	}
	if noticeCount > 0 {
		countPhrases = append(countPhrases, diagnostic.FormatCount(noticeCount, "notice", "notices"))
	}
	switch {
	case len(r.Findings) == 0:
		return "Healthy: " + scopeDescription + "."
	case r.IsHealthy():
		return "Healthy: " + scopeDescription + ", with " + countPhrases[0] + "."
	}
	return fmt.Sprintf("%s for %s: %s.", diagnostic.FormatCount(len(r.Findings), "finding", "findings"), scopeDescription, strings.Join(countPhrases, ", "))
}

// formatGroup formats the findings of one Category, which must be sorted by urgency.
func formatGroup(group []Finding) string {
	firstFinding := group[0]
	heading := firstFinding.Summary
	if len(group) > 1 {
		heading += fmt.Sprintf(" (%d findings)", len(group))
	}
	heading = diagnostic.FormatSentence(string(firstFinding.Severity) + ": " + heading)
	if deadline := findEarliestDeadline(group); !deadline.IsZero() {
		heading += " Nearest deadline: " + webhook.FormatTime(deadline) + "."
	}
	lines := []string{heading}
	if names := formatAffectedNames(group); len(group) > 1 && names != "" {
		lines = append(lines, "- Affected: "+names+".")
	}
	if len(group) > 1 && firstFinding.Category == categoryFailedDeliveries {
		lines = append(lines, "- In total, "+describeFailures(mergeFailureFindings(group)))
	}
	lines = append(lines, "- "+firstFinding.formatPrefix()+firstFinding.Detail)
	if firstFinding.NextStep != "" {
		lines = append(lines, "- "+firstFinding.NextStep)
	}
	return strings.Join(lines, "\n")
}

// formatAffectedNames lists the first maxNames Organizations of a group, or its subscriptions if there is only one Organization.
func formatAffectedNames(group []Finding) string {
	isSingleOrganization := !slices.ContainsFunc(group, func(f Finding) bool { return f.OrganizationID != group[0].OrganizationID })
	var names []string
	seenIDs := map[string]bool{"": true}
	for _, finding := range group {
		id, name := finding.OrganizationID, finding.formatOrganization()
		if isSingleOrganization {
			id, name = finding.SubscriptionID, finding.SubscriptionID
		}
		if !seenIDs[id] {
			seenIDs[id], names = true, append(names, name)
		}
	}
	if omittedCount := len(names) - maxNames; omittedCount > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), omittedCount)
	}
	return strings.Join(names, ", ")
}

// formatOrganization returns the truncated name, or the ID if there is no name.
func (f Finding) formatOrganization() string {
	return cmp.Or(fmt.Sprintf("%.*s", maxNameRunes, f.OrganizationName), f.OrganizationID)
}

func (f Finding) formatPrefix() string {
	switch organization := f.formatOrganization(); {
	case organization != "" && f.SubscriptionID != "":
		return organization + ", subscription " + f.SubscriptionID + ": "
	case f.SubscriptionID != "":
		return "Subscription " + f.SubscriptionID + ": "
	case organization != "":
		return organization + ": "
	}
	return ""
}
