package conformance

import (
	"net/http"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func checkURLUpdate(p *probe) string {
	s, newURL := p.createActiveSubscription(p.newPushCreateBody()), p.newReceiverURL()
	patch := patchBody{URL: newURL}
	patch.Audience.Set(p.URL)
	s = p.assertSubscriptionVerified(p.sendPatchRequest(s, "", patch))
	p.assertCondition(s.URL == newURL, "an update doesn't set %s", webhooksv1.SubscriptionPatchFieldURL)
	if s.Status == webhooksv1.StatusPendingVerification {
		s = p.assertSubscriptionVerified(p.sendSubscriptionOperation(s, webhooksv1.VerifySubscription))
	}
	p.assertStatus(s, webhooksv1.StatusActive, "after an update of its URL")
	return "an update sets url, and the subscription ends active"
}

func checkAtomicURLUpdate(p *probe) string {
	originalSubscription, newURL := p.createActiveSubscription(p.newPushCreateBody()), p.newReceiverURL()
	patch := patchBody{URL: newURL}
	patch.Audience.Set(mismatchedAudience)
	p.waitForNextSecond()
	r := p.sendPatchRequest(originalSubscription, "", patch)
	if r.isSuccess() {
		updatedSubscription := p.assertSubscription(r)
		p.assertCondition(updatedSubscription.Status == webhooksv1.StatusActive && updatedSubscription.VerifiedAt.After(originalSubscription.VerifiedAt), "an update of url doesn't verify the new URL")
		p.checkPartialPrecondition(false, preconditionAudienceValidation)
		return describePartialResult("an update verifies a new URL", "an update whose challenge fails")
	}
	p.assertProblem(r, http.StatusUnprocessableEntity)
	updatedSubscription := p.readSubscription(originalSubscription)
	p.assertCondition(updatedSubscription.URL == originalSubscription.URL && updatedSubscription.Audience == originalSubscription.Audience && updatedSubscription.Status == originalSubscription.Status, "an update took effect although its challenge failed")
	return "an update whose challenge fails changes nothing"
}

func checkETag(p *probe) string {
	s := p.createSubscription(p.newDefaultCreateBody())
	etag := p.assertSuccess(p.sendSubscriptionOperation(s, webhooksv1.GetSubscription)).Header.Get("ETag")
	p.assertCondition(etag != "", "a read has no ETag")
	p.assertCondition(!strings.HasPrefix(etag, "W/"), "a read's ETag is weak, so If-Match can't use it")
	p.assertSuccess(p.sendPatchRequest(s, etag, patchBody{EventTypes: p.getEventTypes(1)}))
	p.assertProblem(p.sendPatchRequest(s, etag, patchBody{EventTypes: p.getEventTypes(0)}), http.StatusPreconditionFailed)
	return "an update with a current If-Match succeeds, and one with a stale If-Match returns 412"
}

func checkEventTypesUpdate(p *probe) string {
	_, updatedSubscription := p.updateEventTypes()
	p.assertCondition(slices.Equal(webhook.NormalizeEventTypes(updatedSubscription.EventTypes), p.getEventTypes(1)), "an update doesn't set %s", webhooksv1.SubscriptionPatchFieldEventTypes)
	p.assertStatus(updatedSubscription, webhooksv1.StatusActive, "after an update of its event types")
	return describePartialResult("an update sets event_types, and keeps the ID and the status", "that no event is lost")
}

func checkDrainingNames(p *probe) string {
	const fieldName = webhooksv1.SubscriptionFieldDrainingSubscriptionNames
	drainingNames := p.readSubscription(p.createSubscription(p.newDefaultCreateBody())).DrainingSubscriptionNames
	p.assertCondition(drainingNames != nil && len(drainingNames) == 0, "a new subscription's %s isn't []", fieldName)
	originalSubscription, updatedSubscription := p.updateEventTypes()
	isReplaced := updatedSubscription.SubscriptionName != originalSubscription.SubscriptionName
	p.assertCondition(!isReplaced || slices.Contains(updatedSubscription.DrainingSubscriptionNames, originalSubscription.SubscriptionName), "%s lacks a replaced name", fieldName)
	return describePartialResult("it is [] at first, and lists each replaced name", "the delivery of the replaced backlog")
}

func checkReplacedNames(p *probe) string {
	originalSubscription, updatedSubscription := p.updateEventTypes()
	if updatedSubscription.SubscriptionName == originalSubscription.SubscriptionName {
		return "an update of event_types keeps subscription_name, so no name is replaced"
	}
	p.assertCondition(slices.Contains(webhook.ParseReplacedNames(&updatedSubscription), originalSubscription.SubscriptionName), "the provider can't find a replaced name in %s", webhooksv1.SubscriptionFieldSystemVersion)
	return "system_version has the replaced name"
}

// updateEventTypes creates an active subscription, and replaces its event type.
func (p *probe) updateEventTypes() (originalSubscription, updatedSubscription subscription) {
	body, newTypes := p.newDefaultCreateBody(), p.getEventTypes(1)
	originalSubscription = p.createActiveSubscription(body)
	return originalSubscription, p.assertSubscription(p.sendPatchRequest(originalSubscription, "", patchBody{EventTypes: newTypes}))
}
