package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// documents caches the decoded JSON value of each loaded file, keyed by file URL.
type documents map[string]any

func toFileURL(path string) (string, error) {
	absolutePath, err := filepath.Abs(path)
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolutePath), "/")}
	return location.String(), err
}

// toFilePath reverses toFileURL.
func toFilePath(location url.URL) string {
	path := filepath.FromSlash(location.Path)
	if drivePath := strings.TrimPrefix(path, `\`); filepath.VolumeName(drivePath) != "" {
		return drivePath
	}
	return path
}

// loadDocument returns the parsed document at location and caches it. Only file URLs are supported.
func (d documents) loadDocument(location string) (any, error) {
	if document, ok := d[location]; ok {
		return document, nil
	}
	if !strings.HasPrefix(location, "file:///") {
		return nil, fmt.Errorf("the sandbox doesn't fetch %s; save it beside the document, and refer to it by its path", location)
	}
	address, err := url.Parse(location)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(toFilePath(*address))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	document, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	d[location] = document
	return document, nil
}

// parseDocument decodes text as JSON or YAML. It returns nil if text is empty.
func parseDocument(text []byte) (any, error) {
	trimmedText := bytes.TrimSpace(text)
	switch {
	case len(text) > maxFileBytes:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB; split it, and repeat --catalog", maxFileBytes>>20)
	case !utf8.Valid(text) || bytes.ContainsRune(text, 0):
		return nil, errors.New("the file is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")
	case bytes.HasPrefix(trimmedText, []byte("[")), bytes.HasPrefix(trimmedText, []byte("{")), bytes.HasPrefix(trimmedText, []byte("//")):
		return parseJSON(text)
	}
	return parseYAML(text)
}

func parseJSON(text []byte) (value any, err error) {
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d isn't valid JSON: %w", 1+bytes.Count(text[:syntaxErr.Offset], []byte("\n")), syntaxErr)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return value, checkDepth(value, 1)
}

func parseYAML(text []byte) (any, error) {
	if err := checkYAMLEntries(text); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document any
	var aliasCounter aliasSizeCounter
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%w; look there and just above for a wrong indent, a tab, a non-breaking space or a Markdown fence", err)
		}
		if err := aliasCounter.checkAliasSize(&node, 0, false); err != nil {
			return nil, err
		}
		if err := normalizeYAML(&node); err != nil {
			return nil, err
		}
		var nextDocument any
		if err := node.Load(&nextDocument, yaml.WithUniqueKeys(false)); err != nil {
			return nil, err
		}
		if document != nil && nextDocument != nil {
			return nil, fmt.Errorf("line %d starts a second YAML document; put all event types in one", node.Line)
		}
		if nextDocument != nil {
			document = nextDocument
		}
	}
	encodedJSON, err := json.Marshal(document)
	if err != nil {
		return nil, fmt.Errorf("the YAML has a value that JSON lacks: %w", err)
	}
	return parseJSON(encodedJSON)
}

// normalizeYAML retags timestamps and keys as strings, since JSON has no other type for them. It also rejects duplicate keys, because
// the YAML library's own check takes quadratic time.
func normalizeYAML(node *yaml.Node) error {
	keyLines := map[string]int{}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode
		if isKey {
			if line, isDuplicate := keyLines[child.Value]; isDuplicate {
				return fmt.Errorf("line %d repeats the key %.100q of line %d; keep one", child.Line, child.Value, line)
			}
			keyLines[child.Value] = child.Line
		}
		if tag := child.ShortTag(); (isKey && tag != "!!merge") || (child.Kind == yaml.ScalarNode && tag == "!!timestamp") {
			child.Tag = "!!str"
		}
		if err := normalizeYAML(child); err != nil {
			return err
		}
	}
	return nil
}
