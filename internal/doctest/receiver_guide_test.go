package doctest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
)

const receiverGuidePath = "../templates/guides/receiver.md"

// `make validate` runs the files in examples/receiver-node, with the jose version from tools/node.
func TestReceiverGuide_MatchesExampleFiles(t *testing.T) {
	guide := readFile(t, receiverGuidePath)
	for file, language := range map[string]string{"receiver.mts": "typescript", "check.sh": "sh"} {
		if !strings.Contains(guide, "as `"+file+"`:\n\n```"+language+"\n"+readFile(t, "receiver-node/"+file)+"```\n") {
			t.Errorf("the guide's copy of %s differs from the file", file)
		}
	}
	majorVersion := regexp.MustCompile(`"jose": "(\d+)\.`).FindStringSubmatch(readFile(t, "../tools/node/package.json"))[1]
	if !strings.Contains(guide, "npm install jose@"+majorVersion+"\n") {
		t.Errorf("the guide doesn't install version %s of jose", majorVersion)
	}
}

func TestReceiverGuide_EveryRuleHasCheck(t *testing.T) {
	server := acctest.Must(sandbox.Start(t.Context(), sandbox.Config{}))(t)
	defer server.Close()
	control := sandbox.Control{Endpoint: server.Endpoint(), Token: sandbox.Token}
	var checkNames []string
	for _, result := range acctest.Must(control.CheckReceiver(t.Context(), sandbox.CheckRequest{URL: acctest.InboxURL}, func(check.Report) {}))(t).Results {
		checkNames = append(checkNames, result.Name)
	}

	_, table, _ := strings.Cut(readFile(t, receiverGuidePath), "| Rule | Checks |\n|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	var documentedNames []string
	for row := range strings.Lines(table) {
		_, names, _ := strings.Cut(row, " | ")
		documentedNames = append(documentedNames, strings.Split(strings.Trim(names, "`| \n"), "`, `")...)
	}
	slices.Sort(checkNames)
	slices.Sort(documentedNames)
	if diff := cmp.Diff(checkNames, documentedNames); diff != "" {
		t.Errorf("the checks (-) and the guide's rules (+) differ:\n%s", diff)
	}
}

func TestGuides_DocumentKeyRotationAndGRPC(t *testing.T) {
	for page, expected := range map[string]string{
		receiverGuidePath:                          "Google rotates its signing keys",
		"../templates/guides/sandbox-reference.md": "Only gRPC works",
	} {
		if !strings.Contains(readFile(t, page), expected) {
			t.Errorf("%s doesn't contain %q", page, expected)
		}
	}
}

func TestAccExampleInReceiverGuide(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunner(env, env.NewWorkspace(""), receiverGuidePath)
	r.WriteConfig(r.getCodeBlocks("Subscribe it", "hcl"))
	r.runSection("Subscribe it", 0)
	if status := env.GetOnlySubscription().Status; status != "active" {
		t.Errorf("the subscription is %s", status)
	}
}
