package provider_test

import (
	"net/http"
	"strings"
	"testing"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

func TestAccSensitiveURL_IsRedactedInAPIErrors(t *testing.T) {
	const (
		pathSecret, querySecret = "path-s3cret", "query-s3cret"
		path, query             = "/moonitoring/" + pathSecret, "key=" + querySecret
		url                     = "https://hooks.example.com" + path + "?" + query
		serverMessage           = "POST " + url + " failed: no route for " + path + " with " + query
		redactedAddress         = "hooks.example.com/[hidden]"
		redactedMessage         = "POST https://" + redactedAddress + " failed: no route for " + redactedAddress + " with " + redactedAddress
	)
	env := acctest.StartEnv(t)
	variableBlock := formatBlock(`variable "url"`, "sensitive = true")
	w := env.NewWorkspace(variableBlock + formatSubscription("url = var.url", calvingTypeArgument))
	w.Setenv("TF_VAR_url", url)
	w.Setenv("TF_LOG", "trace")
	assertURLRedacted := func(outcome acctest.CommandOutcome) {
		t.Helper()
		outcome.AssertOutputContains("Called the Moonitoring API", redactedMessage).AssertOutputOmits(pathSecret, querySecret)
	}

	env.Faults.QueueFaults(fault.CreateRequest, fault.RespondWithCustomProblem(webhooksv1.Problem{
		Status: http.StatusUnprocessableEntity, Detail: serverMessage, Instance: path, Errors: []webhooksv1.FieldError{{Pointer: "/url", Detail: serverMessage}},
	}))
	assertURLRedacted(w.AssertApplyFails())
	w.RunApply().AssertOutputOmits(pathSecret, querySecret)
	env.AssertEventsReceived(env.Receiver, env.PublishEvents(acctest.CalvingEventType, 2))

	env.SimulateOutage()
	w.WriteConfig(variableBlock + formatSubscription("url = var.url", calvingTypeArgument, shortTimeouts))
	env.Faults.InjectPersistentFault(fault.GetRequest+"|"+fault.ListRequest, fault.RewriteSubscriptions(func(s fault.JSONObject) { s["paused_reason"] = serverMessage }))
	env.Faults.InjectPersistentFault(fault.ResumeRequest, fault.RespondWithCustomProblem(webhooksv1.Problem{Type: "verification-failed", Status: http.StatusUnprocessableEntity, Reason: "status", Detail: serverMessage}))
	assertURLRedacted(w.AssertApplyFails().AssertOutputContains("failed verification"))
	if state := w.ReadFile("terraform.tfstate"); !strings.Contains(state, `"`+redactedMessage+`"`) {
		t.Errorf("state doesn't contain the redacted paused_reason:\n%s", state)
	}
}
