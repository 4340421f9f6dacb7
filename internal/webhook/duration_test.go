package webhook_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, expected := range map[string]time.Duration{
		"90m":                          90 * time.Minute,
		" 24H ":                        day,
		"7d":                           7 * day,
		"7 D\r\n":                      7 * day,
		"1d 12h":                       36 * time.Hour,
		"1.5d":                         36 * time.Hour,
		"1d1h 30m":                     day + 90*time.Minute,
		"1.5µs":                        1500,
		"0s":                           0,
		"0d":                           0,
		"0":                            0,
		"106751d 23h47m16.854775807s ": math.MaxInt64,
	} {
		if actual, err := webhook.ParseDuration(text); actual != expected || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v; expected %v", text, actual, err, expected)
		}
	}
}

func TestParseDuration_RejectsInvalidInput(t *testing.T) {
	for expectedErrorText, inputs := range map[string][]string{
		"isn't a duration": {"", " ", "7", "d", "1w", "1 5m", "1m s", "1d5", "1d-1h", "1h1d", "1..5d"},
		"is negative":      {"-1h", " -1d"},
		"over 292 years":   {"106752d", "106751d 23h47m16.854775808s", "2562048h", "99999999999999999999d"},
	} {
		for _, text := range inputs {
			if actual, err := webhook.ParseDuration(text); err == nil || !strings.Contains(err.Error(), expectedErrorText) {
				t.Errorf("ParseDuration(%q) = %v, %v; expected %q", text, actual, err, expectedErrorText)
			}
		}
	}
}
