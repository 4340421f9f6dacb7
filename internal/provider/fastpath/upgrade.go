package fastpath

import (
	"context"
	"encoding/json"
	"math"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// UpgradeResourceState decodes state of the current schema version. It forwards malformed state and other
// versions to the framework.
func (s *Server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	var jsonValue any
	if req.TypeName == s.typeName && req.Version == s.schema.Version && req.RawState != nil && json.Unmarshal(req.RawState.JSON, &jsonValue) == nil {
		if state, ok := decodeJSONValue(jsonValue, s.stateType); ok {
			upgradedState, err := tfprotov6.NewDynamicValue(s.stateType, state)
			return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: &upgradedState}, err
		}
	}
	return forwardToFramework(ctx, s, s.frameworkServer.UpgradeResourceState, req)
}

// decodeJSONValue converts jsonValue to valueType several times faster than tftypes.ValueFromJSON, which allocates a decoder
// per value. It supports strings, bools, integers, lists, sets and objects, and returns false for any other value or a type mismatch.
func decodeJSONValue(jsonValue any, valueType tftypes.Type) (tftypes.Value, bool) {
	var content any
	ok := true
	switch jsonValue := jsonValue.(type) {
	case nil:
	case string:
		content, ok = jsonValue, valueType.Is(tftypes.String)
	case bool:
		content, ok = jsonValue, valueType.Is(tftypes.Bool)
	case float64:
		// A float64 is exact only for integers below 2^53.
		content, ok = jsonValue, valueType.Is(tftypes.Number) && jsonValue == math.Trunc(jsonValue) && math.Abs(jsonValue) < 1<<53
	case []any:
		content, ok = decodeJSONElements(jsonValue, valueType)
	case map[string]any:
		content, ok = decodeJSONAttributes(jsonValue, valueType)
	default:
		ok = false
	}
	if !ok {
		return tftypes.Value{}, false
	}
	return tftypes.NewValue(valueType, content), true
}

func decodeJSONElements(jsonValue []any, valueType tftypes.Type) (elements []tftypes.Value, ok bool) {
	var elementType tftypes.Type
	switch collectionType := valueType.(type) {
	case tftypes.List:
		elementType = collectionType.ElementType
	case tftypes.Set:
		elementType = collectionType.ElementType
	default:
		return nil, false
	}
	elements = make([]tftypes.Value, len(jsonValue))
	for i, element := range jsonValue {
		if elements[i], ok = decodeJSONValue(element, elementType); !ok {
			return nil, false
		}
	}
	return elements, true
}

// decodeJSONAttributes sets missing attributes to null and ignores attributes that aren't in valueType, as the framework does.
func decodeJSONAttributes(jsonValue map[string]any, valueType tftypes.Type) (map[string]tftypes.Value, bool) {
	objectType, ok := valueType.(tftypes.Object)
	if !ok {
		return nil, false
	}
	attributes := make(map[string]tftypes.Value, len(objectType.AttributeTypes))
	for name, attributeType := range objectType.AttributeTypes {
		if attributes[name], ok = decodeJSONValue(jsonValue[name], attributeType); !ok {
			return nil, false
		}
	}
	return attributes, true
}
