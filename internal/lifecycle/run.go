package lifecycle

import (
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
)

// Run records what one plan or apply has read, planned and written so far. It sends no request, so
// it also works while the provider's configuration is unknown. The zero value is ready for concurrent use.
type Run struct {
	Rules  planrules.Checker
	claims claims
}

func (r *Run) recordWrite() { r.Rules.RecordWrite() }

// BeginUpdate must be called before an update, and endUpdate after the update. It returns an error if change would remove
// the last subscription of a destination.
func (r *Run) BeginUpdate(change Change, allowDuplicate bool) (endUpdate func(), err error) {
	if change.DesiredSettings.ComputeFingerprint() == change.PriorSettings.ComputeFingerprint() {
		return func() {}, nil
	}
	r.recordWrite()
	if err := r.Rules.GetConflict(change.Ref); err != nil {
		return nil, err
	}
	if !r.claims.claimForRemoval(change.Ref) {
		return nil, newClaimedByCreateError(change.Ref)
	}
	r.claims.recordWrittenRef(change.Ref, planrules.NewDuplicateKey(change.Ref.OrganizationID, change.DesiredSettings), allowDuplicate)
	return func() { r.claims.releaseClaim(change.Ref) }, nil
}
