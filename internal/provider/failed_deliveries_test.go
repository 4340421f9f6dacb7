package provider_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccFailedDeliveries_FindsEventInAnyOrganization(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	env.CreateSubscription(acctest.NewPushSettings("https://other.preview.example.com", acctest.AnimalEventType))
	oldestEventIDs := env.FailDeliveries(acctest.CalvingEventType, 1)
	env.FailDeliveries(acctest.AnimalEventType, 155)
	acctest.RequireNoError(t, env.Control.RevokeAccess(t.Context(), formatCustomerID(2)))

	organizationIDs := fmt.Sprintf("[%q, %q, %q]", formatCustomerID(1), sandbox.OrganizationID, formatCustomerID(2))
	w := env.NewWorkspace(formatOrganizationIDs(organizationIDs) +
		formatDataSource("failed_deliveries", "by_event", fmt.Sprintf("event_ids = [%q]", oldestEventIDs[0])) +
		formatDataSource("failed_deliveries", "by_destination", "organization_ids = "+organizationIDs, fmt.Sprintf("destinations = [%q]", acctest.ReceiverURL), "limit = 1") +
		formatDataSource("failed_deliveries", "no_events", "event_ids = []") +
		formatDataSource("failed_deliveries", "default_organization"))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.Setenv("MOONITORING_ORGANIZATION_ID", formatCustomerID(1))
	w.RunApply().AssertOutputContains("The list of failed deliveries is incomplete", formatCustomerID(2))
	for name, expected := range map[string][]string{"by_event": oldestEventIDs, "by_destination": oldestEventIDs, "no_events": nil, "default_organization": nil} {
		assertEqual(t, name, sortStrings(extractColumn(w, name, "deliveries", "event_id")), sortStrings(expected))
	}
	assertEqual(t, "organization_id", extractColumn(w, "by_event", "deliveries", "organization_id"), []string{sandbox.OrganizationID})

	env.Faults.InjectPersistentFault(sandbox.OrganizationID, fault.RespondWithGatewayPage(http.StatusForbidden))
	w.AssertPlanFails().AssertOutputContains("In Organization " + sandbox.OrganizationID)
}
