package lifecycle

import (
	"slices"
	"sync"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// drainClock tracks when each delete's drain time starts. A waiting delete occupies one of Terraform's ten
// workers, so the deletes of a run share one start. The zero value is ready for concurrent use.
type drainClock struct {
	mu              sync.Mutex
	firstDeleteTime time.Time
	// lastActivityTimes stores an Organization's last create time under a Ref with an empty ID, because Terraform doesn't report
	// which create replaces which subscription.
	lastActivityTimes map[webhook.Ref]time.Time
}

// RecordActivity restarts the drain time of ref. Call it when this run resumes the subscription or queues an event for it.
func (m *Manager) RecordActivity(ref webhook.Ref) {
	m.drainClock.mu.Lock()
	defer m.drainClock.mu.Unlock()
	setMapEntry(&m.drainClock.lastActivityTimes, ref, time.Now())
}

// recordCreate restarts the drain time of every subscription in organizationID, because the created subscription may replace
// any of them.
func (m *Manager) recordCreate(organizationID string) {
	m.RecordActivity(webhook.Ref{OrganizationID: organizationID})
}

// getDrainEndTime returns the end of the drain time of ref, which later activity may extend. The first call sets
// firstDeleteTime.
func (m *Manager) getDrainEndTime(ref webhook.Ref) time.Time {
	clock := &m.drainClock
	clock.mu.Lock()
	defer clock.mu.Unlock()
	if clock.firstDeleteTime.IsZero() {
		clock.firstDeleteTime = time.Now()
	}
	startTimes := []time.Time{clock.firstDeleteTime, clock.lastActivityTimes[ref], clock.lastActivityTimes[webhook.Ref{OrganizationID: ref.OrganizationID}]}
	return slices.MaxFunc(startTimes, time.Time.Compare).Add(m.options.DrainTime)
}
