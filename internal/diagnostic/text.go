package diagnostic

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

var contextErrorReplacer = strings.NewReplacer(
	context.DeadlineExceeded.Error(), "the timeout ran out",
	context.Canceled.Error(), "the run was interrupted",
)

// FormatCause returns err's message, with context errors replaced by user-facing text.
func FormatCause(err error) string { return contextErrorReplacer.Replace(err.Error()) }

// FormatSentence capitalizes a text and appends a period.
func FormatSentence(text string) string {
	firstRune, runeSize := utf8.DecodeRuneInString(text)
	// Don't capitalize an argument name.
	if word, _, _ := strings.Cut(text, " "); !strings.Contains(word, "_") {
		firstRune = unicode.ToUpper(firstRune)
	}
	return string(firstRune) + strings.TrimSuffix(text[runeSize:], ".") + "."
}

// JoinParagraphs joins the non-empty texts with blank lines.
func JoinParagraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), "\n\n")
}

// FormatCount formats a count with the singular or plural form of a phrase.
func FormatCount(count int, singularForm, pluralForm string) string {
	if count == 1 {
		return "1 " + singularForm
	}
	return strconv.Itoa(count) + " " + pluralForm
}

// FormatDuration formats d rounded to seconds, minutes or hours, with a minimum of 1 second.
func FormatDuration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return FormatCount(max(int(d.Round(time.Second).Seconds()), 1), "second", "seconds")
	case d < 2*time.Hour:
		return FormatCount(int(d.Round(time.Minute).Minutes()), "minute", "minutes")
	}
	return FormatCount(int(d.Round(time.Hour).Hours()), "hour", "hours")
}
