package conformance

import (
	"net/http"
	"slices"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

func checkReadLag(p *probe) string {
	s := p.createSubscription(p.newDefaultCreateBody())
	p.assertWithinReadLag(func() bool {
		return p.sendRequest(request{operation: webhooksv1.GetSubscription, id: s.ID}).isSuccess() || slices.Contains(p.listIDs(nil), s.ID)
	}, "%s after its create, a subscription is neither readable nor listed", maxReadLag)
	return describePartialResult("a new subscription is readable or listed within seconds", "other replicas, and high load")
}

func checkIdempotencyKey(p *probe) string {
	body, key := p.newDefaultCreateBody(), uuid.New().String()
	firstSubscription := p.assertSubscriptionCreated(p.sendCreateRequest(body, key))
	p.assertCondition(p.assertSubscriptionCreated(p.sendCreateRequest(body, key)).ID == firstSubscription.ID, "the same key and body created a second subscription")
	return describePartialResult("the same key and body return the same subscription", "a retry while the first request runs, and redelivery")
}

func checkSharedURL(p *probe) string {
	body := p.newPushCreateBody()
	firstSubscription, secondSubscription := p.createSubscription(body), p.createSubscription(body)
	p.assertCondition(firstSubscription.ID != secondSubscription.ID, "a second create with the same URL returned the first subscription")
	p.readSubscription(firstSubscription)
	return "two subscriptions with one URL exist at the same time"
}

func checkCreateDisabled(p *probe) string {
	for _, body := range p.newCreateBodyPerKind() {
		body.Enabled = new(false)
		s := p.createSubscription(body)
		p.assertCondition(s.Status == webhooksv1.StatusDisabled, "a create with enabled: false returned the status %.60q", s.Status)
	}
	return "a create with enabled: false returns the status disabled"
}

func checkDelete(p *probe) string {
	s := p.createSubscription(p.newDefaultCreateBody())
	p.assertSuccess(p.sendSubscriptionOperation(s, webhooksv1.DeleteSubscription))
	var r response
	p.assertWithinReadLag(func() bool {
		r = p.sendRequest(request{operation: webhooksv1.GetSubscription, id: s.ID})
		return !r.isSuccess() && !slices.Contains(p.listIDs(nil), s.ID)
	}, "a deleted subscription is still readable or listed")
	p.assertProblem(r, http.StatusNotFound)
	return describePartialResult("a deleted subscription returns a 404 problem and isn't listed", "its Pub/Sub subscriptions and failed deliveries")
}
