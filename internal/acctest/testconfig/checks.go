package testconfig

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

type JSONObject = map[string]any

func CheckAttribute(attribute, value string) statecheck.StateCheck {
	return statecheck.ExpectKnownValue(ResourceAddress, tfjsonpath.New(attribute), knownvalue.StringExact(value))
}

func ExpectPlanAction(action plancheck.ResourceActionType, extraChecks ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: append(extraChecks, plancheck.ExpectResourceAction(ResourceAddress, action))}
}

// NewStepCheck adapts runAssertions, which fails the test directly, to a resource.TestCheckFunc.
func NewStepCheck(runAssertions func()) resource.TestCheckFunc {
	return func(*terraform.State) error {
		runAssertions()
		return nil
	}
}

func AssertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Fatalf("%s (-expected +actual):\n%s", description, diff)
	}
}

// NewAppliedWorkspace applies config in a new workspace, and then resets env.Faults, so request counts start at zero.
func NewAppliedWorkspace(env *acctest.Env, config string) *acctest.Workspace {
	env.T.Helper()
	w := env.NewWorkspace(config)
	w.RunApply()
	env.Faults.Reset()
	return w
}

// ExtractColumn returns attribute from each element of listAttribute in the output dataSourceName.
func ExtractColumn(w *acctest.Workspace, dataSourceName, listAttribute, attribute string) []string {
	values := []string{}
	for _, element := range acctest.ReadOutput[JSONObject](w, dataSourceName)[listAttribute].([]any) {
		values = append(values, element.(JSONObject)[attribute].(string))
	}
	return values
}

func SortStrings(values ...[]string) []string {
	return append([]string{}, slices.Sorted(slices.Values(slices.Concat(values...)))...)
}

func ListServerSubscriptionIDs(env *acctest.Env) []string {
	var ids []string
	for _, s := range env.ListSubscriptions() {
		ids = append(ids, s.ID)
	}
	return SortStrings(ids)
}
