package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider/fastpath"
)

// NewServer returns the plugin protocol server for the provider at the given version.
func NewServer(version string) *fastpath.Server {
	p := &moonitoringProvider{version: version, session: getSession(nil)}
	return fastpath.NewServer(p, subscriptionType, func() fastpath.Resource {
		if p.isDeferred {
			return nil
		}
		return &subscriptionResource{configuredResource{p.session.getCallSession()}}
	})
}

type privateState = fastpath.PrivateState

// codec is a fastpath.Codec that reports its errors as diagnostics.
type codec[Model any] struct {
	valueCodec *fastpath.Codec[Model]
}

func newCodec[Model any](schemaType attr.Type) *codec[Model] {
	return &codec[Model]{fastpath.NewCodec[Model](schemaType)}
}

func (c *codec[Model]) decodeModel(ctx context.Context, diags *diag.Diagnostics, object tftypes.Value) Model {
	model, err := c.valueCodec.DecodeModel(ctx, object)
	reportConversionError(diags, err)
	return model
}

func (c *codec[Model]) encodeModel(ctx context.Context, diags *diag.Diagnostics, model *Model) tftypes.Value {
	object, err := c.valueCodec.EncodeModel(ctx, model)
	reportConversionError(diags, err)
	return object
}

func (c *codec[Model]) newNullObject() tftypes.Value { return c.valueCodec.NewNullObject() }

func (c *codec[Model]) resolveUnknownValues(model, source *Model) {
	c.valueCodec.ResolveUnknownValues(model, source)
}
