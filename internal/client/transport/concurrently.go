package transport

import (
	"sync"
	"sync/atomic"
)

// RunConcurrently calls runTask for each index below taskCount, starting in index order, and returns when all calls have returned.
// All callers share the rate limiter's concurrency limit. The calling goroutine is always a worker, so calls may nest.
func (l *AdaptiveRateLimiter) RunConcurrently(taskCount int, runTask func(index int)) {
	var nextIndex atomic.Int64
	var workers sync.WaitGroup
	var runWorker func(isSpawned bool)
	runWorker = func(isSpawned bool) {
		for !isSpawned || l.workerCount.Load() <= int64(l.getConcurrency()) {
			index := int(nextIndex.Add(1)) - 1
			if index >= taskCount {
				return
			}
			if index+1 < taskCount && l.workerCount.Load() < int64(l.getConcurrency()) {
				l.workerCount.Add(1)
				workers.Go(func() {
					defer l.workerCount.Add(-1)
					runWorker(true)
				})
			}
			runTask(index)
		}
	}
	runWorker(false)
	workers.Wait()
}
