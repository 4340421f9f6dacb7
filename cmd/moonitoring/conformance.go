package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/conformance"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/conformance/openapidiff"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type conformanceCommand struct {
	URL            urlFlag            `xor:"url" placeholder:"URL" help:"Your receiver, for the push checks. It must pass challenges whose audience is this URL, and ignore an added query parameter named conformance."`
	ServiceAccount serviceAccountFlag `xor:"account" placeholder:"EMAIL" help:"Your Google service account, for the pull checks."`
	EventTypes     []eventTypeFlag    `name:"event-type" xor:"type" placeholder:"TYPE" help:"An event type to subscribe to; repeatable, and some checks need two. Defaults to types from the catalog or from existing subscriptions."`
	Customer       idFlag             `xor:"customer" placeholder:"ID" help:"A second Organization that your credentials should cover. It is only read."`
	Redeliver      bool               `xor:"redeliver" help:"Redeliver one of the Organization's failed deliveries, which sends a real event to its receiver."`
	OpenAPI        *string            `name:"openapi" xor:"url,account,type,customer,redeliver" placeholder:"FILE" help:"Compare this OpenAPI document with the provider's contract instead, offline and without credentials."`
	Format         string             `enum:"text,json" default:"text" help:"The output format: text, or json for a bug report. Neither contains a secret."`
}

// Help is the long description that kong prints.
func (*conformanceCommand) Help() string {
	return `With --url or --service-account, it creates subscriptions, modifies only those, and deletes them. For the seconds that they are active, they get the Organization's real events.

Exit code: 0 if no required assumption fails, 2 if one does, 1 if the check couldn't run or may have left a subscription.`
}

type (
	urlFlag            struct{ value string }
	serviceAccountFlag struct{ value string }
)

func (f *urlFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, webhook.ParseAddress)
}

func (f *serviceAccountFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, webhook.ParseServiceAccount)
}

func (c *conformanceCommand) Run(ctx context.Context, env *environment) error {
	if c.OpenAPI != nil {
		return c.compareDocument(env.stdout)
	}
	settings, err := env.loadSettings()
	if err != nil {
		return err
	}
	// Ignore SIGPIPE, so that a closed stdout doesn't terminate the process before it deletes its subscriptions.
	signal.Ignore(syscall.SIGPIPE)
	options := conformance.Options{URL: c.URL.value, ServiceAccount: c.ServiceAccount.value, CustomerID: c.Customer.value, AllowsRedelivery: c.Redeliver}
	for _, eventType := range c.EventTypes {
		options.EventTypes = append(options.EventTypes, eventType.value)
	}
	if c.Format == "text" {
		options.OnResult = func(result conformance.Result) { printConformanceResult(env.stdout, result) }
	}
	report, err := conformance.Run(ctx, settings, options)
	for _, warning := range report.CleanupWarnings {
		fmt.Fprintln(env.stderr, "Warning:", diagnostic.FormatSentence(warning))
	}
	if c.Format == "json" {
		output := jsonObject{"version": version, "verdict": convertZeroToNull(report.Verdict), "summary": report.Summary, "assumptions": report.Results, "leftovers": report.CleanupWarnings}
		if err != nil {
			output["error"] = diagnostic.FormatSentence(diagnostic.FormatCause(err))
		}
		if writeErr := writeJSON(env.stdout, output); err == nil {
			err = writeErr
		}
	} else if err == nil {
		fmt.Fprintf(env.stdout, "\n%s\n", strings.Join(report.Summary, "\n"))
	}
	switch {
	case err != nil:
		return err
	case report.Verdict == conformance.VerdictIncompatible:
		return errProblemFound
	case len(report.CleanupWarnings) > 0:
		return diagnostic.WithNextStep(errors.New("the check may have left a subscription"), "Follow the warnings above.")
	}
	return nil
}

func printConformanceResult(stdout io.Writer, result conformance.Result) {
	requirementLevel, status := "optional", string(result.Status)
	switch {
	case result.IsRequired && result.Status == conformance.AssumptionFails:
		requirementLevel, status = "required", "FAILS"
	case result.IsRequired:
		requirementLevel = "required"
	case result.Status == conformance.AssumptionFails:
		status = "missing"
	}
	fmt.Fprintf(stdout, "%-28s  %s  %-9s  %s\n", result.ID, requirementLevel, status, result.Detail)
}

func (c *conformanceCommand) compareDocument(stdout io.Writer) error {
	report, err := openapidiff.CompareFile(*c.OpenAPI)
	if err != nil {
		return err
	}
	if c.Format == "json" {
		err = writeJSON(stdout, jsonObject{"version": version, "verdict": report.Verdict, "summary": report.Summary, "differences": report.Differences})
	} else {
		for _, difference := range report.Differences {
			fmt.Fprintf(stdout, "%-9s  %s\n", difference.Severity, difference)
		}
		_, err = fmt.Fprintf(stdout, "\n%s\n", strings.Join(report.Summary, "\n"))
	}
	if err == nil && report.Verdict == conformance.VerdictIncompatible {
		return errProblemFound
	}
	return err
}
