package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// This file contains the replacement checks that call the API, and the reporting of a forced delivery gap.

// checkSuccessor returns an error if d.Successor couldn't be created after the delete.
func (m *Manager) checkSuccessor(ctx context.Context, d Deletion, maxAge time.Duration) error {
	successor := d.Successor
	if successor == nil || successor.OrganizationID == "" {
		return nil
	}
	identicalRefs, err := m.findIdenticalSubscriptions(ctx, successor, maxAge)
	if client.IsInaccessible(err) && successor.OrganizationID != d.Ref.OrganizationID {
		// The cause isn't wrapped: it concerns the new Organization, and must not be classified as revoked access to
		// the old one.
		refusalErr := fmt.Errorf("the replacement can't be created: %s", diagnostic.FormatCause(err))
		return diagnostic.WithAttribute(diagnostic.WithNextStep(refusalErr, diagnostic.GetNextStep(err)), "organization_id")
	}
	if err != nil && !hasIncomparableRow(err) && !successor.AllowDuplicate {
		return newFailedCheckError(err)
	}
	i := slices.IndexFunc(identicalRefs, func(ref webhook.Ref) bool { return ref != d.Ref })
	if i < 0 || successor.AllowDuplicate || !successor.IsKnown() {
		return nil
	}
	return diagnostic.WithNextStep(fmt.Errorf("subscription %s is identical to the replacement, so creating the replacement would be refused", identicalRefs[i].ID),
		"Delete that subscription first. "+planrules.AllowDuplicateAdvice)
}

// ReplacesInOrganization reports whether the subscription has a replacement that may be in the same Organization.
func (d *Deletion) ReplacesInOrganization() bool {
	return d.Successor != nil && (d.Successor.OrganizationID == "" || d.Successor.OrganizationID == d.Ref.OrganizationID)
}

func (d *Deletion) newGapError(currentSubscription *webhooksv1.Subscription) error {
	err := errors.New("this apply would delete the subscription before it creates the replacement, so events published in between would never be delivered")
	configLines := planrules.CreateFirstBlock
	if successor := d.Successor; !successor.AllowDuplicate && successor.DesiredSettings.ComputeFingerprint() == webhook.ExtractSettings(currentSubscription).ComputeFingerprint() {
		configLines = "  allow_duplicate = true\n" + configLines
	}
	return diagnostic.WithNextStep(err, diagnostic.JoinParagraphs(d.formatUntaintAdvice(),
		"To create the replacement first, add this to the resource and apply again:", configLines, d.Force.FormatAdvice("accept the gap")))
}

func (d *Deletion) formatUntaintAdvice() string {
	if !d.IsTainted {
		return ""
	}
	return "The resource is tainted, so every apply tries to replace it. To keep the subscription or to edit it, first run `terraform untaint` with the resource's address."
}

// deletionLog records this apply's deletes, so that a later create can report the delivery gap.
type deletionLog struct {
	mu                   sync.Mutex
	recordsByDestination map[destination][]deletionRecord
}

// destination is a URL or a service account, in one Organization.
type destination struct {
	organizationID, address string
}

type deletionRecord struct {
	ref       webhook.Ref
	deletedAt time.Time
	// eventTypes is nil for a Terraform replacement, in which case the record matches a create with any event types.
	eventTypes []string
}

func (x *deletionLog) recordDeletion(d Deletion, lastObservedSubscription *webhooksv1.Subscription, now time.Time) {
	var key destination
	record := deletionRecord{ref: d.Ref, deletedAt: now}
	switch {
	case d.isRollback(lastObservedSubscription):
		return
	case d.Successor != nil:
		key = destination{d.Successor.OrganizationID, d.Successor.DesiredSettings.GetDestination()}
	case lastObservedSubscription != nil:
		settings := webhook.ExtractSettings(lastObservedSubscription)
		key, record.eventTypes = destination{d.Ref.OrganizationID, settings.GetDestination()}, settings.EventTypes
	default:
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	setMapEntry(&x.recordsByDestination, key, append(x.recordsByDestination[key], record))
}

// popPredecessor removes and returns the record of the deleted subscription that a create replaces.
func (x *deletionLog) popPredecessor(c *Creation) (deletionRecord, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	isDesired := func(eventType string) bool { return slices.Contains(c.DesiredSettings.EventTypes, eventType) }
	// A replacement's Organization or address may have been unknown when its predecessor was deleted.
	for _, key := range []destination{{c.OrganizationID, c.DesiredSettings.GetDestination()}, {c.OrganizationID, ""}, {"", c.DesiredSettings.GetDestination()}, {}} {
		for i, record := range x.recordsByDestination[key] {
			if record.eventTypes == nil || slices.ContainsFunc(record.eventTypes, isDesired) {
				x.recordsByDestination[key] = slices.Delete(x.recordsByDestination[key], i, i+1)
				return record, true
			}
		}
	}
	return deletionRecord{}, false
}

// reportDeliveryGap adds the delivery gap since the predecessor's delete to result as a warning, or to err if the create failed.
func (m *Manager) reportDeliveryGap(creation *Creation, result Result, err error) (Result, error) {
	predecessor, hasPredecessor := m.deletionLog.popPredecessor(creation)
	switch {
	case !hasPredecessor && errors.As(err, new(*rolledBackError)):
		err = diagnostic.WithOutcome(err, "The provider removed the new subscription, so nothing is left behind.")
	case !hasPredecessor:
	case err == nil && predecessor.ref.OrganizationID == creation.OrganizationID:
		result.Warnings = append(result.Warnings, diagnostic.Warning{
			Summary: "Events published while subscription " + predecessor.ref.ID + " was replaced may be lost",
			Detail: fmt.Sprintf("The subscription was deleted before its replacement, %s, was created. Any events of Organization %s that were published in that gap, between %s and %s, are lost. To get the missing data, read the records that changed in that time from Moonitoring's data APIs.",
				result.Subscription.ID, creation.OrganizationID, predecessor.deletedAt.Format(time.RFC3339), m.api.GetServerTime().Add(time.Second).Format(time.RFC3339)),
		})
	case err != nil && result.Subscription == nil:
		stateSummary := "No subscription is left."
		if errors.As(err, new(*client.UnknownOutcomeError)) {
			stateSummary = "Unless the new one exists, no subscription is left."
		}
		err = diagnostic.WithOutcome(err, fmt.Sprintf("%s This apply had already deleted subscription %s, which this one was to replace. Events are lost until an apply succeeds.", stateSummary, predecessor.ref.ID))
	}
	return result, err
}
