package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestCreateSubscription_ReturnsIDOfMalformedResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		responses := []jsonObject{{"id": subscriptionRef.ID}}
		for field := range withChanges(pushRow, jsonObject{"id": omittedField{}}) {
			responses = append(responses, withChanges(pushRow, jsonObject{field: omittedField{}}), withChanges(pushRow, jsonObject{field: []any{7}}))
		}
		clients := map[string]*client.Client{"Location header only": newClientWithHandler(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", r.URL.Path+"/"+subscriptionRef.ID)
			w.WriteHeader(http.StatusCreated)
		})}
		for _, status := range []int{http.StatusOK, http.StatusCreated, http.StatusAccepted} {
			for _, response := range responses {
				clients[fmt.Sprint(status, response)] = newClientWithResponse(status, response)
			}
		}
		for name, c := range clients {
			createdSubscription, err := c.CreateSubscription(t.Context(), subscriptionRef.OrganizationID, webhook.Settings{URL: "https://hooks.example.com/a"})
			if !createdSubscription.Exists() || webhook.NewRef(createdSubscription.Subscription) != subscriptionRef {
				t.Errorf("%s: the result has no subscription ID: %v", name, err)
			}
		}
	})
}

func TestProblem_PreservesDetailWithMalformedField(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		problem := jsonObject{"type": "/problems/verification-failed", "title": "Failed", "status": 422, "detail": "the cause", "reason": "status", "receiver_status": 500, "errors": []any{}}
		for field := range withChanges(problem, jsonObject{"detail": omittedField{}}) {
			for _, invalidValue := range []any{omittedField{}, nil, "", 7, jsonObject{}, []any{nil}, []any{jsonObject{"field": "url", "message": "bad"}}} {
				_, err := newClientWithResponse(http.StatusUnprocessableEntity, withChanges(problem, jsonObject{field: invalidValue})).VerifySubscription(t.Context(), subscriptionRef)
				failure, ok := client.AsChallengeFailure(err)
				if response, _ := errors.AsType[*client.APIError](err); !ok || failure.Detail != "the cause" || len(response.Fields) > 0 {
					t.Errorf("%s = %#v: got %#v", field, invalidValue, err)
				}
			}
		}
	})
}

func TestUpdateSubscription_ClassifiesGeneric422(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, test := range map[string]struct {
			status       string
			editSettings func(*webhook.Settings)
			expected     bool
		}{
			"URL change":                {"active", func(*webhook.Settings) {}, true},
			"URL and event type change": {"active", func(s *webhook.Settings) { s.EventTypes = []string{"mistyped.event.v1"} }, false},
			"URL change while disabled": {"disabled", func(*webhook.Settings) {}, false},
		} {
			currentSubscription, _ := newClientWithResponse(http.StatusOK, withChanges(pushRow, jsonObject{"status": test.status})).GetSubscription(t.Context(), subscriptionRef)
			expected := webhook.ExtractSettings(currentSubscription.Subscription)
			expected.URL = "https://new.example.com/a"
			test.editSettings(&expected)
			_, err := newClientWithResponse(http.StatusUnprocessableEntity, jsonObject{"type": "about:blank"}).UpdateSubscription(t.Context(), currentSubscription, expected)
			if _, actual := client.AsChallengeFailure(err); actual != test.expected {
				t.Errorf("%s: classified as a failed challenge: %t", name, actual)
			}
		}
	})
}

func TestCreateSubscription_OmitsEnabledWhenTrue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requestBody jsonObject
		c := newClientWithHandler(func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewDecoder(r.Body).Decode(&requestBody)
			writeJSON(w, http.StatusCreated, pushRow)
		})
		_, err := c.CreateSubscription(t.Context(), subscriptionRef.OrganizationID, webhook.Settings{URL: "https://hooks.example.com/a", EventTypes: []string{"a.b.v1"}, Enabled: true})
		if fields := slices.Sorted(maps.Keys(requestBody)); err != nil || !slices.Equal(fields, []string{"event_types", "kind", "url"}) {
			t.Errorf("sent %v: %v", fields, err)
		}
	})
}
