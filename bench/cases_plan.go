package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
)

var (
	emptyPlanArgs = []string{"plan", "-detailed-exitcode"}
	applyArgs     = []string{"apply", "-auto-approve"}
)

type cliChoice bool

const (
	cliTerraform cliChoice = false
	cliOpenTofu  cliChoice = true
)

func newPlanComparisonCase(f fleet, choice cliChoice) benchmarkCase {
	name := fmt.Sprint("Plan of ", f)
	if choice == cliOpenTofu {
		name += ", OpenTofu"
	}
	return benchmarkCase{name: name, prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
		if choice == cliOpenTofu {
			r.cliPath = r.tofuPath
		}
		subjects, err := r.newSubjects(ctx, emptyPlanArgs, f.formatMoonitoringConfig(), f.formatRestapiConfig(r.proxy.URL))
		if err != nil {
			return nil, err
		}
		// restapi creates the subscriptions, and our provider adopts the same ones.
		if err := runCLI(ctx, subjects[1].workspace, applyArgs...); err != nil {
			return nil, err
		}
		if err := r.importFleet(ctx, subjects[0].workspace, f); err != nil {
			return nil, err
		}
		nullSubject, err := r.newNullPluginSubject(ctx, subjects[0], f.formatMoonitoringConfig())
		return append(subjects, nullSubject), err
	}}
}

// newNullPluginSubject returns a subject with the same configuration and state, served by the null plugin.
func (r *fixture) newNullPluginSubject(ctx context.Context, providerUnderTest subject, config string) (subject, error) {
	w, err := r.newWorkspace(ctx, r.nullMirror, config)
	if err != nil {
		return subject{}, err
	}
	return subject{workspace: w, args: providerUnderTest.args}, copyState(providerUnderTest.workspace, w)
}

func newStandalonePlanCase(f fleet) benchmarkCase {
	return benchmarkCase{name: fmt.Sprint("Plan of ", f), prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
		subjects, err := r.newSubjects(ctx, emptyPlanArgs, f.formatMoonitoringConfig())
		if err := cmp.Or(err, r.createFleet(ctx, f)); err != nil {
			return nil, err
		}
		return subjects, r.importFleet(ctx, subjects[0].workspace, f)
	}}
}

func newApplyComparisonCase(f fleet) benchmarkCase {
	return benchmarkCase{name: fmt.Sprint("Create of ", f), prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
		return r.newCreateSubjects(ctx, f, f.formatMoonitoringConfig(), f.formatRestapiConfig(r.proxy.URL))
	}}
}

// newRateLimitedApplyCase has no comparison, because restapi doesn't adapt to a rate limit.
func newRateLimitedApplyCase(f fleet, rateLimit fault.RateLimit) benchmarkCase {
	return benchmarkCase{
		name: fmt.Sprintf("Create of %s, API limited to %d requests a second", f, rateLimit.RequestsPerSecond),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			r.rateLimit = rateLimit
			return r.newCreateSubjects(ctx, f, f.formatMoonitoringConfig())
		},
		formatNote: func(subjectMeasurements []measurements) string {
			return fmt.Sprintf("%d%% of requests refused", 100*slices.Max(subjectMeasurements[0].rateLimitedCounts)/slices.Max(subjectMeasurements[0].requestCounts))
		},
	}
}

// newCreateSubjects returns applies that each start with no state and no subscriptions.
func (r *fixture) newCreateSubjects(ctx context.Context, f fleet, configs ...string) ([]subject, error) {
	subjects, err := r.newSubjects(ctx, applyArgs, configs...)
	for i := range subjects {
		subjects[i].resetState = r.newResetFunc(subjects[i].workspace, f)
	}
	return subjects, err
}

func newHealthCase(f fleet) benchmarkCase {
	config := requiredProvidersBlock + f.formatProviderBlock() + fmt.Sprintf(`
data "moonitoring_webhook_health" "it" {
  lifecycle {
    postcondition {
      condition     = self.healthy && strcontains(self.report, " %d subscription")
      error_message = "The benchmark read something other than it set up: ${self.report}"
    }
  }
}`, f.subscriptionCount)
	return benchmarkCase{name: fmt.Sprint("Health of ", f), prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
		subjects, err := r.newSubjects(ctx, []string{"plan"}, config)
		return subjects, cmp.Or(err, r.createFleet(ctx, f))
	}}
}
