package doctest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rendering "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
)

const repositoryURL = "https://github.com/moonitoring/terraform-provider-moonitoring"

// registryDirectories lists the directories whose pages both registries publish under their file names. Neither registry does
// so for index.md, and the OpenTofu registry has no pages for actions or list resources.
var registryDirectories = []string{"docs/guides", "docs/resources", "docs/data-sources"}

func TestLinks_Resolve(t *testing.T) {
	fileSystem := os.DirFS("..")
	linkCount := 0
	for _, name := range listMarkdownFiles(t, "templates") {
		for _, link := range acctest.Must(readMarkdown(fileSystem, name))(t).links {
			linkCount++
			if err := checkLink(fileSystem, name, link); err != nil {
				t.Errorf("%s: %s: %v", name, link, err)
			}
		}
	}
	if linkCount == 0 {
		t.Error("no link was found")
	}
}

func TestLinkRules(t *testing.T) {
	page := &fstest.MapFile{Data: []byte("## 2. Set `max_retries`, [now](#x)\n# Twice\n# Twice\n<a id=\"nested--a\"></a>\n\n```\n# Comment\n```\n")}
	const indexPath, guidePath, readmePath = "docs/index.md", "docs/guides/a.md", "README.md"
	fileSystem := fstest.MapFS{indexPath: page, guidePath: page, readmePath: page, "docs/actions/b.md": page, "examples/main.go": {}}
	for _, testCase := range []struct{ pagePath, link, expected string }{
		{guidePath, "a.md#2-set-max_retries-now", ""},
		{guidePath, "#twice-1", ""},
		{indexPath, "#nested--a", ""},
		{indexPath, repositoryURL + "/blob/main/docs/guides/a.md#twice", ""},
		{guidePath, repositoryURL + "/tree/main/examples", ""},
		{guidePath, repositoryURL + "/issues", ""},
		{guidePath, "https://example.com/a.md", ""},
		{readmePath, "examples", ""},
		{readmePath, "docs/index.md", ""},
		{indexPath, "guides/a.md", "on a registry"},
		{guidePath, "../index.md", "on a registry"},
		{guidePath, "../actions/b.md", "on a registry"},
		{guidePath, "../../examples", "on a registry"},
		{guidePath, "/docs/guides/a.md", "starts with a slash"},
		{guidePath, "b.md", "does not exist"},
		{guidePath, repositoryURL + "/blob/main/gone.md", "does not exist"},
		{guidePath, repositoryURL + "/blob/main/examples", "/tree/main/examples"},
		{guidePath, repositoryURL + "/blob/v1/README.md", "branch main"},
		{guidePath, "#comment", "no anchor"},
		{readmePath, "examples#twice", "no anchor"},
		{indexPath, repositoryURL + "/blob/main/README.md#twice-2", "no anchor"},
	} {
		err := checkLink(fileSystem, testCase.pagePath, testCase.link)
		if (err == nil) != (testCase.expected == "") || !strings.Contains(fmt.Sprint(err), testCase.expected) {
			t.Errorf("%s in %s: error = %v, expected %q", testCase.link, testCase.pagePath, err, testCase.expected)
		}
	}
}

func TestReadMarkdown_FindsAllLinkSyntaxes(t *testing.T) {
	fileSystem := fstest.MapFS{"a.md": {Data: []byte("[a](1) ![b](2) [c][d] https://example.com/4 <a href=\"5\">e</a> `[code](no)`\n\n| x |\n|---|\n| [f](6) |\n\n[d]: 3\n")}}
	actual := acctest.Must(readMarkdown(fileSystem, "a.md"))(t).links
	if expected := []string{"1", "2", "3", "https://example.com/4", "5", "6"}; !slices.Equal(actual, expected) {
		t.Errorf("links = %q, expected %q", actual, expected)
	}
}

// checkLink validates a link on a page. External links aren't checked.
func checkLink(fileSystem fs.FS, pagePath, link string) error {
	linkURL, err := url.Parse(link)
	if err != nil {
		return err
	}
	targetPath, urlType := pagePath, ""
	switch {
	case strings.HasPrefix(link, repositoryURL+"/blob/"), strings.HasPrefix(link, repositoryURL+"/tree/"):
		pathSegments := strings.Split(linkURL.Path, "/") // "", owner, name, view, branch, path...
		if pathSegments[4] != "main" {
			return errors.New("only the branch main can be checked")
		}
		urlType, targetPath = pathSegments[3], path.Clean(path.Join(pathSegments[5:]...))
	case linkURL.Scheme != "":
		return nil
	case path.IsAbs(linkURL.Path):
		return errors.New("it starts with a slash, which each site resolves differently")
	case linkURL.Path != "":
		targetPath = path.Join(path.Dir(pagePath), linkURL.Path)
	}

	info, err := fs.Stat(fileSystem, targetPath)
	if err != nil {
		return fmt.Errorf("%s does not exist", targetPath)
	}
	expectedURLType := "blob"
	if info.IsDir() {
		expectedURLType = "tree"
	}
	absoluteURL := repositoryURL + "/" + expectedURLType + "/main/" + targetPath
	isRelative := urlType == "" && linkURL.Path != ""
	switch {
	case isRelative && isBrokenOnRegistry(pagePath, targetPath):
		return fmt.Errorf("it breaks on a registry: write %s in the template", absoluteURL)
	case urlType != "" && urlType != expectedURLType:
		return fmt.Errorf("write %s", absoluteURL)
	case linkURL.Fragment == "":
		return nil
	}
	linkedPage, err := readMarkdown(fileSystem, targetPath)
	if err != nil || !linkedPage.anchors[linkURL.Fragment] {
		return fmt.Errorf("%s has no anchor #%s", targetPath, linkURL.Fragment)
	}
	return nil
}

func isBrokenOnRegistry(pagePath, targetPath string) bool {
	if !strings.HasPrefix(pagePath, "docs/") {
		return false
	}
	return pagePath == "docs/index.md" || !slices.Contains(registryDirectories, path.Dir(targetPath))
}

type markdownPage struct {
	links   []string
	anchors map[string]bool
}

// readMarkdown renders the file name to HTML and extracts its links and anchors, including those written as raw HTML.
func readMarkdown(fileSystem fs.FS, name string) (markdownPage, error) {
	page := markdownPage{anchors: map[string]bool{}}
	source, err := fs.ReadFile(fileSystem, name)
	if err != nil {
		return page, err
	}
	var renderedHTML bytes.Buffer
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(rendering.WithUnsafe()))
	if err := renderer.Convert(source, &renderedHTML); err != nil {
		return page, err
	}
	document, err := html.Parse(&renderedHTML)
	if err != nil {
		return page, err
	}
	for node := range document.Descendants() {
		if node.Type == html.ElementNode && headingTagPattern.MatchString(node.Data) {
			page.addHeading(node)
		}
		for _, attribute := range node.Attr {
			switch attribute.Key {
			case "href", "src":
				page.links = append(page.links, attribute.Val)
			case "id":
				page.anchors[attribute.Val] = true
			}
		}
	}
	return page, nil
}

var (
	headingTagPattern  = regexp.MustCompile(`^h[1-6]$`)
	punctuationPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

// addHeading adds the anchor of heading, using GitHub's slug algorithm. Goldmark's algorithm differs, for example for
// underscores.
func (m markdownPage) addHeading(heading *html.Node) {
	var title strings.Builder
	for node := range heading.Descendants() {
		if node.Type == html.TextNode {
			title.WriteString(strings.ToLower(node.Data))
		}
	}
	slug := strings.ReplaceAll(punctuationPattern.ReplaceAllString(title.String(), ""), " ", "-")
	anchor := slug
	for duplicateIndex := 1; m.anchors[anchor]; duplicateIndex++ {
		anchor = fmt.Sprintf("%s-%d", slug, duplicateIndex)
	}
	m.anchors[anchor] = true
}
