package main

import (
	"context"
	"slices"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

// subject is a command to time.
type subject struct {
	workspace *cli.Workspace
	args      []string
	// invocations replaces args if the workspace runs the moonitoring command.
	invocations []invocation
	// resetState runs before each run, and checkResult after it. Both are optional, and neither is timed.
	resetState, checkResult func(context.Context) error
	// ignoresExitCode ignores the exit code, so that only checkResult decides the result.
	ignoresExitCode bool
}

// measurements holds one subject's results, with one entry per round.
type measurements struct {
	roundSeconds                     []float64
	requestCounts, rateLimitedCounts []int
	// usage is measured once, and for our provider alone.
	usage resourceUsage
}

// measureSubjects runs the subjects sequentially, reversing the order in alternate rounds.
func (r *fixture) measureSubjects(ctx context.Context, subjects []subject, roundCount int) ([]measurements, error) {
	meteredSubject, readUsage, err := r.newMeteredSubject(subjects[0])
	if err != nil {
		return nil, err
	}
	// The meter adds a process, which would skew a short run. Measure usage in a separate run, unless the case has only
	// one round.
	if roundCount == 1 {
		subjects[0] = meteredSubject
	} else if _, err := r.measureRunTime(ctx, meteredSubject); err != nil {
		return nil, err
	}
	subjectMeasurements := make([]measurements, len(subjects))
	for round := range roundCount {
		orderedSubjects := slices.All(subjects)
		if round%2 == 1 {
			orderedSubjects = slices.Backward(subjects)
		}
		for i, s := range orderedSubjects {
			elapsedTime, err := r.measureRunTime(ctx, s)
			if err != nil {
				return nil, err
			}
			subjectMeasurements[i].roundSeconds = append(subjectMeasurements[i].roundSeconds, elapsedTime.Seconds())
			subjectMeasurements[i].requestCounts = append(subjectMeasurements[i].requestCounts, r.faults.CountRequests(fault.AnyRequest))
			subjectMeasurements[i].rateLimitedCounts = append(subjectMeasurements[i].rateLimitedCounts, int(r.rateLimitedCount.Load()))
		}
	}
	subjectMeasurements[0].usage, err = readUsage()
	return subjectMeasurements, err
}

func (r *fixture) measureRunTime(ctx context.Context, s subject) (time.Duration, error) {
	if s.resetState != nil {
		if err := s.resetState(ctx); err != nil {
			return 0, err
		}
	}
	r.faults.Reset()
	r.faults.InjectPersistentFault(fault.AnyRequest, fault.DelayRequest(requestLatency))
	r.rateLimitedCount.Store(0)
	if r.rateLimit.RequestsPerSecond > 0 {
		r.faults.InjectPersistentFault(fault.AnyRequest, r.rateLimit.EnforceLimit(&r.rateLimitedCount))
	}
	startTime := time.Now()
	err := s.runCommands(ctx)
	elapsedTime := time.Since(startTime)
	if (err == nil || s.ignoresExitCode) && s.checkResult != nil {
		err = s.checkResult(ctx)
	}
	return elapsedTime, err
}
