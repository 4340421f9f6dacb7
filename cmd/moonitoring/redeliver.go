package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/services"
)

type redeliverCommand struct {
	scopeFlags
	filterFlags
	FailedDeliveryIDs []opaqueIDFlag `name:"failed-delivery-id" sep:"none" placeholder:"ID" help:"Only this failed delivery; repeatable."`
	MaxPerSecond      float64        `default:"${default_rate}" help:"Send at most this many events a second to each receiver's host."`
	Wait              durationFlag   `placeholder:"DURATION" help:"After queueing, watch for at most this duration, and queue again what fails again."`
	DryRun            bool           `help:"Print what would be done, and change nothing."`
}

func (c *redeliverCommand) Run(ctx context.Context, env *environment) error {
	s, err := c.loadScope(env)
	if err != nil {
		return err
	}
	job, err := c.buildJob(s)
	if err != nil {
		return err
	}
	logWarning := func(_ context.Context, message string, _ ...map[string]any) { fmt.Fprintln(env.stderr, message) }
	redeliveries := services.New(client.New(s.settings.Client), s.settings, logWarning).Redeliveries
	var result redelivery.Result
	if c.DryRun {
		result, err = redeliveries.PreviewJob(ctx, job)
	} else {
		fmt.Fprintf(env.stderr, "Reading %s\n", diagnostic.FormatCount(len(job.OrganizationIDs), "Organization", "Organizations"))
		result, err = redeliveries.RunJob(ctx, job, func(progress string) { fmt.Fprintln(env.stderr, progress) })
	}
	printWarnings(env.stderr, result.Warnings)
	switch {
	case err == nil:
		fmt.Fprintln(env.stdout, result.Summary)
		if len(result.Warnings) > 0 || (c.DryRun && result.HasWork) {
			return errProblemFound
		}
		return nil
	case result.FailedCount > 0 && ctx.Err() == nil && !client.IsConfigurationError(err) && !client.IsPermanentError(err):
		// The redelivery completed. err lists the unrecovered subscriptions and the summary, so print it to stdout.
		fmt.Fprintln(env.stdout, diagnostic.Explain(err)[0].Detail)
		return errProblemFound
	case diagnostic.Explain(err)[0].Attribute == "destinations":
		// Replace the next step in err, which refers to Terraform configuration, with one for --destination.
		return diagnostic.WithNextStep(err, "Check --destination: a URL prefix must match whole hosts and whole path segments.")
	}
	return err
}

func (c *redeliverCommand) buildJob(s scope) (redelivery.Job, error) {
	job := redelivery.Job{
		OrganizationIDs: slices.Compact(slices.Sorted(slices.Values(s.organizationIDs))), SubscriptionID: c.SubscriptionID.value,
		EventIDs: unwrapIDs(c.EventIDs), FailedDeliveryIDs: unwrapIDs(c.FailedDeliveryIDs), EventType: c.EventType.value,
		Since: c.Since.value, Until: c.Until.value, MaxAge: c.MaxAge.value,
		Rate: ratelimit.Rate(c.MaxPerSecond), WatchTimeout: c.Wait.value,
	}
	if s.destinations != nil {
		job.Destinations = *s.destinations
	}
	switch {
	case (s.destinations == nil) == (job.SubscriptionID == ""):
		return job, diagnostic.WithNextStep(errors.New("exactly one of --destination and --subscription-id is required"),
			"Pass the one that selects your own subscriptions. An Organization may have those of other vendors too.")
	case len(job.OrganizationIDs) == 0:
		return job, newFlagError("--organizations-file", errors.New("the file lists no Organization"))
	case job.SubscriptionID != "" && len(job.OrganizationIDs) > 1:
		return job, diagnostic.WithNextStep(errors.New("--subscription-id needs exactly one Organization"), "Pass only the subscription's own --organization-id.")
	case job.Rate < redelivery.MinRate || math.IsNaN(c.MaxPerSecond):
		return job, newFlagError("--max-per-second", fmt.Errorf("it must be at least %g", redelivery.MinRate))
	}
	return job, nil
}
