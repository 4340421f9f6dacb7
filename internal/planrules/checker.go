// Package planrules implements the rules that compare a plan's resources with each other. It sends no request.
//
// Terraform plans resources in any order, and has no call for the end of a plan. Each change is therefore compared with the
// previously recorded changes, and the second change of a conflicting pair reports an order-independent message.
package planrules

import (
	"fmt"
	"sync"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// maxConflictErrors is the maximum number of conflict errors that a plan reports. A single error fails the plan.
const maxConflictErrors = 3

// Result holds the diagnostics for the resource that is being planned.
type Result struct {
	Warnings []diagnostic.Warning
	Errors   []error
}

// AppendResult appends the warnings and errors of otherResult to r.
func (r *Result) AppendResult(otherResult Result) {
	r.Warnings, r.Errors = append(r.Warnings, otherResult.Warnings...), append(r.Errors, otherResult.Errors...)
}

// Checker holds the rule state of one plan or one apply. The zero value is ready for concurrent use.
//
// An apply replans each create and update, and Terraform doesn't report which command is running. However, only a plan
// refreshes, and only an apply writes.
type Checker struct {
	mu            sync.Mutex
	hasWritten    bool
	refreshedRefs map[webhook.Ref]bool
	changesByRef  map[webhook.Ref]*Change
	handovers     handoverIndex
	duplicates    duplicateIndex

	// reportedErrors and reportedWarnings hold the key of each reported diagnostic.
	reportedErrors, reportedWarnings map[any]bool
	// conflictsByRef has an entry for both subscriptions of a conflict, because a conflict first detected at apply must block
	// both updates.
	conflictsByRef map[webhook.Ref]error
}

// acquireLock acquires mu, and allocates the maps on first use.
func (c *Checker) acquireLock() {
	c.mu.Lock()
	if c.changesByRef == nil {
		c.refreshedRefs, c.changesByRef, c.conflictsByRef = map[webhook.Ref]bool{}, map[webhook.Ref]*Change{}, map[webhook.Ref]error{}
		c.reportedErrors, c.reportedWarnings = map[any]bool{}, map[any]bool{}
		c.handovers, c.duplicates = newHandoverIndex(), newDuplicateIndex()
	}
}

// RecordRefresh records that this run is a plan, and that the Terraform state contains the subscription ref.
func (c *Checker) RecordRefresh(ref webhook.Ref) {
	c.acquireLock()
	defer c.mu.Unlock()
	c.refreshedRefs[ref] = true
}

// HasRefreshed reports whether RecordRefresh was called for ref. It is false in an apply, and in a plan with -refresh=false.
func (c *Checker) HasRefreshed(ref webhook.Ref) bool {
	c.acquireLock()
	defer c.mu.Unlock()
	return c.refreshedRefs[ref]
}

// RecordWrite disables the rules, because rejecting a change in a partially completed apply would cause event loss.
func (c *Checker) RecordWrite() {
	c.acquireLock()
	defer c.mu.Unlock()
	c.hasWritten = true
}

// HasWritten reports whether RecordWrite was called.
func (c *Checker) HasWritten() bool {
	c.acquireLock()
	defer c.mu.Unlock()
	return c.hasWritten
}

// GetConflict returns the error of a conflict that involves the subscription, or nil. After RecordWrite, the result is final.
func (c *Checker) GetConflict(ref webhook.Ref) error {
	c.acquireLock()
	defer c.mu.Unlock()
	return c.conflictsByRef[ref]
}

// CheckChange records change, and compares it with the previously recorded changes.
func (c *Checker) CheckChange(change Change) Result {
	c.acquireLock()
	defer c.mu.Unlock()
	var result Result
	if c.hasWritten {
		return result
	}
	if earlierChange := c.changesByRef[change.Ref]; earlierChange != nil {
		c.checkSharedID(&result, earlierChange, &change)
		return result
	}
	if !change.IsCreate() {
		c.changesByRef[change.Ref] = &change
	}
	c.checkDuplicates(&result, &change)
	if change.ChangesRouting() {
		c.checkHandovers(&result, &change)
	}
	return result
}

// checkSharedID compares two changes with the same Ref. Equal changes are accepted, because Pulumi plans a resource twice.
func (c *Checker) checkSharedID(result *Result, a, b *Change) {
	var conflictDescription string
	switch {
	case a.PlannedConfig == nil && b.PlannedConfig == nil:
		return
	case a.PlannedConfig == nil || b.PlannedConfig == nil:
		conflictDescription = "This plan destroys one of them, which would delete the subscription that the other keeps"
	case a.PlannedConfig.DuplicateKey() != b.PlannedConfig.DuplicateKey() || a.PlannedConfig.DesiredSettings.Enabled != b.PlannedConfig.DesiredSettings.Enabled:
		conflictDescription = "Their arguments differ, so each would overwrite those of the other"
	default:
		return
	}
	err := diagnostic.WithNextStep(fmt.Errorf("two resources in this state have subscription %s. %s", a.Ref.ID, conflictDescription),
		"Remove the import block. If the import was already applied, run `terraform state rm` with the address of one of the two resources, which deletes no subscription. "+
			"To rename a resource, use a moved block and no import.")
	c.addError(result, a.Ref, err, a.Ref)
}

// addError records a conflict between the subscriptions in refs, and reports it unless key was already reported.
func (c *Checker) addError(result *Result, key any, err error, refs ...webhook.Ref) {
	for _, ref := range refs {
		c.conflictsByRef[ref] = err
	}
	if !c.reportedErrors[key] && len(c.reportedErrors) < maxConflictErrors {
		c.reportedErrors[key] = true
		result.Errors = append(result.Errors, err)
	}
}

// addWarning calls newWarning only if key wasn't already reported.
func (c *Checker) addWarning(result *Result, key any, newWarning func() diagnostic.Warning) {
	if !c.reportedWarnings[key] {
		c.reportedWarnings[key] = true
		result.Warnings = append(result.Warnings, newWarning())
	}
}
