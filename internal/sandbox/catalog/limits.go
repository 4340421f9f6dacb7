package catalog

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v4"
)

const (
	maxFileBytes = 16 << 20
	// maxDepth limits the nesting of objects and arrays. Each level of schema properties uses two levels.
	maxDepth = 200
	// maxSchemaDepth limits schema nesting through $ref, where one path may include every schema of a large data model.
	maxSchemaDepth = 10_000
	// maxYAMLEntries bounds the YAML parser's memory usage, which is hundreds of bytes per value regardless of its length.
	maxYAMLEntries = 500_000
	// maxAliasBytes limits the size of a file's expanded YAML aliases. Each value counts as its length plus valueOverheadBytes.
	maxAliasBytes      = 16 << 20
	valueOverheadBytes = 16
	// maxFields limits the field count per document. A shared schema counts once for each event type that uses it.
	maxFields = 1_000_000
)

var errMaxDepthExceeded = fmt.Errorf("the file is nested deeper than the limit of %d levels; move the inner schemas out, and refer to them with $ref", maxDepth)

func checkDepth(value any, depth int) error {
	children, isList := value.([]any)
	object, isObject := value.(map[string]any)
	if (isList || isObject) && depth > maxDepth {
		return errMaxDepthExceeded
	}
	for _, child := range object {
		children = append(children, child)
	}
	for _, child := range children {
		if err := checkDepth(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkYAMLEntries estimates the value count of text from its lines and commas, and enforces maxYAMLEntries before parsing.
func checkYAMLEntries(text []byte) error {
	countOccurrences := func(separator string) int { return bytes.Count(text, []byte(separator)) }
	lineCount := countOccurrences("\n") + countOccurrences("\r") - countOccurrences("\r\n")
	if lineCount+countOccurrences(",") > maxYAMLEntries {
		return fmt.Errorf("the YAML has more than the limit of %d lines and commas; split it, and repeat --catalog", maxYAMLEntries)
	}
	return nil
}

// aliasSizeCounter computes the expanded size of a YAML file's aliases without expanding them.
type aliasSizeCounter struct{ byteCount int }

func (c *aliasSizeCounter) checkAliasSize(node *yaml.Node, depth int, isInAlias bool) error {
	if node.Kind == yaml.AliasNode {
		node, isInAlias = node.Alias, true
	}
	if isInAlias {
		c.byteCount += len(node.Value) + valueOverheadBytes
	}
	switch {
	case c.byteCount > maxAliasBytes:
		return fmt.Errorf("the YAML's aliases expand to more than the limit of %d MiB; use $ref instead of the large ones", maxAliasBytes>>20)
	case depth > maxDepth && len(node.Content) > 0:
		return errMaxDepthExceeded
	}
	for _, child := range node.Content {
		if err := c.checkAliasSize(child, depth+1, isInAlias); err != nil {
			return err
		}
	}
	return nil
}
