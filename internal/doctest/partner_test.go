package doctest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccScenarioPartner_RunsEachStep(t *testing.T) {
	const customerCount = 5
	env := acctest.StartEnv(t)
	r := newScenarioRunner(env, "partner")
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	lines := strings.SplitAfter(r.ReadFile("customers.auto.tfvars"), "\n")
	r.WriteFile("customers.auto.tfvars", strings.Join(lines[:1+customerCount], "")+"}\n")

	var oldReceiverEventIDs, newReceiverEventIDs, undeliveredEventIDs []string
	// send publishes one event for each of two customers, appends each event ID to that customer's slice, and asserts that both
	// receivers accepted the expected IDs.
	publishAndAssertDelivery := func(firstCustomerEventIDs, secondCustomerEventIDs *[]string) {
		t.Helper()
		*firstCustomerEventIDs = append(*firstCustomerEventIDs, env.PublishEvents(acctest.CalvingEventType, 1)...)
		request := sandbox.PublishRequest{OrganizationID: sandbox.OtherOrganizationID, Type: acctest.CalvingEventType}
		*secondCustomerEventIDs = append(*secondCustomerEventIDs, acctest.Must(env.Control.PublishEvents(t.Context(), request))(t)...)
		env.AssertEventsReceived(env.Receiver, oldReceiverEventIDs)
		env.AssertEventsReceived(env.SecondReceiver, newReceiverEventIDs)
	}

	r.runSection("Onboard", 0).AssertOutputContains(fmt.Sprint(customerCount+1, " added"))
	publishAndAssertDelivery(&oldReceiverEventIDs, &oldReceiverEventIDs)
	r.runSection("Move one customer to a new domain", 0).AssertOutputContains("0 added, 2 changed, 0 destroyed")
	publishAndAssertDelivery(&newReceiverEventIDs, &oldReceiverEventIDs)
	r.runSection("Move the rest", 0).AssertOutputContains(fmt.Sprintf("0 added, %d changed, 0 destroyed", customerCount))
	publishAndAssertDelivery(&newReceiverEventIDs, &newReceiverEventIDs)

	env.SecondReceiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	newReceiverEventIDs = append(newReceiverEventIDs, env.PublishEvents(acctest.CalvingEventType, 2)...)
	env.AdvanceClock(time.Hour)
	env.SecondReceiver.SetResponse(acctest.RespondWithSuccess)
	r.runSection("Recover from an outage", 0).AssertOutputContains("Alder Farm", "queued 2 failed deliveries")
	publishAndAssertDelivery(&newReceiverEventIDs, &newReceiverEventIDs)

	r.runSection("Offboard a customer", 0).AssertOutputContains("0 added, 0 changed, 1 destroyed")
	publishAndAssertDelivery(&newReceiverEventIDs, &undeliveredEventIDs)
	r.runSection("A customer withdraws access", 2).AssertOutputContains("0 to add, 1 to change", "An Organization is inaccessible", "Farm 003")
	r.runSection("Remove that customer", 0).AssertOutputContains("was removed from state, but not deleted")

	r.WriteFile("customers.auto.tfvars", strings.Replace(r.ReadFile("customers.auto.tfvars"), "Alder Farm", "Alder & Sons", 1))
	r.AssertPlanEmpty().AssertOutputOmits("Warning")
}

func TestAccPartnersGuide_RecoversEachOutage(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunnerWithHCL(env, "../templates/guides/partners.md", "Serving many Organizations")
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	r.Setenv("MOONITORING_ORGANIZATION_ID", "")
	r.RunInit()
	r.WriteFile("terraform.tfvars", r.getCodeBlocks("Onboarding", "tfvars"))
	r.RunApply().AssertOutputContains("3 added")
	r.runSection("Onboarding", 0).AssertOutputContains("Healthy: 2 subscriptions in 2 Organizations")

	r.AssertPlanFails("-var=customers={}").AssertOutputContains("would destroy every subscription")

	// A customer that revoked access doesn't block the recovery of the others.
	eventIDs := env.SimulateOutage()
	acctest.RequireNoError(t, env.Control.RevokeAccess(t.Context(), sandbox.OtherOrganizationID))
	r.RunApply().AssertOutputContains("Alder Farm", "Birch Dairy")
	env.AssertEventsReceived(env.Receiver, eventIDs)

	// Recovery from a second outage also requires no configuration change.
	secondOutageEventIDs := env.FailDeliveries(acctest.CalvingEventType, 3)
	r.RunApply()
	env.AssertEventsReceived(env.Receiver, eventIDs, secondOutageEventIDs)

	r.RunApply(`-var=customers={"` + sandbox.OrganizationID + `" = { name = "Alder Farm" }}`).AssertOutputContains("was removed from state, but not deleted")
}
