package rest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

func TestRateLimit_RefillsAndExemptsControlAPI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := NewRateLimitHandler(2, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		var actual []int
		sendRequests := func(paths ...string) {
			for _, path := range paths {
				response := httptest.NewRecorder()
				handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), "GET", path, nil))
				actual = append(actual, response.Code)
			}
		}
		path := webhooksv1.ListEventTypes.Path
		sendRequests(path, path, path, "/sandbox/v1/inbox")
		time.Sleep(time.Second / 2)
		sendRequests(path, path)
		if expected := []int{200, 200, 429, 200, 200, 429}; !slices.Equal(actual, expected) {
			t.Errorf("got %v, expected %v", actual, expected)
		}
	})
}
