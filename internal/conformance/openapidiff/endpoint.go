package openapidiff

import (
	"cmp"
	"maps"
	"mime"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// endpoint is one OpenAPI operation, with the servers and parameters that it inherits from its path item and document.
type endpoint struct {
	*openapi3.Operation
	method, path string
	// basePaths holds the path of each server URL, without a trailing slash.
	basePaths []string
	// parameters holds the query parameters and headers.
	parameters []*openapi3.Parameter
}

func (e *endpoint) String() string { return e.method + " " + e.basePaths[0] + e.path }

// listEndpoints returns a document's operations sorted by path, so a collection precedes its members.
func listEndpoints(document *openapi3.T) []*endpoint {
	var endpoints []*endpoint
	for _, path := range slices.Sorted(maps.Keys(document.Paths.Map())) {
		pathItem := cmp.Or(document.Paths.Value(path), &openapi3.PathItem{})
		for _, method := range slices.Sorted(maps.Keys(pathItem.Operations())) {
			operation := pathItem.GetOperation(method)
			e := &endpoint{Operation: operation, method: method, path: path}
			e.basePaths = listBasePaths(*cmp.Or(operation.Servers, &openapi3.Servers{}), pathItem.Servers, document.Servers)
			// The operation's parameters come first, because they override those of the path item.
			for _, parameter := range slices.Concat(operation.Parameters, pathItem.Parameters) {
				if parameter != nil && parameter.Value != nil && parameter.Value.In != openapi3.ParameterInPath {
					e.parameters = append(e.parameters, parameter.Value)
				}
			}
			endpoints = append(endpoints, e)
		}
	}
	return endpoints
}

// listBasePaths returns the base paths of the first non-empty list in serverLists, or one empty path if there is none.
func listBasePaths(serverLists ...openapi3.Servers) []string {
	for _, servers := range serverLists {
		var basePaths []string
		for _, server := range servers {
			if basePath, err := server.BasePath(); err == nil {
				basePaths = append(basePaths, strings.TrimRight(basePath, "/"))
			}
		}
		if len(basePaths) > 0 {
			return basePaths
		}
	}
	return []string{""}
}

var pathParameterPattern = regexp.MustCompile(`\{[^}]*\}`)

// normalizePath removes the names of the path parameters.
func normalizePath(path string) string { return pathParameterPattern.ReplaceAllString(path, "{}") }

// matchesRoute reports whether the endpoint has the method and the path of expected.
// It ignores any prefix of a base path, because the provider's endpoint argument can include that prefix.
func (e *endpoint) matchesRoute(expected *endpoint) bool {
	return e.method == expected.method && slices.ContainsFunc(e.basePaths, func(basePath string) bool {
		prefix, hasSuffix := strings.CutSuffix(basePath+normalizePath(e.path), normalizePath(expected.path))
		return hasSuffix && len(prefix) <= len(basePath)
	})
}

// findResponse returns the first response whose status starts with one of the prefixes, or an empty response.
func (e *endpoint) findResponse(statusPrefixes ...string) *openapi3.Response {
	responses := e.Responses.Map()
	for _, prefix := range statusPrefixes {
		for _, status := range slices.Sorted(maps.Keys(responses)) {
			if response := responses[status]; strings.HasPrefix(status, prefix) && response != nil && response.Value != nil {
				return response.Value
			}
		}
	}
	return &openapi3.Response{}
}

// findSuccessSchema returns the JSON schema of the first 2xx response, or nil if that response has no JSON body.
func (e *endpoint) findSuccessSchema() *openapi3.SchemaRef {
	content := e.findResponse("2").Content
	return cmp.Or(findSchema(content, "application/json"), findSchema(content, "*/*"))
}

// findProblemSchema returns the application/problem+json schema of the 422, first 4xx or default response, or nil.
func (e *endpoint) findProblemSchema() *openapi3.SchemaRef {
	return findSchema(e.findResponse("422", "4", "default").Content, "application/problem+json")
}

func (e *endpoint) getRequestContent() openapi3.Content {
	if e.RequestBody == nil || e.RequestBody.Value == nil {
		return nil
	}
	return e.RequestBody.Value.Content
}

// findSchema returns the schema for mediaType in content, or nil. It ignores the case and parameters of media types.
func findSchema(content openapi3.Content, mediaType string) *openapi3.SchemaRef {
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if parsedMediaType, _, _ := mime.ParseMediaType(key); parsedMediaType == mediaType {
			return cmp.Or(cmp.Or(content[key], &openapi3.MediaType{}).Schema, &openapi3.SchemaRef{})
		}
	}
	return nil
}
