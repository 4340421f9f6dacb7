package doctest

import (
	"net/http"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
)

// The guide's receiver returns 403 for an Organization that isn't in its list.
func TestAccChallengeAdvice_NamesOrganizationList(t *testing.T) {
	for name, startEnv := range map[string]func(*testing.T) *acctest.Env{"minimal API": acctest.StartEnv, "full API": acctest.StartFullAPIEnv} {
		t.Run(name, func(t *testing.T) {
			env := startEnv(t)
			env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusForbidden))
			w := env.NewWorkspace(testconfig.FormatSubscription(testconfig.URLArgument, testconfig.CalvingTypeArgument, `timeouts { create = "5s" }`))
			w.AssertApplyFails().AssertOutputContains("list of Organizations", "ORGANIZATION_IDS")
		})
	}
}
