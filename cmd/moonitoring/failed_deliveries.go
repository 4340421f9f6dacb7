package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/failures"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const defaultSearchTimeout = 2 * time.Minute

const notFoundExplanation = `That doesn't prove that an event arrived. It may also be that:
- it is still being retried, or is held by a subscription that is paused, disabled or unverified (see "moonitoring health");
- it expired in such a hold after seven days, or failed over 30 days ago;
- no subscription had its type, or it is waiting in a pull subscription;
- its ID is mistyped, or your other flags exclude it.`

type failedDeliveriesCommand struct {
	scopeFlags
	filterFlags
	IncludeRedelivered bool         `help:"Also list those that have been redelivered. --event-id implies this."`
	Limit              int          `default:"${default_limit}" help:"List at most this many, newest first. Filters apply before the limit."`
	Format             string       `enum:"text,json" default:"text" help:"The output format: text or json."`
	Timeout            durationFlag `placeholder:"DURATION" help:"Stop searching after this duration, and list what was found. Defaults to 2m."`
}

func (c *failedDeliveriesCommand) Run(ctx context.Context, env *environment) error {
	if c.Limit < 1 {
		return newFlagError("--limit", errors.New("it must be at least 1"))
	}
	s, err := c.loadScope(env)
	if err != nil {
		return err
	}
	query := failures.Query{
		OrganizationIDs: s.organizationIDs, Destinations: s.destinations, SubscriptionID: c.SubscriptionID.value,
		EventIDs: unwrapIDs(c.EventIDs), EventType: c.EventType.value, Since: c.Since.value, Until: c.Until.value, MaxAge: c.MaxAge.value,
		IncludeRedelivered: c.IncludeRedelivered || c.EventIDs != nil, Limit: c.Limit,
	}
	searchCtx, cancel := transport.WithTimeout(ctx, cmp.Or(c.Timeout.value, defaultSearchTimeout))
	defer cancel()
	result, err := failures.Search(searchCtx, client.New(s.settings.Client), query)
	if err != nil {
		return diagnostic.WithOutcome(err, "No failed deliveries were listed.")
	}
	if c.Format == "json" {
		err = writeJSON(env.stdout, convertFailuresToJSON(result, s.organizationNames))
	} else {
		err = writeFailureTable(env.stdout, result.Rows, s.organizationNames)
	}
	if err != nil {
		return diagnostic.WithNextStep(fmt.Errorf("the list couldn't be written: %w", err), "Check where standard output is redirected to.")
	}
	printWarnings(env.stderr, result.Warnings)
	fmt.Fprintln(env.stderr, summarizeSearch(query, result))

	isPending := func(row failures.Row) bool {
		return row.RedeliveredAt.IsZero() && !s.settings.IgnoredEvents.Contains(row.EventID)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(result.Warnings) > 0 || result.HasMore || slices.ContainsFunc(result.Rows, isPending):
		return errProblemFound
	}
	return nil
}

func summarizeSearch(query failures.Query, result failures.Result) string {
	organizationCountText := diagnostic.FormatCount(result.OrganizationCount, "Organization", "Organizations")
	if len(result.ReadErrors) > 0 {
		organizationCountText = fmt.Sprintf("%d of %s", result.OrganizationCount-len(result.ReadErrors), organizationCountText)
	}
	if result.HasMore {
		return fmt.Sprintf("Searched %s. These are the newest %d failed deliveries, and more match: raise --limit, or add a filter.", organizationCountText, len(result.Rows))
	}
	summary := fmt.Sprintf("Searched %s, and found %s.", organizationCountText, diagnostic.FormatCount(len(result.Rows), "failed delivery", "failed deliveries"))
	foundEventIDs := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		foundEventIDs[i] = row.EventID
	}
	if missingEventIDs := slices.DeleteFunc(slices.Clone(query.EventIDs), webhook.NewEventIDs(foundEventIDs...).Contains); len(missingEventIDs) > 0 {
		summary += fmt.Sprintf("\n\nNo failed delivery was found for %s. %s", diagnostic.StripControlCharacters(strings.Join(missingEventIDs, ", ")), notFoundExplanation)
	}
	return summary
}

// writeFailureTable writes rows to output as an aligned table. It omits the header if rows is empty.
func writeFailureTable(output io.Writer, rows []failures.Row, organizationNames map[string]string) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FAILED AT\tEVENT ID\tEVENT TYPE\tREDELIVERED AT\tSUBSCRIPTION ID\tORGANIZATION")
	for _, row := range rows {
		cells := []string{formatTime(row.FailedAt), row.EventID, row.EventType, formatTime(row.RedeliveredAt), row.SubscriptionID, row.OrganizationID + " " + organizationNames[row.OrganizationID]}
		for i, cell := range cells {
			cells[i] = cmp.Or(diagnostic.StripControlCharacters(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func convertFailuresToJSON(result failures.Result, organizationNames map[string]string) jsonObject {
	deliveries := make([]jsonObject, len(result.Rows))
	for i, row := range result.Rows {
		deliveries[i] = jsonObject{
			"id":                row.ID,
			"organization_id":   row.OrganizationID,
			"organization_name": convertZeroToNull(organizationNames[row.OrganizationID]),
			"subscription_id":   row.SubscriptionID,
			"event_id":          convertZeroToNull(row.EventID),
			"event_type":        convertZeroToNull(row.EventType),
			"event_time":        convertZeroToNull(row.EventTime.UTC()),
			"attempts":          convertZeroToNull(row.Attempts),
			"failed_at":         convertZeroToNull(row.FailedAt.UTC()),
			"expires_at":        convertZeroToNull(row.ExpiresAt.UTC()),
			"redelivered_at":    convertZeroToNull(row.RedeliveredAt.UTC()),
		}
	}
	unreadOrganizationIDs := make([]string, len(result.ReadErrors))
	for i, readError := range result.ReadErrors {
		unreadOrganizationIDs[i] = readError.OrganizationID
	}
	return jsonObject{"deliveries": deliveries, "has_more": result.HasMore, "unread_organization_ids": unreadOrganizationIDs}
}
