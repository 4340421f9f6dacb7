package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/moby/sys/atomicwriter"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/health"
)

// outputFileMode lets node_exporter, which runs as another user, read the file.
const outputFileMode = 0o644

type healthCommand struct {
	scopeFlags
	Format  string       `enum:"text,json,prometheus" default:"text" help:"The output format: text, json or prometheus."`
	Output  string       `placeholder:"FILE" help:"Replace this file atomically, also when the check fails, and print nothing."`
	Timeout durationFlag `placeholder:"DURATION" help:"Report what is unread after this duration as unchecked. Defaults to 1m."`
}

func (c *healthCommand) Run(ctx context.Context, env *environment) error {
	report, checkErr := c.runCheck(ctx, env)
	if ctx.Err() != nil {
		checkErr = diagnostic.WithOutcome(ctx.Err(), "The check didn't finish, so the health is unknown.")
	}
	if err := c.writeResult(env.stdout, report, checkErr); err != nil {
		if checkErr != nil {
			printError(env.stderr, checkErr)
		}
		return diagnostic.WithNextStep(fmt.Errorf("the result couldn't be written: %w", err), "Write it to a regular file in a directory that exists and is writable.")
	}
	if checkErr == nil && !report.IsHealthy() {
		return errProblemFound
	}
	return checkErr
}

func (c *healthCommand) runCheck(ctx context.Context, env *environment) (health.Report, error) {
	s, err := c.loadScope(env)
	if err != nil {
		return health.Report{}, err
	}
	return health.Check(ctx, health.NewUncachedSources(client.New(s.settings.Client)), health.Scope{
		OrganizationIDs: s.organizationIDs, OrganizationNames: s.organizationNames, Destinations: s.destinations,
		IgnoredEventIDs: s.settings.IgnoredEvents, Timeout: cmp.Or(c.Timeout.value, health.DefaultTimeout),
	})
}

// writeResult writes report, or checkErr if it isn't nil, so that a failed check doesn't leave a stale result in c.Output.
func (c *healthCommand) writeResult(stdout io.Writer, report health.Report, checkErr error) error {
	var content bytes.Buffer
	var err error
	switch {
	case c.Format == "prometheus":
		err = writeMetrics(&content, report, checkErr == nil, time.Now())
	case c.Format == "json" && checkErr != nil:
		err = writeJSON(&content, jsonObject{"healthy": false, "error": diagnostic.FormatSentence(diagnostic.FormatCause(checkErr))})
	case c.Format == "json":
		err = writeJSON(&content, convertReportToJSON(report))
	case checkErr == nil:
		fmt.Fprintln(&content, report.FormatText())
	case c.Output != "":
		fmt.Fprintln(&content, diagnostic.FormatSentence("the check failed: "+diagnostic.FormatCause(checkErr)))
	}
	if err != nil {
		return err
	}
	if c.Output != "" {
		return atomicwriter.WriteFile(c.Output, content.Bytes(), outputFileMode)
	}
	_, err = content.WriteTo(stdout)
	return err
}

func convertReportToJSON(report health.Report) jsonObject {
	findings := make([]jsonObject, len(report.Findings))
	for i, finding := range report.Findings {
		findings[i] = jsonObject{
			"kind":              finding.Kind,
			"severity":          finding.Severity,
			"organization_id":   convertZeroToNull(finding.OrganizationID),
			"organization_name": convertZeroToNull(finding.OrganizationName),
			"subscription_id":   convertZeroToNull(finding.SubscriptionID),
			"count":             convertZeroToNull(finding.Count),
			"deadline":          convertZeroToNull(finding.Deadline.UTC()),
			"from":              convertZeroToNull(finding.Period.From.UTC()),
			"until":             convertZeroToNull(finding.Period.Until.UTC()),
			"detail":            finding.Detail,
		}
	}
	return jsonObject{
		"healthy":            report.IsHealthy(),
		"subscription_count": report.SubscriptionCount,
		"next_deadline":      convertZeroToNull(report.GetNextDeadline().UTC()),
		"report":             report.FormatText(),
		"findings":           findings,
	}
}
