package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// formatCustomerFleet returns a configuration with one subscription for each customer index below customerCount.
func formatCustomerFleet(customerCount int, eventTypesArgument string) string {
	return formatSubscription(fmt.Sprintf(`for_each = { for i in range(%d) : format("dddddddd-0000-4000-8000-%%012d", i) => i }`, customerCount), "organization_id = each.key", urlArgument, eventTypesArgument)
}

func formatInstanceKey(index int) string { return fmt.Sprintf("herd[%q]", formatCustomerID(index)) }

func newForbiddenFault(detail string) fault.Fault {
	return fault.RespondWithCustomProblem(webhooksv1.Problem{Status: http.StatusForbidden, Type: "/problems/forbidden", Detail: detail})
}

// allCustomersProviderBlock is a provider block whose organization_ids lists the customers with indexes 0 to 5.
var allCustomersProviderBlock = formatOrganizationIDs(`[for i in range(6) : format("dddddddd-0000-4000-8000-%012d", i)]`)

func revokeAccess(env *acctest.Env, organizationID string) {
	acctest.RequireNoError(env.T, env.Control.RevokeAccess(env.T.Context(), organizationID))
}

func TestAccRevokedAccess_DoesNotBlockOtherCustomers(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, formatCustomerFleet(2, calvingTypeArgument))
	revokeAccess(env, formatCustomerID(1))
	assertPlanFails(w, "credentials may be wrong", "set the provider's organization_ids")

	revokedResourceAddress := "moonitoring_webhook_subscription." + formatInstanceKey(1)
	w.WriteConfig(allCustomersProviderBlock + formatCustomerFleet(2, calvingTypeArgument) + formatUnknownValue("dependent", revokedResourceAddress+".id") + formatOutput("status", revokedResourceAddress+".status"))
	for _, flag := range parallelismFlags {
		w.AssertPlanHasChanges("-out=plan", flag).AssertOutputContains(`status = "inaccessible" -> (known after apply)`, "An Organization is inaccessible", formatCustomerID(1))
	}
	w.RunApply("plan").AssertOutputContains("An Organization is inaccessible", "terraform_data.dependent: Creation complete")
	assertEqual(t, "status", acctest.ReadOutput[string](w, "status"), "inaccessible")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)

	w.WriteConfig(allCustomersProviderBlock + formatCustomerFleet(2, bothTypesArgument))
	w.AssertApplyFails().AssertOutputContains(formatInstanceKey(0)+": Modifications complete", "Error: Can't update subscription", "has withdrawn access")

	acctest.RequireNoError(t, env.Control.RestoreAccess(t.Context(), formatCustomerID(1)))
	w.RunApply().AssertOutputContains("1 changed").AssertOutputOmits("Warning")
}

func TestAccRevokedAccess_Ignores403DetailText(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, allCustomersProviderBlock+formatCustomerFleet(4, calvingTypeArgument))
	for i, body := range []string{`{"detail": "The Organization has revoked this partner's permission"}`, `{"detail": "No access", "created_at": "2027-01-01T00:00:00Z"}`, `{}`} {
		env.Faults.InjectPersistentFault(formatCustomerID(i+1), fault.RespondWithBody(http.StatusForbidden, "application/problem+json", body))
	}
	for _, flag := range parallelismFlags {
		planOutcome := w.AssertPlanHasChanges(flag).AssertOutputContains("0 to add, 3 to change, 0 to destroy")
		assertEqual(t, "inaccessible subscriptions", strings.Count(planOutcome.Stdout, `"inaccessible" ->`), 3)
	}
}

func TestAccRevokedAccess_IsNotInferredFromDeniedWrite(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, allCustomersProviderBlock+formatCustomerFleet(2, calvingTypeArgument))
	subscriptionIDs := w.ReadSubscriptionIDs()
	env.Faults.InjectPersistentFault(fault.WriteRequest, fault.DenyOrganization(formatCustomerID(1)))
	w.WriteConfig(allCustomersProviderBlock + formatCustomerFleet(1, calvingTypeArgument))
	w.Setenv("MOONITORING_FORCE_DESTROY_IDS", subscriptionIDs[1])
	w.AssertApplyFails().AssertOutputContains("403 Forbidden", "stays in state").AssertOutputOmits("withdrawn access")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), subscriptionIDs)
}

func TestAccRevokedAccess_RemovesStateInOneApply(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, formatCustomerFleet(6, calvingTypeArgument))
	subscriptionIDs := w.ReadSubscriptionIDs()
	var importIDs []string
	for i := 1; i < 6; i++ {
		revokeAccess(env, formatCustomerID(i))
		importIDs = append(importIDs, formatCustomerID(i)+"/"+subscriptionIDs[i])
	}
	stopTraffic := env.StartTraffic(formatCustomerID(0))
	w.WriteConfig(allCustomersProviderBlock + formatCustomerFleet(1, calvingTypeArgument))
	// With -refresh=false, only the destroy's plan step receives the access denial.
	for _, flag := range append(slices.Clone(parallelismFlags), "-refresh=false") {
		w.AssertPlanHasChanges("-out=plan", flag).AssertOutputContains(importIDs...).AssertOutputContains("will be removed from state", "goes on delivering")
	}
	w.RunApply("plan").AssertOutputContains(importIDs...).AssertOutputContains("was removed from state", "goes on delivering", "5 destroyed")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), subscriptionIDs[:1])
	assertEqual(t, "deletes", env.Faults.CountRequests(fault.DeleteRequest), 0)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
	env.AssertEventsReceived(env.Receiver, stopTraffic())
}

func TestAccRevokedAccess_IsNotInferredFromIncorrectToken(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, formatCustomerFleet(5, calvingTypeArgument))
	subscriptionIDs := w.ReadSubscriptionIDs()
	assertApplyRejected := func(config string, expected ...string) {
		t.Helper()
		w.WriteConfig(config)
		w.AssertApplyFails().AssertOutputContains(expected...).AssertOutputOmits("inaccessible", "remove its subscription", "removed from state, but")
		assertEqual(t, "state", w.ReadSubscriptionIDs(), subscriptionIDs)
	}
	var organizationIDs []string
	for i := range 5 {
		organizationIDs = append(organizationIDs, formatCustomerID(i))
	}
	providerBlock := formatOrganizationIDs(`["` + strings.Join(organizationIDs, `", "`) + `"]`)

	// sandbox.Token can read the provider's default Organization, but no customer Organization.
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.Token)
	assertApplyRejected(formatCustomerFleet(5, calvingTypeArgument), "credentials may be wrong", "404 Not Found", "set the provider's organization_ids")
	assertApplyRejected(providerBlock+formatCustomerFleet(1, calvingTypeArgument), "credentials may be wrong")

	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	for expected, responseFault := range map[string]fault.Fault{
		"lacks a scope":     fault.AddResponseHeader("WWW-Authenticate", `Bearer error="insufficient_scope"`, newForbiddenFault("The token lacks a scope")),
		"is over its quota": fault.AddResponseHeader("Retry-After", "60", newForbiddenFault("The client is over its quota")),
		"401 Unauthorized":  fault.RespondWithProblem(http.StatusUnauthorized, "unauthorized"),
		"403 Forbidden":     fault.RespondWithGatewayPage(http.StatusForbidden),
		"404 Not Found":     fault.RespondWithGatewayPage(http.StatusNotFound),
	} {
		env.Faults.InjectPersistentFault(formatCustomerID(4), responseFault)
		assertApplyRejected(providerBlock+formatCustomerFleet(4, calvingTypeArgument), expected)
		env.Faults.Reset()
	}
}

func TestAccRevokedAccess_IsNotInferredFromSingleDenial(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, allCustomersProviderBlock+formatCustomerFleet(2, calvingTypeArgument))
	subscriptionIDs := w.ReadSubscriptionIDs()
	notFoundFault := fault.RespondWithProblem(http.StatusNotFound, webhooksv1.ProblemCodeNotFound)

	// Simulate replica lag after the previous apply. A future created_at stays recent regardless of the test's duration.
	createdAtJSON := fmt.Sprintf(`"created_at": %q`, time.Now().Add(time.Hour).Format(time.RFC3339))
	state := w.ReadFile("terraform.tfstate")
	w.WriteFile("terraform.tfstate", regexp.MustCompile(`"created_at": ?"[^"]+"`).ReplaceAllString(state, createdAtJSON))
	env.Faults.QueueFaults(formatCustomerID(1)+"/subscriptions/", notFoundFault)
	env.Faults.QueueFaults(formatCustomerID(1)+"/subscriptions$", fault.RewriteResponse(func(page jsonObject) { page["items"] = []any{} }))
	w.AssertPlanEmpty().AssertOutputOmits("Warning")

	accessDeniedFault := fault.DenyOrganization(formatCustomerID(1))
	env.Faults.QueueFaults(formatCustomerID(1)+"/subscriptions", accessDeniedFault)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")

	w.WriteConfig(allCustomersProviderBlock + formatCustomerFleet(1, calvingTypeArgument))
	w.AssertPlanHasChanges("-out=plan")
	env.Faults.QueueFaults(fault.VerifyRequest, accessDeniedFault)
	env.Faults.QueueFaults(fault.GetRequest, accessDeniedFault)
	w.AssertApplyFails("plan").AssertOutputOmits("removed from state, but")
	assertEqual(t, "state", w.ReadSubscriptionIDs(), subscriptionIDs)
}

func TestAccRevokedAccess_OfNewCustomerIsReportedAtPlan(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, formatCustomerFleet(1, calvingTypeArgument))
	revokeAccess(env, formatCustomerID(1))
	w.WriteConfig(formatCustomerFleet(3, calvingTypeArgument))
	w.AssertApplyFails().AssertOutputContains("Warning: Organization "+formatCustomerID(1)+" can't be read", formatInstanceKey(2)+": Creation complete").AssertOutputOmits("Not checked")
}
