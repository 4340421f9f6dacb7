package fastpath

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// wireCodec converts one call's values between protocol types and framework types. It records the first error, after
// which its results are invalid.
type wireCodec struct {
	ctx context.Context
	err error
}

func (w *wireCodec) recordError(err error) { w.err = cmp.Or(w.err, err) }

func (w *wireCodec) recordDiagnostics(diags diag.Diagnostics) {
	if diags.HasError() {
		w.recordError(errors.New(diags.Errors()[0].Summary()))
	}
}

func (w *wireCodec) decodeValue(dynamicValue *tfprotov6.DynamicValue, valueType tftypes.Type) tftypes.Value {
	if dynamicValue == nil {
		return tftypes.NewValue(valueType, nil)
	}
	value, err := dynamicValue.Unmarshal(valueType)
	w.recordError(err)
	return value
}

func (w *wireCodec) encodeValue(value tftypes.Value, valueType tftypes.Type) *tfprotov6.DynamicValue {
	dynamicValue, err := tfprotov6.NewDynamicValue(valueType, value)
	w.recordError(err)
	return &dynamicValue
}

// PrivateState is the interface of the framework's private state type, which is declared in an internal package.
type PrivateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// decodePrivateState decodes privateJSON into privateData. It records an error for a key reserved by the
// framework, such as .import_before_read.
func decodePrivateState[Data any, Private interface {
	*Data
	PrivateState
}](w *wireCodec, privateJSON []byte, privateData *Private) {
	*privateData = new(Data)
	if len(privateJSON) == 0 {
		return
	}
	var values map[string][]byte
	w.recordError(json.Unmarshal(privateJSON, &values))
	for key, value := range values {
		w.recordDiagnostics((*privateData).SetKey(w.ctx, key, value))
	}
}

func (w *wireCodec) encodePrivateState(privateData PrivateState) []byte {
	values := map[string][]byte{}
	// The framework's private state type has no method that lists keys. A test fails if its `data` field is renamed.
	for _, key := range reflect.ValueOf(privateData).Elem().FieldByName("data").MapKeys() {
		value, diags := privateData.GetKey(w.ctx, key.String())
		w.recordDiagnostics(diags)
		values[key.String()] = value
	}
	if len(values) == 0 {
		return nil
	}
	privateJSON, err := json.Marshal(values)
	w.recordError(err)
	return privateJSON
}

func (w *wireCodec) encodeDiagnostics(diags diag.Diagnostics) []*tfprotov6.Diagnostic {
	var encodedDiagnostics []*tfprotov6.Diagnostic
	for _, d := range diags {
		encodedDiagnostic := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityWarning, Summary: d.Summary(), Detail: d.Detail()}
		if d.Severity() == diag.SeverityError {
			encodedDiagnostic.Severity = tfprotov6.DiagnosticSeverityError
		}
		if pathDiagnostic, ok := d.(diag.DiagnosticWithPath); ok {
			encodedDiagnostic.Attribute = w.encodePath(pathDiagnostic.Path())
		}
		encodedDiagnostics = append(encodedDiagnostics, encodedDiagnostic)
	}
	return encodedDiagnostics
}

// encodePaths sorts and deduplicates the paths, as the framework does.
func (w *wireCodec) encodePaths(paths path.Paths) []*tftypes.AttributePath {
	slices.SortFunc(paths, func(a, b path.Path) int { return strings.Compare(a.String(), b.String()) })
	var encodedPaths []*tftypes.AttributePath
	for _, p := range slices.CompactFunc(paths, path.Path.Equal) {
		encodedPaths = append(encodedPaths, w.encodePath(p))
	}
	return encodedPaths
}

func (w *wireCodec) encodePath(p path.Path) *tftypes.AttributePath {
	attributePath := tftypes.NewAttributePath()
	for _, step := range p.Steps() {
		switch step := step.(type) {
		case path.PathStepAttributeName:
			attributePath = attributePath.WithAttributeName(string(step))
		case path.PathStepElementKeyInt:
			attributePath = attributePath.WithElementKeyInt(int(step))
		case path.PathStepElementKeyString:
			attributePath = attributePath.WithElementKeyString(string(step))
		case path.PathStepElementKeyValue:
			element, err := step.ToTerraformValue(w.ctx)
			w.recordError(err)
			attributePath = attributePath.WithElementKeyValue(element)
		}
	}
	return attributePath
}
