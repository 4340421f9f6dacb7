package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/memo"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// maxIDListAge is how long a cached ID list may be reused to confirm deletions. Without the cache,
// each deleted subscription would require a separate listing.
const maxIDListAge = 10 * time.Second

// classifyNotFound classifies err, the result of a request for ref. It converts the API's 404 into ErrSubscriptionDeleted if the
// deletion is confirmed, and into a *transport.RetryableError if the cause may be read lag.
func (c *Client) classifyNotFound(ctx context.Context, ref webhook.Ref, err error) error {
	if err == nil || isAPIProblem(err, http.StatusUnprocessableEntity) {
		c.versions.markVersionConfirmed(ref)
	}
	if isDenial(err) && GetStatusCode(err) == http.StatusForbidden {
		return c.classifyDenial(ctx, ref.OrganizationID, err)
	}
	if !isAPIProblem(err, http.StatusNotFound) {
		return err
	}
	apiErr, _ := errors.AsType[*APIError](err)
	newStaleError := func(evidence string, maxDelay time.Duration) error {
		cause := fmt.Errorf("the API returned 404 Not Found for subscription %s, although %s%s", ref.ID, evidence, describeRequest(apiErr.operation))
		return &transport.RetryableError{Cause: cause, MaxDelay: maxDelay}
	}
	switch latestVersion, age := c.getKnownVersion(ref); {
	case latestVersion.isUnconfirmed:
		return newStaleError("this run has just created it", 0)
	case age < typicalReadLag:
		return newStaleError("it was written moments ago", typicalReadLag-age)
	}
	isListed, err := c.isListed(ctx, ref)
	switch {
	case err != nil:
		return err
	case isListed:
		return newStaleError("its Organization's list shows it", 0)
	}
	return fmt.Errorf("%w: Organization %s has none with the ID %s", ErrSubscriptionDeleted, ref.OrganizationID, ref.ID)
}

// idSet holds the IDs of one Organization's subscriptions.
type idSet = map[string]bool

// isListed reports whether the Organization's list contains ref.ID. It returns an error if the token has no
// access to the Organization, because that case returns the same 404 as a deleted subscription.
func (c *Client) isListed(ctx context.Context, ref webhook.Ref) (bool, error) {
	_, versionAge := c.getKnownVersion(ref)
	cache, _ := c.idLists.LoadOrStore(ref.OrganizationID, &memo.Cache[idSet]{})
	var isReused bool
	ids, err := cache.(*memo.Cache[idSet]).GetOrStartLoad(ctx, func(result memo.Result[idSet]) bool {
		isRecent := !result.IsDone() || time.Since(result.EndTime) < maxIDListAge
		isReused = result.Err == nil && isRecent && time.Since(result.StartTime) <= versionAge-typicalReadLag && !result.Value[ref.ID]
		return isReused
	}, func(ctx context.Context, publish func(idSet)) error {
		readID := func(row *subscriptionRow) (string, error) {
			id := decodeUUID(row.ID)
			return id, requireField(webhooksv1.SubscriptionFieldID, id != "")
		}
		ids := idSet{}
		for page, err := range c.iteratePages(ctx, newSubscriptionListRequest(ref.OrganizationID, nil), readID) {
			if err != nil {
				return err
			}
			for _, id := range page {
				ids[id] = true
			}
		}
		publish(ids)
		return nil
	}).WaitForResult(ctx)
	if err == nil && isReused {
		// The token's access may have been revoked since the cached listing started.
		err = c.checkOrganizationAccess(ctx, ref.OrganizationID)
	}
	return ids[ref.ID], err
}

// checkOrganizationAccess requests a one-item page of subscriptions to verify that the token has access to organizationID.
func (c *Client) checkOrganizationAccess(ctx context.Context, organizationID string) error {
	_, err := c.fetchPage(ctx, newSubscriptionListRequest(organizationID, nil), url.Values{limitParameter: {"1"}})
	return err
}
