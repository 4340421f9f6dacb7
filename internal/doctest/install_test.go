package doctest

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"text/template"

	"go.yaml.in/yaml/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
)

// newCleanInstallRunner runs the installation guide with an empty home directory, no CLI configuration and no registry
// access.
func newCleanInstallRunner(env *acctest.Env) (r pageRunner, homeDirectory string) {
	env.T.Helper()
	r, homeDirectory = newPageRunner(env, env.NewEmptyWorkspace(), "../templates/guides/installing.md"), env.T.TempDir()
	r.WriteConfig(r.getCodeBlocks("Installing", "hcl") + testconfig.FormatSubscription(testconfig.URLArgument, testconfig.CalvingTypeArgument))
	r.Setenv("HOME", homeDirectory)
	r.Setenv("TF_CLI_CONFIG_FILE", "")
	r.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	return r, homeDirectory
}

// buildReleaseZip archives the provider binary with the file names from .goreleaser.yml, which is much faster than `make dist`.
func buildReleaseZip(t *testing.T) (name, content string) {
	t.Helper()
	var releaseConfig struct {
		ProjectName string `yaml:"project_name"`
		Builds      []struct{ Binary string }
		Archives    []struct {
			Name string `yaml:"name_template"`
		}
	}
	acctest.RequireNoError(t, yaml.Unmarshal([]byte(readFile(t, "../.goreleaser.yml")), &releaseConfig))
	renderTemplate := func(templateText string) string {
		var renderedText strings.Builder
		values := map[string]string{"ProjectName": releaseConfig.ProjectName, "Version": "0.1.0", "Os": runtime.GOOS, "Arch": runtime.GOARCH}
		acctest.RequireNoError(t, template.Must(template.New("").Parse(templateText)).Execute(&renderedText, values))
		return renderedText.String()
	}
	var zipBuffer bytes.Buffer
	archive, header := zip.NewWriter(&zipBuffer), &zip.FileHeader{Name: renderTemplate(releaseConfig.Builds[0].Binary)}
	header.SetMode(0o755)
	acctest.Must(acctest.Must(archive.CreateHeader(header))(t).Write([]byte(readFile(t, acctest.GetProgramPath("terraform-provider-moonitoring")))))(t)
	acctest.RequireNoError(t, archive.Close())
	return renderTemplate(releaseConfig.Archives[0].Name) + ".zip", zipBuffer.String()
}

func TestAccInstallFromRelease(t *testing.T) {
	r, _ := newCleanInstallRunner(acctest.StartEnv(t))
	r.WriteFile(buildReleaseZip(t))
	commands := r.getCodeBlocks("From a release", "sh")
	if filepath.Base(r.BinaryPath) == "tofu" {
		commands = strings.ReplaceAll(commands, "registry.terraform.io", "registry.opentofu.org")
	}
	r.runShellScript(commands, 0)
	r.RunApply().AssertOutputContains("1 added")
}

func TestAccInstallFromSource(t *testing.T) {
	r, homeDirectory := newCleanInstallRunner(acctest.StartEnv(t))
	scriptPath := acctest.Must(filepath.Abs("../scripts/install.sh"))(t)
	runInstallScript := func() string {
		return r.runShellScript("'"+scriptPath+"' '"+acctest.GetProgramPath("terraform-provider-moonitoring")+"' 0.1.0", 0).Stdout
	}

	pluginDirectory, _, _ := strings.Cut(strings.TrimPrefix(runInstallScript(), "Installed "), "/registry.terraform.io")
	legacyDirectory := filepath.Join(homeDirectory, ".terraform.d")
	if _, err := os.Stat(legacyDirectory); err == nil {
		t.Error("the installation created ~/.terraform.d, which hides OpenTofu's XDG configuration")
	}
	r.RunWithExitCode(0, "init")
	r.RunApply().AssertOutputContains("1 added")

	// The CLI configuration in the guide must resolve the provider from pluginDirectory.
	cliConfig := strings.Replace(r.getCodeBlocks("If `init` doesn't find the provider", "hcl"), "/home/me/.local/share/terraform/plugins", pluginDirectory, 1)
	r.Setenv("TF_CLI_CONFIG_FILE", r.WriteFile("cli.tfrc", cliConfig))
	r.runShellScript("rm -r .terraform .terraform.lock.hcl && terraform init", 0)

	// A provider in ~/.terraform.d takes precedence, so install.sh installs there if that directory exists.
	acctest.RequireNoError(t, os.MkdirAll(legacyDirectory, 0o755))
	if scriptOutput := runInstallScript(); !strings.Contains(scriptOutput, legacyDirectory) {
		t.Errorf("with %s present, the script printed:\n%s", legacyDirectory, scriptOutput)
	}
}
