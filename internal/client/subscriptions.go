package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// newSubscriptionRequest returns the request for ref. buildRequest is the generated constructor for the operation.
func newSubscriptionRequest(buildRequest func(organizationID, id string) webhooksv1.Request, ref webhook.Ref) request {
	return request{Request: buildRequest(ref.OrganizationID, ref.ID), targetRef: ref}
}

// newWriteRequest returns a single-attempt request, because a retry without a new read could overwrite a
// concurrent change. A transient failure is returned as a *transport.RetryableError.
func newWriteRequest(buildRequest func(organizationID, id string) webhooksv1.Request, ref webhook.Ref) request {
	req := newSubscriptionRequest(buildRequest, ref)
	req.isSingleAttempt = true
	return req
}

// VersionedSubscription is a subscription with the ETag of a single-resource response, which UpdateSubscription requires.
type VersionedSubscription struct {
	*webhooksv1.Subscription
	etag string
}

// Exists reports whether v holds a subscription. It is false for the zero value.
func (v VersionedSubscription) Exists() bool { return v.Subscription != nil }

// SubscriptionFilter filters a list of subscriptions. An empty field matches every subscription.
type SubscriptionFilter struct {
	Kind, Status, EventType string
}

// ListSubscriptionPages yields an Organization's subscriptions a page at a time, oldest first. It includes partially
// decoded rows: see GetUnreadableError.
func (c *Client) ListSubscriptionPages(ctx context.Context, organizationID string) iter.Seq2[[]webhooksv1.Subscription, error] {
	return c.iterateSubscriptionPages(ctx, organizationID, nil)
}

func (c *Client) iterateSubscriptionPages(ctx context.Context, organizationID string, query url.Values) iter.Seq2[[]webhooksv1.Subscription, error] {
	return c.iteratePages(ctx, newSubscriptionListRequest(organizationID, query), func(row *subscriptionRow) (webhooksv1.Subscription, error) {
		listedSubscription, err := row.decodeFields(organizationID)
		// An unreadable row must not fail the listing. Callers detect such rows with GetUnreadableError.
		if err != nil && !errors.As(err, new(*UnreadableError)) {
			return listedSubscription, err
		}
		c.redactSubscription(&listedSubscription)
		return c.replaceStaleRow(ctx, &listedSubscription)
	})
}

// ListSubscriptions yields an Organization's subscriptions, oldest first. It includes partially decoded rows (see
// GetUnreadableError), unless their decoded fields fail the filter.
func (c *Client) ListSubscriptions(ctx context.Context, organizationID string, filter SubscriptionFilter) iter.Seq2[*webhooksv1.Subscription, error] {
	query := buildQuery(map[string]string{
		webhooksv1.ListSubscriptionsParameterKind:      filter.Kind,
		webhooksv1.ListSubscriptionsParameterStatus:    filter.Status,
		webhooksv1.ListSubscriptionsParameterEventType: filter.EventType,
	})
	return filterItems(c.iterateSubscriptionPages(ctx, organizationID, query), func(s *webhooksv1.Subscription) bool {
		return (filter.Kind == "" || s.Kind == "" || filter.Kind == string(s.Kind)) &&
			(filter.Status == "" || s.Status == "" || filter.Status == string(s.Status)) &&
			(filter.EventType == "" || len(s.EventTypes) == 0 || slices.Contains(webhook.NormalizeEventTypes(s.EventTypes), filter.EventType))
	})
}

func newSubscriptionListRequest(organizationID string, query url.Values) listRequest {
	return listRequest{organizationID: organizationID, Request: webhooksv1.NewListSubscriptionsRequest(organizationID), query: query, maxItems: maxInMemoryItems}
}

// CreateSubscription creates at most one subscription, regardless of retries. If the outcome is
// unknown, the error is an *UnknownOutcomeError. If the response has the new ID but is otherwise
// unreadable, it returns the decoded fields together with the error.
func (c *Client) CreateSubscription(ctx context.Context, organizationID string, settings webhook.Settings) (VersionedSubscription, error) {
	req := request{Request: webhooksv1.NewCreateSubscriptionRequest(organizationID), targetRef: webhook.Ref{OrganizationID: organizationID}, sentURL: settings.URL}.
		withJSON(buildCreateBody(settings)).
		withIdempotencyKey(uuid.New().String())
	req.isCreate = true
	createdSubscription, err := c.sendAndDecodeSubscription(ctx, organizationID, req)
	switch {
	case createdSubscription.Exists():
		return c.completeCreate(ctx, createdSubscription, err)
	case isAPIProblem(err, http.StatusBadRequest), isAPIProblem(err, http.StatusUnprocessableEntity):
		// No earlier attempt succeeded, because the idempotency key would have replayed the successful response.
		return VersionedSubscription{}, err
	case req.mayHaveConsumedKey():
		return VersionedSubscription{}, &UnknownOutcomeError{Cause: err}
	}
	return VersionedSubscription{}, c.markOrganizationDenied(err, organizationID)
}

func (c *Client) completeCreate(ctx context.Context, createdSubscription VersionedSubscription, decodeErr error) (VersionedSubscription, error) {
	ref := webhook.NewRef(createdSubscription.Subscription)
	c.versions.recordWrite(createdSubscription.Subscription, true)
	if decodeErr == nil {
		return createdSubscription, nil
	}
	if rereadSubscription, err := c.GetSubscription(ctx, ref); err == nil {
		return rereadSubscription, nil
	}
	return createdSubscription, decodeErr
}

// GetSubscription reads a subscription, and retries while the response is stale.
func (c *Client) GetSubscription(ctx context.Context, ref webhook.Ref) (VersionedSubscription, error) {
	return c.retrySubscriptionRequest(ctx, newSubscriptionRequest(webhooksv1.NewGetSubscriptionRequest, ref))
}

// UpdateSubscription makes one attempt to set the URL, service account and event types of
// desiredSettings. If the API supports ETags, it fails if currentSubscription is stale.
func (c *Client) UpdateSubscription(ctx context.Context, currentSubscription VersionedSubscription, desiredSettings webhook.Settings) (VersionedSubscription, error) {
	patch := buildPatchBody(desiredSettings, currentSubscription.Subscription)
	req := newWriteRequest(webhooksv1.NewUpdateSubscriptionRequest, webhook.NewRef(currentSubscription.Subscription)).
		withJSON(patch).
		withHeader(webhooksv1.UpdateSubscriptionParameterIfMatch, currentSubscription.etag)
	req.sentURL = desiredSettings.URL
	updatedSubscription, err := c.sendSubscriptionRequest(ctx, req)
	_, changesEventTypes := patch[webhooksv1.SubscriptionPatchFieldEventTypes]
	if currentSubscription.Kind == webhooksv1.KindPush && currentSubscription.Status == webhooksv1.StatusActive && !changesEventTypes {
		markVerificationError(err)
	}
	return updatedSubscription, err
}

// VerifySubscription requests the verification challenge for ref. It retries transient errors, since
// the operation changes no setting.
func (c *Client) VerifySubscription(ctx context.Context, ref webhook.Ref) (VersionedSubscription, error) {
	verifiedSubscription, err := c.retrySubscriptionRequest(ctx, newSubscriptionRequest(webhooksv1.NewVerifySubscriptionRequest, ref))
	markVerificationError(err)
	return verifiedSubscription, err
}

// DisableSubscription makes one attempt to stop deliveries and hold events.
func (c *Client) DisableSubscription(ctx context.Context, ref webhook.Ref) (VersionedSubscription, error) {
	return c.sendSubscriptionRequest(ctx, newWriteRequest(webhooksv1.NewDisableSubscriptionRequest, ref))
}

// ResumeSubscription makes one attempt to activate a paused or disabled subscription. A push subscription receives a challenge.
func (c *Client) ResumeSubscription(ctx context.Context, ref webhook.Ref) (VersionedSubscription, error) {
	resumedSubscription, err := c.sendSubscriptionRequest(ctx, newWriteRequest(webhooksv1.NewResumeSubscriptionRequest, ref))
	markVerificationError(err)
	return resumedSubscription, err
}

// DeleteSubscription makes one attempt to delete ref. It returns ErrSubscriptionDeleted if ref is already deleted.
func (c *Client) DeleteSubscription(ctx context.Context, ref webhook.Ref) error {
	err := c.classifyNotFound(ctx, ref, c.sendAndDecode(ctx, newWriteRequest(webhooksv1.NewDeleteSubscriptionRequest, ref), nil))
	if err == nil {
		c.versions.recordDelete(ref)
	}
	return err
}

// markVerificationError reclassifies a generic 422 in err as a failed challenge. It applies only to
// requests whose URL is the only input that can be invalid.
func markVerificationError(err error) {
	if apiErr, ok := errors.AsType[*APIError](err); ok && IsGenericRejection(err) {
		apiErr.problem.Type = string(webhooksv1.ProblemCodeVerificationFailed)
	}
}

// retrySubscriptionRequest retries sendSubscriptionRequest while the response is stale.
func (c *Client) retrySubscriptionRequest(ctx context.Context, req request) (subscription VersionedSubscription, err error) {
	ctx, cancel := transport.WithDefaultTimeout(ctx)
	defer cancel()
	err = transport.RetryWithBackoff(ctx, func() (err error) {
		subscription, err = c.sendSubscriptionRequest(ctx, req)
		return err
	})
	return subscription, err
}

// sendSubscriptionRequest sends req for an existing subscription. It returns a *transport.RetryableError for a stale response.
func (c *Client) sendSubscriptionRequest(ctx context.Context, req request) (VersionedSubscription, error) {
	// A read isn't stale for missing a write that was concurrent with it.
	priorVersion, age := c.getKnownVersion(req.targetRef)
	subscription, err := c.sendAndDecodeSubscription(ctx, req.targetRef.OrganizationID, req)
	isWrite := req.Operation.Method != http.MethodGet
	if isWrite && errors.Is(err, ErrInvalidResponse) {
		// The write succeeded but its response body is empty or invalid, so read the subscription.
		return c.GetSubscription(ctx, req.targetRef)
	}
	switch err = c.classifyNotFound(ctx, req.targetRef, err); {
	case err != nil:
	case subscription.ID != req.targetRef.ID:
		err = annotateWithOperation(fmt.Errorf("%w: it is about another subscription", ErrInvalidResponse), req.Operation)
	case isWrite:
		c.versions.recordWrite(subscription.Subscription, false)
	default:
		err = checkStaleness(subscription.Subscription, priorVersion, age)
	}
	if err != nil {
		return VersionedSubscription{}, err
	}
	return subscription, nil
}

// sendAndDecodeSubscription sends req and decodes the response. If a successful response has an ID, it
// returns the subscription even with a decoding error.
func (c *Client) sendAndDecodeSubscription(ctx context.Context, organizationID string, req request) (VersionedSubscription, error) {
	// A proxy that compresses a response weakens its ETag.
	resp, err := c.sendUntilOutcomeKnown(ctx, req.withHeader("Accept-Encoding", "identity"))
	if err != nil {
		return VersionedSubscription{}, err
	}
	if !resp.isSuccess() {
		return VersionedSubscription{}, c.newResponseError(req, resp)
	}
	subscription, err := ReadSubscription(organizationID, resp.Body)
	err = annotateWithOperation(err, req.Operation)
	if subscription.ID == "" {
		subscription.ID = parseLocationID(resp.Header)
	}
	if subscription.ID == "" {
		return VersionedSubscription{}, err
	}
	c.redactSubscription(&subscription)
	versionedSubscription := VersionedSubscription{Subscription: &subscription}
	// If-Match never matches a weak ETag. Without an ETag, an update still reads and compares before it writes.
	if etag := resp.Header.Get("ETag"); !strings.HasPrefix(etag, "W/") {
		versionedSubscription.etag = etag
	}
	return versionedSubscription, err
}

// parseLocationID returns the subscription ID in the Location header, or "".
func parseLocationID(header http.Header) string {
	collection := path.Base(webhooksv1.CreateSubscription.Path)
	_, lastSegment, _ := strings.Cut(header.Get("Location"), collection+"/")
	id, _ := webhook.ParseID(lastSegment)
	return id
}
