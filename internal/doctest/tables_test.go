package doctest

import (
	"slices"
	"strings"
	"testing"
)

// findRaggedRows returns the line numbers of table rows whose cell count differs from the header's.
// It reads the source, because a renderer shows such a table as a paragraph or drops the extra cells.
func findRaggedRows(page string) (lineNumbers []int) {
	headerCellCount, isInCodeBlock := 0, false
	for i, line := range strings.Split(page, "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") {
			isInCodeBlock = !isInCodeBlock
		}
		cellCount := strings.Count(line, "|") - strings.Count(line, `\|`)
		switch {
		case isInCodeBlock || !strings.HasPrefix(line, "|"):
			headerCellCount = 0
		case headerCellCount == 0:
			headerCellCount = cellCount
		case cellCount != headerCellCount:
			lineNumbers = append(lineNumbers, i+1)
		}
	}
	return lineNumbers
}

func TestFindRaggedRows(t *testing.T) {
	const page = "| a | b |\n|---|---|---|\n| 1 | `x \\| y` |\n| 1 |\n\n| c |\n|---|\n```text\n| d |\n| e | f |\n```\n"
	if actual, expected := findRaggedRows(page), []int{2, 4}; !slices.Equal(actual, expected) {
		t.Errorf("line numbers = %v, expected %v", actual, expected)
	}
}

func TestTables_HaveOneHeaderPerColumn(t *testing.T) {
	for _, name := range listMarkdownFiles(t, "docs") {
		if lineNumbers := findRaggedRows(readFile(t, "../"+name)); len(lineNumbers) > 0 {
			t.Errorf("%s: the cell count differs from the header's on lines %v", name, lineNumbers)
		}
	}
}
