package contract

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"
)

// NewMockServer returns a stateless handler that is derived from the OpenAPI document alone. It responds to each operation with
// the examples of the lowest status code, which is the success response.
func NewMockServer(t testing.TB) http.Handler {
	return routeByOperation(t, http.NotFoundHandler(), func(w http.ResponseWriter, _ *http.Request, input *openapi3filter.RequestValidationInput) {
		responses := input.Route.Operation.Responses.Map()
		lowestStatusCode := slices.Min(slices.Collect(maps.Keys(responses)))
		response := responses[lowestStatusCode].Value
		for name, header := range response.Headers {
			if example, ok := header.Value.Schema.Value.Example.(string); ok {
				w.Header().Set(name, example)
			}
		}
		status, _ := strconv.Atoi(lowestStatusCode)
		content := response.Content.Get("application/json")
		if content == nil {
			w.WriteHeader(status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(content.Schema.Value.Example)
	})
}
