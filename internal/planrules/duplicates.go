package planrules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// The duplicate rules, which allow_duplicate disables for the resource that is created or edited:
//   - A create must differ from each existing subscription, even one that the plan removes, since the create may run first.
//   - Two resources must differ after the plan, unless it changes neither.
//   - A new route that another subscription also has gets a warning.

// AllowDuplicateAdvice is appended to each error about a duplicate subscription.
const AllowDuplicateAdvice = "If both are meant to exist, set allow_duplicate = true on the resource that you add or edit."

type duplicateIndex struct {
	existingRefsByKey map[DuplicateKey][]webhook.Ref
	createdKeys       map[DuplicateKey]bool
	plannedKeys       pairIndex[DuplicateKey]
	plannedRoutes     pairIndex[route]
}

func newDuplicateIndex() duplicateIndex {
	return duplicateIndex{
		existingRefsByKey: map[DuplicateKey][]webhook.Ref{}, createdKeys: map[DuplicateKey]bool{},
		plannedKeys: pairIndex[DuplicateKey]{}, plannedRoutes: pairIndex[route]{},
	}
}

// pairIndex finds two resources that share a key after the plan, if the key is new for at least one of them.
type pairIndex[Key comparable] map[Key]struct{ addedChange, retainedChange *Change }

// addChange records change under key, and returns the change that conflicts with it, or nil.
func (index pairIndex[Key]) addChange(key Key, change *Change, isNew bool) *Change {
	entry := index[key]
	conflictingChange := entry.addedChange
	if isNew {
		conflictingChange, entry.addedChange = cmp.Or(entry.retainedChange, entry.addedChange), change
	} else {
		entry.retainedChange = change
	}
	index[key] = entry
	return conflictingChange
}

func (c *Checker) checkDuplicates(result *Result, change *Change) {
	index, plannedConfig, isChanged := &c.duplicates, change.PlannedConfig, change.ChangesRouting()
	if !change.IsCreate() {
		key := NewDuplicateKey(change.Ref.OrganizationID, change.PriorSettings)
		index.existingRefsByKey[key] = append(index.existingRefsByKey[key], change.Ref)
		if index.createdKeys[key] {
			c.addError(result, change.Ref, NewDuplicateError(change.Ref, change.PriorSettings), change.Ref)
		}
	}
	if plannedConfig == nil || (isChanged && plannedConfig.AllowDuplicate) {
		return
	}
	if plannedConfig.IsKnown() {
		key := plannedConfig.DuplicateKey()
		if change.IsCreate() {
			index.createdKeys[key] = true
			for _, ref := range index.existingRefsByKey[key] {
				c.addError(result, ref, NewDuplicateError(ref, plannedConfig.DesiredSettings), ref)
			}
		}
		if conflictingChange := index.plannedKeys.addChange(key, change, isChanged); conflictingChange != nil {
			c.reportIdenticalResources(result, change, conflictingChange)
			return
		}
	}
	for _, r := range change.listPlannedRoutes() {
		if r.destination == "" || slices.Contains([]string{r.organizationID, r.eventType, r.destination}, wildcard) {
			continue
		}
		if conflictingChange := index.plannedRoutes.addChange(r, change, !change.hadRoute(r)); conflictingChange != nil {
			c.addOverlapWarning(result, r, change, conflictingChange)
		}
	}
}

func (c *Checker) reportIdenticalResources(result *Result, a, b *Change) {
	var key any = a.PlannedConfig.DuplicateKey()
	var existingSubscriptionNote string
	for _, change := range []*Change{a, b} {
		if !change.ChangesRouting() {
			// Using change.Ref as the key suppresses a second error for a create already rejected as a duplicate of change.
			key, existingSubscriptionNote = change.Ref, " (one of them has subscription "+change.Ref.ID+")"
		}
	}
	err := fmt.Errorf("this plan leaves two resources identical%s. Both send the same events of Organization %s to %s. %s",
		existingSubscriptionNote, a.PlannedConfig.OrganizationID, describeDestination(a.PlannedConfig.DesiredSettings), describeDuplicateEffect(a.PlannedConfig.DesiredSettings))
	c.addError(result, key, diagnostic.WithNextStep(err, "Change or remove one of the two. "+AllowDuplicateAdvice), a.Ref, b.Ref)
}

// CheckListedSubscription compares a create or an edit with a subscription that the API lists, which may be outside the state.
// The settings of change must be known.
func (c *Checker) CheckListedSubscription(change Change, ref webhook.Ref, settings webhook.Settings) Result {
	c.acquireLock()
	defer c.mu.Unlock()
	var result Result
	isIdentical := change.PlannedConfig.DuplicateKey() == NewDuplicateKey(ref.OrganizationID, settings)
	switch {
	case ref == change.Ref:
	case change.IsCreate():
		// CheckChange compares a create with each refreshed subscription, except the create's tainted predecessor. An
		// overlap produces no warning, because at apply time the create of a replacement overlaps its predecessor.
		if isIdentical && !c.refreshedRefs[ref] {
			c.addError(&result, ref, NewDuplicateError(ref, settings), ref)
		}
	default:
		listedChange := &Change{Ref: ref, PriorSettings: settings, PlannedConfig: &Config{OrganizationID: ref.OrganizationID, DesiredSettings: settings}}
		for _, r := range change.listPlannedRoutes() {
			if r.destination != "" && listedChange.hadRoute(r) && (isIdentical || !change.hadRoute(r)) {
				c.addOverlapWarning(&result, r, &change, listedChange)
			}
		}
	}
	return result
}

// addOverlapWarning adds one warning per Organization and destination. Both a and b have sharedRoute after the plan.
func (c *Checker) addOverlapWarning(result *Result, sharedRoute route, a, b *Change) {
	c.addWarning(result, route{organizationID: sharedRoute.organizationID, destination: sharedRoute.destination}, func() diagnostic.Warning {
		var existingSubscriptionNote string
		for _, change := range []*Change{a, b} {
			if change.hadRoute(sharedRoute) {
				existingSubscriptionNote = " One of them is subscription " + change.Ref.ID + "."
			}
		}
		settings := a.PlannedConfig.DesiredSettings
		eventTypes := slices.DeleteFunc(slices.Clone(settings.EventTypes), func(eventType string) bool {
			return !slices.Contains(b.PlannedConfig.DesiredSettings.EventTypes, eventType)
		})
		return diagnostic.Warning{Summary: "Two subscriptions send some of the same events", Detail: diagnostic.JoinParagraphs(
			fmt.Sprintf("After this plan, two subscriptions send %s events of Organization %s to %s.%s %s",
				strings.Join(eventTypes, ", "), sharedRoute.organizationID, describeDestination(settings), existingSubscriptionNote, describeDuplicateEffect(settings)),
			"Remove those event types from one of the two. "+AllowDuplicateAdvice)}
	})
}

// NewDuplicateError returns the error for a create that is identical to the subscription existingRef. Terraform may plan the
// create before the resource of existingRef, so the advice covers both managed and unmanaged subscriptions.
func NewDuplicateError(existingRef webhook.Ref, settings webhook.Settings) error {
	return diagnostic.WithNextStep(
		fmt.Errorf("a new resource is identical to subscription %s, which exists. %s", existingRef.ID, describeDuplicateEffect(settings)),
		diagnostic.JoinParagraphs(
			"See whether this state has that subscription:",
			"  terraform state list -id="+existingRef.ID,
			"If that prints an address which you renamed, or whose for_each key you changed, add a moved block from it to the new address. That keeps the subscription, and no event is lost.",
			"If it prints nothing and no other state has the subscription, as after a killed job, import it:",
			FormatImportBlock(existingRef),
			AllowDuplicateAdvice+" A forced rename needs that too, as does an identical replacement with create_before_destroy."))
}

// FormatImportBlock returns an import block for ref, indented because Terraform doesn't wrap an indented line. The resource
// address is a placeholder, because Terraform doesn't pass addresses to providers.
func FormatImportBlock(ref webhook.Ref) string {
	return fmt.Sprintf("  import {\n    to = moonitoring_webhook_subscription.NAME # the new resource's address\n    id = %q\n  }", ref)
}

func describeDuplicateEffect(settings webhook.Settings) string {
	if settings.URL != "" {
		return "With both active, the receiver would get each of those events twice."
	}
	return "Each of the two would keep its own copy of those events in Pub/Sub. A consumer that reads both gets each event twice, and a copy that nobody reads expires after seven days."
}

func describeDestination(settings webhook.Settings) string {
	if settings.URL != "" {
		return "the same URL at " + redactDestination(settings)
	}
	return "the service account " + settings.ServiceAccount
}
