// Package contract provides HTTP middleware that fails a test whose traffic violates the OpenAPI document.
package contract

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

var loadRouter = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromData(webhooksv1.Contract)
	if err != nil {
		return nil, err
	}
	document.Servers = nil // Route by path only, because test servers listen on loopback addresses.
	return legacy.NewRouter(document)
})

// CheckResponses fails t for each response of next that violates the OpenAPI contract.
func CheckResponses(t testing.TB, next http.Handler) http.Handler {
	return routeByOperation(t, next, func(w http.ResponseWriter, r *http.Request, input *openapi3filter.RequestValidationInput) {
		response := httptest.NewRecorder()
		next.ServeHTTP(response, r)
		err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input,
			Status:                 response.Code,
			Header:                 response.Header(),
			Body:                   io.NopCloser(bytes.NewReader(response.Body.Bytes())),
			Options:                input.Options,
		})
		if err != nil {
			t.Errorf("the %d response to %s %s violates the contract: %v", response.Code, r.Method, r.URL.Path, err)
		}
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = response.Body.WriteTo(w)
	})
}

// CheckRequests fails t for each request to next that violates the OpenAPI contract.
func CheckRequests(t testing.TB, next http.Handler) http.Handler {
	return routeByOperation(t, next, func(w http.ResponseWriter, r *http.Request, input *openapi3filter.RequestValidationInput) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler) // A client disconnect isn't a contract violation.
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
			t.Errorf("the request %s %s violates the contract: %v", r.Method, r.URL.Path, err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// routeByOperation routes requests that match an OpenAPI operation to handleOperation, and all others to next.
func routeByOperation(t testing.TB, next http.Handler, handleOperation func(http.ResponseWriter, *http.Request, *openapi3filter.RequestValidationInput)) http.Handler {
	router, err := loadRouter()
	if err != nil {
		t.Errorf("loading the contract: %v", err)
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, pathParameters, err := router.FindRoute(r)
		if err != nil {
			if !strings.HasPrefix(r.URL.Path, "/sandbox/") && !strings.HasPrefix(r.URL.Path, "/.well-known/") {
				t.Errorf("%s %s isn't in the contract: %v", r.Method, r.URL.Path, err)
			}
			next.ServeHTTP(w, r)
			return
		}
		handleOperation(w, r, &openapi3filter.RequestValidationInput{
			Request:    r,
			PathParams: pathParameters,
			Route:      route,
			Options: &openapi3filter.Options{
				AuthenticationFunc:                openapi3filter.NoopAuthenticationFunc,
				IncludeResponseStatus:             true,
				RejectWhenRequestBodyNotSpecified: true,
				SkipSettingDefaults:               true,
			},
		})
	})
}
