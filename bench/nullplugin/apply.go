package main

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// placeholderValue is as long as an ID.
const placeholderValue = "00000000-0000-4000-8000-000000000000"

// planCreate sets each computed string. The CLI rewrites state after each create, so a smaller state than the real
// provider's would understate the baseline.
func (s server) planCreate(req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	schema := s.getSchemas()[req.TypeName]
	stateType := schema.ValueType()
	proposedState, err := req.ProposedNewState.Unmarshal(stateType)
	var attributes map[string]tftypes.Value
	if err := errors.Join(err, proposedState.As(&attributes)); err != nil {
		return nil, err
	}
	for _, attribute := range schema.Block.Attributes {
		if attribute.Computed && attributes[attribute.Name].IsNull() && attribute.ValueType().Is(tftypes.String) {
			attributes[attribute.Name] = tftypes.NewValue(tftypes.String, placeholderValue)
		}
	}
	plannedState, err := tfprotov6.NewDynamicValue(stateType, tftypes.NewValue(stateType, attributes))
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: &plannedState}, err
}

func (server) ApplyResourceChange(_ context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	return &tfprotov6.ApplyResourceChangeResponse{NewState: req.PlannedState, NewIdentity: req.PlannedIdentity, Private: req.PlannedPrivate}, nil
}
