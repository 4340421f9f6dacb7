package doctest

import (
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const recipesGuidePath = "../templates/guides/recipes.md"

func TestAccRecipes_SeparateEnvironmentsAndResendEvent(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunner(env, env.NewWorkspace(""), recipesGuidePath)
	r.WriteConfig(r.getCodeBlocks("Staging and production", "hcl"))
	r.Setenv("MOONITORING_ORGANIZATION_ID", "")
	r.Setenv("STAGING_TOKEN", "sandbox-other-token")
	r.Setenv("PRODUCTION_TOKEN", "sandbox-token")
	r.runSection("Staging and production", 0).AssertOutputContains("/staging", "/production")
	r.runShellScript("MOONITORING_ACCESS_TOKEN=$STAGING_TOKEN terraform plan", 1)

	r.Setenv("MOONITORING_ORGANIZATION_ID", sandbox.OrganizationID)
	r.runSection("Check for drift every night", 0)

	eventID := r.runShellScript(`moonitoring-sandbox inbox --status 503 >&2
moonitoring-sandbox publish calving.registered.v1
moonitoring-sandbox advance 1h >&2
moonitoring-sandbox inbox --status 200 >&2`, 0).Stdout
	r.Setenv("EVENT_ID", strings.TrimSpace(eventID))
	r.runSection("Check for drift every night", 2)

	findCommand, resendCommand, _ := strings.Cut(r.getCodeBlocks("Did this event reach us?", "sh"), "\n")
	r.runShellScript(findCommand, 2).AssertOutputContains(strings.TrimSpace(eventID))
	r.runShellScript(resendCommand, 0)
	env.AdvanceClock(0)
	assertInboxCount(env, 1)
}
