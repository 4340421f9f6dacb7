package doctest

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

// placeholderID represents an existing subscription in the reference's snippets.
const placeholderID = "5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f"

var snippetDirectories = []string{"resources", "data-sources", "actions", "list-resources"}

func TestAccExampleDirectories_Validate(t *testing.T) {
	directories := map[string]bool{}
	acctest.RequireNoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		// TestAccExampleSnippets_Apply covers the snippets, and scenarios/cloud-run requires the Google provider.
		if slices.Contains(snippetDirectories, path) || path == "scenarios/cloud-run" || filepath.Base(path) == ".terraform" {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".tf" {
			directories[filepath.Dir(path)] = true
		}
		return err
	}))
	for directory := range directories {
		t.Run(directory, func(t *testing.T) {
			if directory == "scenarios/adopt-with-import" {
				acctest.RequireFeature(t, acctest.FeatureImportForEach)
			}
			if strings.HasPrefix(directory, "scenarios/migrate-from-restapi") {
				acctest.RequireFeature(t, acctest.FeatureMoveAcrossTypes)
				acctest.UseRestapiProvider(t)
			}
			acctest.StartEnv(t).NewWorkspaceFrom(directory).RunWithExitCode(0, "validate")
		})
	}
}

// fullAPISnippetPattern matches the data sources that need a call or field which the minimal API lacks.
var fullAPISnippetPattern = regexp.MustCompile(`pubsub_audit|event_types|delivery_identity`)

func TestAccExampleSnippets_Apply(t *testing.T) {
	for _, directory := range snippetDirectories {
		for _, path := range acctest.Must(filepath.Glob(directory + "/*/*"))(t) {
			startEnv := acctest.StartEnv
			if fullAPISnippetPattern.MatchString(path) {
				startEnv = acctest.StartFullAPIEnv
			}
			t.Run(path, func(t *testing.T) { runSnippet(startEnv(t), path) })
		}
	}
}

func runSnippet(env *acctest.Env, path string) {
	t := env.T
	snippet, url := readFile(t, path), acctest.ReceiverURL
	if strings.Contains(snippet, placeholderID) {
		// An imported subscription must match resource.tf, so it uses InboxURL. For other snippets, that URL would cause a
		// duplicate error.
		url = acctest.InboxURL
	}
	existingSubscription := env.CreateSubscription(acctest.NewPushSettings(url, acctest.CalvingEventType))
	snippet = strings.ReplaceAll(snippet, placeholderID, existingSubscription.ID)
	resourceFilePath := filepath.Join(filepath.Dir(path), "resource.tf")
	switch filepath.Base(path) {
	case "import.sh":
		r := newPageRunner(env, env.NewWorkspace(readFile(t, resourceFilePath)), path)
		r.runShellScript(snippet, 0)
		r.AssertPlanEmpty()
	case "import-by-identity.tf":
		acctest.RequireFeature(t, acctest.FeatureIdentity)
		fallthrough
	case "import-by-string-id.tf":
		env.NewWorkspace(snippet + readFile(t, resourceFilePath)).RunApply().AssertOutputContains("1 imported, 0 added, 0 changed")
	case "list-resource.tfquery.hcl":
		acctest.RequireFeature(t, acctest.FeatureQuery)
		w := env.NewWorkspace(`provider "moonitoring" {}`)
		w.WriteFile("main.tfquery.hcl", snippet)
		w.RunWithExitCode(0, "query").AssertOutputContains(existingSubscription.ID)
	case "action.tf":
		acctest.RequireFeature(t, acctest.FeatureActions)
		w := env.NewWorkspace(snippet)
		w.RunApply()
		w.RunApply("-invoke=action." + filepath.Base(filepath.Dir(path)) + ".herd").AssertOutputContains("1 invoked")
	default:
		env.NewWorkspace(snippet).RunApply()
	}
}

func TestAccAuditExample_OmitsURL(t *testing.T) {
	env := acctest.StartEnv(t)
	pushSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL+"/secret", acctest.CalvingEventType))
	acctest.Must(env.NewPubSubClient().SubscriptionAdminClient.UpdateSubscription(t.Context(), &pubsubpb.UpdateSubscriptionRequest{
		Subscription: &pubsubpb.Subscription{Name: pushSubscription.SubscriptionName, PushConfig: &pubsubpb.PushConfig{}},
		UpdateMask:   &fieldmaskpb.FieldMask{Paths: []string{"push_config"}},
	}))(t)
	w := env.NewWorkspace(readFile(t, "data-sources/moonitoring_webhook_pubsub_audit/data-source.tf"))
	w.AssertPlanFails().AssertOutputContains(pushSubscription.ID + ": push_endpoint differs").AssertOutputOmits("/secret")
}

// newPageRunnerWithHCL returns a pageRunner whose only file contains the HCL under a heading.
func newPageRunnerWithHCL(env *acctest.Env, pagePath, heading string) pageRunner {
	env.T.Helper()
	r := newPageRunner(env, env.NewEmptyWorkspace(), pagePath)
	r.WriteConfig(r.getCodeBlocks(heading, "hcl"))
	return r
}

func TestAccExampleInReadme(t *testing.T) {
	r := newPageRunnerWithHCL(acctest.StartEnv(t), "../README.md", "Terraform provider for Moonitoring webhooks")
	r.runSection("Try it", 0).AssertOutputContains("1 added", `status = "active"`)
}

func TestAccExampleInGettingStarted(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunnerWithHCL(env, "../templates/guides/getting-started.md", "Create a webhook")
	r.runSection("Create a webhook", 0).AssertOutputContains("1 added")
	assertInboxCount(env, 1)

	r.runSection("Pause it", 0).AssertOutputContains(`"active" -> "disabled"`)
	assertInboxCount(env, 1)
	r.runSection("Resume it", 0).AssertOutputContains(`"disabled" -> "active"`)
	env.AdvanceClock(0)
	assertInboxCount(env, 2)

	r.runSection("Notice a failure", 0).AssertOutputContains("Warning", "1 failed delivery")
	r.runShellScript("moonitoring health", 2)
	r.WriteConfig(r.ReadFile("main.tf") + r.getCodeBlocks("Resend the event", "hcl"))
	r.runSection("Resend the event", 0)
	env.AdvanceClock(0)
	assertInboxCount(env, 3)
	r.AssertPlanEmpty().AssertOutputOmits("Warning")

	r.runSection("Remove it", 0)
	if remainingSubscriptions := env.ListSubscriptions(); len(remainingSubscriptions) > 0 {
		t.Errorf("%d subscriptions remain, expected 0", len(remainingSubscriptions))
	}
}

func TestAccExample_ExplicitReplacement(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunner(env, env.NewWorkspace(""), "../templates/guides/changing-subscriptions.md")
	r.WriteConfig(r.getCodeBlocks("Replacing", "hcl"))
	r.RunApply()
	originalID := env.GetOnlySubscription().ID
	r.RunApply(`-var=event_types=["` + acctest.AnimalEventType + `"]`)
	if env.GetOnlySubscription().ID == originalID {
		t.Error("the subscription wasn't replaced")
	}
}
