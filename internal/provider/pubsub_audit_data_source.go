package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/audit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type pubSubAuditModel struct {
	OrganizationID types.String          `tfsdk:"organization_id"`
	SubscriptionID types.String          `tfsdk:"subscription_id"`
	InSync         types.Bool            `tfsdk:"in_sync"`
	Findings       []auditFindingModel   `tfsdk:"findings"`
	Unchecked      []uncheckedFieldModel `tfsdk:"unchecked"`
}

type auditSubjectModel struct {
	SubscriptionID   string `tfsdk:"subscription_id"`
	SubscriptionName string `tfsdk:"subscription_name"`
	Field            string `tfsdk:"field"`
}

type auditFindingModel struct {
	auditSubjectModel
	Expected string `tfsdk:"expected"`
	Actual   string `tfsdk:"actual"`
}

type uncheckedFieldModel struct {
	auditSubjectModel
	Reason string `tfsdk:"reason"`
}

func newPubSubAuditDataSource() datasource.DataSource {
	return &dataSource[pubSubAuditModel]{
		typeSuffix: "pubsub_audit",
		operation:  "audit the Pub/Sub subscriptions",
		newSchema:  newPubSubAuditSchema,
		readModel:  readPubSubAudit,
	}
}

func newPubSubAuditSchema() schema.Schema {
	addSubjectAttributes := func(attributes map[string]schema.Attribute) map[string]schema.Attribute {
		attributes["subscription_id"] = newComputedString("The webhook subscription's ID.")
		attributes["subscription_name"] = newComputedString("The Pub/Sub subscription that was compared: the current one, or a replaced one that still has events to deliver.")
		attributes["field"] = newComputedString("The setting that was compared.")
		return attributes
	}
	return schema.Schema{
		MarkdownDescription: "Compares webhook subscriptions with the Pub/Sub subscriptions behind them. It needs Google credentials for Moonitoring's own project.",
		Attributes: map[string]schema.Attribute{
			"organization_id": newOrganizationAttribute(true),
			"subscription_id": newOptionalString("Audit only this subscription. By default, all of the Organization's subscriptions are audited.", newParseValidator(webhook.ParseID)),
			"in_sync":         newComputedBool("True if both `findings` and `unchecked` are empty."),
			"findings": newComputedList("The settings that differ.", addSubjectAttributes(map[string]schema.Attribute{
				"expected": newComputedString("The value that the webhook subscription requires."),
				"actual":   newComputedString("The value in Pub/Sub."),
			})),
			"unchecked": newComputedList("The settings that couldn't be checked.", addSubjectAttributes(map[string]schema.Attribute{
				"reason": newComputedString("Why the setting couldn't be checked."),
			})),
		},
	}
}

func readPubSubAudit(ctx context.Context, s *session, model *pubSubAuditModel) error {
	subscriptions, err := selectAuditSubscriptions(ctx, s, model)
	if err != nil {
		return err
	}
	report, err := audit.CheckSubscriptions(ctx, s.api, subscriptions)
	model.InSync, model.Findings, model.Unchecked = types.BoolValue(report.IsInSync()), []auditFindingModel{}, []uncheckedFieldModel{}
	for _, finding := range report.Findings {
		model.Findings = append(model.Findings, auditFindingModel{auditSubjectModel(finding.Subject), finding.Expected, finding.Actual})
	}
	for _, uncheckedField := range report.Unchecked {
		model.Unchecked = append(model.Unchecked, uncheckedFieldModel{auditSubjectModel(uncheckedField.Subject), uncheckedField.Reason})
	}
	return err
}

func selectAuditSubscriptions(ctx context.Context, s *session, model *pubSubAuditModel) ([]*webhooksv1.Subscription, error) {
	organizationID, err := s.resolveAndSetOrganization(&model.OrganizationID)
	if err != nil {
		return nil, err
	}
	if model.SubscriptionID.IsNull() {
		return client.CollectAll(s.api.ListSubscriptions(ctx, organizationID, client.SubscriptionFilter{}))
	}
	subscription, err := getSubscriptionByID(ctx, s, "subscription_id", webhook.Ref{OrganizationID: organizationID, ID: normalizeValue(model.SubscriptionID)})
	return []*webhooksv1.Subscription{subscription}, err
}
