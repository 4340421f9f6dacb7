package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/planrules"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// maxListingAge is the maximum age of the cached listing that a create uses. Another Terraform state may have created an
// identical subscription after the listing.
const maxListingAge = 10 * time.Second

// CheckListedDuplicates compares a planned create or edit with the subscriptions that the API lists, which include those outside the state.
func (m *Manager) CheckListedDuplicates(ctx context.Context, change planrules.Change) planrules.Result {
	var result planrules.Result
	plannedConfig := change.PlannedConfig
	// After the first write of an apply, CreateSubscription performs the duplicate check.
	if plannedConfig == nil || plannedConfig.AllowDuplicate || !plannedConfig.IsKnown() || !change.ChangesRouting() || m.run.Rules.HasWritten() {
		return result
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	listedSubscriptions, err := m.listCache.ListByDestination(ctx, plannedConfig.OrganizationID, plannedConfig.DesiredSettings.GetDestination(), listcache.AnyAge)
	switch {
	case client.IsConfigurationError(err):
		result.Errors = append(result.Errors, err)
	case client.IsInaccessible(err) && change.IsCreate():
		result.Warnings = append(result.Warnings, diagnostic.Warning{Summary: "Organization " + plannedConfig.OrganizationID + " can't be read with these credentials", Detail: diagnostic.JoinParagraphs(
			diagnostic.FormatSentence(diagnostic.FormatCause(err)),
			"Creating a subscription there will fail, unless the apply has other credentials. Check organization_id, and that the Organization has given you access.")})
	case isListRefused(err) && change.IsCreate():
		result.Errors = append(result.Errors, newFailedCheckError(err))
	case err != nil && !client.IsInaccessible(err): // The refresh reports an inaccessible Organization.
		result.Warnings = append(result.Warnings, newUncheckedWarning(plannedConfig.OrganizationID, err))
	}
	for _, listedSubscription := range slices.Backward(listedSubscriptions) {
		// An apply also replans, so a rejection requires a retentionClaim, as in CreateSubscription.
		isIdenticalCreate := change.IsCreate() && webhook.ExtractSettings(listedSubscription).ComputeFingerprint() == plannedConfig.DesiredSettings.ComputeFingerprint()
		if !isIdenticalCreate || m.run.claims.claimForRetention(webhook.NewRef(listedSubscription)) {
			result.AppendResult(m.run.Rules.CheckListedSubscription(change, webhook.NewRef(listedSubscription), webhook.ExtractSettings(listedSubscription)))
		}
	}
	return result
}

// rejectDuplicate returns an error if an existing subscription is identical to creation. A failed listing is an error too. An
// unreadable row only causes a warning, so that it doesn't block every create in its Organization.
func (m *Manager) rejectDuplicate(ctx context.Context, creation *Creation) ([]diagnostic.Warning, error) {
	listedRefs, listErr := m.findIdenticalSubscriptions(ctx, creation, maxListingAge)
	if isListRefused(listErr) {
		// Concurrent creates share a listing, so a single unexpected response would fail all of them.
		listedRefs, listErr = m.findIdenticalSubscriptions(ctx, creation, 0)
	}
	if listErr != nil && !hasIncomparableRow(listErr) {
		return nil, diagnostic.WithOutcome(newFailedCheckError(listErr), nothingCreatedOutcome)
	}
	for _, ref := range slices.Backward(slices.Concat(listedRefs, m.run.claims.listWrittenRefs(creation.DuplicateKey()))) {
		if m.isStillIdentical(ctx, ref, creation) && m.run.claims.claimForRetention(ref) {
			return nil, m.newDuplicateError(ref, creation)
		}
	}
	if listErr != nil {
		return []diagnostic.Warning{newUncheckedWarning(creation.OrganizationID, listErr)}, nil
	}
	return nil, nil
}

func hasIncomparableRow(listErr error) bool {
	return errors.As(listErr, new(*listcache.IncomparableRowError))
}

func isListRefused(listErr error) bool {
	return client.IsPermanentError(listErr) && !hasIncomparableRow(listErr)
}

func newFailedCheckError(listErr error) error {
	err := fmt.Errorf("the check for an identical subscription failed: %w", listErr)
	if !isListRefused(listErr) || client.IsConfigurationError(listErr) {
		return err
	}
	return diagnostic.WithNextStep(err, diagnostic.JoinParagraphs(diagnostic.GetNextStep(listErr), "To create the subscription without this check, set allow_duplicate = true."))
}

// findIdenticalSubscriptions returns the listed subscriptions whose fingerprint equals that of creation, oldest first.
func (m *Manager) findIdenticalSubscriptions(ctx context.Context, creation *Creation, maxAge time.Duration) ([]webhook.Ref, error) {
	listedSubscriptions, err := m.listCache.ListByDestination(ctx, creation.OrganizationID, creation.DesiredSettings.GetDestination(), maxAge)
	var identicalRefs []webhook.Ref
	for _, listedSubscription := range listedSubscriptions {
		if webhook.ExtractSettings(listedSubscription).ComputeFingerprint() == creation.DesiredSettings.ComputeFingerprint() {
			identicalRefs = append(identicalRefs, webhook.NewRef(listedSubscription))
		}
	}
	return identicalRefs, err
}

// isStillIdentical rereads ref, and returns false if it was deleted, differs from creation, or was written with
// allow_duplicate.
func (m *Manager) isStillIdentical(ctx context.Context, ref webhook.Ref, creation *Creation) bool {
	if _, allowDuplicate := m.run.claims.wasWritten(ref); allowDuplicate {
		return false
	}
	currentSubscription, err := m.api.GetSubscription(ctx, ref)
	if err != nil {
		return !errors.Is(err, client.ErrSubscriptionDeleted)
	}
	return webhook.ExtractSettings(currentSubscription.Subscription).ComputeFingerprint() == creation.DesiredSettings.ComputeFingerprint()
}

func (m *Manager) newDuplicateError(duplicateRef webhook.Ref, creation *Creation) error {
	err := diagnostic.WithOutcome(planrules.NewDuplicateError(duplicateRef, creation.DesiredSettings), nothingCreatedOutcome)
	if isWritten, _ := m.run.claims.wasWritten(duplicateRef); isWritten {
		return diagnostic.WithNextStep(err, "Another resource of this state manages that subscription. Change or remove one of the two resources. "+planrules.AllowDuplicateAdvice)
	}
	return err
}

func newUncheckedWarning(organizationID string, cause error) diagnostic.Warning {
	return diagnostic.Warning{Summary: "Not checked for an identical subscription", Detail: fmt.Sprintf(
		"The subscriptions of Organization %s couldn't all be read: %s. An identical subscription may exist already. "+
			"Once they can be read, the data source moonitoring_webhook_health reports duplicates.", organizationID, diagnostic.FormatCause(cause))}
}
