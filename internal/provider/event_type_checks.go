package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// eventTypeChecker validates configured event types against the API's catalog.
type eventTypeChecker struct {
	*listcache.Catalog
	api       *client.Client
	hasWarned atomic.Bool
	// validationErrors maps the name of each rejected event type to its error.
	validationErrors sync.Map
}

// checkPlannedEventTypes reports an error for each of plannedTypes that is missing from the catalog or past its
// sunset, or a warning if the type is in existingTypes. If the API has no catalog endpoint, it reports
// nothing, and the API rejects an invalid type at apply.
func (c *eventTypeChecker) checkPlannedEventTypes(ctx context.Context, diags *diag.Diagnostics, plannedTypes, existingTypes []string) error {
	attributePath := path.Root(webhook.FieldEventTypes)
	catalog, err := c.GetEventTypes(ctx)
	if client.IsConfigurationError(err) {
		return err
	}
	if err != nil {
		if !client.IsUnsupportedOperation(err) && !c.hasWarned.Swap(true) {
			diags.AddWarning("Event types were not checked", diagnostic.JoinParagraphs(
				"The catalog couldn't be read, so a mistyped event type will fail at apply instead. "+diagnostic.FormatSentence(diagnostic.FormatCause(err)), diagnostic.GetNextStep(err)))
		}
		return nil
	}
	// One error fails the plan, so only the first resource with a rejected event type reports the error.
	reportValidationError := func(name, summary, cause string, getNextStep func() string) {
		if _, isReported := c.validationErrors.LoadOrStore(name, errors.New(cause)); !isReported {
			diags.AddAttributeError(attributePath, summary, diagnostic.JoinParagraphs(diagnostic.FormatSentence(cause), getNextStep(), "This error is shown once, however many resources have that type."))
		}
	}
	now := c.api.GetServerTime()
	for _, name := range plannedTypes {
		retirementNotice := webhook.DescribeRetirement(name, catalog, now)
		if retirementNotice == "" {
			continue
		}
		getAdvice := func() string { return formatRetirementAdvice(name, catalog, now) }
		eventType, isListed := catalog[name]
		switch isNew := !slices.Contains(existingTypes, name); {
		case !isListed && isNew:
			reportValidationError(name, "Unknown event type", describeUnknownType(name), func() string { return suggestEventType(name, catalog) })
		case !isListed:
			diags.AddAttributeWarning(attributePath, "Withdrawn event type", retirementNotice+" "+getAdvice())
		case !webhook.IsPastSunset(eventType, now):
			diags.AddAttributeWarning(attributePath, "Deprecated event type", retirementNotice+" "+getAdvice())
		case isNew:
			reportValidationError(name, "Event type is past its sunset", retirementNotice, getAdvice)
		default:
			diags.AddAttributeWarning(attributePath, "Event type is past its sunset", retirementNotice+" "+getAdvice())
		}
	}
	return nil
}

// checkPriorValidationErrors returns the stored validation error for any of eventTypes. It fails a create whose event types were unknown
// until apply, and whose diagnostic checkPlannedEventTypes suppressed as a duplicate.
func (c *eventTypeChecker) checkPriorValidationErrors(eventTypes []string) error {
	for _, name := range eventTypes {
		if validationErr, ok := c.validationErrors.Load(name); ok {
			return diagnostic.WithAttribute(diagnostic.WithNextStep(validationErr.(error), "Correct event_types, and apply again."), webhook.FieldEventTypes)
		}
	}
	return nil
}

func formatRetirementAdvice(name string, catalog map[string]webhooksv1.EventType, now time.Time) string {
	if newerVersion := webhook.FindNewerVersion(name, catalog, now); newerVersion != "" {
		return fmt.Sprintf("Use its newer version, %.100q, in event_types instead.", newerVersion)
	}
	return "The catalog has no newer version. Remove it from event_types, or choose another type from the data source moonitoring_webhook_event_types."
}

// checkEventTypeFilter returns an error if name isn't in the catalog, since the filter would silently match nothing. A removed event
// type remains valid while a subscription or a failed delivery references it.
func (c *eventTypeChecker) checkEventTypeFilter(ctx context.Context, organizationID, name string) error {
	if name == "" {
		return nil
	}
	catalog, catalogErr := c.GetEventTypes(ctx)
	if _, isListed := catalog[name]; isListed {
		return nil
	}
	isUsed, err := c.isInUse(ctx, organizationID, name)
	switch {
	case isUsed:
		return nil
	case cmp.Or(catalogErr, err) != nil:
		return fmt.Errorf("event_type can't be checked for a typo: %w", cmp.Or(catalogErr, err))
	}
	return diagnostic.WithAttribute(diagnostic.WithNextStep(errors.New(describeUnknownType(name)), suggestEventType(name, catalog)), "event_type")
}

func (c *eventTypeChecker) isInUse(ctx context.Context, organizationID, name string) (bool, error) {
	hasSubscription, err := hasItem(c.api.ListSubscriptions(ctx, organizationID, client.SubscriptionFilter{EventType: name}))
	if hasSubscription || err != nil {
		return hasSubscription, err
	}
	return hasItem(c.api.ListFailedDeliveries(ctx, organizationID, client.FailureFilter{EventType: name, IncludeRedelivered: true}))
}

// hasItem reports whether items is non-empty. HTTP 400 and 422 count as empty, since a server may reject a
// filter with an unknown event type.
func hasItem[T any](items iter.Seq2[T, error]) (bool, error) {
	_, isFound, err := client.CollectFirst(items, 0)
	if statusCode := client.GetStatusCode(err); statusCode == http.StatusBadRequest || statusCode == http.StatusUnprocessableEntity {
		return false, nil
	}
	return isFound, err
}

func describeUnknownType(name string) string {
	return fmt.Sprintf("%q isn't in Moonitoring's catalog of event types", name)
}

func suggestEventType(name string, catalog map[string]webhooksv1.EventType) string {
	const catalogAdvice = "The data source moonitoring_webhook_event_types lists the catalog."
	if len(catalog) == 0 {
		return catalogAdvice
	}
	closestName := slices.MinFunc(slices.Sorted(maps.Keys(catalog)), func(a, b string) int {
		return levenshtein.Distance(name, a, nil) - levenshtein.Distance(name, b, nil)
	})
	return fmt.Sprintf("Did you mean %q? %s", closestName, catalogAdvice)
}
