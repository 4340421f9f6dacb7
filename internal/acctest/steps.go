package acctest

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// RunSteps runs steps with terraform-plugin-testing. It requires an empty plan after each apply, and no remaining subscription
// after the final forced destroy.
func (e *Env) RunSteps(steps ...resource.TestStep) {
	e.T.Helper()
	for i := range steps {
		// A query step reuses the provider configuration of the previous step.
		if steps[i].Config != "" && !steps[i].Query {
			steps[i].Config = fmt.Sprintf("provider \"moonitoring\" {\n  endpoint = %q\n  organization_id = %q\n  access_token = %q\n  force_destroy = true\n}\n%s",
				e.Endpoint, sandbox.OrganizationID, sandbox.Token, steps[i].Config)
		}
	}
	resource.Test(e.T, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"moonitoring": newServer,
		},
		Steps: steps,
		CheckDestroy: func(*terraform.State) error {
			if remainingSubscriptions := e.ListSubscriptions(); len(remainingSubscriptions) > 0 {
				return fmt.Errorf("%d subscriptions remain after the destroy", len(remainingSubscriptions))
			}
			return nil
		},
	})
}

func newServer() (tfprotov6.ProviderServer, error) { return provider.NewServer("test"), nil }
