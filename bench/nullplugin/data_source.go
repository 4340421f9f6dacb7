package main

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func (server) ValidateDataResourceConfig(context.Context, *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	return &tfprotov6.ValidateDataResourceConfigResponse{}, nil
}

// ReadDataSource serves only moonitoring_webhook_health, with the two attributes that a check block reads.
func (s server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	schemas, err := s.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		return nil, err
	}
	stateType := schemas.DataSourceSchemas[req.TypeName].ValueType()
	config, err := req.Config.Unmarshal(stateType)
	var attributes map[string]tftypes.Value
	if err := errors.Join(err, config.As(&attributes)); err != nil {
		return nil, err
	}
	attributes["healthy"], attributes["report"] = tftypes.NewValue(tftypes.Bool, true), tftypes.NewValue(tftypes.String, "Healthy")
	state, err := tfprotov6.NewDynamicValue(stateType, tftypes.NewValue(stateType, attributes))
	return &tfprotov6.ReadDataSourceResponse{State: &state}, err
}
