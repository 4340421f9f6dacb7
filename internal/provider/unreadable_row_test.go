package provider_test

import (
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

// corruptRows rewrites responses to give subscription unknownKindID an unknown kind, and missingTypesID no event_types.
func corruptRows(env *acctest.Env, unknownKindID, missingTypesID string) {
	env.Faults.InjectPersistentFault(fault.AnyRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) {
		switch s["id"] {
		case unknownKindID:
			s["kind"] = "kafka"
		case missingTypesID:
			delete(s, "event_types")
		}
	}))
}

func TestAccRefresh_IsolatesUnreadableRow(t *testing.T) {
	env := acctest.StartEnv(t)
	unknownKindID, missingTypesID := env.CreateSubscription(newIndexedPullSettings(20)).ID, env.CreateSubscription(newIndexedPullSettings(21)).ID
	corruptRows(env, unknownKindID, missingTypesID)
	// With count = 12, the refresh uses a list request.
	resourceConfig, dependsOnArgument := formatSubscription("count = 12", indexedAccountArgument, calvingTypeArgument), "depends_on = ["+resourceAddress+"]"
	w := env.NewWorkspace(resourceConfig + formatDataSource("subscriptions", "all", dependsOnArgument) + formatDataSource("pubsub_audit", "audit", dependsOnArgument))
	w.RunApply()
	assertEqual(t, "listed subscription count", len(extractColumn(w, "all", "subscriptions", "id")), 14)
	assertEqual(t, "audit", acctest.ReadOutput[auditResult](w, "audit").formatLines(), []string{
		`push_endpoint? the kind "kafka" is unknown to this release of the provider`,
		`subscribers? the kind "kafka" is unknown to this release of the provider`,
		"exists? the response isn't one that the Webhooks API gives: its event_types is missing or can't be read",
	})

	w.WriteConfig(resourceConfig)
	corruptRows(env, w.ReadSubscriptionIDs()[11], "")
	w.AssertPlanFails("-parallelism=1").AssertOutputContains("herd[11]", `the kind "kafka", which this release of the provider doesn't know`, "Upgrade the provider").AssertOutputOmits("herd[10],")
}

func TestAccQuery_SkipsUnreadableRow(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureQuery)
	env := acctest.StartEnv(t)
	unknownKindID, readableID := env.CreateSubscription(newIndexedPullSettings(0)).ID, env.CreateSubscription(newIndexedPullSettings(1)).ID
	corruptRows(env, unknownKindID, "")
	w := env.NewWorkspace("")
	w.WriteFile("main.tfquery.hcl", formatListBlock("all"))
	w.RunWithExitCode(0, "query").AssertOutputContains("id="+readableID, "Subscription "+unknownKindID+" can't be imported").AssertOutputOmits("id=" + unknownKindID)
}
