package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// Status is the outcome of one check.
type Status string

// The values of Result.Status.
const (
	AssumptionHolds     Status = "holds"
	AssumptionFails     Status = "fails"
	AssumptionUnchecked Status = "unchecked"
)

// Result is the outcome for one assumption. It contains no secret.
type Result struct {
	ID         string `json:"id"`
	IsRequired bool   `json:"required"`
	// OptionalFeature names the provider feature that depends on an optional assumption. It is empty for a required assumption.
	OptionalFeature string `json:"convenience,omitempty"`
	Status          Status `json:"status"`
	Detail          string `json:"detail"`
	// MissingPreconditions lists the flags or conditions without which all or part of the assumption is unchecked.
	MissingPreconditions []string `json:"needs,omitempty"`
}

// Verdict reports whether the provider is compatible with the API.
type Verdict string

// The values of Report.Verdict.
const (
	VerdictCompatible   Verdict = "compatible"
	VerdictIncompatible Verdict = "incompatible"
	// VerdictInconclusive means that no required assumption fails, but that the completed checks don't establish compatibility.
	VerdictInconclusive Verdict = "inconclusive"
)

// Report is the outcome of a run. It contains no secret.
type Report struct {
	Verdict Verdict
	// Summary explains the verdict, one line per element.
	Summary []string
	Results []Result
	// CleanupWarnings has a message for each subscription that the run created and may not have deleted.
	CleanupWarnings []string
}

// maxListedCauses limits the failures that the summary details, because the first failure often causes the later ones.
const maxListedCauses = 3

func summarizeResults(results []Result, hasSuccessfulCreate bool) (Verdict, []string) {
	var causes, failedIDs, missingFeatures []string
	for _, r := range results {
		switch {
		case r.Status != AssumptionFails:
		case r.IsRequired && len(causes) < maxListedCauses:
			causes = append(causes, "  "+r.ID+": "+r.Detail+".")
		case r.IsRequired:
			failedIDs = append(failedIDs, r.ID)
		case !slices.Contains(missingFeatures, r.OptionalFeature):
			missingFeatures = append(missingFeatures, r.OptionalFeature)
		}
	}
	if len(causes) > 0 {
		lines := append([]string{"The provider doesn't work with this API:"}, causes...)
		if len(failedIDs) > 0 {
			lines = append(lines, "  These required assumptions fail too: "+strings.Join(failedIDs, ", ")+".")
		}
		lines = append(lines, "Check MOONITORING_ENDPOINT. If it is right, send the output of --format json to the provider's maintainers.")
		return VerdictIncompatible, append(lines, summarizeUncheckedResults(results)...)
	}
	verdict, lines := VerdictCompatible, []string{"The provider works with this API: every required assumption that was checked holds."}
	if !hasSuccessfulCreate {
		verdict, lines = VerdictInconclusive, []string{"No required assumption fails, but no subscription was created, so it is unknown whether the provider works with this API."}
	}
	if len(missingFeatures) > 0 {
		lines = append(lines, "Missing conveniences: "+strings.Join(missingFeatures, "; ")+".")
	}
	return verdict, append(lines, summarizeUncheckedResults(results)...)
}

// summarizeUncheckedResults returns a line for each missing precondition, and one for the assumptions that no API caller can check.
func summarizeUncheckedResults(results []Result) []string {
	var preconditions, uncheckableRequiredIDs []string
	idsByPrecondition, uncheckableCount := map[string][]string{}, 0
	for _, r := range results {
		for _, precondition := range r.MissingPreconditions {
			if idsByPrecondition[precondition] == nil {
				preconditions = append(preconditions, precondition)
			}
			idsByPrecondition[precondition] = append(idsByPrecondition[precondition], r.ID)
		}
		if r.Status == AssumptionUnchecked && len(r.MissingPreconditions) == 0 {
			uncheckableCount++
			if r.IsRequired {
				uncheckableRequiredIDs = append(uncheckableRequiredIDs, r.ID)
			}
		}
	}
	var lines []string
	if len(preconditions) > 0 {
		lines = append(lines, "Unchecked, wholly or in part:")
	}
	for _, precondition := range preconditions {
		ids := strings.Join(idsByPrecondition[precondition], ", ")
		if idCount := len(idsByPrecondition[precondition]); idCount > maxListedCauses {
			ids = fmt.Sprintf("%d assumptions", idCount)
		}
		lines = append(lines, fmt.Sprintf("  Without %s: %s.", precondition, ids))
	}
	if uncheckableCount > 0 {
		line := "No flag can check " + diagnostic.FormatCount(uncheckableCount, "assumption", "assumptions") + "."
		if len(uncheckableRequiredIDs) > 0 {
			line += " Ask Moonitoring about the required ones: " + strings.Join(uncheckableRequiredIDs, ", ") + "."
		}
		lines = append(lines, line)
	}
	return lines
}
