package fault

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/minimal"
)

// SimulateOtherDeployment reduces the sandbox to its minimal API, and varies everything that the provider should tolerate:
// field names, time formats, status codes, page sizes and order. It preserves the paths, the items and next_cursor fields, and
// the Date header. Inject it with the AnyRequest pattern.
func SimulateOtherDeployment(w http.ResponseWriter, r *http.Request, api http.Handler) {
	operation := path.Base(r.URL.Path)
	if operation == "token" {
		api.ServeHTTP(w, r)
		return
	}
	if r.Method == http.MethodGet && (operation == "subscriptions" || operation == "failed-deliveries") {
		query := r.URL.Query()
		query.Set("limit", "3")
		r.URL.RawQuery = query.Encode()
	}
	response := recordResponse(minimal.NewHandler(api), r)
	var body JSONObject
	_ = json.Unmarshal(response.Body.Bytes(), &body) // Only a DELETE response has an empty body.
	items, isPage := body["items"].([]any)
	switch {
	case response.Code >= http.StatusBadRequest:
		response.Code, body = rewriteProblem(response.Code, body)
	case operation == "disable", operation == "redeliver":
		response.Code = http.StatusNoContent
		writeResponse(w, response, nil)
		return
	case r.Method == http.MethodDelete:
		response.Code, body = http.StatusOK, JSONObject{}
		response.Header().Set("Content-Type", "application/json")
	case isPage:
		for i, item := range items {
			items[i] = rewriteRow(item.(JSONObject))
		}
		slices.Reverse(items)
		body = JSONObject{"items": items, "next_cursor": body["next_cursor"]}
	default:
		body = rewriteRow(body)
	}
	encodedBody, _ := json.Marshal(body)
	writeResponse(w, response, encodedBody)
}

// rewriteProblem retains only the RFC 9457 members of problem and sets a different type URI. It converts the 404 for an
// inaccessible Organization to 403.
func rewriteProblem(status int, problem JSONObject) (int, JSONObject) {
	if detail, _ := problem["detail"].(string); status == http.StatusNotFound && strings.HasPrefix(detail, "Organization") {
		status = http.StatusForbidden
	}
	problemType := "urn:moonitoring:error:" + strings.ReplaceAll(http.StatusText(status), " ", "")
	return status, JSONObject{"type": problemType, "title": http.StatusText(status), "detail": problem["detail"]}
}

// rewriteRow converts sandboxRow to the data model's field names, with null for absent values, and timestamps in whole seconds
// without a time zone.
func rewriteRow(sandboxRow JSONObject) JSONObject {
	row := JSONObject{"subscription": sandboxRow["subscription_id"]}
	retainedFields := []string{"id", "event_id", "event_type", "failed_at", "redelivered_at"}
	if name, isSubscription := sandboxRow["subscription_name"].(string); isSubscription {
		row = JSONObject{
			"organization":      sandboxRow["organization_id"],
			"audience":          cmp.Or(sandboxRow["audience"], sandboxRow["url"]),
			"subscription_name": path.Base(name),
			"created_by":        JSONObject{"id": sandboxRow["created_by"]},
		}
		retainedFields = []string{"id", "kind", "url", "service_account", "event_types", "status", "verified_at", "paused_reason", "system_version", "created_at", "updated_at"}
	}
	for _, field := range retainedFields {
		row[field] = sandboxRow[field]
		fieldText, _ := sandboxRow[field].(string)
		if timestamp, err := time.Parse(time.RFC3339, fieldText); err == nil {
			row[field] = timestamp.UTC().Format(time.DateTime)
		}
	}
	return row
}
