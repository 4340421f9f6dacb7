package e2e_test

import (
	"net/http"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// deleteModel injects random faults into one push subscription, and then attempts an unforced destroy.
type deleteModel struct {
	env       *acctest.Env
	workspace *acctest.Workspace
	// publishedIDs holds the IDs of all events that were published while the subscription existed.
	publishedIDs   []string
	isReceiverDown bool
}

func TestAccModel_UnforcedDeleteLosesNoEvent(t *testing.T) {
	t.Parallel()
	if os.Getenv("TF_ACC") == "" {
		t.Skip("acceptance tests need TF_ACC=1; run `make testacc`")
	}
	rapid.Check(t, func(rt *rapid.T) {
		env := acctest.NewEnv(t)
		defer env.Sandbox.Close()
		m := &deleteModel{env: env, workspace: env.NewWorkspace(formatSubscription(urlArgument, calvingTypeArgument))}
		faultInjectors := []func(){m.interruptReceiver, m.stopReceiver, m.delayReceiver, m.disableAndResumeSubscription, m.redeliverToFailingReceiver}
		// Each fault is injected last in exactly one iteration, for any seed. An iteration may inject another fault first.
		deleteCount := 0
		for _, injectLastFault := range rapid.Permutation(faultInjectors).Draw(rt, "order") {
			m.restoreSubscription()
			for _, injectFirstFault := range rapid.SliceOfN(rapid.SampledFrom(append(faultInjectors, m.disableSubscription)), 0, 1).Draw(rt, "first") {
				injectFirstFault()
			}
			injectLastFault()
			if m.destroySubscription(rt) {
				deleteCount++
			}
		}
		if deleteCount == 0 {
			rt.Fatal("every delete was rejected, including after the receiver had recovered")
		}
	})
}

func (m *deleteModel) setReceiverResponse(writeResponse acctest.ResponseFunc) {
	m.env.Receiver.SetResponse(writeResponse)
	m.isReceiverDown = false
}

func (m *deleteModel) publishEvents(eventCount int) {
	m.publishedIDs = append(m.publishedIDs, m.env.PublishEvents(acctest.CalvingEventType, eventCount)...)
}

// restoreSubscription ensures an active subscription with a healthy receiver and no undelivered events.
func (m *deleteModel) restoreSubscription() {
	m.setReceiverResponse(acctest.RespondWithSuccess)
	if len(m.env.ListSubscriptions()) == 0 {
		m.workspace.RunApply()
	}
	m.resumeSubscription()
	m.env.AdvanceClock(time.Minute)
	m.redeliverFailures()
	m.env.AdvanceClock(0)
}

func (m *deleteModel) resumeSubscription() {
	acctest.Must(m.env.DirectClient.ResumeSubscription(m.env.T.Context(), webhook.NewRef(m.env.GetOnlySubscription())))(m.env.T)
}

func (m *deleteModel) redeliverFailures() {
	t := m.env.T
	for _, failure := range acctest.Must(client.CollectAll(m.env.DirectClient.ListFailedDeliveries(t.Context(), sandbox.OrganizationID, client.FailureFilter{})))(t) {
		acctest.RequireNoError(t, m.env.DirectClient.RedeliverFailure(t.Context(), sandbox.OrganizationID, failure.ID))
	}
}

// interruptReceiver simulates a 7-second receiver outage, after which Pub/Sub has one delivery attempt remaining.
func (m *deleteModel) interruptReceiver() {
	m.stopReceiver()
	m.publishEvents(3)
	m.env.AdvanceClock(7 * time.Second)
	m.setReceiverResponse(acctest.RespondWithSuccess)
}

func (m *deleteModel) stopReceiver() {
	m.env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	m.isReceiverDown = true
}

func (m *deleteModel) delayReceiver() {
	m.setReceiverResponse(acctest.DelayEvents(500 * time.Millisecond))
	m.publishEvents(10)
}

func (m *deleteModel) disableSubscription() {
	m.env.DisableSubscription(m.env.GetOnlySubscription())
	m.publishEvents(10)
}

func (m *deleteModel) disableAndResumeSubscription() {
	m.disableSubscription()
	m.setReceiverResponse(acctest.DelayEvents(500 * time.Millisecond))
	m.resumeSubscription()
}

func (m *deleteModel) redeliverToFailingReceiver() {
	m.setReceiverResponse(acctest.RejectEvents)
	m.resumeSubscription()
	m.publishEvents(3)
	m.env.AdvanceClock(time.Minute)
	m.redeliverFailures()
}

// destroySubscription runs an unforced destroy and reports whether the subscription was deleted. It fails the test if an undelivered event
// was deleted too.
func (m *deleteModel) destroySubscription(t *rapid.T) bool {
	m.env.AccelerateDrain(m.workspace)
	defer m.env.Faults.Reset()
	lastEventIDs := make(chan []string, 1)
	m.env.Faults.QueueFaults(fault.DeleteRequest, fault.RunHookBefore(func() {
		// Publish an event just before the DELETE. Only the challenge can detect that the receiver would reject it.
		if m.isReceiverDown {
			lastEventIDs <- m.env.PublishEvents(acctest.CalvingEventType, 1)
		}
	}, fault.PassThrough))
	result, err := m.workspace.RunSubcommand(t.Context(), "destroy", "-auto-approve")
	isDeleted := len(m.env.ListSubscriptions()) == 0
	if err != nil || isDeleted != (result.ExitCode == 0) {
		t.Fatalf("deleted: %t, error: %v\n%s", isDeleted, err, result.GetCombinedOutput())
	}
	if len(lastEventIDs) > 0 {
		m.publishedIDs = append(m.publishedIDs, <-lastEventIDs...)
	}
	for _, id := range m.publishedIDs {
		if isDeleted && !m.env.Receiver.HasAcceptedEvent("/moonitoring", id) {
			t.Fatalf("event %s was lost without force:\n%s", id, result.GetCombinedOutput())
		}
	}
	return isDeleted
}
