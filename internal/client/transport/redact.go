package transport

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxTextRunes is the length at which a server's text is truncated.
	maxTextRunes = 600
	// maxWordBytes bounds the cost of redacting one word. A longer word is replaced, since truncation
	// could expose part of a secret.
	maxWordBytes = 8 << 10
	// A path segment or query value is treated as a secret if its length is at least longSecretBytes, or
	// at least mediumSecretBytes if it contains a digit.
	mediumSecretBytes, longSecretBytes = 6, 13
	// redactedPath replaces the path and the query of a URL.
	redactedPath = "/[hidden]"
)

var (
	absoluteURLPattern = regexp.MustCompile(`((?i:https?)://)(?:[^\s/?#"]*@)?([^\s/?#"]+)[/?#][^\s"]+`)
	hostAndPathPattern = regexp.MustCompile(`((?:[\w-]+\.)+[a-zA-Z]{2,}(?::\d+)?)[/?][^\s"]+`)
	pathOnlyPattern    = regexp.MustCompile("(^|[\\s\"'`(<\\[=,])(?:/[\\w%~.-]|/?\\?[\\w%~.-]+=)[^\\s\"]*")
)

// Redactor converts server-provided text to one truncated line without secrets. The path and the
// query of a URL are treated as secrets, because Terraform logs every error and warning.
type Redactor struct {
	// Secrets lists the strings that are replaced by "[redacted]".
	Secrets []string
	// RedactUnknownURLs, if set, is applied to each word. See StripPaths and StripPartialURLs.
	RedactUnknownURLs func(word string) string
	urlParts          []urlPart
}

// urlPart is a path, a query, or a segment of either, unescaped and in lower case.
type urlPart struct{ text, host string }

// SanitizeText applies Redactor.RedactFragment to text that is unrelated to any known URL.
func SanitizeText(text string, secrets ...string) string {
	return Redactor{Secrets: secrets, RedactUnknownURLs: StripPaths}.RedactFragment(text)
}

// StripPaths redacts the path and the query of each absolute URL in text.
func StripPaths(text string) string {
	return absoluteURLPattern.ReplaceAllString(text, "$1$2"+redactedPath)
}

// StripPartialURLs is like StripPaths, but also matches URLs without a scheme or a host.
func StripPartialURLs(text string) string {
	return pathOnlyPattern.ReplaceAllString(hostAndPathPattern.ReplaceAllString(StripPaths(text), "$1"+redactedPath), "$1"+redactedPath)
}

// WithURLs returns a copy of r that also redacts the path and query components of addresses, in any
// escaping. A component that equals publicID isn't redacted.
func (r Redactor) WithURLs(publicID string, addresses ...string) Redactor {
	r.urlParts = slices.Clip(r.urlParts)
	for _, address := range addresses {
		parsedURL, err := url.Parse(address)
		if err != nil {
			continue
		}
		for _, part := range splitSecretParts(parsedURL) {
			if part = unescapeText(part); len(part) > 1 && part != publicID {
				r.urlParts = append(r.urlParts, urlPart{text: part, host: parsedURL.Host})
			}
		}
	}
	return r
}

func splitSecretParts(address *url.URL) []string {
	parts := []string{strings.TrimRight(address.EscapedPath(), "/"), address.RawQuery}
	for segment := range strings.FieldsFuncSeq(address.EscapedPath()+"&"+address.RawQuery, func(r rune) bool { return r == '/' || r == '&' }) {
		_, value, isParameter := strings.Cut(segment, "=")
		if isParameter && value != "" || mayBeSecret(segment) {
			parts = append(parts, segment)
		}
		if mayBeSecret(value) {
			parts = append(parts, value)
		}
	}
	return parts
}

func mayBeSecret(segment string) bool {
	return len(segment) >= longSecretBytes || len(segment) >= mediumSecretBytes && strings.ContainsAny(segment, "0123456789")
}

// unescapeText removes JSON, HTML and percent escapes from text, and returns it in lower case.
func unescapeText(text string) string {
	text = html.UnescapeString(strings.NewReplacer(`\/`, "/", `\u0026`, "&").Replace(text))
	for range 2 {
		if unescapedText, err := url.PathUnescape(text); err == nil {
			text = unescapedText
		}
	}
	return strings.ToLower(text)
}

// RedactText returns text as one truncated line, in which each word that contains part of a URL is reduced to the host.
func (r Redactor) RedactText(text string) string {
	for _, secret := range r.Secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	for _, part := range r.urlParts {
		// An unescaped part may span several words.
		if strings.Contains(part.text, " ") {
			text = regexp.MustCompile("(?i)"+regexp.QuoteMeta(strings.ToValidUTF8(part.text, ""))).ReplaceAllLiteralString(text, url.PathEscape(part.text))
		}
	}
	var line strings.Builder
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }) {
		if line.Len() > 4*maxTextRunes {
			break
		}
		line.WriteString(r.redactWord(word) + " ")
	}
	return strings.TrimSpace(fmt.Sprintf("%.*s", maxTextRunes, line.String()))
}

// RedactFragment returns the result of RedactText without a trailing period, for embedding in a sentence.
func (r Redactor) RedactFragment(text string) string {
	return strings.TrimSuffix(r.RedactText(text), ".")
}

func (r Redactor) redactWord(word string) string {
	if len(word) > maxWordBytes {
		return "[long text]"
	}
	trimmedWord := strings.TrimRight(strings.TrimLeft(word, "\"'`(<"), "\"'`)>.,:;")
	redactedWord := trimmedWord
	if r.RedactUnknownURLs != nil {
		redactedWord = r.RedactUnknownURLs(trimmedWord)
	}
	if len(r.urlParts) > 0 {
		unescapedWord := unescapeText(trimmedWord)
		if i := slices.IndexFunc(r.urlParts, func(part urlPart) bool { return strings.Contains(unescapedWord, part.text) }); i >= 0 {
			redactedWord = r.urlParts[i].host + redactedPath
			if strings.HasPrefix(unescapedWord, "https://") {
				redactedWord = "https://" + redactedWord
			}
		}
	}
	return strings.Replace(word, trimmedWord, redactedWord, 1)
}
