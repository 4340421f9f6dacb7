// Package health checks the subscriptions of many Organizations concurrently. A problem,
// or a read that failed, is reported as a finding and not as an error.
package health

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// DefaultTimeout is the default of Scope.Timeout.
const DefaultTimeout = time.Minute

// API is the part of client.Client that Check needs.
type API interface {
	RunConcurrently(taskCount int, runTask func(index int))
	GetServerTime() time.Time
	GetDeprecation() (client.Deprecation, bool)
}

// Sources holds the read functions that Check calls.
type Sources struct {
	API API
	// ListSubscriptions returns an Organization's subscriptions, oldest first.
	ListSubscriptions func(ctx context.Context, organizationID string) ([]*webhooksv1.Subscription, error)
	// ListFailures returns an Organization's failed deliveries, including redelivered rows, which determine the start time
	// of an outage. With a non-nil error, it may return a partial list.
	ListFailures func(ctx context.Context, organizationID string) ([]*webhooksv1.FailedDelivery, error)
	// GetCatalog returns the event types by name.
	GetCatalog func(context.Context) (map[string]webhooksv1.EventType, error)
}

// NewUncachedSources returns Sources that read directly from api.
func NewUncachedSources(api *client.Client) Sources {
	return Sources{
		API:        api,
		GetCatalog: api.ListEventTypes,
		ListSubscriptions: func(ctx context.Context, organizationID string) ([]*webhooksv1.Subscription, error) {
			return client.CollectAll(api.ListSubscriptions(ctx, organizationID, client.SubscriptionFilter{}))
		},
		ListFailures: func(ctx context.Context, organizationID string) (failures []*webhooksv1.FailedDelivery, _ error) {
			for failure, err := range api.ListFailedDeliveries(ctx, organizationID, client.FailureFilter{IncludeRedelivered: true}) {
				if err != nil {
					return failures, err
				}
				failures = append(failures, failure)
			}
			return failures, nil
		},
	}
}

// Scope selects what to check. A subscription is checked if Destinations or SubscriptionIDs selects it, or if both are nil.
type Scope struct {
	OrganizationIDs []string
	Destinations    *webhook.Destinations
	SubscriptionIDs []string
	// ShouldReportUnmanaged reports the subscriptions that aren't in SubscriptionIDs. With Destinations, it reports only those that match.
	ShouldReportUnmanaged bool
	// OrganizationNames maps IDs to display names. Check normalizes the IDs and sanitizes the names.
	OrganizationNames map[string]string
	IgnoredEventIDs   webhook.EventIDs
	// Timeout bounds all reads. Each read that exceeds it produces a KindUnchecked finding.
	Timeout time.Duration
}

// checker holds the inputs of one call of Check. Its methods don't modify it.
type checker struct {
	Sources
	scope      Scope
	managedIDs map[string]bool
	abortCheck context.CancelCauseFunc
}

// Check returns an error only if ctx is cancelled, or if no request can succeed with the client's settings.
func Check(ctx context.Context, sources Sources, scope Scope) (Report, error) {
	ctx, abortCheck := context.WithCancelCause(ctx)
	defer abortCheck(nil)
	readCtx, cancel := transport.WithTimeout(ctx, scope.Timeout)
	defer cancel()

	// Read the catalog concurrently, so that a slow Organization can't exhaust the timeout before the catalog request
	// starts.
	getCatalog := sync.OnceValues(func() (map[string]webhooksv1.EventType, error) { return sources.GetCatalog(readCtx) })
	go func() { _, _ = getCatalog() }()

	c := &checker{Sources: sources, scope: scope, managedIDs: newIDSet(scope.SubscriptionIDs), abortCheck: abortCheck}
	organizationIDs := slices.Sorted(maps.Keys(newIDSet(scope.OrganizationIDs)))
	results := make([]organizationResult, len(organizationIDs))
	c.API.RunConcurrently(len(results), func(i int) { results[i] = c.checkOrganization(readCtx, organizationIDs[i]) })

	var findings []Finding
	var selectedSubscriptions []*webhooksv1.Subscription
	for _, result := range results {
		findings, selectedSubscriptions = append(findings, result.findings...), append(selectedSubscriptions, result.selectedSubscriptions...)
	}
	readableSubscriptions := filterReadableRows(selectedSubscriptions)
	findings = slices.Concat(findings, c.checkCoverage(results, selectedSubscriptions), reportPullBacklogs(readableSubscriptions), c.checkEventTypes(readableSubscriptions, getCatalog), c.checkAPIDeprecation())
	if err := context.Cause(ctx); err != nil {
		return Report{}, err
	}
	names := normalizeNames(scope.OrganizationNames)
	for i := range findings {
		findings[i].OrganizationName = names[findings[i].OrganizationID]
	}
	return NewReport(findings, len(readableSubscriptions), len(organizationIDs)), nil
}

func newIDSet(ids []string) map[string]bool {
	idSet := make(map[string]bool, len(ids))
	for _, id := range ids {
		idSet[webhook.NormalizeIdentifier(id)] = true
	}
	return idSet
}

// normalizeNames joins the names of IDs that normalize to the same value, so that the result doesn't depend on map
// order.
func normalizeNames(namesByID map[string]string) map[string]string {
	names := make(map[string]string, len(namesByID))
	for _, key := range slices.Sorted(maps.Keys(namesByID)) {
		switch id, name := webhook.NormalizeIdentifier(key), diagnostic.StripControlCharacters(namesByID[key]); {
		case names[id] == "":
			names[id] = name
		case name != "" && name != names[id]:
			names[id] += " / " + name
		}
	}
	return names
}

// reportReadError returns the finding for a failed read. It aborts the check if no other read can succeed either.
func (c *checker) reportReadError(organizationID, summary string, err error) Finding {
	if client.IsConfigurationError(err) {
		c.abortCheck(err)
	}
	category := Category{KindUnchecked, SeverityWarning, summary, "Try again. If the timeout ran out while the API was responding, raise the timeout."}
	return Finding{Category: category, OrganizationID: organizationID, Detail: diagnostic.FormatSentence(summary + ": " + diagnostic.FormatCause(err))}
}
