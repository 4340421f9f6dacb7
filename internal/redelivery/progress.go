package redelivery

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const progressInterval = 10 * time.Second

// progressReporter reports a run's counts every progressInterval, so that the output size is independent of the fleet size.
type progressReporter struct {
	// pendingCount and queuedCount cover all rounds.
	resumedCount, pendingCount, queuedCount atomic.Int64

	mu            sync.Mutex
	writeMessage  func(string)
	stopReporting func()
}

func startProgress(writeMessage func(string)) *progressReporter {
	p, stopSignal := &progressReporter{writeMessage: writeMessage}, make(chan struct{})
	var reporterGroup sync.WaitGroup
	reporterGroup.Go(func() {
		for previousMessage := ""; ; {
			select {
			case <-stopSignal:
				return
			case <-time.After(progressInterval):
			}
			if countsMessage := fmt.Sprintf("Resumed %d, queued %d of %d", p.resumedCount.Load(), p.queuedCount.Load(), p.pendingCount.Load()); countsMessage != previousMessage {
				p.reportMessage(countsMessage)
				previousMessage = countsMessage
			}
		}
	})
	p.stopReporting = func() {
		close(stopSignal)
		reporterGroup.Wait()
	}
	return p
}

func (p *progressReporter) reportMessage(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writeMessage(message)
}
