package client_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
)

func TestIsInaccessible_DependsOnStatusAndHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			status   int
			problem  jsonObject
			header   http.Header
			expected bool
		}{
			{404, jsonObject{"title": "Not Found"}, nil, true},
			{403, jsonObject{}, nil, true},
			{403, jsonObject{"detail": "The Organization has revoked this partner's permission"}, nil, true},
			{403, jsonObject{"detail": "No access", "created_at": "2027-01-01T00:00:00Z"}, nil, true},
			{403, jsonObject{"detail": "No access"}, http.Header{"Www-Authenticate": {`Bearer scope="webhooks"`}}, true},

			{403, jsonObject{"detail": "No access"}, http.Header{"Www-Authenticate": {`Bearer error="insufficient_scope"`}}, false},
			{403, jsonObject{"detail": "No access", "type": "urn:error:insufficient_scope"}, nil, false},
			{403, jsonObject{"detail": "No access"}, http.Header{"Retry-After": {"60"}}, false},
			{404, jsonObject{"detail": "No access"}, http.Header{"Retry-After": {"60"}}, false},
			{401, jsonObject{"detail": "No access"}, nil, false},
		} {
			api := newClientWithHandler(func(w http.ResponseWriter, _ *http.Request) {
				maps.Copy(w.Header(), test.header)
				writeJSON(w, test.status, test.problem)
			})
			_, listErr := client.CollectAll(api.ListSubscriptions(t.Context(), subscriptionRef.OrganizationID, client.SubscriptionFilter{}))
			for _, err := range []error{listErr, discardValue(api.GetSubscription(t.Context(), subscriptionRef))} {
				reason, _ := test.problem["detail"].(string)
				if client.IsInaccessible(err) != test.expected || !strings.Contains(err.Error(), reason) {
					t.Errorf("%d %v: IsInaccessible is %t for: %v", test.status, test.problem, !test.expected, err)
				}
			}
		}
	})
}

func TestIsInaccessible_IsFalseForDeniedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newClientWithResponse(http.StatusForbidden, jsonObject{"detail": "No access"})
		for _, err := range []error{api.DeleteSubscription(t.Context(), subscriptionRef), discardValue(api.VerifySubscription(t.Context(), subscriptionRef))} {
			if client.IsInaccessible(err) || client.GetStatusCode(err) != http.StatusForbidden {
				t.Errorf("a denied write returns %v", err)
			}
		}
	})
}

func TestIsInaccessible_RequiresDeniedSubscriptionList(t *testing.T) {
	for pattern, expected := range map[string]bool{fault.FailedDeliveriesRequest: false, fault.AnyRequest: true} {
		for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
			synctest.Test(t, func(t *testing.T) {
				api, faults := newAPI(serveOneSubscription)
				faults.InjectPersistentFault(pattern, fault.RespondWithProblem(status, "denied"))
				_, err := client.CollectAll(api.ListFailedDeliveries(t.Context(), subscriptionRef.OrganizationID, client.FailureFilter{}))
				if err == nil || client.IsInaccessible(err) != expected {
					t.Errorf("a %d for %s returns %v", status, pattern, err)
				}
			})
		}
	}
}
