package access

import (
	"fmt"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// maxEventTypes keeps a transform's code within Pub/Sub's 20 KB limit for event type names of typical length.
const maxEventTypes = 200

func (s *Service) parseCreateRequest(request webhooksv1.SubscriptionCreate) (record, error) {
	var fieldErrors problem.FieldErrors
	var r record
	r.Kind = webhooksv1.Kind(webhook.NormalizeIdentifier(string(request.Kind)))
	switch r.Kind {
	case webhooksv1.KindPush:
		r.Status = webhooksv1.StatusPendingVerification
		if request.URL == "" {
			fieldErrors.AddError("/url", "a push subscription needs a url")
		}
	case webhooksv1.KindPull:
		r.Status = webhooksv1.StatusActive
		if request.ServiceAccount == "" {
			fieldErrors.AddError("/service_account", "a pull subscription needs a service_account")
		}
	default:
		fieldErrors.AddError("/kind", "the kind must be push or pull")
		return r, fieldErrors.Err()
	}
	if request.Enabled != nil && !*request.Enabled {
		r.Status = webhooksv1.StatusDisabled
	}
	settings := webhooksv1.SubscriptionPatch{
		URL:            request.URL,
		ServiceAccount: request.ServiceAccount,
		EventTypes:     append([]string{}, request.EventTypes...),
	}
	if request.Audience != "" {
		settings.Audience.Set(request.Audience)
	}
	s.applySettings(&r, settings, &fieldErrors)
	return r, fieldErrors.Err()
}

// applySettings validates and normalizes each field that patch sets, and writes it to r.
func (s *Service) applySettings(r *record, patch webhooksv1.SubscriptionPatch, fieldErrors *problem.FieldErrors) {
	parseField := func(kind webhooksv1.Kind, pointer, text string, normalizeValue func(string) (string, error)) string {
		if r.Kind != kind {
			fieldErrors.AddError(pointer, "only a %s subscription has this field, and the kind can't change", kind)
			return ""
		}
		return fieldErrors.ParseField(pointer, text, normalizeValue)
	}
	if patch.URL != "" {
		r.URL = parseField(webhooksv1.KindPush, "/url", patch.URL, webhook.ParseAddress)
	}
	if audience, err := patch.Audience.Get(); err == nil {
		r.Audience = parseField(webhooksv1.KindPush, "/audience", audience, webhook.ParseAudience)
	} else if patch.Audience.IsNull() {
		r.Audience = ""
	}
	if patch.ServiceAccount != "" {
		r.ServiceAccount = parseField(webhooksv1.KindPull, "/service_account", patch.ServiceAccount, webhook.ParseServiceAccount)
	}
	if patch.EventTypes != nil {
		r.EventTypes = s.parseEventTypes(patch.EventTypes, r.EventTypes, fieldErrors)
	}
}

// parseEventTypes returns a sorted set. A type that was removed from the catalog is accepted if it is already in selectedTypes.
func (s *Service) parseEventTypes(rawNames, selectedTypes []string, fieldErrors *problem.FieldErrors) []string {
	if len(rawNames) == 0 || len(rawNames) > maxEventTypes {
		fieldErrors.AddError("/event_types", "choose between 1 and %d event types", maxEventTypes)
		return nil
	}
	eventTypes := make([]string, len(rawNames))
	for i, text := range rawNames {
		if eventTypes[i] = webhook.NormalizeIdentifier(text); !slices.Contains(selectedTypes, eventTypes[i]) {
			fieldErrors.ParseField(fmt.Sprintf("/event_types/%d", i), text, s.parseEventType)
		}
	}
	slices.Sort(eventTypes)
	return slices.Compact(eventTypes)
}

func (s *Service) parseEventType(text string) (string, error) {
	name, err := webhook.ParseEventType(text)
	if err != nil {
		return "", err
	}
	if _, err := s.config.Catalog.FindType(name); err != nil {
		return "", fmt.Errorf("%s isn't in the catalog of event types", name)
	}
	return name, nil
}
