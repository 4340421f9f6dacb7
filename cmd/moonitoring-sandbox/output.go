package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func printJSONLines[T any](items ...T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	for _, item := range items {
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	return nil
}

// formatJSON returns value as indented JSON. value was decoded from JSON, so encoding can't fail.
func formatJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
	return text.String()
}

// printTable prints aligned rows, and replaces control characters in cells with spaces.
func printTable(rows [][]string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = fmt.Fprint(table, strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " "), "\t")
		}
		_, _ = fmt.Fprintln(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		fmt.Println(strings.TrimRight(line, " \n"))
	}
	return nil
}

// printListingNotes reports on standard error that a listing is empty or truncated.
func printListingNotes[T any](listing sandbox.Listing[T], emptyMessage string) {
	if len(listing.Items) == 0 {
		fmt.Fprintln(os.Stderr, emptyMessage)
	}
	if listing.IsTruncated {
		fmt.Fprintln(os.Stderr, "Older entries aren't shown, because the sandbox keeps only the most recent.")
	}
}
