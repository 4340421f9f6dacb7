package doctest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

const mockFilePath = "mocks/moonitoring.tfmock.hcl"

type providerSchema struct {
	Resources   map[string]typeSchema `json:"resource_schemas"`
	DataSources map[string]typeSchema `json:"data_source_schemas"`
}

type typeSchema struct {
	Block struct {
		Attributes map[string]struct {
			Computed, Optional bool
			NestedType         any `json:"nested_type"`
		}
	}
}

func readProviderSchema(r pageRunner) providerSchema {
	var schemaOutput struct {
		Providers map[string]providerSchema `json:"provider_schemas"`
	}
	acctest.RequireNoError(r.t, json.Unmarshal([]byte(r.runShellScript("terraform providers schema -json", 0).Stdout), &schemaOutput))
	for source, schema := range schemaOutput.Providers {
		if strings.HasSuffix(source, "/moonitoring") {
			return schema
		}
	}
	r.t.Fatal("the CLI shows no schema of the provider")
	return providerSchema{}
}

func TestAccScenarioModuleTestWithMocks(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureMockProvider)
	r := newScenarioRunner(acctest.StartEnv(t), "module-test")
	r.Setenv("MOONITORING_ENDPOINT", "http://127.0.0.1:1")
	heading := "With mocks"
	if !acctest.HasFeature(t, acctest.FeatureMockFiles) {
		heading = "With mocks on OpenTofu"
	}

	// Add every data source, and a subscription that sets every argument that has a mock value.
	schema := readProviderSchema(r)
	var dataSourceBlocks strings.Builder
	for name := range schema.DataSources {
		argument := ""
		if name == "moonitoring_webhook_subscription" {
			argument = "id = moonitoring_webhook_subscription.this.id"
		}
		fmt.Fprintf(&dataSourceBlocks, "data %q \"any\" { %s }\n", name, argument)
	}
	r.WriteFile("more.tf", dataSourceBlocks.String()+`
resource "moonitoring_webhook_subscription" "customer" {
  organization_id = "bbbbbbbb-0000-4000-8000-000000000002"
  kind            = "pull"
  service_account = "reader@my-project.iam.gserviceaccount.com"
  event_types     = ["calving.registered.v1"]
  enabled         = false
}`)
	r.WriteFile("unit/mocked.tftest.hcl", r.ReadFile("unit/mocked.tftest.hcl")+`
run "nothing_is_wrong" {
  assert {
    condition = alltrue([
      data.moonitoring_webhook_health.any.healthy,
      data.moonitoring_webhook_health.any.next_deadline == null,
      length(data.moonitoring_webhook_health.any.findings) == 0,
      data.moonitoring_webhook_subscription.any.service_account == null,
      moonitoring_webhook_subscription.warehouse.paused_reason == null,
    ])
    error_message = "A value is made up."
  }
  assert {
    condition = alltrue([
      moonitoring_webhook_subscription.warehouse.kind != "push",
      moonitoring_webhook_subscription.warehouse.verified_at == null,
      moonitoring_webhook_subscription.customer.organization_id == "bbbbbbbb-0000-4000-8000-000000000002",
      moonitoring_webhook_subscription.customer.status != "active",
      !moonitoring_webhook_subscription.customer.enabled,
    ])
    error_message = "A value contradicts the configuration."
  }
}`)
	r.runSection(heading, 0).AssertOutputContains("3 passed, 0 failed")

	for keyword, schemasByType := range map[string]map[string]typeSchema{"mock_resource": schema.Resources, "mock_data": schema.DataSources} {
		for name, mockedSchema := range schemasByType {
			_, defaultsBlock, _ := strings.Cut(r.ReadFile(mockFilePath), fmt.Sprintf("%s %q {", keyword, name))
			defaultsBlock, _, _ = strings.Cut(defaultsBlock, "\n}")
			for attribute, attributeSchema := range mockedSchema.Block.Attributes {
				line := regexp.MustCompile(`\s` + attribute + ` +=.*`).FindString(defaultsBlock)
				switch {
				case !attributeSchema.Computed || attributeSchema.NestedType != nil:
				case line == "":
					t.Errorf("%s has no value for %s in %s %q", mockFilePath, attribute, keyword, name)
				case attributeSchema.Optional != strings.HasSuffix(line, "# argument"):
					t.Errorf(`%s: %s in %s %q must be marked "# argument" if, and only if, a configuration can set it`, mockFilePath, attribute, keyword, name)
				}
			}
		}
	}
}
