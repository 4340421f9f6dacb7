package doctest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"go.yaml.in/yaml/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

// The blocks_*_test.go files validate every documentation code block by language, so a new block needs no dedicated test.

type codeBlock struct {
	pagePath   string
	lineNumber int
	language   string
	code       string
}

func (b codeBlock) String() string { return fmt.Sprintf("%s:%d", b.pagePath, b.lineNumber) }

var (
	hclLanguages   = []string{"hcl", "terraform"}
	shellLanguages = []string{"sh", "shell"}
	// Blocks in these languages aren't executable: output, diagrams and data.
	displayLanguages = []string{"text", "mermaid", "csv", "http"}
)

// listDocumentationBlocks returns the code blocks of all Markdown files and templates, in the order of each page.
func listDocumentationBlocks(t *testing.T, languages ...string) []codeBlock {
	t.Helper()
	var blocks []codeBlock
	for _, name := range listMarkdownFiles(t, "docs") {
		blocks = append(blocks, parseCodeBlocks(name, []byte(readFile(t, "../"+name)))...)
	}
	if len(languages) > 0 {
		blocks = slices.DeleteFunc(blocks, func(b codeBlock) bool { return !slices.Contains(languages, b.language) })
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no code block in %v", languages)
	}
	return blocks
}

func parseCodeBlocks(pagePath string, source []byte) []codeBlock {
	var blocks []codeBlock
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, isEntering bool) (ast.WalkStatus, error) {
		fencedBlock, isFenced := node.(*ast.FencedCodeBlock)
		if isEntering && (isFenced || node.Kind() == ast.KindCodeBlock) && node.Lines().Len() > 0 {
			block := codeBlock{pagePath: pagePath, lineNumber: strings.Count(string(source[:node.Lines().At(0).Start]), "\n"), code: string(node.Lines().Value(source))}
			if isFenced {
				block.language = string(fencedBlock.Language(source))
			}
			blocks = append(blocks, block)
		}
		return ast.WalkContinue, nil
	})
	return blocks
}

func TestCodeBlocks_UseSupportedLanguage(t *testing.T) {
	for _, block := range listDocumentationBlocks(t) {
		var err error
		switch {
		case block.language == "json":
			for decoder := json.NewDecoder(strings.NewReader(block.code)); err == nil; {
				err = decoder.Decode(new(any))
			}
		case block.language == "tfvars":
			if _, diagnostics := hclsyntax.ParseConfig([]byte(block.code), "terraform.tfvars", hcl.InitialPos); diagnostics.HasErrors() {
				err = diagnostics
			}
		case block.language == "yaml":
			err = yaml.Unmarshal([]byte(block.code), new(any))
		case !slices.Contains(slices.Concat(hclLanguages, shellLanguages, displayLanguages), block.language):
			err = checkBlockInExamples(t, block)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			t.Errorf("%s: %v", block, err)
		}
	}
}

// checkBlockInExamples returns an error unless a file under examples/ contains block's code. The examples have their own tests.
func checkBlockInExamples(t *testing.T, block codeBlock) error {
	t.Helper()
	normalizeWhitespace := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	isInExample := false
	acctest.RequireNoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && path.Ext(name) != ".md" && block.language != "" {
			isInExample = isInExample || strings.Contains(normalizeWhitespace(readFile(t, name)), normalizeWhitespace(block.code))
		}
		return err
	}))
	if !isInExample {
		return fmt.Errorf("no test checks this block, whose language is %q: label it hcl, sh, json, yaml or text, or quote a file under examples/", block.language)
	}
	return nil
}
