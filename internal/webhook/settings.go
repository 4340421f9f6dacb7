package webhook

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// The names of the settings that the code refers to. The API and HCL use the same names.
const (
	FieldURL            = "url"
	FieldAudience       = "audience"
	FieldServiceAccount = "service_account"
	FieldEventTypes     = "event_types"
	FieldEnabled        = "enabled"
)

// Settings are a subscription's configurable fields. The methods require values that NormalizeFields has normalized.
type Settings struct {
	URL string
	// Audience is empty if it defaults to URL.
	Audience       string
	ServiceAccount string
	EventTypes     []string
	Enabled        bool
}

// settingTable has a row for each field of Settings. Decoding, normalization, comparison and encoding iterate over it.
var settingTable = []setting{
	newSetting(FieldURL,
		func(s *Settings) *string { return &s.URL },
		func(row *webhooksv1.Subscription) string { return row.URL },
		newLenientNormalizer(ParseAddress)),
	newSetting(FieldAudience,
		func(s *Settings) *string { return &s.Audience },
		getExplicitAudience,
		strings.TrimSpace),
	newSetting(FieldServiceAccount,
		func(s *Settings) *string { return &s.ServiceAccount },
		func(row *webhooksv1.Subscription) string { return row.ServiceAccount },
		newLenientNormalizer(ParseServiceAccount)),
	newSetting(FieldEventTypes,
		func(s *Settings) *[]string { return &s.EventTypes },
		func(row *webhooksv1.Subscription) []string { return row.EventTypes },
		NormalizeEventTypes),
	newSetting(FieldEnabled,
		func(s *Settings) *bool { return &s.Enabled },
		func(row *webhooksv1.Subscription) bool { return row.Status != webhooksv1.StatusDisabled },
		func(isEnabled bool) bool { return isEnabled }),
}

type setting struct {
	name           string
	readField      func(target *Settings, row *webhooksv1.Subscription)
	normalizeField func(*Settings)
	// getJSONValue returns the JSON value, or nil for an empty string.
	getJSONValue func(*Settings) any
}

func newSetting[T any](name string, getFieldPointer func(*Settings) *T, readField func(*webhooksv1.Subscription) T, normalizeValue func(T) T) setting {
	return setting{
		name:           name,
		readField:      func(target *Settings, row *webhooksv1.Subscription) { *getFieldPointer(target) = readField(row) },
		normalizeField: func(s *Settings) { *getFieldPointer(s) = normalizeValue(*getFieldPointer(s)) },
		getJSONValue: func(s *Settings) any {
			if value := any(*getFieldPointer(s)); value != "" {
				return value
			}
			return nil
		},
	}
}

// ListSettingNames returns the name of every setting.
func ListSettingNames() []string {
	var names []string
	for _, setting := range settingTable {
		names = append(names, setting.name)
	}
	return names
}

// getExplicitAudience returns "" if the audience equals the URL, which the API may report when none is set.
func getExplicitAudience(row *webhooksv1.Subscription) string {
	if row.Audience == "" || row.Audience == row.URL || row.Audience == newLenientNormalizer(ParseAddress)(row.URL) {
		return ""
	}
	return row.Audience
}

// newLenientNormalizer returns a function that normalizes text with parseText. On a parse error that function returns text
// unchanged, because state must also represent an invalid stored value.
func newLenientNormalizer(parseText func(string) (string, error)) func(string) string {
	return func(text string) string {
		if text == "" {
			return ""
		}
		if normalizedText, err := parseText(text); err == nil {
			return normalizedText
		}
		return text
	}
}

// NormalizeEventTypes returns names trimmed, lowercased, sorted and deduplicated.
func NormalizeEventTypes(names []string) []string {
	normalizedNames := make([]string, len(names))
	for i, name := range names {
		normalizedNames[i] = NormalizeIdentifier(name)
	}
	slices.Sort(normalizedNames)
	return slices.Compact(normalizedNames)
}

// ExtractSettings returns a subscription's normalized settings.
func ExtractSettings(row *webhooksv1.Subscription) Settings {
	var settings Settings
	for _, setting := range settingTable {
		setting.readField(&settings, row)
	}
	return settings.NormalizeFields()
}

// NormalizeFields returns the settings in the normalized form that is sent and compared.
func (s Settings) NormalizeFields() Settings {
	for _, setting := range settingTable {
		setting.normalizeField(&s)
	}
	return s
}

// GetKind returns push if URL is set, and pull otherwise.
func (s Settings) GetKind() webhooksv1.Kind {
	if s.URL != "" {
		return webhooksv1.KindPush
	}
	return webhooksv1.KindPull
}

// GetDestination returns the URL or the service account, whichever is set.
func (s Settings) GetDestination() string { return s.URL + s.ServiceAccount }

// GetDesiredStatus returns StatusActive if Enabled is true, and otherwise StatusDisabled.
func (s Settings) GetDesiredStatus() webhooksv1.Status {
	if s.Enabled {
		return webhooksv1.StatusActive
	}
	return webhooksv1.StatusDisabled
}

// GetEffectiveAudience returns the aud claim of a delivery's token.
func (s Settings) GetEffectiveAudience() string { return cmp.Or(s.Audience, s.URL) }

// ListChangedFields returns the names of the settings that differ between s and otherSettings.
func (s Settings) ListChangedFields(otherSettings Settings) []string {
	var names []string
	for _, setting := range settingTable {
		if !reflect.DeepEqual(setting.getJSONValue(&s), setting.getJSONValue(&otherSettings)) {
			names = append(names, setting.name)
		}
	}
	return names
}

// ListDifferences returns the names of the settings that differ between s and row after normalization.
func (s Settings) ListDifferences(row *webhooksv1.Subscription) []string {
	actualSettings := ExtractSettings(row)
	// An audience set to the URL matches the default audience, which is the URL.
	if s.Audience != "" && s.Audience == cmp.Or(row.Audience, actualSettings.URL) {
		actualSettings.Audience = s.Audience
	}
	// An unknown status doesn't determine Enabled.
	if !row.Status.Valid() {
		actualSettings.Enabled = s.Enabled
	}
	return s.ListChangedFields(actualSettings)
}

// NeedsPatch reports whether row differs from s in any setting except Enabled.
func (s Settings) NeedsPatch(row *webhooksv1.Subscription) bool {
	return slices.ContainsFunc(s.ListDifferences(row), func(name string) bool { return name != FieldEnabled })
}

// ComputeFingerprint returns a string that is equal for settings with the same destination, effective audience and event types.
func (s Settings) ComputeFingerprint() string {
	return strings.Join(append([]string{s.URL, s.GetEffectiveAudience(), s.ServiceAccount}, s.EventTypes...), "\n")
}

// ToMap returns each setting by name, with nil for an empty string.
func (s Settings) ToMap() map[string]any {
	values := map[string]any{}
	for _, setting := range settingTable {
		values[setting.name] = setting.getJSONValue(&s)
	}
	return values
}
