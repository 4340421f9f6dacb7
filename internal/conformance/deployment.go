package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// deployment is the API under test, with the properties that the run has detected.
type deployment struct {
	Options
	ownership
	api       *rawAPI
	drainTime time.Duration
	// usableEventTypes holds up to two event types for new subscriptions, in order of preference.
	usableEventTypes []string
	// listFailureDetail is the reason why ListSubscriptions failed, or "". If it is set, checks can't safely create subscriptions.
	listFailureDetail string
	// missingOperations holds the operations that still returned 404 after maxReadLag. Later checks don't retry them.
	missingOperations map[webhooksv1.Operation]bool
	// hasSuccessfulCreate is true once a valid create request has succeeded, and hasFailedCreate if the first one failed.
	hasSuccessfulCreate, hasFailedCreate bool
}

// connectToDeployment lists the existing subscriptions. It fails if the API is unreachable or rejects the credentials.
func connectToDeployment(ctx context.Context, settings config.Settings, options Options) (*deployment, error) {
	d := &deployment{
		Options: options, api: newRawAPI(settings, options.URL), drainTime: settings.DrainTime, missingOperations: map[webhooksv1.Operation]bool{},
		runMarker: rand.Text(), preexistingSubscriptions: map[string]*subscription{}, createdIDs: map[string]bool{},
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()

	existingSubscriptions, err := d.listSubscriptionsWithClient(ctx)
	if err != nil {
		if d.listFailureDetail = d.describeListFailure(ctx, err); d.listFailureDetail == "" {
			return nil, fmt.Errorf("the subscriptions can't be listed: %w", err)
		}
	}
	for _, s := range existingSubscriptions {
		d.preexistingSubscriptions[s.ID] = s
	}
	return d, d.selectEventTypes(ctx, existingSubscriptions)
}

// describeListFailure describes the contract violation that caused the list error err, or returns "" if err has another cause.
func (d *deployment) describeListFailure(ctx context.Context, err error) string {
	if isContractViolation(err) {
		return err.Error()
	}
	r, sendErr := d.api.sendRequest(ctx, request{operation: webhooksv1.ListSubscriptions})
	switch {
	case sendErr != nil:
		return ""
	case r.Status == http.StatusNotFound && d.isListPathRouted(ctx):
		return ""
	case r.Status == http.StatusNotFound:
		return r.formatSummary() + ". The path is wrong, unless MOONITORING_ORGANIZATION_ID is"
	case slices.Contains([]int{http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotImplemented}, r.Status):
		return r.formatSummary()
	case r.isSuccess() && client.IsPermanentError(err):
		return "the API rejects the provider's query parameters: " + err.Error()
	}
	return ""
}

// isListPathRouted reports whether the ListSubscriptions path exists, in which case its 404 means an unknown Organization.
// It returns true if an unauthenticated request gets 401 for that path and 404 for a nonexistent path.
func (d *deployment) isListPathRouted(ctx context.Context) bool {
	nonexistentOperation := webhooksv1.ListSubscriptions
	nonexistentOperation.Path += "-" + uuid.New().String()
	listResponse, _ := d.api.sendRequest(ctx, request{operation: webhooksv1.ListSubscriptions, header: anonymousHeader})
	nonexistentPathResponse, _ := d.api.sendRequest(ctx, request{operation: nonexistentOperation, header: anonymousHeader})
	return listResponse.Status == http.StatusUnauthorized && nonexistentPathResponse.Status == http.StatusNotFound
}

var anonymousHeader = map[string]string{"Authorization": ""}

func isContractViolation(err error) bool {
	return errors.Is(err, client.ErrInvalidResponse) || errors.Is(err, client.ErrUnboundedList)
}

// selectEventTypes fills usableEventTypes from Options.EventTypes, and then from the catalog.
// If the catalog request fails, it uses the event types of existingSubscriptions instead.
func (d *deployment) selectEventTypes(ctx context.Context, existingSubscriptions []*subscription) error {
	catalog, err := d.api.client.ListEventTypes(ctx)
	for _, name := range d.EventTypes {
		if _, isInCatalog := catalog[name]; len(catalog) > 0 && !isInCatalog {
			return diagnostic.WithNextStep(fmt.Errorf("the event type %s isn't in the API's catalog", name), "Correct --event-type, or omit it to use the catalog.")
		}
	}
	maps.DeleteFunc(catalog, func(_ string, eventType webhooksv1.EventType) bool { return eventType.Deprecated })
	discoveredTypes := slices.Collect(maps.Keys(catalog))
	if err != nil {
		for _, s := range existingSubscriptions {
			discoveredTypes = append(discoveredTypes, s.EventTypes...)
		}
	}
	for _, name := range slices.Concat(d.EventTypes, webhook.NormalizeEventTypes(discoveredTypes)) {
		// No check uses more than two event types.
		if len(d.usableEventTypes) < 2 && !slices.Contains(d.usableEventTypes, name) {
			d.usableEventTypes = append(d.usableEventTypes, name)
		}
	}
	return nil
}

// listSubscriptionsWithClient lists the subscriptions with client.Client.Subscriptions, the method that the provider calls.
func (d *deployment) listSubscriptionsWithClient(ctx context.Context) ([]*subscription, error) {
	subscriptions, err := client.CollectAll(d.api.client.ListSubscriptions(ctx, d.api.organizationID, client.SubscriptionFilter{}))
	// Reject a row with an empty ID, because the run could misidentify that existing subscription as one that it created.
	if index := slices.IndexFunc(subscriptions, func(s *subscription) bool { return s.ID == "" }); index >= 0 {
		return nil, fmt.Errorf("%s: %w", webhooksv1.ListSubscriptions, client.GetUnreadableError(subscriptions[index]))
	}
	return subscriptions, err
}
