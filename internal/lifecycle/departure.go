package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
)

// The departure rule: an Organization has revoked access if the API denies the list of its subscriptions twice,
// while the same credentials can read another Organization of organization_ids. An unauthorized token gets the same denial.
// The provider's default Organization doesn't count, because a partner's own token can read it.

const maxConcurrentProbes = 16

// ConfirmAccessRevoked returns nil if err, from a request about organizationID, is due to that Organization having revoked access.
// Otherwise it returns the error to report. blockOrganizationIDs is the organization_ids of the calling block, if it has that argument.
func (m *Manager) ConfirmAccessRevoked(ctx context.Context, organizationID string, err error, blockOrganizationIDs ...string) error {
	if !client.IsInaccessible(err) {
		return err
	}
	if _, secondErr := m.listCache.ListCachedSubscriptions(ctx, organizationID, 0); !client.IsInaccessible(secondErr) {
		return err
	}
	m.deniedOrganizations.Store(organizationID, true)
	if m.canReadAnyOrganization(ctx, m.options.OrganizationIDs) || m.canReadAnyOrganization(ctx, blockOrganizationIDs) {
		return nil
	}
	evidence, revokedAccessAdvice := "The provider has no organization_ids to test them with.", "set the provider's organization_ids to the Organizations that you serve"
	isOtherOrganization := func(id string) bool { return id != organizationID }
	if len(m.options.OrganizationIDs) > 0 || slices.ContainsFunc(blockOrganizationIDs, isOtherOrganization) {
		evidence, revokedAccessAdvice = "They can't read any other Organization of organization_ids either.", "add an Organization that you can read to organization_ids"
	}
	// The cause isn't wrapped, so that callers don't classify this error as revoked access.
	err = fmt.Errorf("the credentials may be wrong. %s %s", diagnostic.FormatSentence(diagnostic.FormatCause(err)), evidence)
	return diagnostic.WithNextStep(diagnostic.WithOutcome(err, "Nothing was changed or removed from state."), diagnostic.JoinParagraphs(
		"Check that the token or OAuth client belongs to that Organization or to its partner, and has the right to read webhooks.",
		"If the credentials are right and this customer has left, "+revokedAccessAdvice+". The provider can then distinguish a customer that left from wrong credentials."))
}

// canReadAnyOrganization reports whether a list request succeeds for any of organizationIDs. It skips the IDs in deniedOrganizations.
func (m *Manager) canReadAnyOrganization(ctx context.Context, organizationIDs []string) bool {
	errReadable := errors.New("an Organization is readable")
	probeGroup, ctx := errgroup.WithContext(ctx)
	probeGroup.SetLimit(maxConcurrentProbes)
	for _, id := range organizationIDs {
		if _, isDenied := m.deniedOrganizations.Load(id); isDenied || ctx.Err() != nil {
			continue
		}
		probeGroup.Go(func() error {
			_, err := m.listCache.ListCachedSubscriptions(ctx, id, listcache.AnyAge)
			if err == nil {
				return errReadable
			}
			if client.IsInaccessible(err) {
				m.deniedOrganizations.Store(id, true)
			}
			return nil
		})
	}
	return probeGroup.Wait() != nil
}
