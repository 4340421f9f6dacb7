package acctest

import (
	"sync"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

// StartTraffic publishes a calving event every 20 ms in each Organization (default: the first), and delays each write
// by 100 ms, so that any gap between two subscriptions loses events. The returned function stops publishing and returns
// the event IDs.
func (e *Env) StartTraffic(organizationIDs ...string) (stopTraffic func() []string) {
	if len(organizationIDs) == 0 {
		organizationIDs = []string{sandbox.OrganizationID}
	}
	e.Faults.InjectPersistentFault(fault.WriteRequest, fault.DelayRequest(100*time.Millisecond))
	var eventIDs []string
	var publisherGroup sync.WaitGroup
	stopSignal := make(chan struct{})
	publisherGroup.Go(func() {
		for {
			for _, id := range organizationIDs {
				publishedIDs, err := e.Control.PublishEvents(e.T.Context(), sandbox.PublishRequest{OrganizationID: id, Type: CalvingEventType})
				if err != nil && e.T.Context().Err() == nil {
					e.T.Error(err)
				}
				eventIDs = append(eventIDs, publishedIDs...)
			}
			select {
			case <-time.After(20 * time.Millisecond):
			case <-stopSignal:
				return
			}
		}
	})
	stopTraffic = sync.OnceValue(func() []string {
		close(stopSignal)
		publisherGroup.Wait()
		return eventIDs
	})
	e.T.Cleanup(func() { stopTraffic() })
	return stopTraffic
}

// AssertAllEventsReceived fails the test unless each event in eventIDs was accepted by at least one of receivers.
func (e *Env) AssertAllEventsReceived(eventIDs []string, receivers ...*Receiver) {
	e.T.Helper()
	missingIDs := map[string]bool{}
	for _, id := range eventIDs {
		missingIDs[id] = true
	}
	for _, receiver := range receivers {
		for _, id := range e.ListReceivedIDs(receiver) {
			delete(missingIDs, id)
		}
	}
	if len(missingIDs) > 0 || len(eventIDs) == 0 {
		e.T.Fatalf("%d of %d events were not delivered", len(missingIDs), len(eventIDs))
	}
}
