// Package doctest tests the manual and the examples.
package doctest

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
)

// TestMain sets the working directory to examples/, which the tests' paths are relative to.
func TestMain(m *testing.M) {
	if err := os.Chdir("../../examples"); err != nil {
		panic(err)
	}
	acctest.RunTests(m)
}

// pageRunner executes the commands of a Markdown page in a workspace.
type pageRunner struct {
	*acctest.Workspace
	t        *testing.T
	markdown string
}

// newScenarioRunner returns a pageRunner for a scenario's README, in a copy of its directory.
func newScenarioRunner(env *acctest.Env, name string) pageRunner {
	env.T.Helper()
	directory := filepath.Join("scenarios", name)
	return newPageRunner(env, env.NewWorkspaceFrom(directory), filepath.Join(directory, "README.md"))
}

func newPageRunner(env *acctest.Env, w *acctest.Workspace, pagePath string) pageRunner {
	t := env.T
	t.Helper()
	binDirectory := t.TempDir()
	for name, target := range map[string]string{"terraform": w.BinaryPath, "tofu": w.BinaryPath, "moonitoring": acctest.GetProgramPath("moonitoring"), "moonitoring-sandbox": acctest.GetProgramPath("moonitoring-sandbox")} {
		acctest.RequireNoError(t, os.Symlink(target, filepath.Join(binDirectory, name)))
	}
	w.Setenv("PATH", binDirectory+string(os.PathListSeparator)+os.Getenv("PATH"))
	// Bypass env.Endpoint: moonitoring-sandbox calls the control API, which the contract middleware would reject.
	w.Setenv("MOONITORING_ENDPOINT", env.Sandbox.Endpoint())
	w.Setenv("TF_CLI_ARGS", "-no-color")
	w.Setenv("TF_CLI_ARGS_apply", "-auto-approve")
	w.Setenv("TF_CLI_ARGS_destroy", "-auto-approve")
	return pageRunner{Workspace: w, t: t, markdown: readFile(t, pagePath)}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	return string(acctest.Must(os.ReadFile(path))(t))
}

// getCodeBlocks returns the code blocks of one language under a heading.
func (r pageRunner) getCodeBlocks(heading, language string) string {
	r.t.Helper()
	_, section, _ := strings.Cut(r.markdown, "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var code strings.Builder
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		code.WriteString(block[1])
	}
	if code.Len() == 0 {
		r.t.Fatalf("the page has no %s block under %q", language, heading)
	}
	return code.String()
}

// runSection runs the sh blocks under heading, stops at the first failing command, and requires exitCode.
func (r pageRunner) runSection(heading string, exitCode int) acctest.CommandOutcome {
	r.t.Helper()
	return r.runShellScript(r.getCodeBlocks(heading, "sh"), exitCode)
}

func (r pageRunner) runShellScript(script string, exitCode int) acctest.CommandOutcome {
	r.t.Helper()
	return r.WaitForExitCode(exitCode, cli.StartCommand(r.NewCommand(r.t.Context(), "sh", "-ec", script)))
}

func assertInboxCount(env *acctest.Env, expectedCount int) {
	env.T.Helper()
	items := acctest.Must(env.Control.ListInboxItems(env.T.Context()))(env.T)
	distinctEvents := map[string]bool{}
	for _, item := range items {
		distinctEvents[string(item.Event)] = true
	}
	if len(items) != expectedCount || len(distinctEvents) != expectedCount {
		env.T.Fatalf("the inbox has %d deliveries of %d events, expected %d events once each", len(items), len(distinctEvents), expectedCount)
	}
}

// listMarkdownFiles returns the paths of the repository's Markdown files and templates. docs is generated from
// templates, so callers pass one of the two as skippedDirectory.
func listMarkdownFiles(t *testing.T, skippedDirectory string) []string {
	t.Helper()
	skippedDirectories := []string{skippedDirectory, "dist", "node_modules", ".git", ".tools", ".terraform"}
	var names []string
	acctest.RequireNoError(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skippedDirectories, entry.Name()):
			return fs.SkipDir
		case path.Ext(strings.TrimSuffix(name, ".tmpl")) == ".md":
			names = append(names, name)
		}
		return nil
	}))
	return names
}
