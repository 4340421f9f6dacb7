package client_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type jsonObject = map[string]any

var subscriptionRef = webhook.Ref{OrganizationID: "aaaaaaaa-0000-4000-8000-000000000001", ID: "bbbbbbbb-0000-4000-8000-000000000002"}

func newClientWithHandler(handler http.HandlerFunc) *client.Client {
	return client.New(client.Config{Endpoint: "http://127.0.0.1:1", Credentials: credentials.NewStaticSource("the-token"), Transport: inProcessTransport{handler}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	if status >= http.StatusBadRequest {
		w.Header().Set("Content-Type", "application/problem+json")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func newClientWithResponse(status int, body any) *client.Client {
	return newClientWithHandler(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, status, body) })
}

func newPage(rows ...jsonObject) jsonObject { return jsonObject{"items": rows} }

func withChanges(object, changes jsonObject) jsonObject {
	object = maps.Clone(object)
	maps.Copy(object, changes)
	maps.DeleteFunc(object, func(_ string, value any) bool { return value == (omittedField{}) })
	return object
}

type omittedField struct{}

const referenceTime = "2027-01-02T12:00:00Z"

var (
	pushRow = jsonObject{
		"id": subscriptionRef.ID, "organization_id": subscriptionRef.OrganizationID, "kind": "push", "status": "paused",
		"url": "https://hooks.example.com/a", "audience": "herd", "event_types": []string{"calving.registered.v1"},
		"subscription_name": "projects/p/subscriptions/new", "draining_subscription_names": []string{"projects/p/subscriptions/old"},
		"verified_at": referenceTime, "paused_reason": "failures", "created_at": referenceTime, "updated_at": referenceTime,
	}
	pullRow    = withChanges(pushRow, jsonObject{"kind": "pull", "url": omittedField{}, "audience": omittedField{}, "service_account": "a@p.iam.gserviceaccount.com"})
	failureRow = jsonObject{
		"id": "f1", "subscription_id": subscriptionRef.ID, "event_id": "e1", "event_type": "calving.registered.v1",
		"event_time": referenceTime, "attempts": 5, "failed_at": referenceTime, "expires_at": referenceTime, "redelivered_at": referenceTime,
	}
)

// serveOneSubscription serves the same subscription in every Organization.
func serveOneSubscription(w http.ResponseWriter, r *http.Request) {
	row := withChanges(pushRow, jsonObject{"organization_id": omittedField{}})
	if path.Base(r.URL.Path) == "subscriptions" {
		row = newPage(row)
	}
	writeJSON(w, http.StatusOK, row)
}
