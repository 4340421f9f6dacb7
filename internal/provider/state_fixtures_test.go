package provider_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider"
)

// forEachStateFixture calls runTest for each directory in testdata/state. A directory contains a configuration, the state that
// a release wrote for it, and the API's rows at that time. Never edit a fixture, since users have equivalent state. Add a
// directory when a schema changes.
func forEachStateFixture(t *testing.T, runTest func(env *acctest.Env, w *acctest.Workspace)) {
	t.Parallel()
	directories := acctest.Must(filepath.Glob("testdata/state/*"))(t)
	if len(directories) == 0 {
		t.Fatal("no fixtures")
	}
	for _, directory := range directories {
		t.Run(filepath.Base(directory), func(t *testing.T) {
			env := acctest.StartEnv(t)
			w := env.NewEmptyWorkspace()
			acctest.RequireNoError(t, os.CopyFS(w.Dir, os.DirFS(directory)))
			acctest.RequireNoError(t, os.Rename(filepath.Join(w.Dir, "state.json"), filepath.Join(w.Dir, "terraform.tfstate")))
			w.RunInit()
			runTest(env, w)
		})
	}
}

func listStateAttributes(t *testing.T, stateText string) map[string]jsonObject {
	var state struct {
		Resources []struct {
			Type, Name string
			Instances  []struct{ Attributes jsonObject }
		}
	}
	acctest.RequireNoError(t, json.Unmarshal([]byte(stateText), &state))
	attributes := map[string]jsonObject{}
	for _, resource := range state.Resources {
		attributes[resource.Type+"."+resource.Name] = resource.Instances[0].Attributes
	}
	return attributes
}

func TestAccReleasedState_UpgradesWithEmptyPlan(t *testing.T) {
	forEachStateFixture(t, func(env *acctest.Env, w *acctest.Workspace) {
		var rows map[string]json.RawMessage
		acctest.RequireNoError(env.T, json.Unmarshal([]byte(w.ReadFile("subscriptions.json")), &rows))
		env.Faults.InjectPersistentFault(fault.GetRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
			fault.RespondWithBody(http.StatusOK, "application/json", string(rows[path.Base(r.URL.Path)]))(w, r, api)
		})
		if failuresJSON := w.ReadFile("failed-deliveries.json"); failuresJSON != "" {
			env.Faults.InjectPersistentFault(fault.FailedDeliveriesRequest, fault.RespondWithBody(http.StatusOK, "application/json", failuresJSON))
		}
		attributesBeforeRefresh := listStateAttributes(env.T, w.ReadFile("terraform.tfstate"))
		// With -refresh=false, attributes added after the fixture's release remain null.
		w.AssertPlanEmpty("-refresh=false")
		w.AssertPlanEmpty()
		w.RunApply("-refresh-only")
		attributesAfterRefresh := listStateAttributes(env.T, w.ReadFile("terraform.tfstate"))
		for address, attributes := range attributesBeforeRefresh {
			delete(attributes, "failed_again_count") // This attribute was removed from the schema.
			for name, value := range attributes {
				assertEqual(env.T, address+"."+name, attributesAfterRefresh[address][name], value)
			}
		}
	})
}

// One fixture was written by a CLI without identity support, so its refresh starts with a null identity.
func TestAccReleasedState_RecreatesDeletedSubscriptions(t *testing.T) {
	forEachStateFixture(t, func(env *acctest.Env, w *acctest.Workspace) {
		w.RunApply().AssertOutputContains("3 added")
		assertEqual(env.T, "state", sortStrings(w.ReadSubscriptionIDs()), listServerSubscriptionIDs(env))
	})
}

// State compatibility of a new attribute is untested until a fixture contains it.
func TestStateFixtures_CoverEveryAttribute(t *testing.T) {
	isAttributeCovered := map[string]bool{}
	for _, file := range acctest.Must(filepath.Glob("testdata/state/*/state.json"))(t) {
		for address, attributes := range listStateAttributes(t, string(acctest.Must(os.ReadFile(file))(t))) {
			resourceType, _, _ := strings.Cut(address, ".")
			for name, value := range attributes {
				isAttributeCovered[resourceType+"."+name] = isAttributeCovered[resourceType+"."+name] || value != nil
			}
		}
	}
	// No fixture can set paused_reason: a paused subscription plans a change, and every fixture must have an empty plan.
	isAttributeCovered["moonitoring_webhook_subscription.paused_reason"] = true
	schemas := acctest.Must(provider.NewServer("test").GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{}))(t)
	for resourceType, schema := range schemas.ResourceSchemas {
		for _, attribute := range schema.Block.Attributes {
			if !isAttributeCovered[resourceType+"."+attribute.Name] {
				t.Errorf("no fixture sets %s of %s", attribute.Name, resourceType)
			}
		}
	}
}
