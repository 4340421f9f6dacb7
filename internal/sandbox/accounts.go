package sandbox

import "github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"

// Organization IDs and credentials are constants, so that scripts can reference them.
const (
	OrganizationID      = "aaaaaaaa-0000-4000-8000-000000000001"
	OtherOrganizationID = "bbbbbbbb-0000-4000-8000-000000000002"

	// Token has read and manage capabilities in OrganizationID, as do the tokens issued to ClientID.
	Token        = "sandbox-token"
	ClientID     = "sandbox-client"
	ClientSecret = "sandbox-secret"
	// ReadToken has only the read capability in OrganizationID.
	ReadToken = "sandbox-read-token"
	// OtherToken has read and manage capabilities in OtherOrganizationID.
	OtherToken = "sandbox-other-token"
	// PartnerToken has read and manage capabilities in every Organization that has not revoked partner access.
	PartnerToken = "sandbox-partner-token"
)

func newAccounts(isRevoked func(organizationID string) bool) (map[string]rest.Caller, map[string]rest.Client) {
	ownerCaller := rest.Caller{User: "sandbox-owner", OrganizationID: OrganizationID}
	callersByToken := map[string]rest.Caller{
		Token:        ownerCaller,
		ReadToken:    {User: "sandbox-reader", OrganizationID: OrganizationID, IsReadOnly: true},
		OtherToken:   {User: "sandbox-other-owner", OrganizationID: OtherOrganizationID},
		PartnerToken: {User: "sandbox-partner", IsRevoked: isRevoked},
	}
	return callersByToken, map[string]rest.Client{ClientID: {Secret: ClientSecret, Caller: ownerCaller}}
}
