package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

var dropResponse = fault.InjectAfterCommit(fault.DropConnection)

func TestCleanUp_DeletesCreatedSubscriptionsAfterCancel(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		operation string
		nextFault fault.Fault
		options   Options
	}{
		"during a create": {fault.CreateRequest, fault.PassThrough, pushOptions},
		"during a create whose response is dropped": {fault.CreateRequest, dropResponse, pullOptions},
		"during an update":                          {fault.PatchRequest, fault.PassThrough, pushAndPullOptions},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			f.Faults.QueueFaults(test.operation, fault.RunHookBefore(cancel, test.nextFault))
			if report, err := f.runChecksWithContext(ctx, test.options); !errors.Is(err, context.Canceled) || len(report.CleanupWarnings) > 0 {
				t.Errorf("got %v and the cleanup warnings %q", err, report.CleanupWarnings)
			}
			f.assertSubscriptionsUnchanged()
		})
	}
}

func TestCleanUp_FindsSubscriptionAfterDroppedResponse(t *testing.T) {
	t.Parallel()
	t.Run("by a retry", func(t *testing.T) {
		f := newFixture(t)
		f.variables["MAX_RETRIES"] = "1"
		f.Faults.QueueFaults(fault.CreateRequest, fault.TruncateResponse)
		f.assertResult(pullOptions, "delete", AssumptionHolds, "")
		f.assertSubscriptionsUnchanged()
	})
	t.Run("by the marker in its URL", func(t *testing.T) {
		f := newFixture(t)
		f.Faults.InjectPersistentFault(fault.CreateRequest, dropResponse)
		f.assertRunFails(pushOptions)
		f.assertSubscriptionsUnchanged()
	})
	t.Run("by its idempotency key", func(t *testing.T) {
		f := newFixture(t)
		f.Faults.QueueFaults(fault.CreateRequest, dropResponse)
		f.assertRunFails(pullOptions)
		f.assertSubscriptionsUnchanged()
	})
}

func (f *fixture) assertRunFails(options Options) {
	f.T.Helper()
	if _, err := f.runChecksWithContext(f.T.Context(), options, "delete"); err == nil {
		f.T.Error("the run succeeded although a create got no response")
	}
}

func TestCleanUp_ReportsUndeletedSubscription(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		operation string
		fault     fault.Fault
		expected  string
	}{
		"delete fails":           {fault.DeleteRequest, fault.RespondWithProblem(500, "internal"), "returned 500"},
		"delete has no effect":   {fault.DeleteRequest, fault.RespondWithBody(204, "", ""), "still listed"},
		"create has no response": {fault.CreateRequest, dropResponse, "may come from a create"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Faults.InjectPersistentFault(test.operation, test.fault)
			report, _ := f.runChecksWithContext(t.Context(), pullOptions, "pubsub-name")
			undeletedSubscription := f.ListSubscriptions()[len(f.preexistingSubscriptions)]
			if text := strings.Join(report.CleanupWarnings, "\n"); !strings.Contains(text, undeletedSubscription.ID) || !strings.Contains(text, test.expected) {
				t.Errorf("got %q, expected %s and %q", text, undeletedSubscription.ID, test.expected)
			}
			f.DeleteSubscription(undeletedSubscription)
			f.assertSubscriptionsUnchanged()
		})
	}
}

func TestCleanUp_PreservesUnownedSubscriptions(t *testing.T) {
	t.Parallel()
	t.Run("whose ID a create returns", func(t *testing.T) {
		f := newFixture(t)
		f.Faults.InjectPersistentFault(fault.CreateRequest, setField("id", f.preexistingSubscriptions[0].ID))
		f.assertResult(pushOptions, "delete", AssumptionFails, "existing subscription")
		f.assertSubscriptionsUnchanged()
	})
	t.Run("that are listed without an ID", func(t *testing.T) {
		f := newFixture(t)
		f.Faults.InjectPersistentFault(fault.ListRequest, dropField("id"))
		f.Faults.InjectPersistentFault(fault.CreateRequest, setField("id", f.preexistingSubscriptions[0].ID))
		f.assertResult(pushOptions, "delete", AssumptionUnchecked, preconditionSuccessfulList)
		f.assertSubscriptionsUnchanged()
	})
	t.Run("that another client creates concurrently", func(t *testing.T) {
		f := newFixture(t)
		duplicates := make(chan *subscription, 2)
		f.Faults.QueueFaults(fault.CreateRequest, fault.RunHookBefore(func() {
			duplicates <- f.CreatePendingSubscription(acctest.NewPushSettings(receiverURL, acctest.AnimalEventType))
			duplicates <- f.CreatePendingSubscription(acctest.NewPullSettings(acctest.AnimalEventType))
		}, dropResponse))
		f.assertRunFails(pushAndPullOptions)
		f.preexistingSubscriptions = append(f.preexistingSubscriptions, <-duplicates, <-duplicates)
		f.assertSubscriptionsUnchanged()
	})
}
