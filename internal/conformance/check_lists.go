package conformance

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

const (
	limitParameter = webhooksv1.ListSubscriptionsParameterLimit
	// maxPages is ten times the page count of the 10,000 subscriptions that a Pub/Sub topic allows.
	maxPages = 500
)

// fetchPage returns the undecoded items of one page, and its cursor.
func (p *probe) fetchPage(operation webhooksv1.Operation, query url.Values) (items []json.RawMessage, nextCursor string) {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	var members map[string]json.RawMessage
	_ = json.Unmarshal(p.assertSuccess(p.sendRequest(request{operation: operation, query: query})).Body, &members) // After an error, the assertion on items fails.
	p.assertCondition(json.Unmarshal(members[webhooksv1.SubscriptionPageFieldItems], &items) == nil, "%s returned no array %s", operation, webhooksv1.SubscriptionPageFieldItems)
	_ = json.Unmarshal(members[webhooksv1.SubscriptionPageFieldNextCursor], &nextCursor) // The last page has no next_cursor.
	return items, nextCursor
}

// listSubscriptions returns the server's rows for filter. It bypasses client.Client.Subscriptions, which also filters locally.
func (p *probe) listSubscriptions(filter url.Values) []subscription {
	var subscriptions []subscription
	query := url.Values{limitParameter: {"200"}}
	maps.Copy(query, filter)
	for seenCursors := map[string]bool{}; !p.isFinished(); {
		items, cursor := p.fetchPage(webhooksv1.ListSubscriptions, query)
		for _, item := range items {
			subscriptions = append(subscriptions, p.decodeSubscription(response{Body: item}))
		}
		if cursor == "" {
			break
		}
		p.assertCondition(!seenCursors[cursor] && len(seenCursors) < maxPages, "the cursor of %s repeats, or doesn't end", webhooksv1.ListSubscriptions)
		seenCursors[cursor] = true
		query.Set(webhooksv1.ListSubscriptionsParameterCursor, cursor)
	}
	return subscriptions
}

func (p *probe) listIDs(filter url.Values) []string {
	var ids []string
	for _, s := range p.listSubscriptions(filter) {
		ids = append(ids, s.ID)
	}
	return ids
}

func checkPaging(p *probe) string {
	createdIDs := []string{p.createSubscription(p.newDefaultCreateBody()).ID, p.createSubscription(p.newDefaultCreateBody()).ID}
	var listedIDs []string
	p.assertWithinReadLag(func() bool {
		listedIDs = p.listIDs(nil)
		return slices.Contains(listedIDs, createdIDs[0]) && slices.Contains(listedIDs, createdIDs[1])
	}, "the list lacks two new subscriptions")

	query := url.Values{limitParameter: {"1"}}
	firstPage, cursor := p.fetchPage(webhooksv1.ListSubscriptions, query)
	if len(firstPage) >= len(listedIDs) {
		return describePartialResult("the list is complete, but ignores limit", "a second page")
	}
	p.assertCondition(cursor != "", "an incomplete page has no %s", webhooksv1.SubscriptionPageFieldNextCursor)
	query.Set(webhooksv1.ListSubscriptionsParameterCursor, cursor)
	_, secondCursor := p.fetchPage(webhooksv1.ListSubscriptions, query)
	p.assertCondition(secondCursor != cursor, "the parameter %s is ignored", webhooksv1.ListSubscriptionsParameterCursor)
	return "the list is complete, and the cursor leads to the next page"
}

func checkListFilters(p *probe) string {
	s := p.createSubscription(p.newDefaultCreateBody())
	p.assertWithinReadLag(func() bool { return slices.Contains(p.listIDs(nil), s.ID) }, "the list lacks a new subscription")
	assertFilter := func(name, matchingValue, nonMatchingValue string) {
		p.assertCondition(slices.Contains(p.listIDs(url.Values{name: {matchingValue}}), s.ID), "the filter %s drops a match", name)
		p.assertCondition(!slices.Contains(p.listIDs(url.Values{name: {nonMatchingValue}}), s.ID), "the filter %s is ignored", name)
	}
	nonMatchingKind := webhooksv1.KindPull
	if s.Kind == nonMatchingKind {
		nonMatchingKind = webhooksv1.KindPush
	}
	assertFilter(webhooksv1.ListSubscriptionsParameterKind, string(s.Kind), string(nonMatchingKind))
	assertFilter(webhooksv1.ListSubscriptionsParameterStatus, string(s.Status), string(webhooksv1.StatusPaused))
	assertFilter(webhooksv1.ListSubscriptionsParameterEventType, p.getEventTypes(0)[0], p.getEventTypes(1)[0])
	return "kind, status and event_type each keep a match and drop a mismatch"
}
