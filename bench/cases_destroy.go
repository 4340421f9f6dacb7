package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// benchmarkDrainTime is shorter than the default, to keep the run short. The requests don't depend on it.
const benchmarkDrainTime = 10 * time.Second

var destroyArgs = []string{"destroy", "-auto-approve"}

// newDestroyCase compares a destroy under the delete rule with a forced one, and with restapi's.
func newDestroyCase(f fleet) benchmarkCase {
	f.isPush = true
	return benchmarkCase{
		name: fmt.Sprintf("Destroy of %s, with a drain time of %s", f, benchmarkDrainTime),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			subjects, err := r.newSubjects(ctx, destroyArgs, f.formatMoonitoringConfig(), f.formatMoonitoringConfig(), f.formatRestapiConfig(r.proxy.URL))
			if err != nil {
				return nil, err
			}
			for i, variable := range []string{"MOONITORING_DRAIN_TIME=" + benchmarkDrainTime.String(), "MOONITORING_FORCE_DESTROY=true"} {
				w := subjects[i].workspace
				w.Env = append(w.Env, variable)
				subjects[i].resetState = func(ctx context.Context) error { return cmp.Or(r.createFleet(ctx, f), r.importFleet(ctx, w, f)) }
			}
			subjects[2].resetState = func(ctx context.Context) error { return runCLI(ctx, subjects[2].workspace, applyArgs...) }
			return subjects, nil
		},
		formatNote: func(subjectMeasurements []measurements) string {
			unforcedMeasurements, forcedMeasurements, restapiMeasurements := subjectMeasurements[0], subjectMeasurements[1], subjectMeasurements[2]
			return fmt.Sprintf("%.1f requests each; %.2f times the drain time plus a forced destroy (%s); the forced one is %s times as fast as restapi's",
				float64(slices.Max(unforcedMeasurements.requestCounts))/float64(f.subscriptionCount),
				computeMedian(unforcedMeasurements.roundSeconds)/(benchmarkDrainTime.Seconds()+computeMedian(forcedMeasurements.roundSeconds)), formatSeconds(forcedMeasurements.roundSeconds), formatRatio(restapiMeasurements, forcedMeasurements))
		},
	}
}
