package transport

import (
	"slices"
	"testing"
	"time"
)

func TestBackoff_DoublesUpToLimitWithJitter(t *testing.T) {
	for retryCount, expectedMax := range map[int]time.Duration{0: initialDelay, 3: 8 * initialDelay, 1000: maxDelay} {
		delays := []time.Duration{ComputeBackoff(retryCount), ComputeBackoff(retryCount), ComputeBackoff(retryCount)}
		if slices.Min(delays) < expectedMax/2 || slices.Max(delays) > expectedMax || slices.Min(delays) == slices.Max(delays) {
			t.Errorf("after %d retries: got %v, expected distinct delays up to %s", retryCount, delays, expectedMax)
		}
	}
}
