package doctest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const migrationGuidePath = "../templates/guides/migrating.md"

var movedBlockPattern = regexp.MustCompile(`(?s)moved \{.*?\}`)

var organizationIDsByName = map[string]string{"alder": sandbox.OrganizationID, "birch": sandbox.OtherOrganizationID}

// newRestapiWorkspace returns a workspace in which the real restapi provider has created two customers' subscriptions.
// Later requests go through env.Faults.
func newRestapiWorkspace(env *acctest.Env) (r pageRunner, subscriptionIDs map[string]string) {
	t := env.T
	t.Helper()
	acctest.UseRestapiProvider(t)
	r = newScenarioRunner(env, "migrate-from-restapi")
	r.runSection("Create them with restapi", 0)
	r.Setenv("MOONITORING_ENDPOINT", env.Endpoint)
	r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	subscriptionIDs = map[string]string{}
	for name, organizationID := range organizationIDsByName {
		subscriptionIDs[name] = acctest.Must(client.CollectAll(env.DirectClient.ListSubscriptions(t.Context(), organizationID, client.SubscriptionFilter{})))(t)[0].ID
	}
	return r, subscriptionIDs
}

// runWithTraffic publishes an event for each customer before, during and after a migration.
// It fails the test if the migration writes to the API, or if an event doesn't arrive exactly once.
func runWithTraffic(env *acctest.Env, runMigration func()) {
	t := env.T
	t.Helper()
	publishEvents := func() {
		for _, organizationID := range organizationIDsByName {
			if _, err := env.Control.PublishEvents(t.Context(), sandbox.PublishRequest{OrganizationID: organizationID, Type: acctest.CalvingEventType}); err != nil {
				t.Error(err)
			}
		}
	}
	env.Faults.Reset()
	env.Faults.InjectPersistentFault(fault.AnyRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		publishEvents()
		api.ServeHTTP(w, r)
	})
	publishEvents()
	runMigration()
	publishEvents()
	if writeCount, requestCount := env.Faults.CountRequests(fault.WriteRequest), env.Faults.CountRequests(fault.AnyRequest); writeCount > 0 || requestCount == 0 {
		t.Errorf("%d of %d requests were writes, expected only reads", writeCount, requestCount)
	}
	env.AdvanceClock(0)
	assertInboxCount(env, len(organizationIDsByName)*(env.Faults.CountRequests(fault.AnyRequest)+2))
}

func assertSubscriptionsManaged(r pageRunner, subscriptionIDs map[string]string) {
	r.t.Helper()
	if actual, expected := r.ReadSubscriptionIDs(), []string{subscriptionIDs["alder"], subscriptionIDs["birch"]}; !slices.Equal(actual, expected) {
		r.t.Errorf("state has the subscriptions %v, expected %v", actual, expected)
	}
	if strings.Contains(r.ReadFile("terraform.tfstate"), "restapi") {
		r.t.Error("state still has a restapi_object")
	}
}

func TestAccScenarioMoveFromRestapi(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureMoveAcrossTypes)
	env := acctest.StartEnv(t)
	r, subscriptionIDs := newRestapiWorkspace(env)
	state := r.ReadFile("terraform.tfstate")
	r.WriteFile("terraform.tfvars.json", string(acctest.Must(json.Marshal(map[string]any{"customers": organizationIDsByName}))(t)))
	r.WriteConfig(pageRunner{t: t, markdown: readFile(t, migrationGuidePath)}.getCodeBlocks("From the restapi provider", "hcl"))
	r.RunWithExitCode(0, "init")

	// The moved state has only IDs, so a plan without refresh must fail instead of replacing the subscriptions.
	r.AssertPlanFails("-refresh=false").AssertOutputContains("hasn't been read from the API yet")

	// An empty deployment with the same Organizations doesn't prove that the subscriptions were deleted.
	emptyServerEndpoint := acctest.NewEnv(t).Endpoint
	r.Setenv("MOONITORING_ENDPOINT", emptyServerEndpoint)
	r.AssertPlanFails().AssertOutputContains("doesn't exist at " + emptyServerEndpoint)
	r.Setenv("MOONITORING_ENDPOINT", env.Endpoint)

	r.WriteFile("terraform.tfstate", strings.ReplaceAll(state, `/subscriptions"`, `/secret-animals"`))
	r.AssertPlanFails().AssertOutputContains(fmt.Sprintf("%q isn't a Moonitoring webhook subscription", subscriptionIDs["alder"])).AssertOutputOmits("secret-animals")
	r.WriteFile("terraform.tfstate", state)

	runWithTraffic(env, func() {
		r.runSection("Move them", 0).AssertOutputContains("has moved to", "0 added, 0 changed, 0 destroyed").AssertOutputOmits("Warning")
	})
	assertSubscriptionsManaged(r, subscriptionIDs)

	// After the move, the resource behaves like any other: an external delete causes a plan to recreate it.
	env.DeleteSubscription(env.GetOnlySubscription())
	r.AssertPlanHasChanges().AssertOutputContains("1 to add, 0 to change, 0 to destroy")
}

func TestAccMigrationGuide_ImportsFromOtherResourceType(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureRemovedBlock)
	env := acctest.StartEnv(t)
	r, subscriptionIDs := newRestapiWorkspace(env)
	r.markdown = readFile(t, migrationGuidePath)
	resourceConfig := movedBlockPattern.ReplaceAllString(r.getCodeBlocks("From the restapi provider", "hcl"), "")
	r.WriteConfig(resourceConfig + r.getCodeBlocks("Made by hand", "hcl") + r.getCodeBlocks("From another resource type", "hcl"))
	r.WriteFile("old_override.tf", `terraform {
  required_providers {
    restapi = { source = "mastercard/restapi" }
  }
}`)
	r.WriteFile("old.tf", fmt.Sprintf(`provider "restapi" {
  uri     = %q
  headers = { Authorization = "Bearer %s" }
}`, env.Endpoint, sandbox.PartnerToken))
	r.WriteFile("terraform.tfvars.json", string(acctest.Must(json.Marshal(map[string]any{"customers": organizationIDsByName, "subscription_ids": subscriptionIDs}))(t)))
	runWithTraffic(env, func() {
		r.runSection("From the restapi provider", 0).AssertOutputContains("2 to import, 0 to add, 0 to change, 0 to destroy")
		r.RunApply().AssertOutputContains("2 imported, 0 added, 0 changed, 0 destroyed")
	})
	assertSubscriptionsManaged(r, subscriptionIDs)

	// The guide shows the moved block for only one customer, so derive the second block from it.
	requirements, _, _ := strings.Cut(resourceConfig, "variable ")
	idKeyedConfig := r.getCodeBlocks("Changing to Organization IDs as keys", "hcl")
	secondMovedBlock := strings.NewReplacer("alder", "birch", sandbox.OrganizationID, sandbox.OtherOrganizationID).Replace(movedBlockPattern.FindString(idKeyedConfig))
	r.WriteConfig(requirements + "\n" + idKeyedConfig + secondMovedBlock)
	r.WriteFile("terraform.tfvars.json", fmt.Sprintf(`{"customers": {%q: {"name": "Alder Farm", "path": "alder"}, %q: {"name": "Birch Dairy", "path": "birch"}}}`,
		sandbox.OrganizationID, sandbox.OtherOrganizationID))
	r.RunApply().AssertOutputContains("has moved to", "0 added, 0 changed, 0 destroyed")
	assertSubscriptionsManaged(r, subscriptionIDs)
}

func TestAccScenario_ImportsExistingSubscriptions(t *testing.T) {
	for name, testCase := range map[string]struct {
		requiredFeature acctest.Feature
		importedCount   int
	}{"adopt-with-query": {acctest.FeatureQuery, 3}, "adopt-with-import": {acctest.FeatureImportForEach, 4}} {
		t.Run(name, func(t *testing.T) {
			acctest.RequireFeature(t, testCase.requiredFeature)
			env := acctest.StartEnv(t)
			env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
			env.CreateSubscription(webhook.Settings{URL: acctest.SecondReceiverURL, Audience: "pinned", EventTypes: []string{acctest.CalvingEventType}})
			pullSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType, acctest.AnimalEventType))
			acctest.Must(env.DirectClient.CreateSubscription(t.Context(), sandbox.OtherOrganizationID, acctest.NewPullSettings(acctest.CalvingEventType)))(t)
			preImportEventIDs := env.PublishEvents(acctest.CalvingEventType, 2)

			r := newScenarioRunner(env, name)
			r.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
			r.runSection("Find", 0)
			r.runSection("Import", 0).AssertOutputContains(fmt.Sprintf("%d imported, 0 added, 0 changed, 0 destroyed", testCase.importedCount))

			postImportEventIDs := env.PublishEvents(acctest.CalvingEventType, 1)
			env.AssertEventsReceived(env.Receiver, preImportEventIDs, postImportEventIDs)
			env.AssertEventsReceived(env.SecondReceiver)
			if pulledIDs := env.PullAllEvents(pullSubscription.SubscriptionName); len(pulledIDs) != 3 {
				t.Errorf("the pull subscription holds %d events, expected 3", len(pulledIDs))
			}
		})
	}
}
