package webhooksv1_test

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

func TestContract_EverySchemaHasValidExample(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(webhooksv1.Contract)
	if err != nil {
		t.Fatal(err)
	}
	for name, schema := range document.Components.Schemas {
		if schema.Value.Example == nil {
			t.Errorf("%s has no example", name)
		} else if err := schema.Value.VisitJSON(schema.Value.Example); err != nil {
			t.Errorf("the example of %s is invalid: %v", name, err)
		}
	}
}

// The client and the sandbox paginate every list with the parameter and field names of ListSubscriptions.
func TestContract_ListsShareOnePagingConvention(t *testing.T) {
	expected := [4]string{webhooksv1.ListSubscriptionsParameterCursor, webhooksv1.ListSubscriptionsParameterLimit, webhooksv1.SubscriptionPageFieldItems, webhooksv1.SubscriptionPageFieldNextCursor}
	for _, actual := range [][4]string{
		{webhooksv1.ListFailedDeliveriesParameterCursor, webhooksv1.ListFailedDeliveriesParameterLimit, webhooksv1.FailedDeliveryPageFieldItems, webhooksv1.FailedDeliveryPageFieldNextCursor},
		{webhooksv1.ListEventTypesParameterCursor, webhooksv1.ListEventTypesParameterLimit, webhooksv1.EventTypePageFieldItems, webhooksv1.EventTypePageFieldNextCursor},
	} {
		if actual != expected {
			t.Errorf("a list uses the names %q, expected %q", actual, expected)
		}
	}
}

func TestNewRequest_EscapesPathValues(t *testing.T) {
	operation := webhooksv1.Operation{Path: "/organizations/{organization}/failures/{id}:redeliver"}
	const expected = "/organizations/%7Bid%7D/failures/a%2Fb%3Fc:redeliver"
	if actual := operation.NewRequest("{id}", "a/b?c").Path; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
