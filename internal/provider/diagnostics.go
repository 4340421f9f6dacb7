package provider

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// reportError appends err to diags as error diagnostics with the summary "Can't <operation>".
func reportError(diags *diag.Diagnostics, operation string, err error) {
	summary := "Can't " + operation
	for _, message := range diagnostic.Explain(err) {
		if message.Attribute == "" {
			diags.AddError(summary, message.Detail)
		} else {
			diags.AddAttributeError(path.Root(message.Attribute), summary, message.Detail)
		}
	}
}

// reportConversionError reports a non-nil err from a value conversion as a provider bug.
func reportConversionError(diags *diag.Diagnostics, err error) {
	if err != nil {
		reportError(diags, "convert a value from or for Terraform", diagnostic.WithNextStep(err, "This is a bug in the provider. Please report it."))
	}
}

func reportWarnings(diags *diag.Diagnostics, warnings []diagnostic.Warning) {
	for _, warning := range warnings {
		diags.AddWarning(warning.Summary, warning.Detail)
	}
}

func reportDeprecation(diags *diag.Diagnostics, deprecation client.Deprecation) {
	detail := "Moonitoring has announced the end of version 1 of the Webhooks API."
	if !deprecation.DeprecationTime.IsZero() {
		detail += " It is deprecated as of " + deprecation.DeprecationTime.Format(time.DateOnly) + "."
	}
	if !deprecation.SunsetTime.IsZero() {
		detail += " It will be shut down on " + deprecation.SunsetTime.Format(time.DateOnly) + "."
	}
	diags.AddWarning("This version of Moonitoring's API is deprecated", detail+" Upgrade to a release of the provider that uses the next version.")
}
