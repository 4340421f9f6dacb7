package conformance

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// markerParameter is the name of the query parameter that contains ownership.runMarker in each push URL.
const markerParameter = "conformance"

// ownership tracks the subscriptions that the run created. The run owns a subscription that isn't in
// preexistingSubscriptions if a create response returned its ID or its URL contains runMarker.
type ownership struct {
	runMarker string
	// preexistingSubscriptions holds the subscriptions that existed before the run, keyed by ID.
	preexistingSubscriptions map[string]*subscription
	// createdIDs holds the IDs that the run owns. The value is true while a delete is pending.
	createdIDs map[string]bool
	// unresolvedCreates holds the create requests that returned no ID but may have created a subscription.
	unresolvedCreates []request
	// hasSentCreate is true after any create request, and hasUnknownOutcome after a create attempt whose outcome is unknown.
	hasSentCreate, hasUnknownOutcome bool
}

// sendAndRecordCreate sends req. For CreateSubscription, it records the outcome in d.ownership.
func (d *deployment) sendAndRecordCreate(ctx context.Context, req request) (response, error) {
	r, err := d.api.sendRequest(ctx, req)
	if req.operation != webhooksv1.CreateSubscription {
		return r, err
	}
	if id := d.decodeSubscription(r).ID; r.isSuccess() && id != "" {
		if d.preexistingSubscriptions[id] == nil {
			d.createdIDs[id] = true
		}
	} else if r.isSuccess() || r.HasUnknownOutcome {
		d.unresolvedCreates, d.hasUnknownOutcome = append(d.unresolvedCreates, req), true
	}
	d.hasSentCreate, d.hasUnknownOutcome = true, d.hasUnknownOutcome || r.HasUnknownOutcome
	return r, err
}

// decodeSubscription decodes r.Body and ignores decoding errors, because each check asserts the fields that it tests.
func (d *deployment) decodeSubscription(r response) subscription {
	s, _ := client.ReadSubscription(d.api.organizationID, r.Body)
	if s.ID == "" {
		s.ID, _ = webhook.ParseID(path.Base(r.Header.Get("Location")))
	}
	return s
}

// deleteCreatedSubscriptions sends each pending delete, even if ctx is canceled. It returns the reason for each failure, by ID.
func (d *deployment) deleteCreatedSubscriptions(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	deleteFailures := map[string]string{}
	for id, isPending := range d.createdIDs {
		if !isPending {
			continue
		}
		// The client already retries a failed delete request, so only cleanUpSubscriptions marks the ID as pending again.
		d.createdIDs[id] = false
		if r, err := d.api.sendRequest(ctx, request{operation: webhooksv1.DeleteSubscription, id: id}); err != nil {
			deleteFailures[id] = err.Error()
		} else if !r.isSuccess() && r.Status != http.StatusNotFound {
			deleteFailures[id] = r.formatSummary()
		}
	}
	return deleteFailures
}

// cleanUpSubscriptions deletes every subscription that the run owns, and returns a message for each one that may remain.
func (d *deployment) cleanUpSubscriptions(ctx context.Context) []string {
	if !d.hasSentCreate {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	// A pull subscription has no URL to contain runMarker. Resending req with the same idempotency key returns its ID.
	for _, req := range slices.Clone(d.unresolvedCreates) {
		_, _ = d.sendAndRecordCreate(ctx, req) // If the request fails, the following list request detects the subscription.
	}
	listedSubscriptions, err := d.listSubscriptionsWithClient(ctx)
	for id := range d.createdIDs {
		d.createdIDs[id] = d.createdIDs[id] || err != nil
	}
	for _, s := range listedSubscriptions {
		if d.isOwnedByRun(s) {
			d.createdIDs[s.ID] = true
		}
	}
	return d.findUndeletedSubscriptions(ctx, d.deleteCreatedSubscriptions(ctx))
}

func (d *deployment) isOwnedByRun(s *subscription) bool {
	_, isCreated := d.createdIDs[s.ID]
	return isCreated || (d.preexistingSubscriptions[s.ID] == nil && strings.Contains(s.URL, d.runMarker))
}

// findUndeletedSubscriptions returns a warning for each subscription of the run that may still exist.
// It lists the subscriptions again, because a delete request may return 2xx and have no effect.
func (d *deployment) findUndeletedSubscriptions(ctx context.Context, deleteFailures map[string]string) []string {
	var listedSubscriptions []*subscription
	var err error
	waitUntil(ctx, func() bool {
		listedSubscriptions, err = d.listSubscriptionsWithClient(ctx)
		return len(deleteFailures) > 0 || !slices.ContainsFunc(listedSubscriptions, d.isOwnedByRun)
	})
	var messages []string
	if err != nil {
		messages = append(messages, fmt.Sprintf("The cleanup can't be confirmed. Delete any push subscription with %s in its URL, and any pull subscription from this run. The listing failed: %v", d.runMarker, err))
	}
	for _, s := range listedSubscriptions {
		hasRunServiceAccount := d.ServiceAccount != "" && webhook.NormalizeIdentifier(s.ServiceAccount) == d.ServiceAccount
		switch {
		case d.isOwnedByRun(s) && deleteFailures[s.ID] == "":
			deleteFailures[s.ID] = "it is still listed after its deletion"
		case !d.isOwnedByRun(s) && d.hasUnknownOutcome && d.preexistingSubscriptions[s.ID] == nil && (hasRunServiceAccount || client.GetUnreadableError(s) != nil):
			messages = append(messages, fmt.Sprintf("Subscription %s may come from a create whose response was lost. Delete it unless it is someone else's", webhook.NewRef(s)))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(deleteFailures)) {
		ref := webhook.Ref{OrganizationID: d.api.organizationID, ID: id}
		messages = append(messages, fmt.Sprintf("Subscription %s couldn't be deleted, so delete it yourself: %s", ref, deleteFailures[id]))
	}
	return messages
}
