package acctest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
)

// toolchain describes the CLI under test and the binaries built for the tests. RunTests sets it before any test runs.
var toolchain struct {
	binaryPath   string
	version      *version.Version
	isOpenTofu   bool
	binDirectory string
	mirror       cli.Mirror
	// templateDirectory is the result of init for a configuration that requires only this provider.
	templateDirectory string
}

// RunTests implements TestMain for a package with acceptance tests. If TF_ACC is set, it runs `make build`, so the tests use
// the release build of the provider and of the programs in cmd/.
func RunTests(m *testing.M) {
	// Unset all MOONITORING_* variables, so that an in-process provider can't read the developer's credentials.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "MOONITORING_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("MOONITORING_ENDPOINT", "http://127.0.0.1:1")
	_ = os.Setenv("PUBSUB_EMULATOR_HOST", "127.0.0.1:1")
	_ = os.Setenv("CHECKPOINT_DISABLE", "1")
	if os.Getenv("TF_ACC") == "" {
		m.Run()
		return
	}
	tempDirectory, err := os.MkdirTemp("", "moonitoring-acctest")
	if err == nil {
		defer os.RemoveAll(tempDirectory)
		err = prepareToolchain(tempDirectory)
	}
	if err != nil {
		panic(fmt.Sprintf("the acceptance tests can't start; run them with `make testacc`: %v", err))
	}
	m.Run()
}

func prepareToolchain(tempDirectory string) error {
	toolchain.binaryPath = os.Getenv("TF_ACC_TERRAFORM_PATH")
	output, err := exec.CommandContext(context.Background(), toolchain.binaryPath, "version", "-json").Output()
	if err != nil {
		return fmt.Errorf("TF_ACC_TERRAFORM_PATH: %w", err)
	}
	var versionOutput struct {
		Version *version.Version `json:"terraform_version"`
	}
	if err := json.Unmarshal(output, &versionOutput); err != nil {
		return err
	}
	toolchain.version, toolchain.isOpenTofu = versionOutput.Version, strings.HasPrefix(filepath.Base(toolchain.binaryPath), "tofu")
	if toolchain.isOpenTofu {
		_ = os.Setenv("TF_ACC_PROVIDER_HOST", "registry.opentofu.org")
		_ = os.Setenv("TF_ACC_PROVIDER_NAMESPACE", "hashicorp")
	}

	repositoryRoot, err := FindRepositoryRoot()
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(context.Background(), "make", "-C", repositoryRoot, "build").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	toolchain.binDirectory, toolchain.mirror = filepath.Join(repositoryRoot, "bin"), cli.Mirror(filepath.Join(tempDirectory, "mirror"))
	if err := toolchain.mirror.AddProvider("moonitoring/moonitoring", GetProgramPath("terraform-provider-moonitoring")); err != nil {
		return err
	}
	toolchain.templateDirectory = filepath.Join(tempDirectory, "template")
	template := &cli.Workspace{BinaryPath: toolchain.binaryPath, Dir: toolchain.templateDirectory, Mirror: toolchain.mirror}
	if err := errors.Join(os.Mkdir(template.Dir, 0o700), template.WriteTextFile("versions.tf", requiredProvidersBlock)); err != nil {
		return err
	}
	return runInit(context.Background(), template)
}

var lockFileHashesPattern = regexp.MustCompile(`(?s)hashes = \[.*?\]`)

// runInit runs init and removes the hashes from the lock file, so that later commands don't hash the provider binary.
func runInit(ctx context.Context, w *cli.Workspace) error {
	const lockFileName = ".terraform.lock.hcl"
	if result, err := w.RunSubcommand(ctx, "init"); err != nil || result.ExitCode != 0 {
		return errors.Join(err, fmt.Errorf("init exited with %d:\n%s", result.ExitCode, result.GetCombinedOutput()))
	}
	lockFile, err := os.ReadFile(filepath.Join(w.Dir, lockFileName))
	if err != nil {
		return err
	}
	return w.WriteTextFile(lockFileName, lockFileHashesPattern.ReplaceAllString(string(lockFile), ""))
}

// GetProgramPath returns the path of terraform-provider-moonitoring, moonitoring or moonitoring-sandbox.
func GetProgramPath(name string) string { return filepath.Join(toolchain.binDirectory, name) }

// Feature is an optional CLI capability, with the minimum Terraform and OpenTofu versions that support it.
type Feature struct {
	name, minTerraformVersion, minOpenTofuVersion string
}

// Optional CLI features. RequireFeature skips a test if the CLI doesn't support the feature.
var (
	FeatureIdentity        = Feature{"resource identity", "1.12", "1.12"}
	FeatureActions         = Feature{"actions", "1.14", ""}
	FeatureQuery           = Feature{"terraform query", "1.14", ""}
	FeatureEphemeral       = Feature{"ephemeral values", "1.10", "1.11"}
	FeatureTestCommand     = Feature{"the test command", "1.6", "1.6"}
	FeatureImportForEach   = Feature{"for_each in import blocks", "1.7", "1.7"}
	FeatureRemovedBlock    = Feature{"destroy = false in removed blocks", "1.7", "1.10"}
	FeatureMoveAcrossTypes = Feature{"moved blocks between resource types", "1.8", "1.10"}
	FeatureMockProvider    = Feature{"mock_provider", "1.7", "1.8"}
	FeatureMockFiles       = Feature{"mock data files", "1.7", ""}
)

// HasFeature reports whether the CLI under test supports feature.
func HasFeature(t *testing.T, feature Feature) bool {
	t.Helper()
	requireCLI(t)
	minVersion := feature.minTerraformVersion
	if toolchain.isOpenTofu {
		minVersion = feature.minOpenTofuVersion
	}
	return minVersion != "" && toolchain.version.GreaterThanOrEqual(version.Must(version.NewVersion(minVersion)))
}

// RequireFeature skips the test unless the CLI under test supports feature.
func RequireFeature(t *testing.T, feature Feature) {
	t.Helper()
	if !HasFeature(t, feature) {
		t.Skipf("%s %s lacks %s", filepath.Base(toolchain.binaryPath), toolchain.version, feature.name)
	}
}

func requireCLI(t *testing.T) {
	t.Helper()
	if toolchain.binaryPath == "" {
		t.Skip("acceptance tests need TF_ACC=1; run `make testacc`")
	}
}
