package conformance

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// clockTolerance is less than the smallest nonzero UTC offset, and greater than the total retry time of a create request.
const clockTolerance = 10 * time.Minute

var pubSubNamePattern = regexp.MustCompile(`^projects/[^/]+/subscriptions/[^/]+$`)

func checkSubscriptionShape(p *probe) string {
	for _, body := range p.newCreateBodyPerKind() {
		r := p.assertSuccess(p.sendSubscriptionOperation(p.createSubscription(body), webhooksv1.GetSubscription))
		s, err := client.ReadSubscription(p.api.organizationID, r.Body)
		p.assertCondition(err == nil, "%s: %v", webhooksv1.GetSubscription, err)
		p.assertCondition(s.Status.Valid(), "a new subscription has the unknown status %.60q", s.Status)
		sentSettings := webhook.Settings{URL: body.URL, Audience: body.Audience, ServiceAccount: body.ServiceAccount, EventTypes: body.EventTypes, Enabled: true}
		differences := sentSettings.ListDifferences(&s)
		p.assertCondition(len(differences) == 0, "a new subscription's %s differs from what was sent", strings.Join(differences, " and "))
		p.assertCondition(s.Kind == body.Kind, "a new subscription's kind differs from what was sent")
	}
	return "the provider can read a new subscription, and it has the values that were sent"
}

func checkURLUnmasked(p *probe) string {
	body := p.newPushCreateBody()
	createdSubscription := p.createSubscription(body)
	listedSubscriptions := slices.DeleteFunc(p.listSubscriptions(nil), func(s subscription) bool { return s.ID != createdSubscription.ID })
	for _, s := range append(listedSubscriptions, p.readSubscription(createdSubscription)) {
		p.assertCondition(s.URL == body.URL, "%s isn't returned as it was sent", webhooksv1.SubscriptionFieldURL)
	}
	return "url is returned whole, with its query"
}

func checkDefaultAudience(p *probe) string {
	body := p.newPushCreateBody()
	body.Audience = ""
	s := p.createSubscription(body)
	p.assertCondition(webhook.ExtractSettings(&s).Audience == "", "an omitted audience is returned as neither absent nor the URL")
	var patch patchBody
	patch.Audience.Set(p.URL)
	s = p.assertSubscriptionVerified(p.sendPatchRequest(s, "", patch))
	p.assertCondition(s.Audience == p.URL, "an update doesn't set the audience")
	patch.Audience.SetNull()
	s = p.assertSubscriptionVerified(p.sendPatchRequest(s, "", patch))
	p.assertCondition(webhook.ExtractSettings(&s).Audience == "", "after an update to null, the audience is neither absent nor the URL")
	return describePartialResult("an omitted or null audience is returned as absent or as the URL", "the audience in a token")
}

func checkUTCTimes(p *probe) string {
	r := p.sendCreateRequest(p.newDefaultCreateBody(), uuid.New().String())
	createdAt := p.readSubscription(p.assertSubscriptionCreated(r)).CreatedAt
	now, err := http.ParseTime(r.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	p.assertCondition(!createdAt.IsZero(), "%s can't be read as a time", webhooksv1.SubscriptionFieldCreatedAt)
	offset := createdAt.Sub(now).Abs()
	p.assertCondition(offset < clockTolerance, "a new subscription's %s, read as UTC if it has no zone, is %s from the current time", webhooksv1.SubscriptionFieldCreatedAt, offset.Round(time.Minute))
	return "a new subscription's created_at, read as UTC if it has no zone, is the current time"
}

func checkDateHeader(p *probe) string {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	r := p.assertSuccess(p.sendRequest(request{operation: webhooksv1.ListSubscriptions, query: url.Values{limitParameter: {"1"}}}))
	_, err := http.ParseTime(r.Header.Get("Date"))
	p.assertCondition(err == nil, "%s returns no valid Date header", webhooksv1.ListSubscriptions)
	return describePartialResult("a response has a Date header", "which clock it comes from")
}

func checkPubSubName(p *probe) string {
	s := p.readSubscription(p.createSubscription(p.newDefaultCreateBody()))
	p.assertCondition(pubSubNamePattern.MatchString(s.SubscriptionName), "%s doesn't have the form projects/P/subscriptions/S", webhooksv1.SubscriptionFieldSubscriptionName)
	return "subscription_name has the form projects/P/subscriptions/S"
}

func checkCatalog(p *probe) string {
	catalog, err := p.api.client.ListEventTypes(p.ctx)
	p.assertClientCall(err)
	p.assertCondition(len(catalog) > 0, "the catalog is empty")
	for name := range catalog {
		_, err := webhook.ParseEventType(name)
		p.assertCondition(err == nil, "%.100q isn't an event type with a version", name)
	}
	return "it lists event types that the provider can read"
}

func checkDeliveryIdentity(p *probe) string {
	identity, err := p.api.client.GetDeliveryIdentity(p.ctx)
	p.assertClientCall(err)
	_, err = webhook.ParseServiceAccount(identity.ServiceAccount)
	p.assertCondition(err == nil, "%s isn't a Google service account", webhooksv1.DeliveryIdentityFieldServiceAccount)
	keysURL, err := url.Parse(identity.JwksURI)
	p.assertCondition(err == nil && keysURL.Host != "", "%s isn't a URL", webhooksv1.DeliveryIdentityFieldJwksURI)
	return describePartialResult("it has an issuer, a key URL and a service account", "that they sign the deliveries")
}

func checkProblemTypes(p *probe) string {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	p.assertProblemCode(p.sendRequest(request{operation: webhooksv1.ListSubscriptions, header: anonymousHeader}), webhooksv1.ProblemCodeUnauthenticated, http.StatusUnauthorized)
	p.assertProblemCode(p.sendRequest(request{operation: webhooksv1.GetSubscription, id: uuid.New().String()}), webhooksv1.ProblemCodeNotFound, http.StatusNotFound)
	p.assertProblemCode(p.sendCreateWithoutURL(), webhooksv1.ProblemCodeInvalidRequest, http.StatusUnprocessableEntity, http.StatusBadRequest)
	return describePartialResult("unauthenticated, not-found and invalid-request are as assumed", "the types that have no check of their own")
}

func checkFieldErrors(p *probe) string {
	const pointer = "/" + webhooksv1.SubscriptionCreateFieldURL
	r := p.assertProblem(p.sendCreateWithoutURL(), http.StatusUnprocessableEntity, http.StatusBadRequest)
	hasPointer := func(e webhooksv1.FieldError) bool { return strings.TrimPrefix(e.Pointer, "#") == pointer }
	p.assertCondition(slices.ContainsFunc(r.problem.Errors, hasPointer), "no item of errors has the pointer %s", pointer)
	return "errors points at a missing url"
}

// sendCreateWithoutURL sends a create request with kind push and no url, which the API must reject.
func (p *probe) sendCreateWithoutURL() response {
	p.requirePrecondition(p.listFailureDetail == "", preconditionSuccessfulList)
	return p.sendCreateRequest(createBody{Kind: webhooksv1.KindPush, EventTypes: p.usableEventTypes}, uuid.New().String())
}
