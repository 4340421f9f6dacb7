package fastpath

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Codec converts between tftypes.Value and a Model whose tfsdk fields all implement attr.Value. It replaces
// the framework's Get and Set, which compile a regular expression per field on each call, and are too slow
// for the thousands of conversions in a large plan.
type Codec[Model any] struct {
	objectType tftypes.Type
	fields     []codecField
}

type codecField struct {
	name      string
	index     []int
	valueType attr.Type
}

// NewCodec returns a Codec for a schema that has the same attributes as Model.
func NewCodec[Model any](schemaType attr.Type) *Codec[Model] {
	c := &Codec[Model]{objectType: schemaType.TerraformType(context.Background())}
	valueTypes := schemaType.(attr.TypeWithAttributeTypes).AttributeTypes()
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Model]()) {
		if name := field.Tag.Get("tfsdk"); name != "" {
			c.fields = append(c.fields, codecField{name: name, index: field.Index, valueType: valueTypes[name]})
		}
	}
	return c
}

// DecodeModel converts object to a Model. A null object yields a Model whose attributes are all null.
func (c *Codec[Model]) DecodeModel(ctx context.Context, object tftypes.Value) (Model, error) {
	var model Model
	if object.IsNull() {
		return model, nil
	}
	var values map[string]tftypes.Value
	if err := object.As(&values); err != nil {
		return model, err
	}
	for _, field := range c.fields {
		value, err := field.valueType.ValueFromTerraform(ctx, values[field.name])
		if err != nil {
			return model, err
		}
		field.getFieldValue(&model).Set(reflect.ValueOf(value))
	}
	return model, nil
}

// EncodeModel converts model to a Terraform object. On error, the returned object is null.
func (c *Codec[Model]) EncodeModel(ctx context.Context, model *Model) (tftypes.Value, error) {
	encodedAttributes := make(map[string]tftypes.Value, len(c.fields))
	for _, field := range c.fields {
		value, err := field.getAttributeValue(model).ToTerraformValue(ctx)
		if err != nil {
			return c.NewNullObject(), err
		}
		encodedAttributes[field.name] = value
	}
	return tftypes.NewValue(c.objectType, encodedAttributes), nil
}

// NewNullObject returns a null value of the schema's object type.
func (c *Codec[Model]) NewNullObject() tftypes.Value { return tftypes.NewValue(c.objectType, nil) }

// ResolveUnknownValues replaces each unknown attribute of model with the corresponding attribute of source.
func (c *Codec[Model]) ResolveUnknownValues(model, source *Model) {
	for _, field := range c.fields {
		if field.getAttributeValue(model).IsUnknown() {
			field.getFieldValue(model).Set(field.getFieldValue(source))
		}
	}
}

func (f codecField) getFieldValue(model any) reflect.Value {
	return reflect.ValueOf(model).Elem().FieldByIndex(f.index)
}

func (f codecField) getAttributeValue(model any) attr.Value {
	return f.getFieldValue(model).Interface().(attr.Value)
}
