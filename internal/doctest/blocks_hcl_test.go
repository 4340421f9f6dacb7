package doctest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

// implicitDeclarations holds the declarations that any code block may reference.
const implicitDeclarations = `terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

resource "moonitoring_webhook_subscription" "herd" {
  url         = "https://inbox.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}
`

// pageConfig accumulates the configuration from a page's code blocks, in order.
type pageConfig struct {
	blocks             map[string]*hclwrite.Block
	latestSubscription *hclwrite.Block
}

// addCodeBlock merges code into the page's configuration, and returns the files to validate. A block replaces an earlier block of the
// same name. Top-level arguments are set on latestSubscription.
func (c *pageConfig) addCodeBlock(code string) (map[string]string, error) {
	file, diagnostics := hclwrite.ParseConfig([]byte(code), "block", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	files := map[string]string{}
	for name, argument := range file.Body().Attributes() {
		c.latestSubscription.Body().SetAttributeRaw(name, argument.Expr().BuildTokens(nil))
	}
	for _, block := range file.Body().Blocks() {
		source, name := string(block.BuildTokens(nil).Bytes())+"\n", strings.Join(append([]string{block.Type()}, block.Labels()...), ".")
		switch block.Type() {
		case "lifecycle", "timeouts":
			c.latestSubscription.Body().RemoveBlock(c.latestSubscription.Body().FirstMatchingBlock(block.Type(), nil))
			c.latestSubscription.Body().AppendBlock(block)
		case "list":
			files["main.tfquery.hcl"] += source
		case "run", "variables", "mock_provider", "override_data", "override_resource":
			files["main.tftest.hcl"] += source
		case "provider_installation":
			files["cli.tfrc"] += source
		case "removed":
			delete(c.blocks, "resource."+getArgumentText(block, "from"))
			fallthrough
		case "moved", "import":
			files["main.tf"] += source // removed, moved and import blocks are single-use, so they aren't stored in c.blocks.
		case "terraform":
			if providers := block.Body().FirstMatchingBlock("required_providers", nil); providers == nil {
				name += ".settings"
			} else if !strings.Contains(getArgumentText(providers, "moonitoring"), pinnedVersion) {
				return nil, fmt.Errorf("required_providers must pin moonitoring with %s", pinnedVersion)
			}
			c.blocks[name] = block
		case "locals":
			c.blocks[name+fmt.Sprint(slices.Sorted(maps.Keys(block.Body().Attributes())))] = block
		default:
			c.blocks[name+getArgumentText(block, "alias")] = block
			if strings.HasPrefix(name, "resource.moonitoring_webhook_subscription.") {
				c.latestSubscription = block
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.blocks)) {
		files["main.tf"] += string(c.blocks[name].BuildTokens(nil).Bytes()) + "\n"
	}
	return files, nil
}

func getArgumentText(block *hclwrite.Block, name string) string {
	if argument := block.Body().GetAttribute(name); argument != nil {
		return strings.TrimSpace(string(argument.Expr().BuildTokens(nil).Bytes()))
	}
	return ""
}

// validateBlocks returns an error for each block that fails `terraform validate`.
func validateBlocks(t *testing.T, w *acctest.Workspace, blocks []codeBlock) map[codeBlock]error {
	t.Helper()
	errorsByBlock, configsByPage := map[codeBlock]error{}, map[string]*pageConfig{}
	for _, block := range blocks {
		if configsByPage[block.pagePath] == nil {
			configsByPage[block.pagePath] = &pageConfig{blocks: map[string]*hclwrite.Block{}}
			acctest.Must(configsByPage[block.pagePath].addCodeBlock(implicitDeclarations))(t)
		}
		files, err := configsByPage[block.pagePath].addCodeBlock(block.code)
		if err == nil {
			err = validateFiles(t, w, files)
		}
		if err != nil {
			errorsByBlock[block] = err
		}
	}
	return errorsByBlock
}

func validateFiles(t *testing.T, w *acctest.Workspace, files map[string]string) error {
	t.Helper()
	validateCommand := w.NewCommand(t.Context(), w.BinaryPath, "validate", "-no-color")
	for name, content := range files {
		path := w.WriteFile(name, content)
		defer os.Remove(path)
		switch filepath.Ext(name) {
		case ".tfrc":
			validateCommand.Env = append(validateCommand.Env, "TF_CLI_CONFIG_FILE="+path)
		case ".hcl":
			validateCommand.Args = append(validateCommand.Args, "-query")
		}
	}
	// The CLI prints an error for an invalid CLI configuration file, but still exits with code 0.
	if output, err := validateCommand.CombinedOutput(); err != nil || strings.Contains(string(output), "Error: ") {
		return errors.Join(err, errors.New(string(output)))
	}
	return nil
}

const pinnedVersion = `version = "~> 0.1.0"`

func TestAccDocs_HCLIsValid(t *testing.T) {
	// Only the latest Terraform supports every feature in the documentation.
	acctest.RequireFeature(t, acctest.FeatureQuery)
	w := acctest.StartEnv(t).NewWorkspace("")
	w.WriteFile("versions.tf", "")
	for block, err := range validateBlocks(t, w, listDocumentationBlocks(t, hclLanguages...)) {
		t.Errorf("%s: %v", block, err)
	}

	var invalidBlocks []codeBlock
	for _, code := range []string{
		`event_type = ["calving.registered.v1"]`,
		`url = "http://inbox.example.com"`,
		`output "x" { value = var.undeclared }`,
		"provider_installation {\n  file_mirror {}\n}",
		"terraform {\n  required_providers {\n    moonitoring = { source = \"moonitoring/moonitoring\" }\n  }\n}",
	} {
		invalidBlocks = append(invalidBlocks, codeBlock{pagePath: code, code: code + "\n"})
	}
	errorsByBlock := validateBlocks(t, w, invalidBlocks)
	for _, invalidBlock := range invalidBlocks {
		if errorsByBlock[invalidBlock] == nil {
			t.Errorf("an invalid block passed validation:\n%s", invalidBlock.code)
		}
	}
}

func TestExamples_PinProviderVersion(t *testing.T) {
	for _, pattern := range []string{"*/*.tf", "*/*/*.tf", "*/*/*/*.tf"} {
		for _, path := range acctest.Must(filepath.Glob(pattern))(t) {
			if code := readFile(t, path); strings.Contains(code, `"moonitoring/moonitoring"`) && !strings.Contains(code, pinnedVersion) {
				t.Errorf("%s doesn't pin the provider with %s", path, pinnedVersion)
			}
		}
	}
}
