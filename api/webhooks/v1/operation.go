package webhooksv1

import (
	"net/url"
	"regexp"
)

// Operation is one method and path template of the contract.
type Operation struct {
	Method, Path string
	// Capability is the permission that the operation requires.
	Capability string
	// ContentType is the media type of the request body, or "" if there is no body.
	ContentType string
}

// String returns the method and the path template, which contain no IDs.
func (o Operation) String() string { return o.Method + " " + o.Path }

// Request is an operation with the values of its path parameters.
type Request struct {
	Operation Operation
	// Path is escaped, and relative to the endpoint.
	Path string
}

// NewRequest escapes pathValues and substitutes them for the path parameters. Prefer the
// generated builders, such as NewGetSubscriptionRequest, whose argument count is checked.
func (o Operation) NewRequest(pathValues ...string) Request {
	escapedValues := make([]string, len(pathValues))
	for index, value := range pathValues {
		escapedValues[index] = url.PathEscape(value)
	}
	return Request{Operation: o, Path: o.ExpandPath(escapedValues...)}
}

var pathParameterPattern = regexp.MustCompile(`\{[^}]*\}`)

// ExpandPath replaces the path parameters with values, in order and without escaping. The first
// parameter is the Organization's ID, and the second the resource's. Extra values are ignored.
func (o Operation) ExpandPath(values ...string) string {
	index := -1
	return pathParameterPattern.ReplaceAllStringFunc(o.Path, func(string) string {
		index++
		return values[index]
	})
}
