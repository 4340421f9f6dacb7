package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// settingsModel holds the arguments that the API stores: one for each field of webhook.Settings.
type settingsModel struct {
	URL            types.String `tfsdk:"url"`
	Audience       types.String `tfsdk:"audience"`
	ServiceAccount types.String `tfsdk:"service_account"`
	EventTypes     types.Set    `tfsdk:"event_types"`
	Enabled        types.Bool   `tfsdk:"enabled"`
}

// settingArguments has one entry per field of settingsModel. The schemas, change detection and refresh all use this table.
var settingArguments = []argument{
	newStringArgument(webhook.FieldURL,
		newOptionalString("For push, the public HTTPS address that receives the events. Set either this or `service_account`.", newParseValidator(webhook.ParseAddress)),
		func(m *settingsModel) *types.String { return &m.URL },
		func(s *webhook.Settings) *string { return &s.URL }),
	newStringArgument(webhook.FieldAudience,
		newOptionalString("For push, the `aud` claim of each delivery's token. Defaults to the URL.", newParseValidator(webhook.ParseAudience)),
		func(m *settingsModel) *types.String { return &m.Audience },
		func(s *webhook.Settings) *string { return &s.Audience }),
	newStringArgument(webhook.FieldServiceAccount,
		newOptionalString("For pull, the e-mail address of the Google service account that reads the events.", newParseValidator(webhook.ParseServiceAccount)),
		func(m *settingsModel) *types.String { return &m.ServiceAccount },
		func(s *webhook.Settings) *string { return &s.ServiceAccount }),
	newArgument(webhook.FieldEventTypes,
		schema.SetAttribute{
			MarkdownDescription: "The event types to receive, each with its version, such as `calving.registered.v1`.",
			ElementType:         types.StringType,
			Required:            true,
			Validators: []validator.Set{
				setvalidator.SizeAtLeast(1),
				setvalidator.NoNullValues(),
				setvalidator.ValueStringsAre(newParseValidator(webhook.ParseEventType)...),
			},
		},
		func(m *settingsModel) *types.Set { return &m.EventTypes },
		func(s *webhook.Settings) *[]string { return &s.EventTypes },
		func(set types.Set) []string { return listKnownStrings(set.Elements()) },
		func(names []string) types.Set { return types.SetValueMust(types.StringType, toStringValues(names)) }),
	newArgument(webhook.FieldEnabled,
		schema.BoolAttribute{
			MarkdownDescription: "Whether events are delivered. Defaults to true. While it is false, Moonitoring holds the events for up to seven days, and delivers them when you enable the subscription again.",
			Optional:            true,
			Computed:            true,
		},
		func(m *settingsModel) *types.Bool { return &m.Enabled },
		func(s *webhook.Settings) *bool { return &s.Enabled },
		types.Bool.ValueBool,
		types.BoolValue),
}

// argument maps an attribute to its fields in settingsModel and webhook.Settings.
type argument struct {
	name           string
	attribute      schema.Attribute
	getValue       func(*settingsModel) attr.Value
	copyValue      func(target, source *settingsModel)
	copyToSettings func(target *webhook.Settings, source *settingsModel)
	copyToModel    func(target *settingsModel, source *webhook.Settings)
}

func newArgument[Value attr.Value, Setting any](
	name string, attribute schema.Attribute,
	getModelField func(*settingsModel) *Value, getSettingsField func(*webhook.Settings) *Setting,
	convertToSetting func(Value) Setting, convertToValue func(Setting) Value,
) argument {
	return argument{
		name:      name,
		attribute: attribute,
		getValue:  func(m *settingsModel) attr.Value { return *getModelField(m) },
		copyValue: func(target, source *settingsModel) { *getModelField(target) = *getModelField(source) },
		copyToSettings: func(target *webhook.Settings, source *settingsModel) {
			*getSettingsField(target) = convertToSetting(*getModelField(source))
		},
		copyToModel: func(target *settingsModel, source *webhook.Settings) {
			*getModelField(target) = convertToValue(*getSettingsField(source))
		},
	}
}

func newStringArgument(name string, attribute schema.StringAttribute, getModelField func(*settingsModel) *types.String, getSettingsField func(*webhook.Settings) *string) argument {
	return newArgument(name, attribute, getModelField, getSettingsField, types.String.ValueString, toStringOrNull)
}

func newSettingsModel(settings webhook.Settings) settingsModel {
	var model settingsModel
	for _, argument := range settingArguments {
		argument.copyToModel(&model, &settings)
	}
	return model
}

// toSettings converts the model to webhook.Settings, omitting unknown values.
func (m *settingsModel) toSettings() webhook.Settings {
	var settings webhook.Settings
	for _, argument := range settingArguments {
		argument.copyToSettings(&settings, m)
	}
	return settings.NormalizeFields()
}

// listUnknownSettings returns the names of the arguments that are unknown or have an unknown element.
func (m *settingsModel) listUnknownSettings() []string {
	var names []string
	for _, argument := range settingArguments {
		if hasUnknownValue(argument.getValue(m)) {
			names = append(names, argument.name)
		}
	}
	return names
}

// copyArguments copies the arguments of source to m, except for excludedNames.
func (m *settingsModel) copyArguments(source *settingsModel, excludedNames []string) {
	for _, argument := range settingArguments {
		if !slices.Contains(excludedNames, argument.name) {
			argument.copyValue(m, source)
		}
	}
}
