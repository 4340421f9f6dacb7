package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type subscriptionIdentity struct {
	OrganizationID types.String `tfsdk:"organization_id"`
	ID             types.String `tfsdk:"id"`
}

func newIdentitySchema() identityschema.Schema {
	attributes := getSubscriptionAttributes()
	return identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"organization_id": identityschema.StringAttribute{Description: attributes["organization_id"].GetMarkdownDescription(), OptionalForImport: true},
		"id":              identityschema.StringAttribute{Description: attributes["id"].GetMarkdownDescription(), RequiredForImport: true},
	}}
}

var getIdentityCodec = sync.OnceValue(func() *codec[subscriptionIdentity] {
	return newCodec[subscriptionIdentity](newIdentitySchema().Type())
})

func (r *subscriptionResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = newIdentitySchema()
}

func setIdentity(ctx context.Context, diags *diag.Diagnostics, identity *tfsdk.ResourceIdentity, ref webhook.Ref) {
	identity.Raw = getIdentityCodec().encodeModel(ctx, diags, &subscriptionIdentity{OrganizationID: types.StringValue(ref.OrganizationID), ID: types.StringValue(ref.ID)})
}

func (r *subscriptionResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	importID := req.ID
	if importID == "" && req.Identity != nil {
		identity := getIdentityCodec().decodeModel(ctx, &resp.Diagnostics, req.Identity.Raw)
		importID = identity.ID.ValueString()
		if !identity.OrganizationID.IsNull() {
			importID = identity.OrganizationID.ValueString() + "/" + importID
		}
	}
	r.callAPI(&resp.Diagnostics, "import the subscription", func() error {
		ref, err := parseImportID(importID, r.defaultOrganizationID)
		if err != nil {
			return diagnostic.WithNextStep(err, "Import by ORGANIZATION_ID/ID, or by ID alone if the provider has an organization_id.")
		}
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("organization_id"), ref.OrganizationID)...)
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), ref.ID)...)
		setIdentity(ctx, &resp.Diagnostics, resp.Identity, ref)
		return nil
	})
}

func parseImportID(importID, defaultOrganizationID string) (webhook.Ref, error) {
	organizationText, idText, hasOrganization := strings.Cut(importID, "/")
	if !hasOrganization {
		organizationText, idText = defaultOrganizationID, importID
	}
	id, err := webhook.ParseID(idText)
	if err != nil {
		return webhook.Ref{}, fmt.Errorf("the subscription's ID is invalid: %w", err)
	}
	if !hasOrganization && defaultOrganizationID == "" {
		return webhook.Ref{}, errors.New("the import ID has no Organization, and the provider has no organization_id")
	}
	organizationID, err := webhook.ParseID(organizationText)
	if err != nil {
		return webhook.Ref{}, fmt.Errorf("the Organization's ID is invalid: %w", err)
	}
	return webhook.Ref{OrganizationID: organizationID, ID: id}, nil
}
