package fault

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

// JSONObject is a decoded JSON object.
type JSONObject = map[string]any

// RewriteResponse returns a Fault that calls editObject on the JSON body of each 2xx response.
func RewriteResponse(editObject func(JSONObject)) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		response := recordResponse(api, r)
		body := response.Body.Bytes()
		var object JSONObject
		if response.Code < http.StatusMultipleChoices && json.Unmarshal(body, &object) == nil {
			editObject(object)
			body, _ = json.Marshal(object)
		}
		writeResponse(w, response, body)
	}
}

// RewriteSubscriptions returns a Fault that calls editSubscription on each subscription object in a response, at the top level
// or in "items".
func RewriteSubscriptions(editSubscription func(JSONObject)) Fault {
	return RewriteResponse(func(response JSONObject) {
		items, _ := response["items"].([]any)
		for _, item := range append(items, response) {
			if object, ok := item.(JSONObject); ok && object["subscription_name"] != nil {
				editSubscription(object)
			}
		}
	})
}

// ServeShortPages returns a Fault that limits each page to pageSize items, and inserts an empty page before each page.
func ServeShortPages(pageSize int) Fault {
	const emptyPageCursorPrefix = "after-empty:"
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		query := r.URL.Query()
		cursor, followsEmptyPage := strings.CutPrefix(query.Get("cursor"), emptyPageCursorPrefix)
		query.Del("cursor")
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		query.Set("limit", strconv.Itoa(pageSize))
		r.URL.RawQuery = query.Encode()
		RewriteResponse(func(page JSONObject) {
			if !followsEmptyPage {
				page["items"], page["next_cursor"] = []any{}, emptyPageCursorPrefix+cursor
			}
		})(w, r, api)
	}
}

// RepeatCursor is a Fault that always returns the first page, with a constant next_cursor.
var RepeatCursor = serveFirstPage(func() string { return "again" })

// GenerateEndlessCursors is a Fault that always returns the first page, with a random next_cursor.
var GenerateEndlessCursors = serveFirstPage(rand.Text)

func serveFirstPage(getNextCursor func() string) Fault {
	return RemoveQueryParameter("cursor", RewriteResponse(func(page JSONObject) { page["next_cursor"] = getNextCursor() }))
}

// RemoveQueryParameter removes parameterName from the request's query, and then applies fault.
func RemoveQueryParameter(parameterName string, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		query := r.URL.Query()
		query.Del(parameterName)
		r.URL.RawQuery = query.Encode()
		fault(w, r, api)
	}
}

// WeakenETagIfCompressible weakens the ETag for a client that accepts gzip, as a compressing proxy does.
func WeakenETagIfCompressible(w http.ResponseWriter, r *http.Request, api http.Handler) {
	response := recordResponse(api, r)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		response.Header().Set("ETag", "W/"+response.Header().Get("ETag"))
	}
	writeResponse(w, response, response.Body.Bytes())
}
