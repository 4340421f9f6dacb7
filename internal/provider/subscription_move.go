package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const restapiTypeName = "restapi_object"

// movedKey is set between MoveState and the first successful Read, while state holds only the IDs.
const movedKey privateKey[*bool] = "moved"

var _ resource.ResourceWithMoveState = (*subscriptionResource)(nil)

// MoveState supports a moved block from the restapi provider's restapi_object. Like ImportState, it sets only the IDs; Read
// sets the other attributes.
func (r *subscriptionResource) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		diags := &resp.Diagnostics
		// req.SourceProviderAddress isn't checked: it differs between forks, and OpenTofu sends only its last segment.
		ref, err := parseMovedState(req.SourceTypeName, req.SourceRawState.JSON)
		if err != nil {
			reportError(diags, "move the resource to a subscription", diagnostic.WithNextStep(err,
				"Correct the moved block's from address. If the resource is a Moonitoring subscription, "+
					"use an import block instead, and a removed block with lifecycle { destroy = false } for the old address."))
			return
		}
		diags.Append(resp.TargetState.SetAttribute(ctx, path.Root("organization_id"), ref.OrganizationID)...)
		diags.Append(resp.TargetState.SetAttribute(ctx, path.Root("id"), ref.ID)...)
		setIdentity(ctx, diags, resp.TargetIdentity, ref)
		movedKey.setValue(ctx, diags, resp.TargetPrivate, new(true))
	}}}
}

// subscriptionsPathPattern matches the suffix of a restapi_object's path or read_path. The restapi provider's uri
// may contain part or all of the path.
var subscriptionsPathPattern = regexp.MustCompile(`(?:^|(?:^|/)(?:organizations/([^/]+)/)?subscriptions)(?:/?\{id\})?/?(?:\?.*)?$`)

// parseMovedState extracts the subscription's Ref from the stateJSON of a restapi_object. Its errors omit the path, which may
// contain another API's secret.
func parseMovedState(sourceType string, stateJSON []byte) (webhook.Ref, error) {
	if sourceType != restapiTypeName {
		return webhook.Ref{}, fmt.Errorf("only a %s can be moved to a %s, and this resource is a %s", restapiTypeName, subscriptionType, sourceType)
	}
	var sourceObject struct {
		ID       string `json:"id"`
		Path     string `json:"path"`
		ReadPath string `json:"read_path"`
		Response struct {
			OrganizationID string `json:"organization_id"`
		} `json:"api_data"`
	}
	if err := json.Unmarshal(stateJSON, &sourceObject); err != nil {
		return webhook.Ref{}, fmt.Errorf("the state of the %s can't be read: %w", restapiTypeName, err)
	}
	rejectSourceObject := func(reason string) (webhook.Ref, error) {
		return webhook.Ref{}, fmt.Errorf("the %s with ID %.64q isn't a Moonitoring webhook subscription: %s", restapiTypeName, sourceObject.ID, reason)
	}
	// The restapi provider reads the object at read_path, which defaults to path followed by the ID.
	readPath := strings.Replace(cmp.Or(sourceObject.ReadPath, sourceObject.Path), "/subscriptions/"+sourceObject.ID, "/subscriptions/{id}", 1)
	match := subscriptionsPathPattern.FindStringSubmatch(strings.TrimSpace(readPath))
	if match == nil {
		return rejectSourceObject("its path, or its read_path if that is set, doesn't name the collection /subscriptions")
	}
	organizationID, err := webhook.ParseID(cmp.Or(match[1], sourceObject.Response.OrganizationID))
	if err != nil {
		return rejectSourceObject("neither its path nor its api_data has an Organization's ID")
	}
	id, err := webhook.ParseID(sourceObject.ID)
	if err != nil {
		return rejectSourceObject("that ID isn't a UUID")
	}
	return webhook.Ref{OrganizationID: organizationID, ID: id}, nil
}

// newMovedNotFoundError returns the error for a moved subscription that doesn't exist at endpoint. A restapi_object's state
// has no endpoint, so an incorrect endpoint is indistinguishable from a deletion, and the plan would create a duplicate.
func newMovedNotFoundError(ref webhook.Ref, endpoint string) error {
	return diagnostic.WithNextStep(
		fmt.Errorf("the %s is subscription %s of Organization %s, which doesn't exist at %s", restapiTypeName, ref.ID, ref.OrganizationID, endpoint),
		"Check that endpoint names the same deployment as the restapi provider's uri. "+
			"If the subscription was deleted, run `terraform state rm` with the address of the "+restapiTypeName+". The next apply then creates a new subscription.")
}

// errMovedStateNotRefreshed fails a plan that would compare the configuration with a moved state that holds only the IDs.
var errMovedStateNotRefreshed = diagnostic.WithNextStep(
	errors.New("the subscription was moved from a "+restapiTypeName+", and hasn't been read from the API yet"),
	"Plan without -refresh=false, and with provider arguments that are known at plan.")
