package planrules

import (
	"errors"
	"fmt"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The handover rule: within an Organization, neither an event type nor a
// destination moves from one resource to another in one apply.

const uncertainHandoverSummary = "The plan can't check values that aren't known until apply"

// handover is a route that sourceChange removes and targetChange adds.
type handover struct {
	sourceChange, targetChange *Change
	// startedRoute equals stoppedRoute, or is one of stoppedRoute.listPatterns().
	stoppedRoute, startedRoute route
}

type handoverIndex struct {
	// handoversByRoute indexes the handovers whose targetChange is nil by the started route that would complete them.
	handoversByRoute      map[route][]handover
	changesByStartedRoute map[route][]*Change
	// reportedChanges is the set of changes for which a forced or rejected handover was reported.
	reportedChanges map[*Change]bool
}

func newHandoverIndex() handoverIndex {
	return handoverIndex{handoversByRoute: map[route][]handover{}, changesByStartedRoute: map[route][]*Change{}, reportedChanges: map[*Change]bool{}}
}

func (c *Checker) checkHandovers(result *Result, change *Change) {
	index := &c.handovers
	startedRoutes := change.listStartedRoutes()
	for _, startedRoute := range startedRoutes {
		for _, candidate := range index.handoversByRoute[startedRoute] {
			candidate.targetChange = change
			c.reportHandover(result, candidate)
		}
	}
	for _, stoppedRoute := range change.listStoppedRoutes() {
		for _, startedRoute := range stoppedRoute.listPatterns() {
			for _, targetChange := range index.changesByStartedRoute[startedRoute] {
				c.reportHandover(result, handover{change, targetChange, stoppedRoute, startedRoute})
			}
			index.handoversByRoute[startedRoute] = append(index.handoversByRoute[startedRoute], handover{change, nil, stoppedRoute, startedRoute})
		}
	}
	for _, startedRoute := range startedRoutes {
		index.changesByStartedRoute[startedRoute] = append(index.changesByStartedRoute[startedRoute], change)
	}
}

// reportHandover reports at most one handover for each subscription that stops a route.
func (c *Checker) reportHandover(result *Result, h handover) {
	switch {
	case c.handovers.reportedChanges[h.sourceChange]:
	case h.targetChange.hadRoute(h.stoppedRoute): // A wildcard can't start a route that its resource already has.
	case h.isUncertain():
		c.addWarning(result, uncertainHandoverSummary, h.newUncertainWarning)
	case h.sourceChange.Force.IsEnabled:
		c.handovers.reportedChanges[h.sourceChange] = true
		result.Warnings = append(result.Warnings, h.newForcedWarning())
	default:
		c.handovers.reportedChanges[h.sourceChange] = true
		c.addError(result, h.sourceChange.Ref, h.newError(), h.sourceChange.Ref, h.targetChange.Ref)
	}
}

// isUncertain reports whether the new destination is unknown, or the event types of both resources are unknown. An error in
// that case would fail every plan that computes those arguments for several resources.
func (h handover) isUncertain() bool {
	return h.startedRoute.destination == wildcard || (h.startedRoute.eventType == wildcard && h.sourceChange.hasUnknownEventTypes())
}

func (h handover) describeHandover() string {
	stopVerb, stopPhrase := "changes", "no longer sends"
	if h.sourceChange.PlannedConfig == nil {
		stopVerb = "destroys"
	} else if len(h.sourceChange.PlannedConfig.UnknownFields) > 0 {
		stopPhrase = "may no longer send"
	}
	startVerb, startPhrase := "changes", "starts to send them"
	if h.targetChange.IsCreate() {
		startVerb = "creates"
	}
	if h.startedRoute != h.stoppedRoute {
		startPhrase = "may start to send them"
	}
	if h.stoppedRoute.destination != "" {
		startPhrase += " to the same destination"
	}
	if h.startedRoute != h.stoppedRoute {
		startPhrase += ", depending on values that aren't known until apply"
	}
	return fmt.Sprintf("this plan %s subscription %s, so that it %s %s events of Organization %s to %s. The same plan %s another subscription, which %s. "+
		"Terraform runs the two changes in no fixed order, so events published between them would never be delivered",
		stopVerb, h.sourceChange.Ref.ID, stopPhrase, h.stoppedRoute.eventType, h.stoppedRoute.organizationID, redactDestination(h.sourceChange.PriorSettings), startVerb, startPhrase)
}

func (h handover) newError() error {
	var preservationAdvice string
	switch {
	case h.sourceChange.PlannedConfig == nil && h.targetChange.IsCreate():
		preservationAdvice = "Only if the new resource is the same subscription under a new name or for_each key, add a moved block instead. " +
			"The new resource then gets this subscription's undelivered events too."
	case h.stoppedRoute.destination != "":
		// Terraform can't move an object to an address that is in use.
		preservationAdvice = "If rows of a list were inserted, removed or swapped, restore their order instead, and add new rows at the end. " +
			"Or switch from count to for_each, with a moved block from each index to its key."
	}
	return diagnostic.WithNextStep(errors.New(h.describeHandover()), diagnostic.JoinParagraphs(
		"Use two applies. First apply the change that starts sending those events, and then the change that stops sending them.",
		preservationAdvice, h.sourceChange.Force.FormatAdvice("accept the loss")))
}

// newForcedWarning names the subscription in the summary, because Terraform shows only the first of several warnings with one summary.
func (h handover) newForcedWarning() diagnostic.Warning {
	return diagnostic.Warning{
		Summary: "Events may be lost while subscription " + h.sourceChange.Ref.ID + " is handed over",
		Detail:  diagnostic.JoinParagraphs(diagnostic.FormatSentence(h.describeHandover()), h.sourceChange.Force.FormatPlanNote()),
	}
}

// newUncertainWarning omits subscription IDs, because the matching pair of edits depends on the planning order.
func (handover) newUncertainWarning() diagnostic.Warning {
	return diagnostic.Warning{Summary: uncertainHandoverSummary, Detail: diagnostic.JoinParagraphs(
		"This plan changes several subscriptions of one Organization, and a new url, service_account or event_types is unknown. "+
			"If a destination or an event type moves from one of them to another, events published between the two changes are never delivered.",
		"If none moves, ignore this. To have the plan check it, first apply what the value depends on, with -target.")}
}

// redactDestination omits a URL's path and query, which may be secret.
func redactDestination(settings webhook.Settings) string {
	if settings.URL != "" {
		return webhook.GetHost(settings.URL)
	}
	return settings.ServiceAccount
}
