// Package testconfig provides configuration fragments, checks and faults shared by the acceptance tests.
package testconfig

import (
	"fmt"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	ResourceAddress = "moonitoring_webhook_subscription.herd"

	URLArgument       = `url = "` + acctest.ReceiverURL + `"`
	SecondURLArgument = `url = "` + acctest.SecondReceiverURL + `"`
	AccountArgument   = `service_account = "` + acctest.ServiceAccount + `"`
	// IndexedURLArgument and IndexedAccountArgument derive a unique destination from count.index.
	IndexedURLArgument     = `url = "` + acctest.ReceiverURL + `/${count.index}"`
	IndexedAccountArgument = `service_account = "reader-${count.index}@my-project.iam.gserviceaccount.com"`
	ForceDestroyArgument   = `force_destroy = true`
	CalvingTypeArgument    = `event_types = ["` + acctest.CalvingEventType + `"]`
	BothTypesArgument      = `event_types = ["` + acctest.CalvingEventType + `", "` + acctest.AnimalEventType + `"]`
	DisabledArgument       = `enabled = false`
	// ShortTimeouts limits the retries of a verification that is expected to fail.
	ShortTimeouts = "timeouts {\ncreate = \"3s\"\nupdate = \"3s\"\n}"

	NonexistentID = "cccccccc-0000-4000-8000-000000000003"
)

const SubscriptionIDArgument = "subscription_id = " + ResourceAddress + ".id"

func FormatBlock(header string, lines ...string) string {
	return fmt.Sprintf("%s {\n  %s\n}\n", header, strings.Join(lines, "\n  "))
}

// FormatSubscription returns the resource block for ResourceAddress, with lines as its body.
func FormatSubscription(lines ...string) string {
	return FormatBlock(`resource "moonitoring_webhook_subscription" "herd"`, lines...)
}

// FormatDataSource returns a data source block, and an output of the same name with its full value.
func FormatDataSource(typeSuffix, name string, lines ...string) string {
	return FormatBlock(fmt.Sprintf(`data "moonitoring_webhook_%s" %q`, typeSuffix, name), lines...) +
		FormatOutput(name, fmt.Sprintf("data.moonitoring_webhook_%s.%s", typeSuffix, name))
}

func FormatOutput(name, value string) string {
	return FormatBlock(fmt.Sprintf("output %q", name), "value = "+value)
}

func FormatStringArgument(name, value string) string { return fmt.Sprintf("%s = %q", name, value) }

// FormatUnknownValue returns a terraform_data block whose output is unknown until apply, and then equals value.
func FormatUnknownValue(name, value string) string {
	return FormatBlock(fmt.Sprintf(`resource "terraform_data" %q`, name), "input = "+value)
}

func FormatRedelivery(lines ...string) string {
	return FormatBlock(`resource "moonitoring_webhook_redelivery" "r"`, lines...) + FormatOutput("queued", "moonitoring_webhook_redelivery.r.queued_count")
}

func FormatListBlock(name string, lines ...string) string {
	return FormatBlock(fmt.Sprintf(`list "moonitoring_webhook_subscription" %q`, name), append([]string{"provider = moonitoring"}, lines...)...)
}

func FormatCustomerID(index int) string { return fmt.Sprintf("dddddddd-0000-4000-8000-%012d", index) }

func FormatOrganizationIDs(listExpression string) string {
	return FormatBlock(`provider "moonitoring"`, "organization_ids = "+listExpression)
}

// NewIndexedPullSettings returns the settings that IndexedAccountArgument and CalvingTypeArgument produce at index.
func NewIndexedPullSettings(index int) webhook.Settings {
	settings := acctest.NewPullSettings(acctest.CalvingEventType)
	settings.ServiceAccount = fmt.Sprintf("reader-%d@my-project.iam.gserviceaccount.com", index)
	return settings
}
