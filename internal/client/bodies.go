package client

import (
	"cmp"
	"maps"
	"slices"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// jsonNames maps a setting's name, which is its Terraform argument, to its name in a request body.
var jsonNames = map[string]string{
	webhook.FieldURL:            webhooksv1.SubscriptionCreateFieldURL,
	webhook.FieldAudience:       webhooksv1.SubscriptionCreateFieldAudience,
	webhook.FieldServiceAccount: webhooksv1.SubscriptionCreateFieldServiceAccount,
	webhook.FieldEventTypes:     webhooksv1.SubscriptionCreateFieldEventTypes,
	webhook.FieldEnabled:        webhooksv1.SubscriptionCreateFieldEnabled,
}

func toJSONNames(settings map[string]any) map[string]any {
	body := map[string]any{}
	for name, value := range settings {
		body[cmp.Or(jsonNames[name], name)] = value
	}
	return body
}

// toSettingName is the inverse of jsonNames. It returns any other name unchanged.
func toSettingName(jsonName string) string {
	for name, candidateName := range jsonNames {
		if candidateName == jsonName {
			return name
		}
	}
	return jsonName
}

func buildCreateBody(settings webhook.Settings) map[string]any {
	body := settings.ToMap()
	maps.DeleteFunc(body, func(_ string, value any) bool { return value == nil })
	body[webhooksv1.SubscriptionCreateFieldKind] = settings.GetKind()
	// Moonitoring's data model has no enabled field, so the API may reject the field.
	if settings.Enabled {
		delete(body, webhook.FieldEnabled)
	}
	return toJSONNames(body)
}

// buildPatchBody returns only the settings that differ between desiredSettings and
// currentSubscription, since a patch with event_types may replace the Pub/Sub subscription.
func buildPatchBody(desiredSettings webhook.Settings, currentSubscription *webhooksv1.Subscription) map[string]any {
	differences := desiredSettings.ListDifferences(currentSubscription)
	if slices.Contains(differences, webhook.FieldURL) {
		// Also send the audience. Otherwise the server might retain an audience that equals the old URL.
		differences = append(differences, webhook.FieldAudience)
	}
	body := desiredSettings.ToMap()
	// The enabled setting changes through the disable and resume operations. Only audience is nullable in a patch.
	maps.DeleteFunc(body, func(name string, value any) bool {
		return name == webhook.FieldEnabled || (value == nil && name != webhook.FieldAudience) || !slices.Contains(differences, name)
	})
	return toJSONNames(body)
}
