package client

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The decode functions in this file accept every plausible encoding of a field, and return no error. An absent or
// malformed field decodes to the zero value, which the row's decodeFields method rejects if the field is required.

// maxIDLength isn't part of safeIDPattern, because a counted repetition takes a millisecond to compile at each process start.
const maxIDLength = 256

var safeIDPattern = regexp.MustCompile(`^[\w+/-][\w.:~+/=-]*$`)

// isSafeID checks a failed delivery's ID, which is opaque and may be base64. The ID is used in escaped URL paths and in messages.
func isSafeID(id string) bool { return len(id) <= maxIDLength && safeIDPattern.MatchString(id) }

// decodeUUID decodes a UUID string, or an object whose id member is a UUID string.
func decodeUUID(rawJSON json.RawMessage) string {
	if bytes.HasPrefix(rawJSON, []byte("{")) {
		var object struct{ ID json.RawMessage }
		_ = json.Unmarshal(rawJSON, &object)
		rawJSON = object.ID
	}
	id, _ := webhook.ParseID(decodeText(rawJSON))
	return id
}

// decodeText decodes a JSON string and trims leading and trailing white space.
func decodeText(rawJSON json.RawMessage) string {
	var text string
	if rawJSON != nil {
		_ = json.Unmarshal(rawJSON, &text)
	}
	return strings.TrimSpace(text)
}

// unreadableText is the sentinel for an optional string field with a non-string value, since "" means that the field is absent.
const unreadableText = "[unreadable]"

// decodeOptionalText is decodeText, but returns unreadableText for a value that is neither a string nor null.
func decodeOptionalText(rawJSON json.RawMessage) string {
	var text string
	if rawJSON != nil && json.Unmarshal(rawJSON, &text) != nil {
		return unreadableText
	}
	return strings.TrimSpace(text)
}

// decodeTextOrNumber decodes a JSON string or a non-negative integer.
func decodeTextOrNumber(rawJSON json.RawMessage) string {
	if _, err := strconv.ParseUint(string(rawJSON), 10, 64); err == nil {
		return string(rawJSON)
	}
	return decodeText(rawJSON)
}

// decodeNames decodes an array of non-blank strings, and returns nil for any other JSON value.
func decodeNames(rawJSON json.RawMessage) []string {
	var names []string
	if json.Unmarshal(rawJSON, &names) != nil || slices.ContainsFunc(names, isBlank) {
		return nil
	}
	return names
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// timestamp is a time decoded from RFC 3339, ISO 8601 or SQL format. The default time zone is UTC.
type timestamp struct {
	time time.Time
	// isDateOnly marks a date with no time of day.
	isDateOnly bool
	// isUnreadable is true for a value that isn't a time, and false for one that is absent, null or blank.
	isUnreadable bool
}

// unreadableTime is the sentinel for an optional time in an unknown format, since the zero time means that the field is absent.
var unreadableTime = time.Time{}.Add(time.Nanosecond)

// getTimeOrSentinel returns t.time, or unreadableTime if the value couldn't be parsed.
func (t timestamp) getTimeOrSentinel() time.Time {
	if t.isUnreadable {
		return unreadableTime
	}
	return t.time
}

var (
	timeLayouts           = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.DateOnly}
	spaceAfterDatePattern = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) `)
)

func decodeTimestamp(rawJSON json.RawMessage) (t timestamp) {
	if rawJSON == nil || t.time.UnmarshalJSON(rawJSON) == nil {
		return t
	}
	var text string
	if json.Unmarshal(rawJSON, &text) != nil {
		text = string(rawJSON)
	}
	return parseTimestamp(strings.TrimSpace(text))
}

func parseTimestamp(text string) timestamp {
	text = strings.TrimSuffix(strings.ToUpper(text), " UTC")
	text = strings.ReplaceAll(spaceAfterDatePattern.ReplaceAllString(text, "${1}T"), " ", "")
	for _, layout := range timeLayouts {
		if parsedTime, err := time.Parse(layout, text); err == nil {
			return timestamp{time: parsedTime, isDateOnly: layout == time.DateOnly}
		}
	}
	return timestamp{isUnreadable: text != ""}
}
