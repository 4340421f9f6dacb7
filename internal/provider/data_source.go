package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// dataSource is the common implementation of all data sources. Each data source supplies newSchema and readModel, which
// receives the configured Model and sets its computed attributes. Model may implement getWarnings.
type dataSource[Model any] struct {
	typeSuffix string
	operation  string
	newSchema  func() schema.Schema
	readModel  func(ctx context.Context, s *session, model *Model) error
	session    *session
}

func (d *dataSource[Model]) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = typePrefix + d.typeSuffix
}

func (d *dataSource[Model]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = d.newSchema()
}

func (d *dataSource[Model]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.session = getSession(req.ProviderData)
}

func (d *dataSource[Model]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model Model
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	d.session.callAPI(&resp.Diagnostics, d.operation, func() error { return d.readModel(ctx, d.session, &model) })
	if warningSource, ok := any(&model).(interface{ getWarnings() []diagnostic.Warning }); ok {
		reportWarnings(&resp.Diagnostics, warningSource.getWarnings())
	}
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.State.Set(ctx, &model)...)
	}
}

func newComputedList(description string, attributes map[string]schema.Attribute) schema.ListNestedAttribute {
	return schema.ListNestedAttribute{
		MarkdownDescription: description,
		Computed:            true,
		NestedObject:        schema.NestedAttributeObject{Attributes: attributes},
	}
}
