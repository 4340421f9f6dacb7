package e2e_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The model test uses a fixed seed and few steps unless flags override them; see CONTRIBUTING.md.
func init() {
	for name, value := range map[string]string{"rapid.seed": "2027", "rapid.checks": "4", "rapid.steps": "16", "rapid.nofailfile": "true", "rapid.shrinktime": "0s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

const slotCount = 3

// drawSettings draws settings with destinations unique to each slot, so that only a fault can cause a duplicate.
func drawSettings(t *rapid.T, slotIndex int) webhook.Settings {
	pathSuffix := fmt.Sprint("/", slotIndex)
	settings := rapid.SampledFrom([]webhook.Settings{
		{URL: acctest.ReceiverURL + pathSuffix}, {URL: acctest.SecondReceiverURL + pathSuffix}, {URL: acctest.ReceiverURL + pathSuffix, Audience: "herd"}, newIndexedPullSettings(slotIndex),
	}).Draw(t, "target")
	settings.EventTypes = rapid.SampledFrom([][]string{{acctest.CalvingEventType}, {acctest.AnimalEventType}, {acctest.CalvingEventType, acctest.AnimalEventType}}).Draw(t, "types")
	settings.Enabled = rapid.IntRange(0, 3).Draw(t, "enabled") < 3
	return settings.NormalizeFields()
}

func formatResourceAddress(name string) string { return "moonitoring_webhook_subscription." + name }

// resourceBlock is one moonitoring_webhook_subscription block of the configuration.
type resourceBlock struct {
	name                 string
	settings             webhook.Settings
	createsBeforeDestroy bool
}

// stateMachine holds the configuration and the server that random steps modify.
type stateMachine struct {
	env             *acctest.Env
	workspace       *acctest.Workspace
	resourcesBySlot map[int]resourceBlock
	// errorOutput accumulates the output of failed applies.
	errorOutput string
	// applyOutput accumulates the standard output of all applies, including warnings.
	applyOutput                    cli.Result
	externalEditCount, renameCount int
	// isForced is set while force_destroy is enabled.
	isForced         bool
	allowsDuplicates bool
}

func TestAccModel_ConvergesWithoutLossOrDuplicates(t *testing.T) {
	t.Parallel()
	if os.Getenv("TF_ACC") == "" {
		t.Skip("acceptance tests need TF_ACC=1; run `make testacc`")
	}
	rapid.Check(t, func(rt *rapid.T) {
		env := acctest.NewEnv(t)
		defer env.Sandbox.Close()
		m := &stateMachine{env: env, workspace: env.NewWorkspace(""), resourcesBySlot: map[int]resourceBlock{}}
		m.editConfig(rt)
		m.runApply(rt)
		rt.Repeat(map[string]func(*rapid.T){
			"":             m.checkInvariants,
			"faulty apply": m.editAndApplyUnderFaults,
			"killed apply": m.editAndKillApply,
			"destroy":      func(t *rapid.T) { m.applyWithBacklog(t, "-destroy") },
			"replace":      m.replaceResource,
			"taint":        m.taintResourceAndApply,
			"rename":       m.renameResource,
			"shift":        m.shiftIndexes,
			"collide":      m.createDuplicate,
			"outside edit": m.editSubscriptionExternally,
			"clean apply":  m.checkConvergence,
		})
		m.checkConvergence(rt)
	})
}

func (m *stateMachine) editConfig(t *rapid.T) {
	for slotIndex := range slotCount {
		switch rapid.IntRange(0, 4).Draw(t, "edit") {
		case 0, 1, 2:
			name := cmp.Or(m.resourcesBySlot[slotIndex].name, fmt.Sprint("s", slotIndex))
			m.resourcesBySlot[slotIndex] = resourceBlock{name, drawSettings(t, slotIndex), rapid.IntRange(0, 2).Draw(t, "create first") == 2}
		case 4:
			delete(m.resourcesBySlot, slotIndex)
		}
	}
}

func (m *stateMachine) writeConfig() {
	var config strings.Builder
	for _, r := range m.resourcesBySlot {
		config.WriteString(r.formatHCL(m.allowsDuplicates))
	}
	m.workspace.WriteConfig(config.String())
}

// drawSlots returns drawCount random slot indexes that have a resource, or skips the step if there are too few.
func (m *stateMachine) drawSlots(t *rapid.T, drawCount int) []int {
	if len(m.resourcesBySlot) < drawCount {
		t.Skip("too few resources")
	}
	return rapid.Permutation(slices.Sorted(maps.Keys(m.resourcesBySlot))).Draw(t, "slots")[:drawCount]
}

// applyAndRevertChange applies a configuration change, and then reverts it.
func (m *stateMachine) applyAndRevertChange(t *rapid.T, changeConfig func(), args ...string) {
	originalConfig := maps.Clone(m.resourcesBySlot)
	changeConfig()
	m.runApply(t, args...)
	m.resourcesBySlot = originalConfig
}

func (m *stateMachine) renameResource(t *rapid.T) {
	slotIndex := m.drawSlots(t, 1)[0]
	m.renameCount++
	m.applyAndRevertChange(t, func() {
		m.resourcesBySlot[slotIndex] = resourceBlock{fmt.Sprint("renamed", m.renameCount), m.resourcesBySlot[slotIndex].settings, false}
	})
}

// shiftIndexes inserts an element at index 0 of a counted list, so each resource's settings move to the next index.
func (m *stateMachine) shiftIndexes(t *rapid.T) {
	slotPair := m.drawSlots(t, 2)
	firstResource, secondResource := m.resourcesBySlot[slotPair[0]], m.resourcesBySlot[slotPair[1]]
	m.renameCount++
	m.applyAndRevertChange(t, func() {
		m.resourcesBySlot[slotCount] = resourceBlock{fmt.Sprint("last", m.renameCount), secondResource.settings, false}
		firstResource.settings, secondResource.settings = drawSettings(t, 100+m.renameCount), firstResource.settings
		m.resourcesBySlot[slotPair[0]], m.resourcesBySlot[slotPair[1]] = firstResource, secondResource
	})
}

func (m *stateMachine) createDuplicate(t *rapid.T) {
	slotPair := m.drawSlots(t, 2)
	m.applyAndRevertChange(t, func() {
		m.resourcesBySlot[slotPair[0]] = resourceBlock{m.resourcesBySlot[slotPair[0]].name, m.resourcesBySlot[slotPair[1]].settings, false}
	})
}

// replaceResource applies with -replace on a random resource, with either identical event types or one additional type.
func (m *stateMachine) replaceResource(t *rapid.T) {
	slotIndex := m.drawSlots(t, 1)[0]
	replacedResource := m.resourcesBySlot[slotIndex]
	if rapid.IntRange(0, 2).Draw(t, "identical") < 2 {
		replacedResource.settings.EventTypes = webhook.NormalizeEventTypes(append(slices.Clone(replacedResource.settings.EventTypes), acctest.DataIssueEventType))
	}
	m.resourcesBySlot[slotIndex] = replacedResource
	m.applyWithBacklog(t, "-replace="+formatResourceAddress(replacedResource.name))
}

func (m *stateMachine) runApply(t *rapid.T, args ...string) cli.Result {
	findLosses := m.prepareMonitoredApply(slices.Contains(args, "-destroy"))
	result, err := m.workspace.RunSubcommand(t.Context(), "apply", append([]string{"-auto-approve"}, args...)...)
	if err != nil || result.OutputContains("bug in the provider") || result.OutputContains("crashed") {
		t.Fatalf("%v\n%s", err, result.GetCombinedOutput())
	}
	m.errorOutput += result.Stderr
	m.applyOutput.Stdout += result.Stdout
	if losses := findLosses(); len(losses) > 0 {
		t.Fatalf("without force: %s\n%s", strings.Join(losses, "; "), result.GetCombinedOutput())
	}
	return result
}

// prepareMonitoredApply writes the configuration, and starts a lossDetector for one apply. Call it after injecting other faults.
func (m *stateMachine) prepareMonitoredApply(isDestroy bool) (findLosses func() []string) {
	m.writeConfig()
	var expected []webhook.Settings
	for _, r := range m.resourcesBySlot {
		expected = append(expected, r.settings)
	}
	if isDestroy {
		expected = nil
	}
	detector := startLossDetector(m.env, expected, m.workspace.ReadSubscriptionIDs())
	return func() []string {
		m.env.Faults.Reset()
		if losses := detector.findLosses(); !m.isForced {
			return losses
		}
		return nil
	}
}

func (m *stateMachine) editAndApplyUnderFaults(t *rapid.T) {
	m.editConfig(t)
	// Set MOONITORING_MAX_RETRIES to 0 or 1, so that faults abort operations before they complete.
	m.workspace.Setenv("MOONITORING_MAX_RETRIES", fmt.Sprint(rapid.IntRange(0, 1).Draw(t, "retries")))
	defer m.workspace.Setenv("MOONITORING_MAX_RETRIES", "")
	m.env.Faults.InjectPersistentFault(fault.WriteRequest, fault.FailRandomRequests(rapid.Uint64().Draw(t, "seed"), 0.3))
	m.env.Faults.InjectPersistentFault(fault.GetRequest+"|"+fault.FailedDeliveriesRequest, fault.FailRandomRequests(rapid.Uint64().Draw(t, "seed"), 0.05))
	m.runApply(t)
}

// editAndKillApply kills the apply after a create commits, and reruns it. The rerun must report the untracked subscription.
func (m *stateMachine) editAndKillApply(t *rapid.T) {
	m.editConfig(t)
	findLosses := m.prepareMonitoredApply(false)
	statePath := filepath.Join(m.workspace.Dir, "terraform.tfstate")
	stateBackup, _ := os.ReadFile(statePath)
	m.applyOutput.Stdout += signalGroupOnRequest(m.env, m.workspace, fault.CreateRequest, syscall.SIGKILL).Stdout
	if losses := findLosses(); len(losses) > 0 {
		t.Fatalf("in a killed apply: %s", strings.Join(losses, "; "))
	}
	// The CLI rewrites local state in place, so the kill may have truncated the file. Restore the backup in that case.
	if currentState, _ := os.ReadFile(statePath); !json.Valid(currentState) {
		m.workspace.WriteFile("terraform.tfstate", string(stateBackup))
	}
	_ = os.Remove(filepath.Join(m.workspace.Dir, ".terraform.tfstate.lock.info"))
	rerunResult := m.runApply(t)
	m.errorOutput += rerunResult.Stdout
}

// applyWithBacklog randomly creates a backlog and then runs apply. The backlog consists of failed, held or unread events,
// depending on each subscription's kind and status.
func (m *stateMachine) applyWithBacklog(t *rapid.T, args ...string) {
	switch rapid.IntRange(0, 3).Draw(t, "events") {
	case 3:
		m.env.FailDeliveries(acctest.CalvingEventType, 2)
		m.env.FailDeliveries(acctest.AnimalEventType, 2)
	case 2:
		m.env.SimulateOutage()
		m.env.AdvanceClock(time.Hour)
	}
	m.runApply(t, args...)
}

func (m *stateMachine) taintResourceAndApply(t *rapid.T) {
	_, _ = m.workspace.RunSubcommand(t.Context(), "taint", formatResourceAddress(m.resourcesBySlot[m.drawSlots(t, 1)[0]].name))
	m.applyWithBacklog(t)
}

func (r resourceBlock) formatHCL(allowsDuplicate bool) string {
	s := r.settings
	lines := []string{fmt.Sprintf(`event_types = ["%s"]`, strings.Join(s.EventTypes, `", "`)), fmt.Sprintf("enabled = %t", s.Enabled)}
	for name, value := range map[string]string{"url": s.URL, "audience": s.Audience, "service_account": s.ServiceAccount} {
		if value != "" {
			lines = append(lines, formatStringArgument(name, value))
		}
	}
	if allowsDuplicate {
		lines = append(lines, "allow_duplicate = true")
	}
	return formatNamedSubscription(r.name, append(lines, fmt.Sprintf("lifecycle { create_before_destroy = %t }", r.createsBeforeDestroy))...)
}

func (m *stateMachine) editSubscriptionExternally(t *rapid.T) {
	subscriptions := m.env.ListSubscriptions()
	if len(subscriptions) == 0 {
		return
	}
	target := subscriptions[rapid.IntRange(0, len(subscriptions)-1).Draw(t, "subscription index")]
	// Use a slot index above slotCount, so that the destination differs from every resource and every other external edit.
	m.externalEditCount++
	switch settings := drawSettings(t, slotCount+m.externalEditCount); {
	case settings.GetKind() != target.Kind:
		m.env.DeleteSubscription(target)
	case !settings.Enabled:
		m.env.DisableSubscription(target)
	case settings.NeedsPatch(target):
		m.env.EditSubscription(target, func(s *webhook.Settings) { *s = settings })
	}
}

func (m *stateMachine) checkInvariants(t *rapid.T) {
	managedIDs, idsByFingerprint := m.workspace.ReadSubscriptionIDs(), map[string]string{}
	for _, s := range m.env.ListSubscriptions() {
		if !slices.Contains(managedIDs, s.ID) && !strings.Contains(m.errorOutput, s.ID) {
			t.Fatalf("subscription %s is neither in state nor in the error output:\n%s", s.ID, m.errorOutput)
		}
		fingerprint := webhook.ExtractSettings(s).ComputeFingerprint()
		if duplicateID := idsByFingerprint[fingerprint]; duplicateID != "" && !m.hasEditWarning(s.ID, duplicateID) && !m.hasEditWarning(duplicateID, s.ID) {
			t.Fatalf("subscriptions %s and %s are identical:\n%s", duplicateID, s.ID, m.errorOutput)
		}
		idsByFingerprint[fingerprint] = s.ID
	}
}

// hasEditWarning reports whether an apply warned that editedID duplicates unmanagedID, which isn't in state. No other duplicate
// is allowed with only a warning.
func (m *stateMachine) hasEditWarning(editedID, unmanagedID string) bool {
	return !slices.Contains(m.workspace.ReadSubscriptionIDs(), unmanagedID) && m.applyOutput.OutputContains("This edit makes subscription "+editedID+" identical to subscription "+unmanagedID)
}

func (m *stateMachine) setForceDestroy(isForced bool) {
	m.isForced = isForced
	m.workspace.Setenv("MOONITORING_FORCE_DESTROY", fmt.Sprint(isForced))
}

// checkConvergence deletes the untracked subscriptions that errors reported, forces blocked deletes, and requires the
// apply to converge.
func (m *stateMachine) checkConvergence(t *rapid.T) {
	managedIDs := m.workspace.ReadSubscriptionIDs()
	for _, s := range m.env.ListSubscriptions() {
		if !slices.Contains(managedIDs, s.ID) {
			m.env.DeleteSubscription(s)
		}
	}
	// Disable create_before_destroy, which fails for a forced replacement by an identical subscription.
	for slotIndex, r := range m.resourcesBySlot {
		m.resourcesBySlot[slotIndex] = resourceBlock{r.name, r.settings, false}
	}
	m.setForceDestroy(true)
	applyResult := m.runApply(t)
	// A forced create is rejected if it runs before its duplicate is deleted. Retry with allow_duplicate, as the error
	// suggests.
	if applyResult.ExitCode != 0 && applyResult.OutputContains("is identical to") && applyResult.OutputContains("set allow_duplicate = true") {
		m.allowsDuplicates = true
		defer func() { m.allowsDuplicates = false }()
		applyResult = m.runApply(t)
	}
	m.setForceDestroy(false)
	planResult, err := m.workspace.RunSubcommand(t.Context(), "plan", "-detailed-exitcode")
	if err != nil || applyResult.ExitCode != 0 || planResult.ExitCode != 0 {
		t.Fatalf("apply or plan failed without injected faults: %v\n%s\n%s", err, applyResult.GetCombinedOutput(), planResult.GetCombinedOutput())
	}
	var actual, expected []string
	for _, s := range m.env.ListSubscriptions() {
		actual = append(actual, fmt.Sprint(webhook.ExtractSettings(s), s.Status))
	}
	for _, r := range m.resourcesBySlot {
		expected = append(expected, fmt.Sprint(r.settings, r.settings.GetDesiredStatus()))
	}
	if !slices.Equal(sortStrings(actual), sortStrings(expected)) {
		t.Fatalf("the server has\n%v\nexpected\n%v", actual, expected)
	}
}
