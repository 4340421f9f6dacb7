package e2e_test

import (
	"net/http/httptest"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/contract"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

func TestAccMockServer_SupportsCreateAndPlan(t *testing.T) {
	env := acctest.StartEnv(t)
	injector := fault.NewInjector(contract.CheckRequests(t, contract.CheckResponses(t, contract.NewMockServer(t))))
	mockServer := httptest.NewServer(injector)
	t.Cleanup(mockServer.Close)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ENDPOINT", mockServer.URL)
	w.UseClientCredentials()

	w.RunApply().AssertOutputContains("1 added").AssertOutputOmits("Warning")
	w.AssertPlanEmpty()
	assertEqual(t, "creates on the mock, and subscriptions in the sandbox", []int{injector.CountRequests(fault.CreateRequest), len(env.ListSubscriptions())}, []int{1, 0})

	// Some mock servers populate every optional field. The contract forbids a PATCH that removes service_account, and
	// CheckRequests would report one.
	injector.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(row fault.JSONObject) { row["service_account"] = acctest.ServiceAccount }))
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
	w.AssertApplyFails().AssertOutputContains("its url has another value")
	assertEqual(t, "a patch was sent", injector.CountRequests(fault.PatchRequest) > 0, true)
}
