package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// privateKey is a typed key in a subscription's private state. Key names and JSON formats must remain backward compatible.
type privateKey[T any] string

const (
	// endpointKey stores the endpoint of the deployment that last returned the subscription.
	endpointKey privateKey[string] = "endpoint"
	// drainingKey stores the names of replaced Pub/Sub subscriptions if the API doesn't list them.
	drainingKey privateKey[[]lifecycle.DrainingName] = "draining"
	// failedCreateKey marks a subscription whose create returned an error, until the subscription is seen active.
	failedCreateKey privateKey[*bool] = "failed_create"

	// Terraform plans a replacement as an update and then a create, without marking either as a replacement. predecessorKey
	// and plannedDeleteKey pass values between these steps, and must not persist in saved state.

	// predecessorKey passes the replaced subscription's Ref from the update plan to the create plan.
	predecessorKey privateKey[*webhook.Ref] = "predecessor"
	// plannedDeleteKey passes a plannedDelete from a destroy or create plan to Delete. With create_before_destroy, Delete
	// receives the old object's private state instead, so an absent key indicates that the create ran first.
	plannedDeleteKey privateKey[*plannedDelete] = "planned_delete"
)

// plannedDelete passes plan-time values to Delete, which otherwise receives only the prior state.
type plannedDelete struct {
	lifecycle.Deletion
	// ResourceForceDestroy is the resource's force_destroy argument, or nil if the argument is null.
	ResourceForceDestroy *bool `json:"force_destroy,omitempty"`
	// IsAccessRevoked is true if the plan warned that the subscription will only be removed from state.
	IsAccessRevoked bool `json:"access_revoked,omitempty"`
	// UsesDefaultOrganization is true if the replacement's configuration omits organization_id.
	UsesDefaultOrganization bool `json:"follows_default,omitempty"`
}

// getValue decodes the value of k in privateData. It returns the zero value if k is absent.
func (k privateKey[T]) getValue(ctx context.Context, diags *diag.Diagnostics, privateData privateState) T {
	var value T
	rawJSON, readDiags := privateData.GetKey(ctx, string(k))
	diags.Append(readDiags...)
	if rawJSON != nil {
		reportConversionError(diags, json.Unmarshal(rawJSON, &value))
	}
	return value
}

// setValue stores value as JSON under k in privateData. A nil value removes k.
func (k privateKey[T]) setValue(ctx context.Context, diags *diag.Diagnostics, privateData privateState, value T) {
	rawJSON, err := json.Marshal(value)
	reportConversionError(diags, err)
	if string(rawJSON) == "null" {
		rawJSON = nil
	}
	diags.Append(privateData.SetKey(ctx, string(k), rawJSON)...)
}

// clearReplacementKeys removes predecessorKey and plannedDeleteKey, so that one run's force_destroy doesn't persist in state.
func clearReplacementKeys(ctx context.Context, diags *diag.Diagnostics, privateData privateState) {
	predecessorKey.setValue(ctx, diags, privateData, nil)
	plannedDeleteKey.setValue(ctx, diags, privateData, nil)
}
