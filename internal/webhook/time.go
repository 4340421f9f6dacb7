package webhook

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// ParseTime parses an RFC 3339 time. It accepts any letter case, and a space instead of the T.
func ParseTime(text string) (time.Time, error) {
	parsedTime, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1))
	if err != nil {
		return time.Time{}, fmt.Errorf("%.100q isn't an RFC 3339 time with a time zone; write it like 2027-01-31T08:00:00Z", text)
	}
	return parsedTime, nil
}

// ParsePositiveDuration is ParseDuration, but rejects zero.
func ParsePositiveDuration(text string) (time.Duration, error) {
	duration, err := ParseDuration(text)
	if err == nil && duration == 0 {
		err = errors.New("the duration must be greater than zero; if you need none, leave the argument out")
	}
	return duration, err
}
