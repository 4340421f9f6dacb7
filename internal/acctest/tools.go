package acctest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// FindRepositoryRoot returns the repository's root directory.
var FindRepositoryRoot = sync.OnceValues(func() (string, error) {
	goModPath, err := exec.Command("go", "env", "GOMOD").Output() //nolint:noctx // All tests share the result, and the command exits immediately.
	return filepath.Dir(strings.TrimSpace(string(goModPath))), err
})

// fetchMutex serializes downloads into the tools directory.
var fetchMutex sync.Mutex

// FetchTool returns the path of the tool pinned by the Makefile variable variableName, such as RESTAPI. It downloads the tool
// if necessary, and fails the test on error.
func FetchTool(t *testing.T, variableName string) string {
	t.Helper()
	requireCLI(t)
	return Must(fetchTool(variableName))(t)
}

func fetchTool(variableName string) (string, error) {
	root, err := FindRepositoryRoot()
	if err != nil {
		return "", err
	}
	makefile, err := os.ReadFile(filepath.Join(root, "Makefile"))
	if err != nil {
		return "", err
	}
	versionMatch := regexp.MustCompile(`(?m)^` + variableName + ` *= (\S+)$`).FindSubmatch(makefile)
	if versionMatch == nil {
		return "", fmt.Errorf("the Makefile doesn't set %s", variableName)
	}
	fetchMutex.Lock()
	defer fetchMutex.Unlock()
	var stderr bytes.Buffer
	fetchCommand := exec.Command(filepath.Join(root, "scripts", "tool.sh"), string(versionMatch[1])) //nolint:noctx // The download is shared, so it must outlive the calling test.
	fetchCommand.Stderr = &stderr
	path, err := fetchCommand.Output()
	if err != nil {
		return "", fmt.Errorf("can't fetch %s: %w\n%s", versionMatch[1], err, &stderr)
	}
	return strings.TrimSpace(string(path)), nil
}

var addRestapiProvider = sync.OnceValue(func() error {
	binaryPath, err := fetchTool("RESTAPI")
	if err != nil {
		return err
	}
	_, version, _ := strings.Cut(filepath.Base(binaryPath), "_v")
	return toolchain.mirror.AddProviderVersion("mastercard/restapi", version, binaryPath)
})

// UseRestapiProvider adds the mastercard/restapi provider to the mirror, so that workspaces can install it.
func UseRestapiProvider(t *testing.T) {
	t.Helper()
	requireCLI(t)
	RequireNoError(t, addRestapiProvider())
}
