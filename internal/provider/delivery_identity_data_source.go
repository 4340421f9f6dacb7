package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

type deliveryIdentityModel struct {
	Issuer         types.String `tfsdk:"issuer"`
	JWKSURI        types.String `tfsdk:"jwks_uri"`
	ServiceAccount types.String `tfsdk:"service_account"`
}

func newDeliveryIdentityDataSource() datasource.DataSource {
	return &dataSource[deliveryIdentityModel]{
		typeSuffix: "delivery_identity",
		operation:  "read the delivery identity",
		newSchema:  newDeliveryIdentitySchema,
		readModel:  readDeliveryIdentity,
	}
}

func newDeliveryIdentitySchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "The identity that signs the tokens of push deliveries and verification challenges. A receiver checks each token against these values.",
		Attributes: map[string]schema.Attribute{
			"issuer":          newComputedString("The `iss` claim of each token."),
			"jwks_uri":        newComputedString("The URL of the public keys that verify the tokens."),
			"service_account": newComputedString("The `email` claim of each token. A receiver must check it, since any Google account can get a token for any audience."),
		},
	}
}

func readDeliveryIdentity(ctx context.Context, s *session, model *deliveryIdentityModel) error {
	identity, err := s.api.GetDeliveryIdentity(ctx)
	*model = deliveryIdentityModel{
		Issuer:         types.StringValue(identity.Issuer),
		JWKSURI:        types.StringValue(identity.JwksURI),
		ServiceAccount: types.StringValue(identity.ServiceAccount),
	}
	return err
}
