package rest

import (
	"net/http"
	"sync"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// formatMuxPattern returns an operation's ServeMux pattern, with the wildcard names that the handlers read.
func formatMuxPattern(operation webhooksv1.Operation) string {
	return operation.Method + " " + operation.ExpandPath("{organization_id}", "{id}")
}

// operationHandler stores an Operation in a ServeMux that is used as a lookup table. Its ServeHTTP is never called.
type operationHandler struct {
	http.Handler
	operation webhooksv1.Operation
}

var loadOperationMux = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for _, operation := range webhooksv1.Operations {
		mux.Handle(formatMuxPattern(operation), operationHandler{operation: operation})
	}
	return mux
})

// FindOperation returns the contract's operation that matches a request, or the zero value.
func FindOperation(r *http.Request) webhooksv1.Operation {
	handler, _ := loadOperationMux().Handler(r)
	match, _ := handler.(operationHandler)
	return match.operation
}

// IsWebhooksCall reports whether a request is for the Webhooks API, and not for tokens, keys or the control API.
func IsWebhooksCall(r *http.Request) bool {
	operation := FindOperation(r)
	return operation != webhooksv1.Operation{} && operation != webhooksv1.CreateToken
}
