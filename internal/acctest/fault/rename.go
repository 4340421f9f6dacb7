package fault

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
)

// RenameField renames the JSON field name to newName in every response. Inject it with the AnyRequest pattern.
func RenameField(name, newName string) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		response := recordResponse(api, r)
		writeResponse(w, response, bytes.ReplaceAll(response.Body.Bytes(), []byte(`"`+name+`":`), []byte(`"`+newName+`":`)))
	}
}

// RenamePathSegment swaps segment and newSegment in request paths, so the API handles newSegment and returns 404 for segment.
// Inject it with the AnyRequest pattern.
func RenamePathSegment(segment, newSegment string) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		segments := strings.Split(r.URL.Path, "/")
		if index := slices.Index(segments, segment); index >= 0 {
			segments[index] = newSegment
		} else if index := slices.Index(segments, newSegment); index >= 0 {
			segments[index] = segment
		}
		r.URL.Path, r.URL.RawPath = strings.Join(segments, "/"), ""
		api.ServeHTTP(w, r)
	}
}
