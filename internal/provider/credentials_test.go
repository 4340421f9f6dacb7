package provider_test

import (
	"archive/zip"
	"bytes"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func TestAccCredentials_OptionalWithoutResources(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription("count = 0", urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.AssertPlanEmpty()
	w.WriteConfig(formatSubscription(urlArgument, calvingTypeArgument))
	w.AssertPlanFails().AssertOutputContains("No credentials are set", "Set MOONITORING_ACCESS_TOKEN")
}

func TestAccCredentials_InvalidCredentialsFailCreatePlan(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument, "allow_duplicate = true"))
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	w.Setenv("MOONITORING_ACCESS_TOKEN", "wrong")
	w.AssertPlanFails().AssertOutputContains("wrong, expired or revoked")
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.Setenv("MOONITORING_ACCESS_TOKEN_FILE", "~/token")
	w.AssertPlanFails().AssertOutputContains("no such file")
	// HOME is the workspace directory, so ~/token resolves to this file.
	w.WriteFile("token", sandbox.Token)
	w.RunApply()
}

func TestAccTokenCommand_RunsLazilyAndAfter401(t *testing.T) {
	env := acctest.StartEnv(t)
	const script = `printf x >> runs; cat token; cat token >&2`
	w := env.NewWorkspace(formatBlock(`provider "moonitoring"`, `access_token_command = ["sh", "-c", "`+script+`"]`) + formatSubscription("count = 15", indexedURLArgument, calvingTypeArgument))
	w.WriteFile("token", sandbox.Token+"\n")
	w.RunWithExitCode(0, "validate")
	assertEqual(t, "token command runs after validate", w.ReadFile("runs"), "")
	w.AssertPlanHasChanges("-out=plan")
	assertEqual(t, "token command runs after plan", w.ReadFile("runs"), "x")

	env.Faults.InjectFaultAfter(5, fault.CreateRequest, fault.RunHookBefore(sync.OnceFunc(func() {
		w.WriteFile("token", sandbox.PartnerToken)
		prepareTokenRevocation(env, sandbox.Token)()
	}), fault.PassThrough))
	w.Setenv("TF_LOG_PROVIDER", "debug")
	w.RunApply("plan").AssertOutputOmits(sandbox.Token, sandbox.PartnerToken)
	assertEqual(t, "token command runs after apply", w.ReadFile("runs"), "xxx")

	w.WriteConfig(formatSubscription("count = 15", indexedURLArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.Setenv("MOONITORING_MAX_RETRIES", "0")
	w.Setenv("MOONITORING_ACCESS_TOKEN_COMMAND", `["sh", "-c", "cat token; exit 3"]`)
	w.AssertPlanFails().AssertOutputContains("ended with exit status 3").AssertOutputOmits(sandbox.PartnerToken)
	w.Setenv("MOONITORING_ACCESS_TOKEN_COMMAND", "cat token")
	w.AssertPlanEmpty()
}

func TestAccOAuth_SendsScopesAndParameters(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	w := env.NewWorkspace(formatBlock(`provider "moonitoring"`, `scopes = ["webhooks.read", "a&b"]`,
		`token_parameters = { audience = "https://api.example.com/?a=1&b=2", resource = "herd, north", unset = null }`) + formatDataSource("delivery_identity", "x"))
	w.UseClientCredentials()
	tokenRequestForms := make(chan url.Values, 1)
	env.Faults.QueueFaults(fault.TokenRequest, func(response http.ResponseWriter, r *http.Request, api http.Handler) {
		body, _ := io.ReadAll(r.Body)
		form, _ := url.ParseQuery(string(body))
		tokenRequestForms <- form
		r.Body = io.NopCloser(bytes.NewReader(body))
		api.ServeHTTP(response, r)
	})
	w.AssertPlanHasChanges()
	assertEqual(t, "form", <-tokenRequestForms, url.Values{
		"grant_type": {"client_credentials"}, "scope": {"webhooks.read a&b"}, "audience": {"https://api.example.com/?a=1&b=2"}, "resource": {"herd, north"},
	})

	w.WriteConfig(formatDataSource("delivery_identity", "x"))
	w.Setenv("MOONITORING_TOKEN_PARAMETERS", "audience=farm, client_assertion=signed-secret")
	env.Faults.QueueFaults(fault.TokenRequest, func(errorResponse http.ResponseWriter, r *http.Request, api http.Handler) {
		fault.RespondWithBody(http.StatusBadRequest, "application/json",
			`{"error": "invalid_target", "error_description": "`+r.FormValue("audience")+` with `+r.FormValue("client_assertion")+`"}`)(errorResponse, r, api)
	})
	w.AssertPlanFails().AssertOutputContains("invalid_target, farm with [redacted]", "token_parameters")
}

func TestAccPlanFile_OmitsEphemeralToken(t *testing.T) {
	acctest.RequireFeature(t, acctest.FeatureEphemeral)
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatBlock(`variable "token"`, "type = string", "ephemeral = true") + formatBlock(`provider "moonitoring"`, "access_token = var.token") + formatSubscription(urlArgument, calvingTypeArgument))
	w.Setenv("MOONITORING_ACCESS_TOKEN", "")
	w.Setenv("TF_VAR_token", sandbox.Token)
	w.AssertPlanHasChanges("-out=plan")
	archive := acctest.Must(zip.OpenReader(filepath.Join(w.Dir, "plan")))(t)
	defer archive.Close()
	for _, file := range archive.File {
		if content := acctest.Must(io.ReadAll(acctest.Must(file.Open())(t)))(t); bytes.Contains(content, []byte(sandbox.Token)) {
			t.Fatalf("%s in the plan file contains the token", file.Name)
		}
	}
	w.RunApply("plan")
}
