package rest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
)

func TestIdempotency_ConflictsInFlightAndReleasesKeyAfterServerError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := make(chan error)
		operation := new(idempotencyStore).wrapIdempotentOperation(func(*Request) (Response, error) { return Response{Status: http.StatusCreated}, <-results })
		sendRequest := func(body string) <-chan int {
			request := httptest.NewRequest(http.MethodPost, "/", nil)
			request.Header.Set("Idempotency-Key", "cccccccc-0000-4000-8000-000000000003")
			status := make(chan int, 1)
			go func() { status <- toResponse(operation(&Request{Request: request, body: []byte(body)})).Status }()
			synctest.Wait()
			return status
		}
		assertStatus := func(description string, status <-chan int, expected int) {
			if actual := <-status; actual != expected {
				t.Errorf("%s: got %d, expected %d", description, actual, expected)
			}
		}
		for _, result := range []struct {
			err    error
			status int
		}{{errors.New("Pub/Sub is down"), 500}, {nil, 201}} {
			firstStatus := sendRequest("a")
			assertStatus("a retry in flight", sendRequest("a"), 409)
			assertStatus("another body in flight", sendRequest("b"), 422)
			results <- result.err
			assertStatus("the first request", firstStatus, result.status)
		}
		assertStatus("a replay", sendRequest("a"), 201)
	})
}
