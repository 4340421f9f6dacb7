// Package openapidiff compares an OpenAPI document with the parts of webhooksv1.Contract that the provider uses.
package openapidiff

import (
	"fmt"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/conformance"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// Severity classifies a difference by its effect on the provider.
type Severity string

// The severities, in the order in which a report lists them.
const (
	// SeverityRequired means that the difference makes the API incompatible with the provider.
	SeverityRequired Severity = "required"
	// SeverityOptional means that the difference disables only an optional provider feature.
	SeverityOptional Severity = "optional"
	// SeverityUnchecked means that the document has too little detail for a comparison.
	SeverityUnchecked Severity = "unchecked"
)

var severityOrder = []Severity{SeverityRequired, SeverityOptional, SeverityUnchecked}

// Difference is an operation, parameter or field of the contract that the document lacks or describes differently.
type Difference struct {
	Severity Severity `json:"severity"`
	// Subject identifies the element by its name in the contract, such as "field Subscription.url".
	Subject string `json:"subject"`
	Problem string `json:"problem"`
	// Counterpart is the document's likely name for the subject, or "".
	Counterpart string `json:"likely_counterpart,omitempty"`
}

func (d Difference) String() string {
	text := d.Subject + " " + d.Problem
	if d.Counterpart != "" {
		text += "; likely counterpart: " + d.Counterpart
	}
	return text
}

// Report is the result of a comparison.
type Report struct {
	Verdict conformance.Verdict
	// Summary explains the verdict, one line per element.
	Summary     []string
	Differences []Difference
}

// CompareFile compares the OpenAPI 3.0 or 3.1 document at path with the contract. It makes no network request.
func CompareFile(path string) (Report, error) {
	document, err := loadDocument(path)
	if err != nil {
		return Report{}, err
	}
	contract, err := openapi3.NewLoader().LoadFromData(webhooksv1.Contract)
	if err != nil {
		return Report{}, fmt.Errorf("loading the contract: %w", err)
	}
	differences := compareDocuments(contract, document)
	slices.SortStableFunc(differences, func(a, b Difference) int {
		return slices.Index(severityOrder, a.Severity) - slices.Index(severityOrder, b.Severity)
	})
	// Remove duplicate differences, which occur because operations share schemas. The first duplicate has the highest severity.
	uniqueDifferences, reportedTexts := []Difference{}, map[string]bool{}
	countsBySeverity := map[Severity]int{}
	for _, difference := range differences {
		if text := difference.String(); !reportedTexts[text] {
			reportedTexts[text] = true
			uniqueDifferences = append(uniqueDifferences, difference)
			countsBySeverity[difference.Severity]++
		}
	}
	verdict, summary := summarizeDifferences(countsBySeverity)
	return Report{Verdict: verdict, Summary: summary, Differences: uniqueDifferences}, nil
}

func summarizeDifferences(countsBySeverity map[Severity]int) (conformance.Verdict, []string) {
	verdict, lines := conformance.VerdictCompatible, []string{"The provider works with this API, according to its document."}
	switch {
	case countsBySeverity[SeverityRequired] > 0:
		verdict, lines[0] = conformance.VerdictIncompatible, "The provider doesn't work with this API: "+
			diagnostic.FormatCount(countsBySeverity[SeverityRequired], "required part differs", "required parts differ")+" from the contract. Send this report to the provider's maintainers."
	case countsBySeverity[SeverityUnchecked] > 0:
		verdict, lines[0] = conformance.VerdictInconclusive, "No required part that this document describes differs from the contract."
	}
	if countsBySeverity[SeverityOptional] > 0 {
		lines = append(lines, diagnostic.FormatCount(countsBySeverity[SeverityOptional], "optional part differs", "optional parts differ")+", which costs only conveniences.")
	}
	if countsBySeverity[SeverityUnchecked] > 0 {
		lines = append(lines, diagnostic.FormatCount(countsBySeverity[SeverityUnchecked], "part", "parts")+" couldn't be compared, because the document has too little detail.")
	}
	return verdict, append(lines, "A document doesn't show behaviour. To check that, run this command without --openapi.")
}

func getSeverity(isRequired bool) Severity {
	if isRequired {
		return SeverityRequired
	}
	return SeverityOptional
}
