package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

func (r *subscriptionResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := getSubscriptionCodec().decodeModel(ctx, &resp.Diagnostics, req.Config.Raw)
	config.validateArgumentCombination(&resp.Diagnostics)
}

// validateArgumentCombination reports missing and conflicting arguments. An unknown value may resolve to null, so it never conflicts.
func (m *subscriptionResourceModel) validateArgumentCombination(diags *diag.Diagnostics) {
	m.validateTimeouts(diags)
	const destinationAdvice = "Set url to have events pushed to an address, or service_account to pull them."
	kind, inferredKind := normalizeValue(m.Kind), m.inferKind()
	switch {
	case isBlank(m.URL) || isBlank(m.ServiceAccount) || isBlank(m.Audience):
		// parseValidator reports blank values.
	case m.URL.IsNull() && m.ServiceAccount.IsNull():
		diags.AddAttributeError(path.Root("url"), "Missing url or service_account", "A subscription needs one of the two. "+destinationAdvice)
	case isKnown(m.URL) && isKnown(m.ServiceAccount):
		diags.AddAttributeError(path.Root("service_account"), "Both url and service_account are set", "A subscription takes only one of the two. "+destinationAdvice)
	case isKnown(m.Audience) && inferredKind.ValueString() == string(webhooksv1.KindPull):
		diags.AddAttributeError(path.Root("audience"), "Invalid audience", "Only push deliveries carry a token with an audience, and this is a pull subscription. Remove audience.")
	case webhooksv1.Kind(kind).Valid() && isKnown(inferredKind) && inferredKind.ValueString() != kind:
		diags.AddAttributeError(path.Root("kind"), "Invalid kind",
			fmt.Sprintf("The other arguments make this a %s subscription, not a %s one. Remove kind. %s", inferredKind.ValueString(), kind, destinationAdvice))
	}
}

// validateTimeouts rejects zero and negative timeouts, which the timeouts package accepts. Once saved in state, such a timeout
// would fail every refresh.
func (m *subscriptionResourceModel) validateTimeouts(diags *diag.Diagnostics) {
	for name, value := range m.Timeouts.Attributes() {
		timeoutValue, _ := value.(types.String)
		if timeout, err := time.ParseDuration(timeoutValue.ValueString()); err == nil && timeout <= 0 {
			diags.AddAttributeError(path.Root("timeouts").AtName(name), "Invalid timeout", "A timeout must be greater than zero. Leave it out to use the default of five minutes.")
		}
	}
}

// inferKind derives kind from url and service_account. The result is unknown only if both arguments are unknown.
func (m *subscriptionModel) inferKind() types.String {
	switch {
	case isKnown(m.URL) || m.ServiceAccount.IsNull():
		return types.StringValue(string(webhooksv1.KindPush))
	case isKnown(m.ServiceAccount) || m.URL.IsNull():
		return types.StringValue(string(webhooksv1.KindPull))
	}
	return types.StringUnknown()
}
