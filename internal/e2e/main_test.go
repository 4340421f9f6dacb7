// Package e2e_test holds the acceptance tests that span resources: the model, outages, faults, fleets and signals.
package e2e_test

import (
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
)

func TestMain(m *testing.M) { acctest.RunTests(m) }

// Aliases of testconfig identifiers, which shorten the test configurations.
const (
	resourceAddress        = testconfig.ResourceAddress
	urlArgument            = testconfig.URLArgument
	secondURLArgument      = testconfig.SecondURLArgument
	accountArgument        = testconfig.AccountArgument
	indexedURLArgument     = testconfig.IndexedURLArgument
	indexedAccountArgument = testconfig.IndexedAccountArgument
	calvingTypeArgument    = testconfig.CalvingTypeArgument
	bothTypesArgument      = testconfig.BothTypesArgument
	disabledArgument       = testconfig.DisabledArgument
	shortTimeouts          = testconfig.ShortTimeouts
	subscriptionIDArgument = testconfig.SubscriptionIDArgument
)

var (
	formatBlock               = testconfig.FormatBlock
	formatSubscription        = testconfig.FormatSubscription
	formatDataSource          = testconfig.FormatDataSource
	formatOutput              = testconfig.FormatOutput
	formatStringArgument      = testconfig.FormatStringArgument
	formatUnknownValue        = testconfig.FormatUnknownValue
	formatRedelivery          = testconfig.FormatRedelivery
	formatListBlock           = testconfig.FormatListBlock
	formatCustomerID          = testconfig.FormatCustomerID
	formatOrganizationIDs     = testconfig.FormatOrganizationIDs
	newIndexedPullSettings    = testconfig.NewIndexedPullSettings
	newAppliedWorkspace       = testconfig.NewAppliedWorkspace
	extractColumn             = testconfig.ExtractColumn
	sortStrings               = testconfig.SortStrings
	listServerSubscriptionIDs = testconfig.ListServerSubscriptionIDs
	serverErrorFault          = testconfig.ServerErrorFault
	unavailableFault          = testconfig.UnavailableFault
	prepareTokenRevocation    = testconfig.PrepareTokenRevocation
	removeEventType           = testconfig.RemoveEventType
	signalGroupOnRequest      = testconfig.SignalGroupOnRequest
)

type jsonObject = testconfig.JSONObject

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	testconfig.AssertEqual(t, description, actual, expected)
}
