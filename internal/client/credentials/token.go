package credentials

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxTokenBytes   = 64 << 10
	tokenFormatHint = "A token is one word of letters, digits and signs such as - . _ ~ + / =, with no quotes, braces or name around it."
)

// NewStaticSource returns a Source that always returns token, which must be a result of ParseToken.
func NewStaticSource(token string) Source { return staticToken(token) }

type staticToken string

func (t staticToken) GetToken(context.Context) (*oauth2.Token, error) {
	return &oauth2.Token{AccessToken: string(t)}, nil
}

// NewFileSource returns a Source that reads the file at path on each call, so an external process can rotate the token.
func NewFileSource(path string) Source {
	return SourceFunc(func(context.Context) (*oauth2.Token, error) {
		token, err := readTokenFile(path)
		// The error omits path, which could be a misplaced token.
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			return nil, transientError{fmt.Errorf("the access token file can't be read: %w", pathErr.Err)}
		}
		if err != nil {
			return nil, fmt.Errorf("the access token file holds no valid token: %w", err)
		}
		return &oauth2.Token{AccessToken: token}, nil
	})
}

func readTokenFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readToken(file)
}

func readToken(source io.Reader) (string, error) {
	// Windows tools write a byte order mark, and PowerShell writes UTF-16.
	decodingReader := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decodingReader, maxTokenBytes+1))
	if err != nil {
		return "", err
	}
	return ParseToken(string(text))
}

var (
	bearerPrefixPattern = regexp.MustCompile(`^(?i)bearer(\s+|$)`)
	headerSafePattern   = regexp.MustCompile(`^[!-~]+$`)
	// structuredTextPattern matches quoted text, JSON, form data, an assignment, and null literals. Such text may contain
	// other secrets. RFC 6750 allows fewer characters, but real tokens also contain "|", ":" and "!".
	structuredTextPattern = regexp.MustCompile("[\"'`{}\\[\\]<>&\\\\]|^(?i:\\w*token=|(null|nil|none|undefined)$)")
)

// ParseToken validates text and returns it without surrounding white space or a "Bearer " prefix. Its errors never include text.
func ParseToken(text string) (string, error) {
	token := bearerPrefixPattern.ReplaceAllString(strings.TrimSpace(text), "")
	switch {
	case len(text) > maxTokenBytes:
		return "", fmt.Errorf("the token is longer than %d KiB; give the token alone", maxTokenBytes>>10)
	case token == "":
		return "", transientError{errors.New("the token is empty")}
	case structuredTextPattern.MatchString(token):
		return "", errors.New("the text isn't a bare token. " + tokenFormatHint + " To take it out of JSON, use a tool such as `jq -r .access_token`")
	case !headerSafePattern.MatchString(token):
		return "", errors.New("the token has white space or a character other than ASCII inside it; give the token alone, on one line")
	}
	return token, nil
}
