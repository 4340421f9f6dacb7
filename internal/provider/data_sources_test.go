package provider_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccDataSources_MatchResourceAttributes(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, bothTypesArgument, `audience = "herd"`)+formatOutput("herd", resourceAddress)+
		formatDataSource("subscription", "one", "id = "+resourceAddress+".id")+formatDataSource("subscriptions", "all", "depends_on = ["+resourceAddress+"]"))
	expected := acctest.ReadOutput[jsonObject](w, "herd")
	for _, resourceOnlyAttribute := range []string{"timeouts", "force_destroy", "allow_duplicate", "lost_periods", "failed_delivery_count"} {
		delete(expected, resourceOnlyAttribute)
	}
	assertEqual(t, "subscription", acctest.ReadOutput[jsonObject](w, "one"), expected)
	assertEqual(t, "subscriptions", acctest.ReadOutput[jsonObject](w, "all")["subscriptions"], any([]any{expected}))
	assertEqual(t, "attributes", len(expected), 17)
}

func TestAccSubscriptions_FiltersAcrossPartialPages(t *testing.T) {
	env := acctest.StartEnv(t)
	pushSubscription, pullSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)), env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType, acctest.AnimalEventType))
	disabledSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.AnimalEventType))
	env.DisableSubscription(disabledSubscription)
	env.Faults.InjectPersistentFault(fault.ListRequest, fault.ServeShortPages(1))
	w := newAppliedWorkspace(env, formatDataSource("subscriptions", "all")+formatDataSource("subscriptions", "pulls", `kind = " Pull"`)+
		formatDataSource("subscriptions", "off", `status = "DISABLED"`)+formatDataSource("subscriptions", "calvings", `event_type = "Calving.Registered.v1"`)+
		formatDataSource("subscriptions", "none", `status = "paused"`)+formatDataSource("subscription", "one", formatStringArgument("id", strings.ToUpper(disabledSubscription.ID))))
	for name, expected := range map[string][]string{
		"all": {pushSubscription.ID, pullSubscription.ID, disabledSubscription.ID}, "pulls": {pullSubscription.ID, disabledSubscription.ID}, "off": {disabledSubscription.ID}, "calvings": {pushSubscription.ID, pullSubscription.ID}, "none": {},
	} {
		assertEqual(t, name, extractColumn(w, name, "subscriptions", "id"), expected)
	}
	assertEqual(t, "enabled", acctest.ReadOutput[jsonObject](w, "one")["enabled"], any(false))
}

func TestAccFailedDeliveries_FiltersAndLimitsAcrossPartialPages(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	firstSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType, acctest.AnimalEventType))
	oldEventIDs := env.FailDeliveries(acctest.CalvingEventType, 3)
	boundaryTime := acctest.Must(env.Control.AdvanceClock(t.Context(), 0))(t).Format(time.RFC3339)
	secondSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.AnimalEventType))
	recentEventIDs := env.FailDeliveries(acctest.AnimalEventType, 2)
	failures := acctest.Must(client.CollectAll(env.DirectClient.ListFailedDeliveries(t.Context(), sandbox.OrganizationID, client.FailureFilter{})))(t)
	redeliveredFailure := failures[len(failures)-1]
	acctest.RequireNoError(t, env.DirectClient.RedeliverFailure(t.Context(), sandbox.OrganizationID, redeliveredFailure.ID))
	oldPendingEventIDs := slices.DeleteFunc(slices.Clone(oldEventIDs), func(id string) bool { return id == redeliveredFailure.EventID })

	cases := map[string]struct {
		argumentLines []string
		expected      []string
	}{
		"all":         {nil, sortStrings(oldPendingEventIDs, recentEventIDs, recentEventIDs)},
		"redelivered": {[]string{"include_redelivered = true"}, sortStrings(oldEventIDs, recentEventIDs, recentEventIDs)},
		"second":      {[]string{formatStringArgument("subscription_id", strings.ToUpper(secondSubscription.ID))}, sortStrings(recentEventIDs)},
		"calvings":    {[]string{formatStringArgument("event_type", acctest.CalvingEventType)}, sortStrings(oldPendingEventIDs)},
		"since":       {[]string{formatStringArgument("since", boundaryTime), formatStringArgument("subscription_id", firstSubscription.ID)}, sortStrings(recentEventIDs)},
		"until":       {[]string{formatStringArgument("until", boundaryTime)}, sortStrings(oldPendingEventIDs)},
		"age":         {[]string{`max_age = "7d"`}, sortStrings(oldPendingEventIDs, recentEventIDs, recentEventIDs)},
		"none":        {[]string{formatStringArgument("event_type", acctest.DataIssueEventType)}, sortStrings()},
	}
	blocks := []string{formatDataSource("failed_deliveries", "exactly", "limit = 6"), formatDataSource("failed_deliveries", "fewer", "limit = 4")}
	for name, testCase := range cases {
		blocks = append(blocks, formatDataSource("failed_deliveries", name, testCase.argumentLines...), formatDataSource("failure_summary", name+"_summary", testCase.argumentLines...))
	}
	w := env.NewWorkspace(strings.Join(blocks, ""))
	for _, injectedFault := range []fault.Fault{
		fault.ServeShortPages(2),
		fault.RemoveQueryParameter("subscription_id", fault.RemoveQueryParameter("redelivered", fault.RemoveQueryParameter("since", fault.PassThrough))),
	} {
		env.Faults.Reset()
		env.Faults.InjectPersistentFault(fault.FailedDeliveriesRequest, injectedFault)
		w.RunApply()
		for name, testCase := range cases {
			assertEqual(t, name, sortStrings(extractColumn(w, name, "deliveries", "event_id")), testCase.expected)
			assertEqual(t, name+" total", acctest.ReadOutput[jsonObject](w, name+"_summary")["total"], any(float64(len(testCase.expected))))
		}
		assertEqual(t, "has_more with limit = row count", acctest.ReadOutput[jsonObject](w, "exactly")["has_more"], any(false))
		assertEqual(t, "has_more with limit < row count", acctest.ReadOutput[jsonObject](w, "fewer")["has_more"], any(true))
		assertEqual(t, "event IDs with limit = 4", sortStrings(extractColumn(w, "fewer", "deliveries", "event_id")), sortStrings(recentEventIDs, recentEventIDs))
	}

	summary, failureTimes := acctest.ReadOutput[jsonObject](w, "all_summary"), extractColumn(w, "all", "deliveries", "failed_at")
	assertEqual(t, "by_subscription", summary["by_subscription"], any(jsonObject{firstSubscription.ID: 4.0, secondSubscription.ID: 2.0}))
	assertEqual(t, "by_event_type", summary["by_event_type"], any(jsonObject{acctest.CalvingEventType: 2.0, acctest.AnimalEventType: 4.0}))
	assertEqual(t, "newest and oldest", []any{summary["newest_failed_at"], summary["oldest_failed_at"]}, []any{failureTimes[0], failureTimes[5]})
	assertEqual(t, "by_subscription with no matches", acctest.ReadOutput[jsonObject](w, "none_summary")["by_subscription"], any(jsonObject{}))
}

func TestAccMaxAge_UsesServerClock(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	env.FailDeliveries(acctest.CalvingEventType, 1)
	env.AdvanceClock(10 * 24 * time.Hour)
	w := newAppliedWorkspace(env, formatDataSource("failure_summary", "hour", `max_age = "1h"`)+formatDataSource("failure_summary", "days", `max_age = "10d 2h"`))
	assertEqual(t, "totals", []any{acctest.ReadOutput[jsonObject](w, "hour")["total"], acctest.ReadOutput[jsonObject](w, "days")["total"]}, []any{0.0, 1.0})
}

func TestAccFilter_RejectsUnknownValue(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	id := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)).ID
	w := env.NewWorkspace("")
	formatRedeliveryBlock := func(argumentLines ...string) string {
		return formatBlock(`resource "moonitoring_webhook_redelivery" "x"`, argumentLines...)
	}
	mistypedTypeArgument, nonexistentIDArgument := `event_type = "calving.registred.v1"`, formatStringArgument("subscription_id", nonexistentID)
	for _, testCase := range [][2]string{
		{formatDataSource("failed_deliveries", "x", nonexistentIDArgument), "has none with the ID " + nonexistentID},
		{formatDataSource("failure_summary", "x", nonexistentIDArgument), "has none with the ID"},
		{formatDataSource("pubsub_audit", "x", nonexistentIDArgument), "has none with the ID"},
		{formatDataSource("subscription", "x", formatStringArgument("id", nonexistentID)), "has none with the ID"},
		{formatRedeliveryBlock(nonexistentIDArgument), "has none with the ID"},
		{formatDataSource("failure_summary", "x", mistypedTypeArgument), "Did you mean"},
		{formatDataSource("subscriptions", "x", mistypedTypeArgument), "Did you mean"},
		{formatRedeliveryBlock(mistypedTypeArgument, formatStringArgument("subscription_id", id)), "Check its spelling"},
		{formatRedeliveryBlock(`failed_delivery_ids = ["`+nonexistentID+`"]`, formatStringArgument("subscription_id", id)), "isn't a failed delivery of the selected subscriptions"},
		{formatDataSource("subscriptions", "x", `status = "pasued"`), "use one of"},
		{formatDataSource("failed_deliveries", "x", `max_age = "0d"`), "greater than zero"},
		{formatDataSource("failed_deliveries", "x", "limit = 10001"), "between 1 and 10000"},
		{formatDataSource("failed_deliveries", "x", `since = "2027-01-02"`), "RFC 3339"},
		{formatDataSource("failed_deliveries", "x", `until = "2027-01-01T00:00:00Z"`, `since = "2027-01-02T00:00:00Z"`), "nothing could match"},
		{formatDataSource("failed_deliveries", "x", `max_age = "1h"`, `since = "2027-01-02T00:00:00Z"`), "cannot be specified when"},
	} {
		w.WriteConfig(testCase[0])
		w.AssertPlanFails().AssertOutputContains("2: "+strings.TrimSpace(strings.Split(testCase[0], "\n")[1]), testCase[1])
	}
	w.WriteConfig(formatDataSource("failure_summary", "x", formatStringArgument("organization_id", sandbox.OtherOrganizationID)))
	w.AssertPlanFails().AssertOutputContains("denied access to Organization")

	// An event type removed from the catalog remains a valid filter while a subscription references it.
	env.Faults.InjectPersistentFault(fault.CatalogRequest, removeEventType(acctest.CalvingEventType))
	w.WriteConfig(formatDataSource("failure_summary", "x", formatStringArgument("event_type", acctest.CalvingEventType)))
	w.AssertPlanHasChanges()
}

func TestAccDataSources_ReadCatalogAndDeliveryIdentity(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	env.Faults.InjectPersistentFault(fault.CatalogRequest, fault.ServeShortPages(2))
	w := newAppliedWorkspace(env, formatDataSource("event_types", "animal", `prefix = "Animal."`)+
		formatDataSource("event_types", "every", `prefix = "animal."`, "include_deprecated = true")+formatDataSource("event_types", "none", `prefix = "goat"`)+
		formatDataSource("event_types", "issues", `prefix = "data_issue"`)+formatDataSource("delivery_identity", "identity")+
		formatSubscription(accountArgument, "event_types = data.moonitoring_webhook_event_types.issues.names"))
	assertEqual(t, "current", extractColumn(w, "animal", "event_types", "name"), []string{acctest.AnimalEventType})
	assertEqual(t, "with deprecated", extractColumn(w, "every", "event_types", "name"), []string{"animal.moved.v1", acctest.AnimalEventType})
	assertEqual(t, "none", acctest.ReadOutput[jsonObject](w, "none")["names"], any([]any{}))
	assertEqual(t, "subscription event types", webhook.ExtractSettings(env.GetOnlySubscription()).EventTypes, []string{acctest.DataIssueEventType, "data_issue.resolved.v1"})
	assertEqual(t, "identity", acctest.ReadOutput[webhooksv1.DeliveryIdentity](w, "identity"), acctest.Must(env.DirectClient.GetDeliveryIdentity(t.Context()))(t))
}
