// Package conformance checks a deployment of the Webhooks API against the provider's assumptions.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// stepTimeout is the timeout of connectToDeployment, of each check and of each cleanup.
const stepTimeout = 2 * time.Minute

// Options configures Run. Every field is optional, and the caller must normalize its value.
type Options struct {
	// URL and ServiceAccount belong to the user. They are the only destinations of the subscriptions that Run creates.
	URL, ServiceAccount string
	// CustomerID is the ID of a second Organization, to which Run sends only read requests.
	CustomerID string
	// EventTypes take precedence over the types in the catalog and in existing subscriptions.
	EventTypes []string
	// AllowsRedelivery allows the redelivery of one existing failed delivery.
	AllowsRedelivery bool
	// OnResult is called after each check.
	OnResult func(Result)
}

// Run checks every assumption. It modifies only subscriptions that it creates, and deletes them, even if ctx is canceled.
// If Run returns an error, the report has no Verdict, but has the Results of the completed checks and the CleanupWarnings.
func Run(ctx context.Context, settings config.Settings, options Options) (Report, error) {
	return runChecks(ctx, settings, options, assumptions)
}

func runChecks(ctx context.Context, settings config.Settings, options Options, selectedAssumptions []assumption) (Report, error) {
	report := Report{Results: []Result{}, CleanupWarnings: []string{}}
	if settings.OrganizationID == "" {
		return report, diagnostic.WithNextStep(errors.New("no Organization is set"), "Set MOONITORING_ORGANIZATION_ID.")
	}
	d, err := connectToDeployment(ctx, settings, options)
	if err != nil {
		return report, err
	}
	for _, a := range selectedAssumptions {
		var result Result
		if result, err = d.runCheck(ctx, a); err != nil {
			err = fmt.Errorf("the check of %s didn't finish: %w", a.id, err)
			break
		}
		d.deleteCreatedSubscriptions(ctx)
		report.Results = append(report.Results, result)
		if options.OnResult != nil {
			options.OnResult(result)
		}
	}
	for _, warning := range d.cleanUpSubscriptions(ctx) {
		report.CleanupWarnings = append(report.CleanupWarnings, d.api.redactSecrets(warning))
	}
	if err == nil {
		report.Verdict, report.Summary = summarizeResults(report.Results, d.hasSuccessfulCreate)
	}
	return report, err
}

// runCheck runs the check of assumption a. It returns an error if ctx is canceled or a request gets no usable response.
func (d *deployment) runCheck(ctx context.Context, a assumption) (Result, error) {
	checkCtx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	p := &probe{deployment: d, ctx: checkCtx}
	p.finishCheck(AssumptionHolds, a.runCheck(p))
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	return Result{ID: a.id, IsRequired: a.optionalFeature == requiredAssumption, OptionalFeature: a.optionalFeature, Status: p.status, Detail: d.api.redactSecrets(p.detail), MissingPreconditions: p.missingPreconditions}, p.err
}
