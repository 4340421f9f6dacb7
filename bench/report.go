package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// table prints results as Markdown, for direct inclusion in the docs.
type table struct {
	columns          []string
	hasPrintedHeader bool
}

// printRow writes a row, after the header if it is the first. A table with no rows prints nothing.
func (t *table) printRow(cells ...string) {
	if !t.hasPrintedHeader {
		t.hasPrintedHeader = true
		fmt.Printf("\n| %s |\n|---|%s\n", strings.Join(t.columns, " | "), strings.Repeat("--:|", len(t.columns)-1))
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

var comparisonColumns = []string{"Work", "This provider", "restapi", "Speed-up", "Null plugin", "Multiple of null", "Requests", "Provider peak"}

func formatComparisonRow(c benchmarkCase, subjectMeasurements []measurements) []string {
	providerUnderTest, restapiMeasurements := subjectMeasurements[0], subjectMeasurements[1]
	var nullDuration, nullRatio string
	if len(subjectMeasurements) > 2 {
		nullDuration, nullRatio = formatSeconds(subjectMeasurements[2].roundSeconds), formatRatio(providerUnderTest, subjectMeasurements[2])
	}
	return []string{c.name, formatSeconds(providerUnderTest.roundSeconds), formatSeconds(restapiMeasurements.roundSeconds), formatRatio(restapiMeasurements, providerUnderTest), nullDuration, nullRatio, formatRequestCount(providerUnderTest), formatPeakMemory(providerUnderTest)}
}

var standaloneColumns = []string{"Work", "Time", "Requests", "Provider CPU", "Provider peak", "Note"}

func formatStandaloneRow(c benchmarkCase, subjectMeasurements []measurements) []string {
	providerUnderTest, note := subjectMeasurements[0], ""
	if c.formatNote != nil {
		note = c.formatNote(subjectMeasurements)
	}
	return []string{c.name, formatSeconds(providerUnderTest.roundSeconds), formatRequestCount(providerUnderTest), formatSeconds([]float64{providerUnderTest.usage.cpuSeconds}), formatPeakMemory(providerUnderTest), note}
}

// formatRatio formats the median, over all rounds, of a's duration divided by b's.
func formatRatio(a, b measurements) string {
	ratios := slices.Clone(a.roundSeconds)
	for round := range ratios {
		ratios[round] /= b.roundSeconds[round]
	}
	return fmt.Sprintf("%.2f", computeMedian(ratios))
}

// formatRequestCount formats the maximum request count over all rounds.
func formatRequestCount(m measurements) string { return formatThousands(slices.Max(m.requestCounts)) }

func formatPeakMemory(m measurements) string { return fmt.Sprintf("%.0f MB", m.usage.peakMegabytes) }

func formatSeconds(roundSeconds []float64) string {
	return fmt.Sprintf("%.2f s", computeMedian(roundSeconds))
}

func formatThousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", formatThousands(n/1000), n%1000)
}

func computeMedian(values []float64) float64 {
	sortedValues := slices.Sorted(slices.Values(values))
	return (sortedValues[(len(sortedValues)-1)/2] + sortedValues[len(sortedValues)/2]) / 2
}
