package webhook

import (
	"slices"
	"time"
)

// MaxLostPeriods is the maximum number of lost periods stored in a subscription's state.
const MaxLostPeriods = 10

// Period is a range of publication times.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// newCoveringPeriod rounds startTime down and endTime up to whole seconds, the precision of the API's clock.
func newCoveringPeriod(startTime, endTime time.Time) Period {
	return Period{From: startTime.UTC().Truncate(time.Second), Until: endTime.UTC().Add(time.Second - 1).Truncate(time.Second)}
}

func (p Period) String() string {
	return "between " + FormatTime(p.From) + " and " + FormatTime(p.Until)
}

// AddPeriod adds newPeriod to periods, merges overlapping periods, and returns the latest MaxLostPeriods, oldest first.
func AddPeriod(periods []Period, newPeriod Period) []Period {
	var mergedPeriods []Period
	for _, period := range slices.SortedFunc(slices.Values(slices.Concat(periods, []Period{newPeriod})), func(a, b Period) int { return a.From.Compare(b.From) }) {
		switch lastIndex := len(mergedPeriods) - 1; {
		case lastIndex < 0 || period.From.After(mergedPeriods[lastIndex].Until):
			mergedPeriods = append(mergedPeriods, period)
		case period.Until.After(mergedPeriods[lastIndex].Until):
			mergedPeriods[lastIndex].Until = period.Until
		}
	}
	return mergedPeriods[max(0, len(mergedPeriods)-MaxLostPeriods):]
}

// ExtendToTime returns the smallest period that covers p and t. It ignores a zero t.
func (p Period) ExtendToTime(t time.Time) Period {
	return Period{From: MinTime(p.From, t), Until: maxTime(p.Until, t)}
}

// MinTime returns the earlier of a and b, ignoring a zero value.
func MinTime(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func maxTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
