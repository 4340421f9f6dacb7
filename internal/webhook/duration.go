package webhook

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// durationPattern captures the days and the other parts. White space is allowed
// anywhere except inside a number or a unit.
var durationPattern = regexp.MustCompile(`^(?:(\d*\.?\d+)\s*d\s*)?((?:\d*\.?\d+\s*(?:h|m|[mµun]?s)\s*)*|0)$`)

// ParseDuration parses a Go duration with an optional leading day count (1d = 24h). It accepts zero, and rejects a sign.
func ParseDuration(text string) (time.Duration, error) {
	const advice = "write it like 90m, 24h or 7d12h"
	normalizedText := NormalizeIdentifier(text)
	submatches := durationPattern.FindStringSubmatch(normalizedText)
	switch {
	case strings.HasPrefix(normalizedText, "-"):
		return 0, fmt.Errorf("%.100q is negative; %s", text, advice)
	case submatches == nil || normalizedText == "":
		return 0, fmt.Errorf("%.100q isn't a duration; %s", text, advice)
	}
	daysAsHours, daysErr := time.ParseDuration(cmp.Or(submatches[1], "0") + "h")
	remainder, remainderErr := time.ParseDuration(cmp.Or(strings.Join(strings.Fields(submatches[2]), ""), "0"))
	if daysErr != nil || remainderErr != nil || daysAsHours > (math.MaxInt64-remainder)/24 {
		return 0, fmt.Errorf("%.100q is over 292 years; %s", text, advice)
	}
	return 24*daysAsHours + remainder, nil
}
