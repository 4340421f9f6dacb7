package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	eventType = "calving.registered.v1"
	// Format strings for each subscription's unique destination and, optionally, Organization ID.
	organizationIDFormat = "00000000-0000-4000-8000-%012d"
	urlFormat            = "https://" + receiverHost + "/%v"
	serviceAccountFormat = "reader-%v@my-project.iam.gserviceaccount.com"

	// Terraform's time grows with the square of one block's instances.
	instancesPerBlock = 1000

	requiredProvidersBlock = `terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring" }
  }
}
`
)

// fleet describes the subscriptions of a case.
type fleet struct {
	subscriptionCount int
	// hasSeparateOrganizations creates one Organization per subscription. setsOrganizationIDs lists them in
	// organization_ids.
	hasSeparateOrganizations, setsOrganizationIDs bool
	// isPush selects push subscriptions instead of pull ones.
	isPush bool
}

func (f fleet) String() string {
	switch {
	case f.subscriptionCount == 1 && !f.hasSeparateOrganizations:
		return "1 subscription"
	case !f.hasSeparateOrganizations:
		return formatThousands(f.subscriptionCount) + " in one Organization"
	case f.setsOrganizationIDs && f.subscriptionCount > instancesPerBlock:
		return fmt.Sprintf("%s customers, %s to a resource block", formatThousands(f.subscriptionCount), formatThousands(instancesPerBlock))
	case f.setsOrganizationIDs:
		return formatThousands(f.subscriptionCount) + " customers"
	}
	return formatThousands(f.subscriptionCount) + " customers, without `organization_ids`"
}

func (f fleet) getOrganizationID(index int) string {
	if f.hasSeparateOrganizations {
		return fmt.Sprintf(organizationIDFormat, index)
	}
	return sandbox.OrganizationID
}

func (f fleet) buildSettings(index int) webhook.Settings {
	settings := webhook.Settings{ServiceAccount: fmt.Sprintf(serviceAccountFormat, index), EventTypes: []string{eventType}, Enabled: true}
	if f.isPush {
		settings.ServiceAccount, settings.URL = "", fmt.Sprintf(urlFormat, index)
	}
	return settings
}

// formatExpressions returns the HCL expressions for each instance's Organization ID and destination, shared by both
// providers' configurations.
func (f fleet) formatExpressions(index string) (organization, destination string) {
	organization = strconv.Quote(sandbox.OrganizationID)
	if f.hasSeparateOrganizations {
		organization = fmt.Sprintf("format(%q, %s)", organizationIDFormat, index)
	}
	if f.isPush {
		return organization, fmt.Sprintf("url = %q", fmt.Sprintf(urlFormat, "${"+index+"}"))
	}
	return organization, fmt.Sprintf("service_account = %q", fmt.Sprintf(serviceAccountFormat, "${"+index+"}"))
}

// formatProviderBlock writes organization_ids as a literal list, because range() is limited to 1,024 elements.
func (f fleet) formatProviderBlock() string {
	if !f.setsOrganizationIDs {
		return ""
	}
	ids := make([]string, f.subscriptionCount)
	for i := range ids {
		ids[i] = strconv.Quote(f.getOrganizationID(i))
	}
	return fmt.Sprintf("\nprovider \"moonitoring\" {\n  organization_ids = [%s]\n}\n", strings.Join(ids, ", "))
}

// formatMoonitoringConfig has a resource block for each instancesPerBlock subscriptions, named s0, s1 and so on.
func (f fleet) formatMoonitoringConfig() string {
	var blocks []string
	for firstIndex := 0; firstIndex < f.subscriptionCount; firstIndex += instancesPerBlock {
		index := "count.index"
		if firstIndex > 0 {
			index = fmt.Sprintf("count.index + %d", firstIndex)
		}
		organization, destination := f.formatExpressions(index)
		blocks = append(blocks, fmt.Sprintf(`
resource "moonitoring_webhook_subscription" "s%d" {
  count = %d
  organization_id = %s
  %s
  event_types = [%q]
}`, len(blocks), min(f.subscriptionCount-firstIndex, instancesPerBlock), organization, destination, eventType))
	}
	return requiredProvidersBlock + f.formatProviderBlock() + strings.Join(blocks, "")
}

func (f fleet) formatRestapiConfig(endpoint string) string {
	organization, destination := f.formatExpressions("count.index")
	return fmt.Sprintf(`terraform {
  required_providers {
    restapi = { source = "mastercard/restapi" }
  }
}

provider "restapi" {
  uri                  = %q
  headers              = { Authorization = "Bearer %s" }
  write_returns_object = true
}

resource "restapi_object" "s" {
  count = %d
  path                    = "/webhooks/v1/organizations/${%s}/subscriptions"
  data                    = jsonencode({ kind = %q, %s, event_types = [%q] })
  ignore_server_additions = true
}`, endpoint, sandbox.PartnerToken, f.subscriptionCount, organization, f.buildSettings(0).GetKind(), destination, eventType)
}
