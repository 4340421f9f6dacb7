package diagnostic

import (
	"strings"
	"unicode"
)

// StripControlCharacters makes a name or an ID safe for a terminal or a metric label. It removes control
// and formatting characters, such as ESC and U+202E, and replaces each run of white space with one space.
func StripControlCharacters(text string) string {
	printableText := strings.Map(func(r rune) rune {
		// Persian and Indic scripts need the zero-width joiners.
		if unicode.IsGraphic(r) || unicode.IsSpace(r) || unicode.Is(unicode.Join_Control, r) {
			return r
		}
		return -1
	}, text)
	return strings.Join(strings.Fields(printableText), " ")
}
