package rest

import (
	"context"
	"net/http"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// registerOperations registers each operation's handler at the method and path that the contract defines.
func (s *Server) registerOperations() {
	service := s.config.Service
	s.registerRoute(formatMuxPattern(webhooksv1.CreateToken), func(r *http.Request) (Response, error) { return s.createToken(r), nil })
	for operation, handler := range map[webhooksv1.Operation]Operation{
		webhooksv1.ListEventTypes:          s.listEventTypes,
		webhooksv1.GetDeliveryIdentity:     func(*Request) (Response, error) { return NewOKResponse(s.config.Identity) },
		webhooksv1.ListSubscriptions:       s.listSubscriptions,
		webhooksv1.CreateSubscription:      s.idempotencyKeys.wrapIdempotentOperation(s.createSubscription),
		webhooksv1.GetSubscription:         s.getSubscription,
		webhooksv1.UpdateSubscription:      s.updateSubscription,
		webhooksv1.DeleteSubscription:      s.deleteSubscription,
		webhooksv1.VerifySubscription:      newStatusHandler(service.VerifySubscription),
		webhooksv1.DisableSubscription:     newStatusHandler(service.DisableSubscription),
		webhooksv1.ResumeSubscription:      newStatusHandler(service.ResumeSubscription),
		webhooksv1.ListFailedDeliveries:    s.listFailures,
		webhooksv1.RedeliverFailedDelivery: s.idempotencyKeys.wrapIdempotentOperation(s.redeliverFailure),
	} {
		s.HandleOperation(formatMuxPattern(operation), Capability(operation.Capability), handler)
	}
}

func (s *Server) listEventTypes(r *Request) (Response, error) {
	return newQuery(r, "event-types").buildPageResponse(s.config.Service.ListEventTypes)
}

func (s *Server) listSubscriptions(r *Request) (Response, error) {
	q := newQuery(r, "subscriptions")
	filter := access.SubscriptionFilter{
		Kind:      q.parseParameter(webhooksv1.ListSubscriptionsParameterKind, parseEnum[webhooksv1.Kind]),
		Status:    q.parseParameter(webhooksv1.ListSubscriptionsParameterStatus, parseEnum[webhooksv1.Status]),
		EventType: q.parseParameter(webhooksv1.ListSubscriptionsParameterEventType, webhook.ParseEventType),
	}
	return q.buildPageResponse(func(page access.PageRequest) access.Page[webhooksv1.Subscription] {
		return s.config.Service.ListSubscriptions(r.parseKey().OrganizationID, filter, page)
	})
}

func (s *Server) createSubscription(r *Request) (Response, error) {
	var body webhooksv1.SubscriptionCreate
	if err := r.DecodeBody(&body); err != nil {
		return Response{}, err
	}
	response, err := newSubscriptionResponse(s.config.Service.CreateSubscription(r.Context(), r.parseKey().OrganizationID, r.Caller.User, body))
	response.Status = http.StatusCreated
	return response, err
}

func (s *Server) getSubscription(r *Request) (Response, error) {
	return newSubscriptionResponse(s.config.Service.GetSubscription(r.parseKey()))
}

func (s *Server) updateSubscription(r *Request) (Response, error) {
	var patch webhooksv1.SubscriptionPatch
	if err := r.DecodeBody(&patch, webhooksv1.SubscriptionPatchFieldAudience); err != nil {
		return Response{}, err
	}
	return newSubscriptionResponse(s.config.Service.UpdateSubscription(r.Context(), r.parseKey(), strings.Join(r.Header.Values(webhooksv1.UpdateSubscriptionParameterIfMatch), ","), patch))
}

func (s *Server) deleteSubscription(r *Request) (Response, error) {
	return Response{Status: http.StatusNoContent}, s.config.Service.DeleteSubscription(r.Context(), r.parseKey())
}

func newStatusHandler(changeStatus func(context.Context, access.Key) (access.Subscription, error)) Operation {
	return func(r *Request) (Response, error) {
		return newSubscriptionResponse(changeStatus(r.Context(), r.parseKey()))
	}
}

func newSubscriptionResponse(subscription access.Subscription, err error) (Response, error) {
	return Response{Status: http.StatusOK, Header: http.Header{"Etag": {subscription.ETag}}, Body: subscription.Subscription}, err
}

func (s *Server) listFailures(r *Request) (Response, error) {
	q := newQuery(r, "failed-deliveries")
	filter := access.FailureFilter{
		SubscriptionID: q.parseParameter(webhooksv1.ListFailedDeliveriesParameterSubscriptionID, webhook.ParseID),
		EventType:      q.parseParameter(webhooksv1.ListFailedDeliveriesParameterEventType, webhook.ParseEventType),
		StartTime:      q.parseParameter(webhooksv1.ListFailedDeliveriesParameterSince, parseTime),
		EndTime:        q.parseParameter(webhooksv1.ListFailedDeliveriesParameterUntil, parseTime),
		IsRedelivered:  q.parseParameter(webhooksv1.ListFailedDeliveriesParameterRedelivered, parseBool),
	}
	return q.buildPageResponse(func(page access.PageRequest) access.Page[webhooksv1.FailedDelivery] {
		return s.config.Service.ListFailures(r.parseKey().OrganizationID, filter, page)
	})
}

func (s *Server) redeliverFailure(r *Request) (Response, error) {
	queuedDelivery, err := s.config.Service.RedeliverFailure(r.Context(), r.parseKey())
	return Response{Status: http.StatusAccepted, Body: queuedDelivery}, err
}
