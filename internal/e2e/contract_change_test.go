package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
)

// contractReplacements holds (old, new) string pairs that cover each kind of rename that CONTRIBUTING.md documents as needing no Go
// change.
var contractReplacements = []string{
	"/webhooks/v1/organizations/{organization_id}", "/hooks/v2/tenants/{tenant}",
	"name: organization_id\n", "name: tenant\n",
	"/subscriptions:", "/receivers:",
	"/subscriptions/{id}", "/receivers/{id}",
	"/failed-deliveries", "/dead-letters",
	"/verify:", "/challenge:",
	"/redeliver:", "/replay:",
	"/oauth/v1/token:", "/auth/token:",
	"        url: {type: string}", "        target_url: {type: string, x-go-name: URL}",
	"        url:\n", "        target_url:\n          x-go-name: URL\n",
	"        redelivered_at: {", "        replayed_at: {x-go-name: RedeliveredAt, ",
	"        next_cursor: {", "        next_page_token: {x-go-name: NextCursor, ",
	"      name: cursor\n", "      name: page_token\n      x-go-name: Cursor\n",
}

func runGoCommand(t *testing.T, directory string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = directory
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// buildWithEditedContract regenerates a copy of api/webhooks/v1 with contractReplacements applied, and builds the provider and
// the sandbox with the generated files as an overlay.
func buildWithEditedContract(t *testing.T) (binDirectory string) {
	t.Helper()
	const contractPackage = "api/webhooks/v1"
	repositoryRoot, tempDirectory := acctest.Must(acctest.FindRepositoryRoot())(t), t.TempDir()
	acctest.RequireNoError(t, os.CopyFS(filepath.Join(tempDirectory, contractPackage), os.DirFS(filepath.Join(repositoryRoot, contractPackage))))
	for _, name := range []string{"go.mod", "go.sum", "tools"} {
		acctest.RequireNoError(t, os.Symlink(filepath.Join(repositoryRoot, name), filepath.Join(tempDirectory, name)))
	}
	contractPath := filepath.Join(tempDirectory, contractPackage, "openapi.yaml")
	contract := string(acctest.Must(os.ReadFile(contractPath))(t))
	for index := 0; index < len(contractReplacements); index += 2 {
		if !strings.Contains(contract, contractReplacements[index]) {
			t.Fatalf("the contract doesn't contain %q", contractReplacements[index])
		}
		contract = strings.ReplaceAll(contract, contractReplacements[index], contractReplacements[index+1])
	}
	acctest.RequireNoError(t, os.WriteFile(contractPath, []byte(contract), 0o600))
	runGoCommand(t, filepath.Join(tempDirectory, contractPackage), "generate")

	replacements := map[string]string{}
	for _, name := range []string{"types.gen.go", "operations.gen.go"} {
		replacements[filepath.Join(repositoryRoot, contractPackage, name)] = filepath.Join(tempDirectory, contractPackage, name)
	}
	overlayPath, binDirectory := filepath.Join(tempDirectory, "overlay.json"), filepath.Join(tempDirectory, "bin")
	acctest.RequireNoError(t, os.WriteFile(overlayPath, acctest.Must(json.Marshal(jsonObject{"Replace": replacements}))(t), 0o600))
	runGoCommand(t, repositoryRoot, "build", "-overlay", overlayPath, "-ldflags=-s -w", "-o", binDirectory+"/", ".", "./cmd/moonitoring-sandbox")
	return binDirectory
}

// recoveryScript is a format string whose arguments are the CLI and sandbox paths. The script causes 201 failed deliveries (two
// pages), and redelivers them.
const recoveryScript = `set -eu
%[1]q init
%[1]q apply -auto-approve
%[2]q inbox --status 503
%[2]q publish calving.registered.v1 --count 201 >/dev/null
%[2]q advance 1h
%[2]q inbox --status 200
mv redelivery.txt redelivery.tf
%[1]q apply -auto-approve
%[2]q advance 1m
%[2]q inbox >inbox.jsonl
%[1]q destroy -auto-approve
`

func TestAccContract_RenamedPathsAndFieldsNeedOnlyRegeneration(t *testing.T) {
	env := acctest.StartEnv(t)
	w := env.NewWorkspace(formatSubscription(formatStringArgument("url", acctest.InboxURL), calvingTypeArgument))
	binDirectory := buildWithEditedContract(t)
	w.Mirror = cli.Mirror(t.TempDir())
	acctest.RequireNoError(t, w.Mirror.AddProvider("moonitoring/moonitoring", filepath.Join(binDirectory, "terraform-provider-moonitoring")))
	for _, name := range []string{".terraform", ".terraform.lock.hcl"} {
		acctest.RequireNoError(t, os.RemoveAll(filepath.Join(w.Dir, name)))
	}
	w.WriteFile("redelivery.txt", formatRedelivery(subscriptionIDArgument, "max_per_second = 1000"))
	w.WriteFile("provider.tf", formatBlock(`provider "moonitoring"`, `drain_time = "0s"`))
	w.Setenv("TF_LOG_PROVIDER", "debug")
	w.Setenv("TF_LOG_PATH", "provider.log")

	sandboxPath := filepath.Join(binDirectory, "moonitoring-sandbox")
	w.WaitForExitCode(0, cli.StartCommand(w.NewCommand(t.Context(), sandboxPath, "run", "--minimal", "--", "sh", "-c", fmt.Sprintf(recoveryScript, w.BinaryPath, sandboxPath))))
	assertEqual(t, "redelivered events", strings.Count(w.ReadFile("inbox.jsonl"), "\n"), 201)
	log := w.ReadFile("provider.log")
	assertEqual(t, "the log has the new path, and the old one", []bool{strings.Contains(log, "/hooks/v2/tenants/"), strings.Contains(log, "/webhooks/v1/organizations/")}, []bool{true, false})
}
