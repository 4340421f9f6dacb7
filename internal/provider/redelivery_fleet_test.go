package provider_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const allDestinationsArgument = `destinations = ["` + acctest.ReceiverURL + `"]`

// formatPartnerProvider returns a provider block whose organization_ids lists customers 0 to customerCount-1.
func formatPartnerProvider(customerCount int) string {
	return formatOrganizationIDs(fmt.Sprintf(`[for i in range(%d) : format("dddddddd-0000-4000-8000-%%012d", i)]`, customerCount))
}

func newPartnerWorkspace(env *acctest.Env, config string) *acctest.Workspace {
	w := env.NewWorkspace(config)
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	return w
}

// subscribeCustomers creates and verifies, through the API, one push subscription with a distinct URL path
// for each of customerCount customers.
func subscribeCustomers(env *acctest.Env, customerCount int) []webhook.Ref {
	t := env.T
	refs := make([]webhook.Ref, customerCount)
	for i := range refs {
		createResult := acctest.Must(env.DirectClient.CreateSubscription(t.Context(), formatCustomerID(i), acctest.NewPushSettings(fmt.Sprint(acctest.ReceiverURL, "/", i), acctest.CalvingEventType)))(t)
		refs[i] = webhook.NewRef(createResult.Subscription)
		acctest.Must(env.DirectClient.VerifySubscription(t.Context(), refs[i]))(t)
	}
	return refs
}

// pauseCustomers simulates an outage that pauses the subscriptions of customerCount customers. It returns four event IDs per
// customer: three failed deliveries and one held event.
func pauseCustomers(env *acctest.Env, customerCount int) [][]string {
	t := env.T
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	defer env.Receiver.SetResponse(acctest.RespondWithSuccess)
	eventIDs := make([][]string, customerCount)
	for _, clockStep := range []time.Duration{12 * time.Hour, 12 * time.Hour, 2 * time.Hour, 0} {
		for i := range eventIDs {
			eventIDs[i] = append(eventIDs[i], acctest.Must(env.Control.PublishEvents(t.Context(), sandbox.PublishRequest{OrganizationID: formatCustomerID(i), Type: acctest.CalvingEventType}))(t)...)
		}
		env.AdvanceClock(clockStep)
	}
	return eventIDs
}

func newPathFailureReply(suffix string) acctest.ResponseFunc {
	return func(w http.ResponseWriter, r *http.Request, challenge string) {
		if strings.HasSuffix(r.URL.Path, suffix) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		acctest.RespondWithSuccess(w, r, challenge)
	}
}

// formatCustomerSubscriptions returns a configuration with one subscription for each of customerCount customers.
func formatCustomerSubscriptions(customerCount int, argumentLines ...string) string {
	return formatPartnerProvider(customerCount) + formatSubscription(append(argumentLines, fmt.Sprint("count = ", customerCount), `organization_id = format("dddddddd-0000-4000-8000-%012d", count.index)`, calvingTypeArgument)...)
}

func TestAccRedelivery_FailingReceiverBlocksNoOtherCustomer(t *testing.T) {
	const customerCount, failingIndex = 50, 7
	env := acctest.StartEnv(t)
	refs := subscribeCustomers(env, customerCount)
	eventIDs := pauseCustomers(env, customerCount)
	env.Receiver.SetResponse(newPathFailureReply("/7"))
	w := newPartnerWorkspace(env, formatPartnerProvider(customerCount)+formatRedelivery(allDestinationsArgument, "automatic = true", `wait_for_delivery = "1s"`, "max_per_second = 100"))

	w.AssertPlanHasChanges("-out=plan").AssertOutputContains("150 failed deliveries of 50 subscriptions", "about 2 seconds", "resume 50 paused subscriptions", "held events can't be counted")
	assertEqual(t, "requests of the plan", env.Faults.CountRequests(fault.AnyRequest), 2*customerCount)
	w.RunWithExitCode(1, "apply", "plan").
		AssertOutputContains("Subscription "+refs[failingIndex].ID+" of Organization "+formatCustomerID(failingIndex)+" didn't recover", "failed verification", "resumed 49 subscriptions and queued 147").
		AssertOutputOmits("/moonitoring/7")
	env.AssertEventsReceived(env.Receiver, slices.Delete(slices.Clone(eventIDs), failingIndex, failingIndex+1)...)

	// Customer 0 revokes access, and the failing customer is disabled. Customer 1 is disabled with no failed delivery.
	acctest.RequireNoError(t, env.Control.RevokeAccess(t.Context(), formatCustomerID(0)))
	acctest.Must(env.DirectClient.DisableSubscription(t.Context(), refs[failingIndex]))(t)
	acctest.Must(env.DirectClient.DisableSubscription(t.Context(), refs[1]))(t)
	env.Faults.Reset()
	w.RunApply().AssertOutputContains("skipped disabled subscriptions", refs[failingIndex].ID, "skipped inaccessible Organizations", formatCustomerID(0), "queued = 0").AssertOutputOmits(refs[1].ID)
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
	w.AssertPlanEmpty().AssertOutputOmits("Warning")
}

func TestAccRedelivery_RetriedRequestsBlockNoOtherCustomer(t *testing.T) {
	env := acctest.StartEnv(t)
	subscribeCustomers(env, 4)
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	earlierEventIDs := acctest.Must(env.Control.PublishEvents(t.Context(), sandbox.PublishRequest{OrganizationID: formatCustomerID(0), Type: acctest.CalvingEventType, Count: 300}))(t)
	eventIDs := pauseCustomers(env, 4)

	// Customer 0's redelivery requests fail until the API has received the nine requests of customers 1 to 3.
	var otherRedeliveryCount atomic.Int64
	env.Faults.InjectPersistentFault(fault.RedeliverRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if !strings.Contains(r.URL.Path, formatCustomerID(0)) {
			otherRedeliveryCount.Add(1)
		} else if otherRedeliveryCount.Load() < 9 {
			fault.RespondWithGatewayPage(http.StatusServiceUnavailable)(w, r, api)
			return
		}
		api.ServeHTTP(w, r)
	})
	// Block the resume requests of customers 1 to 3 until four redelivery requests of customer 0 have failed.
	env.Faults.InjectPersistentFault(`^POST .*-0+[123]/.*/resume$`, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		for env.Faults.CountRequests(fault.RedeliverRequest) < 4 && r.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		api.ServeHTTP(w, r)
	})
	newPartnerWorkspace(env, formatPartnerProvider(4)+formatRedelivery(allDestinationsArgument, "max_per_second = 10000")).RunApply().AssertOutputContains("resumed 4 subscriptions")
	env.AssertEventsReceived(env.Receiver, append(eventIDs, earlierEventIDs)...)
}

func TestAccRedelivery_TreatsFailedDeliveryIDsAsOpaque(t *testing.T) {
	env := acctest.StartEnv(t)
	subscribeCustomers(env, 2)
	eventIDs := pauseCustomers(env, 2)
	// Both Organizations return the same three failed delivery IDs.
	opaqueIDs, replacements := []string{"AbC1", "abc1", "a+b/c=="}, map[string]string{}
	for customerIndex := range 2 {
		for i, failure := range acctest.Must(client.CollectAll(env.DirectClient.ListFailedDeliveries(t.Context(), formatCustomerID(customerIndex), client.FailureFilter{})))(t) {
			prefix := formatCustomerID(customerIndex) + "/failed-deliveries/"
			replacements[failure.ID], replacements[prefix+url.PathEscape(opaqueIDs[i])] = opaqueIDs[i], prefix+failure.ID
		}
	}
	env.Faults.InjectPersistentFault(fault.FailedDeliveriesRequest, fault.RewriteResponse(func(page fault.JSONObject) {
		for _, row := range page["items"].([]any) {
			row.(fault.JSONObject)["id"] = replacements[row.(fault.JSONObject)["id"].(string)]
		}
	}))
	env.Faults.InjectPersistentFault(fault.RedeliverRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		const prefix, suffix = "/webhooks/v1/organizations/", "/redeliver"
		r.URL.Path, r.URL.RawPath = prefix+replacements[strings.TrimSuffix(strings.TrimPrefix(r.URL.EscapedPath(), prefix), suffix)]+suffix, ""
		api.ServeHTTP(w, r)
	})
	w := newPartnerWorkspace(env, formatPartnerProvider(2)+formatRedelivery(allDestinationsArgument, `failed_delivery_ids = ["AbC1"]`))
	w.RunApply().AssertOutputContains("queued = 2")
	w.WriteConfig(formatPartnerProvider(2) + formatRedelivery(allDestinationsArgument))
	w.RunApply().AssertOutputContains("queued 4 failed deliveries")
	env.AssertEventsReceived(env.Receiver, eventIDs...)
}

func TestAccRedelivery_UnreadableOrganizationBlocksNoOther(t *testing.T) {
	env := acctest.StartEnv(t)
	subscribeCustomers(env, 3)
	eventIDs := pauseCustomers(env, 3)
	env.Faults.InjectPersistentFault(formatCustomerID(0), fault.RespondWithGatewayPage(http.StatusServiceUnavailable))
	w := newPartnerWorkspace(env, formatPartnerProvider(3)+formatRedelivery(allDestinationsArgument, `max_age = "7d"`, formatStringArgument("event_type", acctest.CalvingEventType)))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	w.AssertApplyFails().AssertOutputContains("Organization "+formatCustomerID(0)+" didn't recover", "resumed 2 subscriptions")
	env.AssertEventsReceived(env.Receiver, eventIDs[1:]...)
}

func TestAccRedelivery_ResumesOnceInEitherOrder(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, formatCustomerSubscriptions(3, indexedURLArgument))
	w.RunApply()
	var eventIDs [][]string
	runRecovery := func(subscriptionArgument string, redeliveryArguments ...string) acctest.CommandOutcome {
		t.Helper()
		eventIDs = append(eventIDs, pauseCustomers(env, 3)...)
		env.Faults.Reset()
		w.WriteConfig(formatCustomerSubscriptions(3, indexedURLArgument, subscriptionArgument) + formatRedelivery(append(redeliveryArguments, allDestinationsArgument, "automatic = true")...))
		return w.RunApply()
	}
	assertRecovered := func(outcome acctest.CommandOutcome) {
		t.Helper()
		outcome.AssertOutputContains("resumed 3 subscriptions and queued 9")
		env.AssertEventsReceived(env.Receiver, eventIDs...)
		assertEqual(t, "resumes and challenges", []int{env.Faults.CountRequests(fault.ResumeRequest), env.Faults.CountRequests(fault.VerifyRequest)}, []int{3, 0})
	}
	const dependsOnArgument = "depends_on = [" + resourceAddress + "]"
	assertRecovered(runRecovery("depends_on = [moonitoring_webhook_redelivery.r]"))
	assertRecovered(runRecovery(""))
	assertRecovered(runRecovery("", dependsOnArgument))

	// The same apply disables the last customer before the redelivery starts.
	runRecovery("enabled = count.index < 2", dependsOnArgument).AssertOutputContains("skipped disabled subscriptions", "queued = 6")
	env.AssertEventsReceived(env.Receiver, eventIDs[:len(eventIDs)-1]...)
	w.AssertPlanEmpty()
}

func TestAccResume_FailingReceiversShareOneTimeout(t *testing.T) {
	env := acctest.StartEnv(t)
	const alternatingURL = `url = "` + acctest.ReceiverURL + `/${count.index % 2}"`
	w := newPartnerWorkspace(env, formatCustomerSubscriptions(8, alternatingURL, formatBlock("timeouts", `update = "4s"`)))
	w.RunApply()
	eventIDs := pauseCustomers(env, 8)
	env.Receiver.SetResponse(newPathFailureReply("/1"))
	// Only the first failing resume is retried, and only its error has a count of attempts.
	output := w.AssertApplyFails("-parallelism=1").Stderr
	if retryMessages := regexp.MustCompile(`verification\s+\d+\s+times`).FindAllString(output, -1); len(retryMessages) > 1 || strings.Count(output, "Error: ") != 4 {
		t.Errorf("expected four errors, at most one of them after retries:\n%s", output)
	}
	env.AssertEventsReceived(env.Receiver, eventIDs[0][3:], eventIDs[2][3:], eventIDs[4][3:], eventIDs[6][3:])
}

func TestAccRedelivery_RateAppliesOnlyToItsHost(t *testing.T) {
	const customerCount = 20
	env := acctest.StartEnv(t)
	config := formatCustomerSubscriptions(customerCount, `url = "https://${count.index == 0 ? "slow.preview" : "hooks"}.example.com/in"`, "depends_on = [moonitoring_webhook_redelivery.r]")
	slowRedelivery := formatRedelivery(`destinations = ["https://slow.preview.example.com"]`, "automatic = true", "event_ids = []", "max_per_second = 0.1")
	w := newPartnerWorkspace(env, config+slowRedelivery)
	w.RunApply()
	pauseCustomers(env, customerCount)
	startTime := time.Now()
	w.RunApply().AssertOutputContains("resumed 1 subscription", "21 changed")
	if elapsedTime := time.Since(startTime); elapsedTime > 75*time.Second {
		t.Errorf("the apply took %s, as if max_per_second applied to both hosts", elapsedTime)
	}
}

func TestAccRedelivery_PlanSharesListings(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newPartnerWorkspace(env, formatCustomerSubscriptions(3, indexedURLArgument))
	w.RunApply()
	pauseCustomers(env, 3)
	env.Faults.Reset()
	w.WriteConfig(formatCustomerSubscriptions(3, indexedURLArgument) + formatDataSource("health", "h", allDestinationsArgument) + formatRedelivery(allDestinationsArgument, "automatic = true"))
	w.AssertPlanHasChanges().AssertOutputContains("9 failed deliveries of 3 subscriptions")
	assertEqual(t, "lists of subscriptions and failed deliveries", []int{env.Faults.CountRequests(fault.ListRequest), env.Faults.CountRequests(fault.FailedDeliveriesRequest)}, []int{3, 3})
}

func TestAccResume_SavedPlanWarnsOfLaterPause(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.WriteConfig(formatSubscription(urlArgument, bothTypesArgument))
	w.AssertPlanHasChanges("-out=plan")
	env.SimulateOutage()
	w.RunApply("plan").AssertOutputContains("paused after the plan was made", "It has 25 failed deliveries")
	assertEqual(t, "status", env.GetOnlySubscription().Status, webhooksv1.StatusActive)
}

func TestAccRedelivery_ReportsSelectionErrors(t *testing.T) {
	env := acctest.StartEnv(t)
	subscribeCustomers(env, 2)
	formatNamedRedelivery := func(name string, argumentLines ...string) string {
		return formatBlock(`resource "moonitoring_webhook_redelivery" "`+name+`"`, argumentLines...)
	}
	w := env.NewWorkspace(formatNamedRedelivery("neither") + formatNamedRedelivery("both", allDestinationsArgument, formatStringArgument("subscription_id", nonexistentID)) + formatNamedRedelivery("blank", allDestinationsArgument, `event_ids = [" "]`) +
		formatNamedRedelivery("rate", allDestinationsArgument, "max_per_second = 0") + formatNamedRedelivery("scheme", `destinations = ["hooks.example.com"]`))
	w.AssertPlanFails().AssertOutputContains("No attribute specified", "2 attributes specified", "An ID can't be empty", "must be at least 0.1", "must be a URL prefix")

	// A token that can read no Organization causes one error, not one warning per Organization.
	w.WriteConfig(formatPartnerProvider(2) + formatRedelivery(allDestinationsArgument))
	w.AssertPlanFails().AssertOutputContains("credentials may be wrong")

	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.WriteConfig(formatPartnerProvider(2) + formatNamedRedelivery("typo", `destinations = ["https://hooks.example.com/moon"]`) +
		formatNamedRedelivery("partial", `destinations = ["`+acctest.ReceiverURL+`", "https://hoks.example.com"]`))
	w.AssertPlanFails().AssertOutputContains("No subscription matches destinations", "Part of destinations selects no subscription", "matches destinations[1].")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}
