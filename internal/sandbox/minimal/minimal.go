// Package minimal restricts the Webhooks API to Moonitoring's published specification. It removes every optional operation,
// header and field that the specification doesn't define.
package minimal

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
)

// The operations, filters and fields that the minimal API omits, in addition to ETag, If-Match and "enabled" in a create request.
var (
	omittedOperations = []webhooksv1.Operation{webhooksv1.ListEventTypes, webhooksv1.GetDeliveryIdentity}
	ignoredFilters    = []string{
		webhooksv1.ListSubscriptionsParameterKind, webhooksv1.ListSubscriptionsParameterStatus, webhooksv1.ListSubscriptionsParameterEventType,
		webhooksv1.ListFailedDeliveriesParameterSubscriptionID, webhooksv1.ListFailedDeliveriesParameterEventType, webhooksv1.ListFailedDeliveriesParameterRedelivered,
		webhooksv1.ListFailedDeliveriesParameterSince, webhooksv1.ListFailedDeliveriesParameterUntil,
	}
	omittedFields = []string{
		webhooksv1.SubscriptionFieldDrainingSubscriptionNames,
		webhooksv1.FailedDeliveryFieldEventTime, webhooksv1.FailedDeliveryFieldAttempts, webhooksv1.FailedDeliveryFieldExpiresAt,
	}
)

type object = map[string]json.RawMessage

// NewHandler wraps api to serve the minimal API. Token, key and control API requests are forwarded unchanged.
func NewHandler(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !rest.IsWebhooksCall(r) {
			api.ServeHTTP(w, r)
			return
		}
		if slices.Contains(omittedOperations, rest.FindOperation(r)) {
			writeProblem(w, problem.NewNotFound("path", r.URL.Path))
			return
		}
		response := httptest.NewRecorder()
		api.ServeHTTP(response, reduceRequest(r))
		maps.Copy(w.Header(), response.Header())
		w.Header().Del("ETag")
		w.Header().Del("Content-Length")

		var apiProblem problem.Error
		if response.Code >= http.StatusBadRequest && json.Unmarshal(response.Body.Bytes(), &apiProblem) == nil {
			apiProblem.Status = response.Code
			writeProblem(w, &apiProblem)
			return
		}
		w.WriteHeader(response.Code)
		_, _ = w.Write(reduceBody(response.Body.Bytes())) // Write fails only if the client has disconnected.
	})
}

func reduceRequest(originalRequest *http.Request) *http.Request {
	r := originalRequest.Clone(originalRequest.Context())
	r.Header.Del(webhooksv1.UpdateSubscriptionParameterIfMatch)
	query := r.URL.Query()
	for _, filter := range ignoredFilters {
		query.Del(filter)
	}
	r.URL.RawQuery = query.Encode()
	if rest.FindOperation(r) == webhooksv1.CreateSubscription {
		r.Body = removeEnabledField(r.Body)
	}
	return r
}

// removeEnabledField removes the "enabled" member from body. An invalid or oversized body is forwarded unchanged, so that the API
// rejects it.
func removeEnabledField(body io.ReadCloser) io.ReadCloser {
	const maxBodyBytes = 1 << 20
	text, err := io.ReadAll(io.LimitReader(body, maxBodyBytes))
	var createRequest object
	if err == nil && json.Unmarshal(bytes.TrimPrefix(text, []byte(rest.ByteOrderMark)), &createRequest) == nil {
		// rest matches member names in any letter case.
		maps.DeleteFunc(createRequest, func(name string, _ json.RawMessage) bool {
			return strings.EqualFold(name, webhooksv1.SubscriptionCreateFieldEnabled)
		})
		text, _ = json.Marshal(createRequest) // Marshal can't fail on decoded JSON.
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(text), body))
}

// reduceBody removes omittedFields from a single row, or from each row of a page.
func reduceBody(text []byte) []byte {
	var body object
	if json.Unmarshal(text, &body) != nil {
		return text // A DELETE response has no body.
	}
	var items []object
	isPage := json.Unmarshal(body[webhooksv1.SubscriptionPageFieldItems], &items) == nil
	for _, row := range append(items, body) {
		for _, field := range omittedFields {
			delete(row, field)
		}
	}
	if isPage {
		body[webhooksv1.SubscriptionPageFieldItems], _ = json.Marshal(items)
	}
	text, _ = json.Marshal(body)
	return text
}

// writeProblem omits the type and the extensions. RFC 9457 then expects the status phrase as the title.
func writeProblem(w http.ResponseWriter, p *problem.Error) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(problem.Error{Title: http.StatusText(p.Status), Status: p.Status, Detail: p.Detail, Instance: p.Instance})
}
