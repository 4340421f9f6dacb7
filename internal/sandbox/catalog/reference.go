package catalog

import (
	"fmt"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
)

const maxReferences = 100

// node is a value in a document, with its URL.
type node struct {
	value    any
	location url.URL
}

// walker traverses documents and resolves each $ref. It records the first error and then returns empty nodes, so callers check
// err once.
type walker struct {
	files documents
	err   error
}

func (w *walker) recordError(errorNode node, format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("at #%s: %w", errorNode.location.Fragment, fmt.Errorf(format, args...))
	}
}

func (n node) newChild(key string, value any) node {
	n.location.Fragment += "/" + jsonpointer.Escape(key)
	n.value = value
	return n
}

// getMember returns the member key of parent, or an empty node if key is absent. It records an error for a member that differs
// from key only in case, which AsyncAPI tools would ignore.
func (w *walker) getMember(parent node, key string) node {
	object := w.assertType[map[string]any](parent, "an object")
	for actualKey := range object {
		if actualKey != key && strings.EqualFold(strings.TrimSpace(actualKey), key) {
			w.recordError(parent, "write %q as %q", actualKey, key)
		}
	}
	return w.resolveRef(parent.newChild(key, object[key]))
}

// getEntries yields the keys and values of an object, sorted by key.
func (w *walker) getEntries(parent node) iter.Seq2[string, node] {
	object := w.assertType[map[string]any](parent, "an object")
	return func(yield func(string, node) bool) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if !yield(key, w.resolveRef(parent.newChild(key, object[key]))) {
				return
			}
		}
	}
}

// getMembers returns the values of an object, sorted by key.
func (w *walker) getMembers(parent node) (nodes []node) {
	for _, member := range w.getEntries(parent) {
		nodes = append(nodes, member)
	}
	return nodes
}

func (w *walker) getItems(parent node) (nodes []node) {
	for i, item := range w.assertType[[]any](parent, "a list") {
		nodes = append(nodes, w.resolveRef(parent.newChild(strconv.Itoa(i), item)))
	}
	return nodes
}

// assertType returns n.value as a T, and records an error on a type mismatch. It returns the zero value for an empty node.
func (w *walker) assertType[T any](n node, expectedType string) T {
	value, ok := n.value.(T)
	if !ok && n.value != nil {
		w.recordError(n, "this must be %s", expectedType)
	}
	return value
}

func (w *walker) resolveRef(n node) node {
	for range maxReferences {
		object, _ := n.value.(map[string]any)
		reference, ok := object["$ref"].(string)
		if !ok {
			return n
		}
		target, err := w.openReference(n.location, reference)
		if err != nil {
			w.recordError(n, "$ref %q: %w", reference, err)
			return node{}
		}
		n = target
	}
	w.recordError(n, "the $refs form a cycle; replace one with its definition")
	return node{}
}

func (w *walker) openReference(base url.URL, reference string) (node, error) {
	target, err := base.Parse(reference)
	if err != nil {
		return node{}, err
	}
	fileURL := *target
	fileURL.Fragment = ""
	document, err := w.files.loadDocument(fileURL.String())
	if err != nil {
		return node{}, err
	}
	pointer, err := jsonpointer.New(target.Fragment)
	if err != nil {
		return node{}, err
	}
	value, _, err := pointer.Get(document)
	return node{value, *target}, err
}
