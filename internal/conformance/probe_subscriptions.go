package conformance

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// mismatchedAudience differs from the receiver's URL, so a receiver that validates the token's audience rejects it.
const mismatchedAudience = "urn:moonitoring:conformance:another-audience"

type (
	subscription = webhooksv1.Subscription
	createBody   = webhooksv1.SubscriptionCreate
	patchBody    = webhooksv1.SubscriptionPatch
)

// getEventTypes returns a one-element slice with usableEventTypes[index]. index must be 0 or 1.
func (p *probe) getEventTypes(index int) []string {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	p.requirePrecondition(len(p.usableEventTypes) > 0, preconditionEventType)
	p.requirePrecondition(index < len(p.usableEventTypes), preconditionSecondEventType)
	if p.isFinished() {
		return []string{""}
	}
	return []string{p.usableEventTypes[index]}
}

// newReceiverURL returns Options.URL with a unique markerParameter value appended to its query.
func (p *probe) newReceiverURL() string {
	p.requirePrecondition(p.URL != "", preconditionURL)
	separator := "?"
	if strings.Contains(p.URL, "?") {
		separator = "&"
	}
	address, err := webhook.ParseAddress(p.URL + separator + markerParameter + "=" + p.runMarker + "-" + rand.Text()[:6])
	p.requirePrecondition(err == nil, "a --url that is short enough for another query parameter")
	return address
}

func (p *probe) newPushCreateBody() createBody {
	return createBody{Kind: webhooksv1.KindPush, URL: p.newReceiverURL(), Audience: p.URL, EventTypes: p.getEventTypes(0)}
}

func (p *probe) hasDestination() bool { return p.URL != "" || p.ServiceAccount != "" }

// newDefaultCreateBody returns a pull body, which requires no receiver, if Options.ServiceAccount is set, and otherwise a push body.
func (p *probe) newDefaultCreateBody() createBody {
	p.requirePrecondition(p.hasDestination(), preconditionDestination)
	if p.ServiceAccount == "" {
		return p.newPushCreateBody()
	}
	return createBody{Kind: webhooksv1.KindPull, ServiceAccount: p.ServiceAccount, EventTypes: p.getEventTypes(0)}
}

// newCreateBodyPerKind returns a create body for each subscription kind that Options has a destination for, and at least one body.
func (p *probe) newCreateBodyPerKind() []createBody {
	bodies := []createBody{p.newDefaultCreateBody()}
	if p.checkPartialPrecondition(p.ServiceAccount != "", preconditionServiceAccount) && p.checkPartialPrecondition(p.URL != "", preconditionURL) {
		bodies = append(bodies, p.newPushCreateBody())
	}
	return bodies
}

func (p *probe) sendCreateRequest(body createBody, idempotencyKey string) response {
	p.requirePrecondition(!p.hasFailedCreate, preconditionSuccessfulCreate)
	encodedBody, _ := json.Marshal(body) // Marshal can't fail for the field types of body.
	return p.sendRequest(request{operation: webhooksv1.CreateSubscription, body: encodedBody, header: map[string]string{
		"Content-Type": webhooksv1.CreateSubscription.ContentType, webhooksv1.CreateSubscriptionParameterIdempotencyKey: idempotencyKey,
	}})
}

func (p *probe) createSubscription(body createBody) subscription {
	return p.assertSubscriptionCreated(p.sendCreateRequest(body, uuid.New().String()))
}

func (p *probe) assertSubscriptionCreated(r response) subscription {
	if p.isFinished() {
		return subscription{}
	}
	p.assertCondition(r.Status != http.StatusUnprocessableEntity, "%s. If that is about the value of a flag, correct it", r.formatSummary())
	s := p.decodeSubscription(p.assertSuccess(r))
	p.assertCondition(p.createdIDs[s.ID], "%s returned no %s, or that of an existing subscription", r.request.operation, webhooksv1.SubscriptionFieldID)
	// If the first create request fails, hasFailedCreate skips the later checks, which would report the same failure.
	p.hasFailedCreate = p.isFinished() && !p.hasSuccessfulCreate
	p.hasSuccessfulCreate = p.hasSuccessfulCreate || !p.isFinished()
	return s
}

// createActiveSubscription creates a subscription, verifies it if its status is pending_verification, and asserts the status active.
func (p *probe) createActiveSubscription(body createBody) subscription {
	s := p.createSubscription(body)
	if s.Status == webhooksv1.StatusPendingVerification {
		s = p.assertSubscriptionVerified(p.sendSubscriptionOperation(s, webhooksv1.VerifySubscription))
	}
	return p.assertStatus(s, webhooksv1.StatusActive, "after its create and verification")
}

// sendSubscriptionOperation sends operation for subscription s, with no request body. It retries a 404 for up to maxReadLag.
func (p *probe) sendSubscriptionOperation(s subscription, operation webhooksv1.Operation) response {
	// Disable compression, because a proxy that compresses a response converts its ETag to a weak ETag.
	return p.sendRequestRetryingNotFound(request{operation: operation, id: s.ID, header: map[string]string{"Accept-Encoding": "identity"}})
}

func (p *probe) sendPatchRequest(s subscription, ifMatch string, body patchBody) response {
	encodedBody, _ := json.Marshal(body) // Marshal can't fail for the field types of body.
	return p.sendRequestRetryingNotFound(request{operation: webhooksv1.UpdateSubscription, id: s.ID, body: encodedBody, header: map[string]string{
		"Content-Type": webhooksv1.UpdateSubscription.ContentType, webhooksv1.UpdateSubscriptionParameterIfMatch: ifMatch,
	}})
}

func (p *probe) sendRequestRetryingNotFound(req request) (r response) {
	waitUntil(p.ctx, func() bool {
		r = p.sendRequest(req)
		return r.Status != http.StatusNotFound || r.HasUnknownOutcome || p.missingOperations[req.operation]
	})
	p.missingOperations[req.operation] = r.Status == http.StatusNotFound
	return r
}

func (p *probe) readSubscription(s subscription) subscription {
	return p.assertSubscription(p.sendSubscriptionOperation(s, webhooksv1.GetSubscription))
}

// assertSubscription asserts that r is successful, and decodes its subscription. Like client.Client, it sends GetSubscription
// if a write response has no subscription. The ID must equal r.request.id, because later steps write to that ID.
func (p *probe) assertSubscription(r response) subscription {
	s := p.decodeSubscription(p.assertSuccess(r))
	if s.ID == "" && !p.isFinished() && r.request.operation != webhooksv1.GetSubscription {
		return p.readSubscription(subscription{ID: r.request.id})
	}
	p.assertCondition(s.ID == r.request.id, "%s returned another %s", r.request.operation, webhooksv1.SubscriptionFieldID)
	return s
}

// assertSubscriptionVerified calls assertSubscription for a request that may send a challenge.
// A 422 status indicates a receiver failure, so it skips the check instead of failing the assumption.
func (p *probe) assertSubscriptionVerified(r response) subscription {
	p.requirePreconditionWithCause(r.Status != http.StatusUnprocessableEntity || p.URL == "", preconditionHealthyReceiver, r.formatSummary())
	return p.assertSubscription(r)
}

// assertStatus polls s for up to maxReadLag until s.Status equals expected. client.Client also allows asynchronous changes.
func (p *probe) assertStatus(s subscription, expected webhooksv1.Status, stepDescription string) subscription {
	if s.Status != expected {
		p.assertWithinReadLag(func() bool {
			s = p.readSubscription(s)
			return s.Status == expected
		}, "%s, a subscription's status isn't %s", stepDescription, expected)
	}
	return s
}
