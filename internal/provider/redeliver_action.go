package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
)

func newRedeliverAction() action.Action {
	return &providerAction[redeliveryModel]{
		typeSuffix: "redeliver",
		operation:  redeliverOperation,
		newSchema: func() schema.Schema {
			return schema.Schema{
				MarkdownDescription: "Recovers subscriptions from an outage, on demand: it resumes those that are paused, and queues their failed deliveries again.",
				Attributes:          convertAttributes[schema.Attribute](newRedeliveryAttributes()),
			}
		},
		checkPlan: func(ctx context.Context, s *session, diags *diag.Diagnostics, model *redeliveryModel) error {
			_, err := model.previewRedelivery(ctx, s, diags, false)
			return err
		},
		executeAction: func(ctx context.Context, s *session, diags *diag.Diagnostics, model *redeliveryModel, reportProgress func(string)) error {
			result, err := model.runRedelivery(ctx, s, diags, false, reportProgress)
			if err == nil {
				reportProgress(result.Summary)
			}
			return err
		},
	}
}
