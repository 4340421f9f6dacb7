package doctest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

// externalPrograms lists third-party programs, whose arguments aren't validated. Add each new program that the documentation
// uses.
var externalPrograms = strings.Fields(`. [ cat cd chmod cp curl cut echo exit gcloud git grep jq kill ls mkdir mv node npm paste printf
	pulumi python3 rm sed set sh sha256sum sleep tail tar terragrunt test trap true unset unzip wait`)

// shellChecker validates shell commands against --help output, the Makefile and the source tree.
type shellChecker struct {
	t         *testing.T
	workspace *acctest.Workspace
	// sourceByDirectory maps each directory to the concatenated text of its non-test Go files.
	sourceByDirectory map[string]string
	helpTextCache     map[string]string
}

func newShellChecker(t *testing.T) *shellChecker {
	t.Helper()
	c := &shellChecker{t: t, workspace: acctest.StartEnv(t).NewWorkspace(""), sourceByDirectory: map[string]string{}, helpTextCache: map[string]string{}}
	acctest.RequireNoError(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
			c.sourceByDirectory[path.Dir(name)] += readFile(t, "../"+name)
		}
		return err
	}))
	return c
}

var projectVariablePattern = regexp.MustCompile(`\bMOONITORING_[A-Z_]*[A-Z]\b`)

// checkScript validates each command in code, a shell script from the page at pagePath.
func (c *shellChecker) checkScript(pagePath, code string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return err
	}
	var errs []error
	for _, variable := range projectVariablePattern.FindAllString(code, -1) {
		if !c.isInSource(variable) {
			errs = append(errs, fmt.Errorf("no program reads %s", variable))
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if callExpression, ok := node.(*syntax.CallExpr); ok {
			var words []string
			for _, word := range callExpression.Args {
				words = append(words, unquoteWord(word.Parts))
			}
			errs = append(errs, c.checkCommand(pagePath, words))
		}
		return true
	})
	return errors.Join(errs...)
}

func (c *shellChecker) isInSource(variable string) bool {
	wordPattern := regexp.MustCompile(`\b` + variable + `\b`)
	for _, source := range c.sourceByDirectory {
		if strings.Contains(source, variable) && wordPattern.MatchString(source) {
			return true
		}
	}
	return false
}

// unquoteWord returns a word without its quotes, and with "$" instead of each expansion.
func unquoteWord(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(part.Value)
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquoteWord(part.Parts))
		default:
			word.WriteString("$")
		}
	}
	return word.String()
}

func (c *shellChecker) checkCommand(pagePath string, words []string) error {
	if len(words) == 0 {
		return nil
	}
	switch program, args := words[0], words[1:]; {
	case program == "exec" || program == "env" || strings.Contains(program, "="):
		return c.checkCommand(pagePath, args)
	case program == "sh" && len(args) > 1 && strings.HasSuffix(args[0], "c"):
		return c.checkScript(pagePath, args[1])
	case program == "terraform" || program == "tofu":
		return c.checkTerraform(args)
	case path.Base(program) == "moonitoring" || path.Base(program) == "moonitoring-sandbox":
		return c.checkProjectProgram(pagePath, path.Base(program), args)
	case program == "make":
		return c.checkMake(args)
	case program == "go" && len(args) > 0:
		return c.checkGoCommand(pagePath, args[0], args[1:])
	case slices.Contains(externalPrograms, program):
		return nil
	case c.sourceByDirectory[path.Join("examples", program)] != "":
		return c.checkGoFlags(path.Join("examples", program), args)
	case strings.Contains(program, "/"):
		_, err := c.resolvePath(pagePath, program)
		return err
	default:
		return fmt.Errorf("%s is an unknown program: see externalPrograms", program)
	}
}

// resolvePath resolves name relative to the directory of pagePath, and falls back to the repository root.
func (c *shellChecker) resolvePath(pagePath, name string) (string, error) {
	for _, candidatePath := range []string{path.Join(path.Dir(pagePath), name), path.Clean(name)} {
		if _, err := os.Stat(filepath.Join("..", candidatePath)); err == nil {
			return candidatePath, nil
		}
	}
	return "", fmt.Errorf("%s doesn't exist", name)
}

// getHelpText returns the cached --help output of program with args, or "" if the command fails.
func (c *shellChecker) getHelpText(program string, args ...string) string {
	key := fmt.Sprint(program, args)
	if _, isCached := c.helpTextCache[key]; !isCached {
		output, err := c.workspace.NewCommand(c.t.Context(), program, append(slices.Clone(args), "--help")...).Output()
		if c.helpTextCache[key] = string(output); err != nil {
			c.helpTextCache[key] = ""
		}
	}
	return c.helpTextCache[key]
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// checkFlagsDocumented returns an error unless text contains each flag in args. patternFormat converts a flag name to a regular
// expression.
func checkFlagsDocumented(text, patternFormat, program string, args []string) error {
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if isFlag(arg) && name != "help" && !regexp.MustCompile(fmt.Sprintf(patternFormat, regexp.QuoteMeta(name))).MatchString(text) {
			return fmt.Errorf("%s has no flag %s", program, arg)
		}
	}
	return nil
}

const helpFlagPatternFormat = `\s--?%s[^\w-]`

// findSubcommand returns the longest prefix of args that program's --help lists as a subcommand, and that subcommand's help
// text.
func (c *shellChecker) findSubcommand(program string, args []string) (subcommandWords []string, helpText string) {
	helpText = c.getHelpText(program)
	for _, word := range args {
		if !regexp.MustCompile(`(?m)^ {2,4}([a-z]+ )?`+regexp.QuoteMeta(word)+`( {2}| [<\[]|$)`).MatchString(helpText) || isFlag(word) {
			break
		}
		subcommandWords = append(subcommandWords, word)
		helpText = c.getHelpText(program, subcommandWords...)
	}
	return subcommandWords, helpText
}

func (c *shellChecker) checkTerraform(args []string) error {
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-chdir=") })
	subcommandWords, helpText := c.findSubcommand(c.workspace.BinaryPath, args)
	if len(subcommandWords) == 0 {
		return fmt.Errorf("terraform has no command %q", args)
	}
	if subcommandWords[0] == "apply" || subcommandWords[0] == "destroy" {
		// The help of apply and destroy refers to plan for most options. No help lists -invoke, which
		// TestAccExampleSnippets_Apply covers.
		helpText = c.getHelpText(c.workspace.BinaryPath, "apply") + c.getHelpText(c.workspace.BinaryPath, "plan") + " -invoke "
	}
	return checkFlagsDocumented(helpText, helpFlagPatternFormat, "terraform "+subcommandWords[0], args)
}

// checkProjectProgram checks the subcommand and flags of a program in cmd/, and the command after "--".
func (c *shellChecker) checkProjectProgram(pagePath, program string, args []string) error {
	var wrappedCommand []string
	if separatorIndex := slices.Index(args, "--"); separatorIndex >= 0 {
		args, wrappedCommand = args[:separatorIndex], args[separatorIndex+1:]
	}
	subcommandWords, helpText := c.findSubcommand(acctest.GetProgramPath(program), args)
	if len(subcommandWords) == 0 && len(args) > 0 && !isFlag(args[0]) {
		return fmt.Errorf("%s has no command %q", program, args[0])
	}
	return errors.Join(checkFlagsDocumented(helpText, helpFlagPatternFormat, program+" "+strings.Join(subcommandWords, " "), args), c.checkCommand(pagePath, wrappedCommand))
}

func (c *shellChecker) checkMake(args []string) error {
	makefile := readFile(c.t, "../Makefile")
	for _, arg := range args {
		variable, value, isVariable := strings.Cut(arg, "=")
		switch {
		case !isVariable && !strings.Contains(makefile, "\n"+arg+":"):
			return fmt.Errorf("the Makefile has no target %s", arg)
		case isVariable && !strings.Contains(makefile, variable+")"):
			return fmt.Errorf("the Makefile doesn't use %s", variable)
		case strings.HasSuffix(variable, "_FLAGS"):
			// A variable NAME_FLAGS holds the flags of the program in ./name, for example BENCH_FLAGS for ./bench.
			if err := c.checkGoFlags(strings.ToLower(strings.TrimSuffix(variable, "_FLAGS")), strings.Fields(value)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *shellChecker) checkGoCommand(pagePath, subcommand string, args []string) error {
	for i, arg := range args {
		if arg != "." && !strings.HasPrefix(arg, "./") && !strings.HasPrefix(arg, "../") {
			continue
		}
		directory, err := c.resolvePath(pagePath, strings.TrimSuffix(arg, "..."))
		switch {
		case err != nil:
			return err
		case subcommand == "run" && path.Dir(directory) == "cmd":
			return c.checkProjectProgram(pagePath, path.Base(directory), args[i+1:])
		case subcommand == "run":
			return c.checkGoFlags(directory, args[i+1:])
		}
	}
	return nil
}

// checkGoFlags searches the Go source in directory for each flag in args, which is faster than building the program.
func (c *shellChecker) checkGoFlags(directory string, args []string) error {
	return checkFlagsDocumented(c.sourceByDirectory[directory], `"%s"`, directory, args)
}

// workflow is the part of a GitHub Actions workflow that the tests use.
type workflow struct {
	Jobs map[string]struct {
		Env   map[string]string
		Steps []workflowStep
	}
}

type workflowStep struct {
	Uses, Run string
	With      map[string]any
}

var workflowExpressionPattern = regexp.MustCompile(`\$\{\{.*?\}\}`)

func TestAccDocs_CommandsExist(t *testing.T) {
	// Only the latest Terraform supports every command in the documentation.
	acctest.RequireFeature(t, acctest.FeatureQuery)
	c := newShellChecker(t)
	scripts := listDocumentationBlocks(t, shellLanguages...)
	for _, block := range listDocumentationBlocks(t, "yaml") {
		var parsedWorkflow workflow
		_ = yaml.Unmarshal([]byte(block.code), &parsedWorkflow) // YAML that isn't a workflow leaves Jobs empty.
		for _, job := range parsedWorkflow.Jobs {
			for name := range job.Env {
				scripts = append(scripts, codeBlock{pagePath: block.pagePath, lineNumber: block.lineNumber, code: name + "="})
			}
			for _, step := range job.Steps {
				scripts = append(scripts, codeBlock{pagePath: block.pagePath, lineNumber: block.lineNumber, code: workflowExpressionPattern.ReplaceAllString(step.Run, "x")})
			}
		}
	}
	for _, block := range scripts {
		if err := c.checkScript(block.pagePath, block.code); err != nil {
			t.Errorf("%s: %v", block, err)
		}
	}

	for _, invalidScript := range []string{
		"terraform aply",
		"exec terraform apply -auto-aprove",
		"terraform state rm -forced x",
		"moonitoring helth",
		"moonitoring-sandbox send calving.registered.v1",
		"moonitoring-sandbox publish calving.registered.v1 --number 2",
		"moonitoring-sandbox run -- sh -c 'echo $(terraform output -rawest id)'",
		"MOONITORING_ACCESS=x terraform plan",
		"make instal",
		"make bench BENCH_FLAGS='-laps 3'",
		"go run ./examples/receiver -audiences x",
		"go test ./internal/absent",
		"./absent.sh",
		"terrafrom plan",
		"echo 'unclosed",
	} {
		if c.checkScript("README.md", invalidScript) == nil {
			t.Errorf("an invalid script passed validation: %s", invalidScript)
		}
	}
}
