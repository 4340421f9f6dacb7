// Package failures searches the failed deliveries of many Organizations.
package failures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// DefaultLimit is the default of Query.Limit.
const DefaultLimit = 100

// Query selects failed deliveries. All of its filters apply before Limit.
type Query struct {
	Filter
	// OrganizationIDs may have duplicates, in any letter case.
	OrganizationIDs []string
	// A nil Destinations or EventIDs matches every failed delivery.
	Destinations *webhook.Destinations
	EventIDs     []string
	Limit        int
}

// Row is a failed delivery with its Organization.
type Row struct {
	OrganizationID string
	*webhooksv1.FailedDelivery
}

// ReadError is the error of an Organization that wasn't searched completely.
type ReadError struct {
	OrganizationID string
	Err            error
}

// Result holds the newest Query.Limit matches, newest first.
type Result struct {
	Rows    []Row
	HasMore bool
	// OrganizationCount includes the Organizations in ReadErrors.
	OrganizationCount int
	ReadErrors        []ReadError
	// Warnings has an entry if ReadErrors isn't empty, or if a destination matches no subscription.
	Warnings []diagnostic.Warning
}

// Search reads the Organizations of query concurrently. It fails if no Organization can be read, or if a filter
// can't match any row. If ctx is cancelled, the unread Organizations are listed in Result.ReadErrors.
func Search(ctx context.Context, api *client.Client, query Query) (Result, error) {
	organizationIDs := make([]string, len(query.OrganizationIDs))
	for i, id := range query.OrganizationIDs {
		organizationIDs[i] = webhook.NormalizeIdentifier(id)
	}
	slices.Sort(organizationIDs)
	organizationIDs = slices.Compact(organizationIDs)
	if len(organizationIDs) == 0 {
		return Result{}, diagnostic.WithNextStep(errors.New("the list of Organizations is empty, so nothing was searched"), "List at least one Organization.")
	}
	searchCtx, cancelSearch := context.WithCancelCause(ctx)
	defer cancelSearch(nil)

	var mu sync.Mutex
	var selectedSubscriptions []*webhooksv1.Subscription
	result, eventIDs := Result{OrganizationCount: len(organizationIDs)}, webhook.NewEventIDs(query.EventIDs...)
	api.RunConcurrently(len(organizationIDs), func(i int) {
		subscriptions, err := query.selectSubscriptions(searchCtx, api, organizationIDs[i])
		var rows []Row
		if err == nil {
			rows, err = query.readRows(searchCtx, api, organizationIDs[i], subscriptions, eventIDs)
		}
		if client.IsConfigurationError(err) {
			cancelSearch(err)
		}
		mu.Lock()
		defer mu.Unlock()
		selectedSubscriptions, result.Rows = append(selectedSubscriptions, subscriptions...), append(result.Rows, rows...)
		if len(result.Rows)/2 > query.Limit {
			result.truncateRows(query.Limit)
		}
		if err != nil {
			result.ReadErrors = append(result.ReadErrors, ReadError{organizationIDs[i], err})
		}
	})
	result.truncateRows(query.Limit)
	slices.SortFunc(result.ReadErrors, func(a, b ReadError) int { return cmp.Compare(a.OrganizationID, b.OrganizationID) })
	switch {
	case client.IsConfigurationError(context.Cause(searchCtx)):
		return Result{}, context.Cause(searchCtx)
	case len(result.ReadErrors) == len(organizationIDs):
		return Result{}, result.ReadErrors[0].Err
	case len(result.ReadErrors) > 0:
		// An unread Organization may hold the match for any filter, so the filters can't be validated.
		result.Warnings = []diagnostic.Warning{describeReadErrors(result.ReadErrors)}
		return result, nil
	}
	if query.Destinations != nil {
		if unmatchedDestinations := query.Destinations.DescribeUnmatchedDestinations(selectedSubscriptions); unmatchedDestinations != "" {
			result.Warnings = []diagnostic.Warning{{Summary: "A destination matches no subscription",
				Detail: "No subscription delivers to " + unmatchedDestinations + ". If it is outdated or mistyped, failed deliveries are missing from the result."}}
		}
	}
	if len(result.Rows) > 0 {
		return result, nil
	}
	return result, query.validateFilters(ctx, api, selectedSubscriptions)
}

// selectSubscriptions returns the subscriptions that the query selects. It sends no request unless a filter depends on them.
func (q Query) selectSubscriptions(ctx context.Context, api *client.Client, organizationID string) ([]*webhooksv1.Subscription, error) {
	if _, err := webhook.ParseID(organizationID); err != nil {
		return nil, diagnostic.WithNextStep(err, "Correct the list of Organizations.")
	}
	if q.Destinations == nil && q.SubscriptionID == "" && q.EventType == "" {
		return nil, nil
	}
	subscriptions, err := client.CollectAll(api.ListSubscriptions(ctx, organizationID, client.SubscriptionFilter{}))
	return slices.DeleteFunc(subscriptions, func(subscription *webhooksv1.Subscription) bool {
		return (q.SubscriptionID != "" && subscription.ID != q.SubscriptionID) || (q.Destinations != nil && !q.Destinations.Matches(subscription))
	}), err
}

// readRows returns an Organization's first Limit+1 matches. On error, it also returns the rows read before the error.
func (q Query) readRows(ctx context.Context, api *client.Client, organizationID string, subscriptions []*webhooksv1.Subscription, eventIDs webhook.EventIDs) ([]Row, error) {
	filter, err := q.ResolveTimeRange(ctx, api, organizationID)
	if err != nil || (len(subscriptions) == 0 && (q.Destinations != nil || q.SubscriptionID != "")) {
		return nil, err
	}
	isSelected := make(map[string]bool, len(subscriptions))
	for _, subscription := range subscriptions {
		isSelected[subscription.ID] = true
	}
	var rows []Row
	for failure, err := range api.ListFailedDeliveries(ctx, organizationID, filter) {
		switch {
		case err != nil:
			return rows, err
		case q.Destinations != nil && !isSelected[failure.SubscriptionID]:
		case q.EventIDs != nil && failure.EventID == "":
			return rows, &client.UnreadableError{Field: "event_id"}
		case q.EventIDs == nil || eventIDs.Contains(failure.EventID):
			// Copy failure, so that the garbage collector can free the page's backing array.
			rows = append(rows, Row{organizationID, new(*failure)})
		}
		if len(rows) > q.Limit {
			break
		}
	}
	return rows, nil
}

// validateFilters distinguishes a mistyped subscription ID or event type from an empty result.
func (q Query) validateFilters(ctx context.Context, api *client.Client, selectedSubscriptions []*webhooksv1.Subscription) error {
	if q.SubscriptionID != "" && len(selectedSubscriptions) == 0 {
		return diagnostic.WithAttribute(diagnostic.WithNextStep(
			fmt.Errorf("the list of selected subscriptions has none with the ID %s", q.SubscriptionID), "Check the ID, the Organizations and any destinations."), "subscription_id")
	}
	hasEventType := func(subscription *webhooksv1.Subscription) bool {
		return slices.Contains(webhook.NormalizeEventTypes(subscription.EventTypes), q.EventType)
	}
	if q.EventType == "" || slices.ContainsFunc(selectedSubscriptions, hasEventType) {
		return nil
	}
	// Ignore a catalog error: the catalog is optional, and only accepts an event type that would otherwise be rejected.
	if catalog, _ := api.ListEventTypes(ctx); catalog[q.EventType].Name != "" {
		return nil
	}
	return diagnostic.WithAttribute(diagnostic.WithNextStep(
		fmt.Errorf("no selected subscription or failed delivery has the event type %q", q.EventType), "Check its spelling and its version."), "event_type")
}

// truncateRows sorts Rows, newest first, and keeps at most limit of them.
func (r *Result) truncateRows(limit int) {
	slices.SortStableFunc(r.Rows, func(a, b Row) int {
		return cmp.Or(b.FailedAt.Compare(a.FailedAt), cmp.Compare(a.OrganizationID, b.OrganizationID))
	})
	if len(r.Rows) > limit {
		r.Rows, r.HasMore = r.Rows[:limit], true
	}
}

func describeReadErrors(readErrors []ReadError) diagnostic.Warning {
	firstError := readErrors[0]
	return diagnostic.Warning{Summary: "The list of failed deliveries is incomplete", Detail: diagnostic.JoinParagraphs(
		diagnostic.FormatSentence(fmt.Sprintf("%s couldn't be searched, such as %.100q: %s", diagnostic.FormatCount(len(readErrors), "Organization", "Organizations"), firstError.OrganizationID, diagnostic.FormatCause(firstError.Err))),
		diagnostic.GetNextStep(firstError.Err))}
}
