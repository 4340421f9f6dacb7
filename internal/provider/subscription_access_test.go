package provider_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestAccDefaultOrganization_ChangeMovesNoSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.Setenv("MOONITORING_ORGANIZATION_ID", sandbox.OtherOrganizationID)
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	expectedOutput := []string{"is in Organization " + sandbox.OrganizationID, "default Organization is " + sandbox.OtherOrganizationID, "set organization_id on the resource"}
	w.AssertPlanFails().AssertOutputContains(expectedOutput...)
	w.RunWithExitCode(0, "taint", resourceAddress)
	w.AssertApplyFails().AssertOutputContains(expectedOutput...)
	w.RunWithExitCode(0, "untaint", resourceAddress)
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)

	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, formatStringArgument("organization_id", sandbox.OrganizationID)))
	w.AssertPlanEmpty()
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument, formatStringArgument("organization_id", sandbox.OtherOrganizationID)))
	w.RunApply().AssertOutputContains("must be replaced")
	assertEqual(t, "subscription count in the original Organization", len(env.ListSubscriptions()), 0)
}

func TestAccDefaultOrganization_ImportFromAnotherMovesNoSubscription(t *testing.T) {
	env := acctest.StartEnv(t)
	ref := webhook.NewRef(env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType)))
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument) + formatBlock("import", "to = "+resourceAddress, formatStringArgument("id", ref.String())))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.Setenv("MOONITORING_ORGANIZATION_ID", sandbox.OtherOrganizationID)
	w.AssertPlanFails().AssertOutputContains("never moves an existing subscription", sandbox.OrganizationID, sandbox.OtherOrganizationID)
}

const productionEndpoint = "https://access.example.com"

// saveProductionEndpoint replaces originalEndpoint with productionEndpoint in private state, since tests can
// connect only to loopback.
func saveProductionEndpoint(t *testing.T, w *acctest.Workspace, originalEndpoint string) {
	t.Helper()
	encodePrivateState := func(endpoint string) string {
		return base64.StdEncoding.EncodeToString(acctest.Must(json.Marshal(map[string][]byte{"endpoint": []byte(strconv.Quote(endpoint))}))(t))
	}
	state := w.ReadFile("terraform.tfstate")
	if !strings.Contains(state, encodePrivateState(originalEndpoint)) {
		t.Fatalf("expected private state that contains only the endpoint key:\n%s", state)
	}
	w.WriteFile("terraform.tfstate", strings.ReplaceAll(state, encodePrivateState(originalEndpoint), encodePrivateState(productionEndpoint)))
}

func TestAccEndpoint_OtherDeploymentKeepsState(t *testing.T) {
	env := acctest.StartEnv(t)
	otherEnv := acctest.NewEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	saveProductionEndpoint(t, w, env.Endpoint)
	w.Setenv("MOONITORING_ENDPOINT", otherEnv.Endpoint)
	w.Setenv("MOONITORING_FORCE_DESTROY", "true")
	assertApplyRejected := func(args ...string) {
		t.Helper()
		w.AssertApplyFails(args...).AssertOutputContains("last found at "+productionEndpoint, "endpoint is now "+otherEnv.Endpoint).AssertOutputOmits("state rm", "inaccessible")
		assertEqual(t, "state", w.ReadSubscriptionIDs(), []string{env.GetOnlySubscription().ID})
	}
	assertApplyRejected()
	assertApplyRejected("-destroy", "-refresh=false")
	assertApplyRejected("-replace="+resourceAddress, "-refresh=false")
	w.WriteConfig(formatSubscription(secondURLArgument, calvingTypeArgument))
	assertApplyRejected("-refresh=false")

	// The default Organization is readable with the token, but the Organization in state isn't.
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.OtherToken)
	w.Setenv("MOONITORING_ORGANIZATION_ID", sandbox.OtherOrganizationID)
	assertApplyRejected()
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.Token)
	w.Setenv("MOONITORING_ORGANIZATION_ID", sandbox.OrganizationID)
	w.RunWithExitCode(0, "taint", resourceAddress)
	w.AssertApplyFails("-refresh=false").AssertOutputContains("without -refresh=false")
	assertEqual(t, "subscription count in the other deployment", len(otherEnv.ListSubscriptions()), 0)
}

func TestAccEndpoint_NewAddressIsSaved(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	saveProductionEndpoint(t, w, env.Endpoint)
	w.RunApply().AssertOutputContains("No changes")
	// Private state now stores a sandbox endpoint, so switching to a new, empty sandbox recreates the subscription.
	otherEnv := acctest.NewEnv(t)
	w.Setenv("MOONITORING_ENDPOINT", otherEnv.Endpoint)
	w.RunApply().AssertOutputContains("1 added")
}

func TestAccURL_PreservesEscapesInPath(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(`url = "https://hooks.example.com/farm%2F12/é"`, calvingTypeArgument))
	assertEqual(t, "address", env.GetOnlySubscription().URL, "https://hooks.example.com/farm%2F12/%C3%A9")
	w.AssertPlanEmpty()
}

func TestAccURL_PathIsRedacted(t *testing.T) {
	env := acctest.StartEnv(t)
	const address = acctest.ReceiverURL + "/s3cr3t"
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusForbidden))
	w := env.NewWorkspace(formatBlock(`variable "url"`, "sensitive = true") + formatSubscription("url = var.url", calvingTypeArgument, shortTimeouts))
	w.Setenv("TF_VAR_url", address)
	w.AssertApplyFails().AssertOutputContains("hooks.example.com", "failed verification").AssertOutputOmits("s3cr3t")
	if acctest.HasFeature(t, acctest.FeatureActions) {
		w.WriteConfig(formatAction("verify", formatStringArgument("subscription_id", env.CreatePendingSubscription(acctest.NewPushSettings(address, acctest.CalvingEventType)).ID)))
		w.AssertApplyFails(formatInvokeFlag("verify")).AssertOutputContains("Sending the challenge to hooks.example.com").AssertOutputOmits("s3cr3t")
	}
}

func TestAccDefaultOrganization_UnknownValueMovesNoReplacement(t *testing.T) {
	env := acctest.StartEnv(t)
	w := newAppliedWorkspace(env, formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", sandbox.PartnerToken)
	w.WriteConfig(formatUnknownValue("o", `"`+sandbox.OtherOrganizationID+`"`) + formatBlock(`provider "moonitoring"`, "organization_id = terraform_data.o.output") + formatSubscription(urlArgument, bothTypesArgument))
	w.AssertApplyFails("-replace=" + resourceAddress).AssertOutputContains("never moves an existing subscription")
	assertEqual(t, "writes", env.Faults.CountRequests(fault.WriteRequest), 0)
}
