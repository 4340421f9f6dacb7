package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
)

// responseKind describes one response type and the client method that decodes it.
type responseKind struct {
	response    jsonObject
	isPaged     bool
	sendRequest func(context.Context, *client.Client) (any, error)
	// informationalFields lists the fields that affect no decision. An invalid value decodes as absent, with no error.
	informationalFields []string
	// optionalFields lists the fields for which an absent, null or blank value is valid.
	optionalFields []string
	// numericFields lists the fields for which a JSON number is valid.
	numericFields []string
}

func listResponseKinds() map[string]responseKind {
	getSubscription := func(ctx context.Context, c *client.Client) (any, error) {
		subscription, err := c.GetSubscription(ctx, subscriptionRef)
		return subscription.Subscription, err
	}
	listSubscriptions := func(ctx context.Context, c *client.Client) (any, error) {
		subscriptions, err := client.CollectAll(c.ListSubscriptions(ctx, subscriptionRef.OrganizationID, client.SubscriptionFilter{Status: "paused", EventType: "calving.registered.v1"}))
		if len(subscriptions) == 1 {
			err = client.GetUnreadableError(subscriptions[0])
		}
		return subscriptions, err
	}
	newFailureLister := func(filter client.FailureFilter) func(context.Context, *client.Client) (any, error) {
		filter.IncludeRedelivered = true
		return func(ctx context.Context, c *client.Client) (any, error) {
			return client.CollectAll(c.ListFailedDeliveries(ctx, subscriptionRef.OrganizationID, filter))
		}
	}
	pullFields := []string{"organization_id", "paused_reason", "created_at", "draining_subscription_names"}
	pushFields := append(slices.Clone(pullFields), "subscription_name")
	failureFields := []string{"event_id", "event_time", "attempts", "expires_at"}
	restrictiveFilter := client.FailureFilter{SubscriptionID: subscriptionRef.ID, EventType: "calving.registered.v1", Since: time.Date(2027, 1, 2, 11, 0, 0, 0, time.UTC)}
	return map[string]responseKind{
		"push":        {response: pushRow, sendRequest: getSubscription, informationalFields: pushFields, optionalFields: []string{"audience", "verified_at", "updated_at"}},
		"pull":        {response: pullRow, sendRequest: getSubscription, informationalFields: pullFields, optionalFields: []string{"verified_at", "updated_at"}},
		"listed push": {response: pushRow, isPaged: true, sendRequest: listSubscriptions, informationalFields: pushFields, optionalFields: []string{"audience", "verified_at", "updated_at"}},
		"listed pull": {response: pullRow, isPaged: true, sendRequest: listSubscriptions, informationalFields: pullFields, optionalFields: []string{"verified_at", "updated_at"}},
		"unfiltered failure": {
			response: failureRow, isPaged: true, sendRequest: newFailureLister(client.FailureFilter{}), optionalFields: []string{"redelivered_at", "failed_at"},
			informationalFields: append(slices.Clone(failureFields), "event_type"), numericFields: []string{"id", "event_id", "attempts"},
		},
		"filtered failure": {
			response: failureRow, isPaged: true, sendRequest: newFailureLister(restrictiveFilter), optionalFields: []string{"redelivered_at"},
			informationalFields: failureFields, numericFields: []string{"id", "event_id", "attempts"},
		},
		"event type": {
			response: jsonObject{"name": "calving.registered.v1", "description": "A calf", "deprecated": true, "sunset_at": referenceTime}, isPaged: true,
			sendRequest: func(ctx context.Context, c *client.Client) (any, error) {
				catalog, err := c.ListEventTypes(ctx)
				return slices.Collect(maps.Values(catalog)), err
			},
			informationalFields: []string{"description", "sunset_at"}, optionalFields: []string{"deprecated"},
		},
		"identity": {
			response:    jsonObject{"issuer": "https://issuer.example.com", "jwks_uri": "https://issuer.example.com/keys", "service_account": "d@p.iam.gserviceaccount.com"},
			sendRequest: func(ctx context.Context, c *client.Client) (any, error) { return c.GetDeliveryIdentity(ctx) },
		},
	}
}

// decodeResult serves response, calls r.sendRequest, and returns the decoded object keyed by the API's JSON names.
func (r responseKind) decodeResult(t *testing.T, response jsonObject) (jsonObject, error) {
	t.Helper()
	if r.isPaged {
		response = newPage(response)
	}
	value, err := r.sendRequest(t.Context(), newClientWithResponse(http.StatusOK, response))
	if err != nil {
		return nil, err
	}
	if r.isPaged {
		if itemCount := reflect.ValueOf(value).Len(); itemCount != 1 {
			return nil, fmt.Errorf("the list has %d items", itemCount)
		}
		value = reflect.ValueOf(value).Index(0).Interface()
	}
	var result jsonObject
	encodedValue, _ := json.Marshal(value)
	return result, json.Unmarshal(encodedValue, &result)
}

func isUnknownValue(value any) bool {
	return value == nil || value == "" || value == 0.0 || value == "0001-01-01T00:00:00Z"
}

func TestRows_ReportOrIgnoreMalformedField(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blankValues := []any{omittedField{}, nil, "", " "}
		mistypedValues := []any{7, -1.5, true, jsonObject{}, jsonObject{"other": "x"}, []any{nil}, []any{""}, []any{7}}
		for name, r := range listResponseKinds() {
			expected, err := r.decodeResult(t, r.response)
			if err != nil {
				t.Fatalf("%s, unmodified response: %v", name, err)
			}
			for field := range r.response {
				for i, invalidValue := range slices.Concat(blankValues, mistypedValues) {
					if invalidValue == 7 && slices.Contains(r.numericFields, field) || invalidValue == true && field == "deprecated" {
						continue
					}
					label := fmt.Sprintf("%s with %s = %#v", name, field, invalidValue)
					actual, err := r.decodeResult(t, withChanges(r.response, jsonObject{field: invalidValue}))
					isInformational := slices.Contains(r.informationalFields, field)
					if err != nil {
						if unreadableErr, ok := errors.AsType[*client.UnreadableError](err); isInformational || !ok || unreadableErr.Field != field {
							t.Errorf("%s: %v", label, err)
						}
						continue
					}
					isAbsentValue := i < len(blankValues) && slices.Contains(r.optionalFields, field)
					if isInformational && isUnknownValue(actual[field]) || isAbsentValue && (isUnknownValue(actual[field]) || actual[field] == false) {
						actual[field] = expected[field]
					}
					if diff := cmp.Diff(expected, actual); diff != "" {
						t.Errorf("%s decodes to a different value (-expected +got):\n%s", label, diff)
					}
				}
			}
		}
	})
}

func TestRows_AcceptEquivalentFieldFormats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		responseKinds := listResponseKinds()
		for _, test := range []struct {
			kind    string
			changes jsonObject
		}{
			{"push", jsonObject{"organization_id": omittedField{}, "organization": subscriptionRef.OrganizationID}},
			{"push", jsonObject{"organization_id": omittedField{}, "organization": jsonObject{"id": subscriptionRef.OrganizationID, "name": "Farm"}}},
			{"push", jsonObject{"id": strings.ToUpper(subscriptionRef.ID), "kind": "PUSH", "status": "Paused", "service_account": nil, "new_field": 1}},
			{"filtered failure", jsonObject{"subscription_id": omittedField{}, "subscription": subscriptionRef.ID}},
			{"filtered failure", jsonObject{"subscription_id": omittedField{}, "subscription": jsonObject{"id": subscriptionRef.ID}, "attempts": "5"}},
		} {
			r := responseKinds[test.kind]
			expected, _ := r.decodeResult(t, r.response)
			actual, err := r.decodeResult(t, withChanges(r.response, test.changes))
			if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
				t.Errorf("%s with %v: %v\n%s", test.kind, test.changes, err, diff)
			}
		}
	})
}

func TestTimestamp_AcceptsISOFormats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expected := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
		for _, timestampValue := range []any{
			"2027-01-02T12:00:00+0000", "2027-01-02T13:00:00+01", "2027-01-02 12:00:00", "2027-01-02T12:00:00.000000", "2027-01-02t12:00:00z",
			"2027-01-02 12:00:00 UTC", "2027-01-02 12:00:00 +0000 UTC", "2027-01-02 13:00:00.0 +01:00", "2027-01-02T13:00:00 +0100",
			" 2027-01-02T12:00:00Z\n", "2027-01-02T12:00Z",
		} {
			subscription, err := newClientWithResponse(http.StatusOK, withChanges(pushRow, jsonObject{"verified_at": timestampValue})).GetSubscription(t.Context(), subscriptionRef)
			if err != nil || !subscription.VerifiedAt.Equal(expected) {
				t.Errorf("%q: got %v, %v", timestampValue, subscription.Subscription, err)
			}
		}
	})
}

func TestTimestamp_RejectsAmbiguousFormats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, timestampValue := range []any{"2027-01-02", "02/01/2027 12:00", 1798891200, "1798891200", 1798891200000} {
			_, err := listResponseKinds()["filtered failure"].decodeResult(t, withChanges(failureRow, jsonObject{"failed_at": timestampValue}))
			if err == nil || !strings.Contains(err.Error(), "its failed_at") {
				t.Errorf("%v: got %v", timestampValue, err)
			}
		}
	})
}

func TestGetSubscription_RejectsMismatchedID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const otherID = "cccccccc-0000-4000-8000-000000000003"
		for _, changes := range []jsonObject{{"id": otherID}, {"organization_id": otherID}, {"organization_id": omittedField{}, "organization": otherID}} {
			if _, err := listResponseKinds()["push"].decodeResult(t, withChanges(pushRow, changes)); !errors.Is(err, client.ErrInvalidResponse) {
				t.Errorf("%v: got %v", changes, err)
			}
		}
	})
}

func TestSubscriptions_IncludesUnreadableRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unknownKindRow := withChanges(pushRow, jsonObject{"kind": "Kafka"})
		api := newClientWithResponse(http.StatusOK, newPage(unknownKindRow, nil, withChanges(pushRow, jsonObject{"url": 7}), pullRow))
		subscriptions, err := client.CollectAll(api.ListSubscriptions(t.Context(), subscriptionRef.OrganizationID, client.SubscriptionFilter{}))
		if err != nil || len(subscriptions) != 4 || subscriptions[0].URL != pushRow["url"] {
			t.Fatalf("got %v, %v", subscriptions, err)
		}
		for i, expected := range []string{`the kind "kafka"`, "its id", "its url", "<nil>"} {
			if actual := fmt.Sprint(client.GetUnreadableError(subscriptions[i])); !strings.Contains(actual, expected) {
				t.Errorf("row %d: got %s, expected %s", i, actual, expected)
			}
		}
		if _, err := newClientWithResponse(http.StatusOK, unknownKindRow).GetSubscription(t.Context(), subscriptionRef); !strings.Contains(fmt.Sprint(err), `the kind "kafka"`) {
			t.Errorf("GetSubscription returned %v", err)
		}
	})
}

func TestFailedDeliveries_LimitIDLength(t *testing.T) {
	kind := listResponseKinds()["unfiltered failure"]
	for length, isValid := range map[int]bool{256: true, 257: false} {
		_, err := kind.decodeResult(t, withChanges(kind.response, jsonObject{"id": strings.Repeat("a", length)}))
		if (err == nil) != isValid {
			t.Errorf("an ID of %d characters gives the error %v; expected to be valid: %t", length, err, isValid)
		}
	}
}
