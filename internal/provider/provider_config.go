package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func (p *moonitoringProvider) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	arguments, unknownArgumentNames, err := readArguments(req.Config.Raw)
	if err != nil {
		reportConversionError(&resp.Diagnostics, err)
		return
	}
	p.isDeferred = len(unknownArgumentNames) > 0 && req.ClientCapabilities.DeferralAllowed
	if p.isDeferred {
		resp.Deferred = &provider.Deferred{Reason: provider.DeferredReasonProviderConfigUnknown}
	}
	if slices.Contains(unknownArgumentNames, "force_destroy") {
		arguments["force_destroy"] = []string{"false"} // The unknown value may be false, so ignore MOONITORING_FORCE_DESTROY.
	}
	settings, err := config.ResolveSettings(arguments, os.Getenv)
	areOrganizationIDsUnknown := slices.Contains(unknownArgumentNames, "organization_ids")
	if areOrganizationIDsUnknown {
		unknownArgumentNames, settings.OrganizationIDs = slices.DeleteFunc(unknownArgumentNames, func(name string) bool { return name == "organization_ids" }), nil
	}
	switch {
	case len(unknownArgumentNames) > 0:
		// An unknown argument may be the cause of err, so err is reported only at apply.
		p.session = &session{unknownArguments: unknownArgumentNames, currentRun: &lifecycle.Run{}}
		if !slices.Contains(unknownArgumentNames, "organization_id") {
			// A changed default Organization must appear in the plan, even if other arguments are unknown.
			p.session.defaultOrganizationID = settings.OrganizationID
		}
	case err != nil:
		reportError(&resp.Diagnostics, "configure the provider", err)
		return
	default:
		settings.Client.UserAgent = fmt.Sprintf("terraform-provider-moonitoring/%s Terraform/%s", p.version, req.TerraformVersion)
		settings.Client.LogAttempt = tflog.Debug
		p.session = newSession(settings)
		p.session.areOrganizationIDsUnknown = areOrganizationIDsUnknown
		p.session.isSharedAcrossRuns = p.isTestFileInstance(req)
		warnOfInvalidOrganizationIDs(&resp.Diagnostics, settings.OrganizationIDs)
	}
	p.session.forceSettings = settings.Force
	resp.ResourceData = p.session
	resp.DataSourceData = p.session
	resp.ActionData = p.session
	resp.ListResourceData = p.session
}

// warnOfInvalidOrganizationIDs warns of the first invalid ID in organizationIDs. An invalid ID is skipped,
// so it isn't an error.
func warnOfInvalidOrganizationIDs(diags *diag.Diagnostics, organizationIDs []string) {
	for _, id := range organizationIDs {
		if _, err := webhook.ParseID(id); err != nil {
			diags.AddWarning("Part of organization_ids is ignored", diagnostic.FormatSentence(err.Error()))
			return
		}
	}
}

// readArguments returns the non-null arguments of block, and the sorted names of the unknown arguments.
func readArguments(block tftypes.Value) (arguments config.Arguments, unknownArgumentNames []string, err error) {
	var values map[string]tftypes.Value
	if err := block.As(&values); err != nil {
		return nil, nil, err
	}
	arguments = config.Arguments{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name]; {
		case !value.IsFullyKnown():
			unknownArgumentNames = append(unknownArgumentNames, name)
		case !value.IsNull():
			arguments[name], err = formatAsStrings(value)
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return arguments, unknownArgumentNames, nil
}

// formatAsStrings formats a scalar or map value as one string in environment variable syntax, and a list as
// one string per element.
func formatAsStrings(value tftypes.Value) ([]string, error) {
	switch valueType := value.Type(); {
	case valueType.Is(tftypes.Number):
		var number big.Float
		err := value.As(&number)
		return []string{number.String()}, err
	case valueType.Is(tftypes.Bool):
		var boolValue bool
		err := value.As(&boolValue)
		return []string{strconv.FormatBool(boolValue)}, err
	case valueType.Is(tftypes.String):
		var text string
		err := value.As(&text)
		return []string{text}, err
	case valueType.Is(tftypes.Map{}):
		return formatAsJSONObject(value)
	}
	var elements []tftypes.Value
	err := value.As(&elements)
	stringValues := make([]string, len(elements))
	for i, element := range elements {
		err = cmp.Or(err, element.As(&stringValues[i]))
	}
	return stringValues, err
}

// formatAsJSONObject encodes a map of nullable strings as JSON.
func formatAsJSONObject(value tftypes.Value) ([]string, error) {
	var elements map[string]tftypes.Value
	err := value.As(&elements)
	object := map[string]*string{}
	for name, element := range elements {
		var text *string
		err = cmp.Or(err, element.As(&text))
		object[name] = text
	}
	encodedJSON, _ := json.Marshal(object) // Marshaling a map of strings can't fail.
	return []string{string(encodedJSON)}, err
}
