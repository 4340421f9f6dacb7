package provider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/health"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type healthModel struct {
	OrganizationIDs   types.List           `tfsdk:"organization_ids"`
	OrganizationNames types.Map            `tfsdk:"organization_names"`
	Destinations      types.List           `tfsdk:"destinations"`
	SubscriptionIDs   types.List           `tfsdk:"subscription_ids"`
	ReportUnmanaged   types.Bool           `tfsdk:"report_unmanaged"`
	Timeout           types.String         `tfsdk:"timeout"`
	Healthy           types.Bool           `tfsdk:"healthy"`
	SubscriptionCount types.Int64          `tfsdk:"subscription_count"`
	NextDeadline      types.String         `tfsdk:"next_deadline"`
	Report            types.String         `tfsdk:"report"`
	Findings          []healthFindingModel `tfsdk:"findings"`
}

type healthFindingModel struct {
	Kind             string       `tfsdk:"kind"`
	Severity         string       `tfsdk:"severity"`
	OrganizationID   types.String `tfsdk:"organization_id"`
	OrganizationName types.String `tfsdk:"organization_name"`
	SubscriptionID   types.String `tfsdk:"subscription_id"`
	Count            types.Int64  `tfsdk:"count"`
	Deadline         types.String `tfsdk:"deadline"`
	From             types.String `tfsdk:"from"`
	Until            types.String `tfsdk:"until"`
	Detail           string       `tfsdk:"detail"`
}

func newHealthDataSource() datasource.DataSource {
	return &dataSource[healthModel]{typeSuffix: "health", operation: "check the webhooks' health", newSchema: newHealthSchema, readModel: readHealth}
}

func newHealthSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "What is wrong with the subscriptions of any number of Organizations, how urgent it is, and by when it must be fixed.",
		Attributes: map[string]schema.Attribute{
			"organization_ids": newOptionalIDList("The Organizations to check. Defaults to the provider's `organization_ids`, else to its `organization_id`."),
			"organization_names": schema.MapAttribute{
				MarkdownDescription: "Names to show in findings and in the report, by Organization ID. It doesn't select Organizations.",
				ElementType:         types.StringType,
				Optional:            true,
				Validators:          []validator.Map{mapvalidator.KeysAre(newParseValidator(webhook.ParseID)...)},
			},
			"destinations":       newDestinationsAttribute("Check the subscriptions that deliver to these destinations. It needs no reference to a resource, so health is read at every plan."),
			"subscription_ids":   newOptionalIDList("Check these subscriptions, in addition to those that `destinations` selects. With neither argument, every subscription is checked."),
			"report_unmanaged":   newOptionalBool("Report each subscription that isn't among `subscription_ids` as `unmanaged`. With `destinations`, only those that match it are reported. Defaults to false."),
			"timeout":            newOptionalString("How long to keep reading, such as `30s` or `5m`. What is still unread then becomes an `unchecked` finding. Defaults to one minute.", newParseValidator(parseHealthTimeout)),
			"healthy":            newComputedBool("True if there are no findings, or only notices."),
			"subscription_count": newComputedNumber("How many subscriptions were found and selected."),
			"next_deadline":      newComputedString("The earliest `deadline`, or null."),
			"report":             newComputedString("Short text for a `check` block or a chat message: a summary, then a paragraph for each group of similar findings."),
			"findings": newComputedList("What is wrong or couldn't be checked, the most urgent first.", map[string]schema.Attribute{
				"kind":              newComputedString("One of the kinds in the table above."),
				"severity":          newComputedString("`critical` (events are lost, or will be unless somebody acts), `warning` (somebody should look) or `notice` (nothing to do yet)."),
				"organization_id":   newComputedString("The Organization, or null if the finding isn't about one."),
				"organization_name": newComputedString("The Organization's name from `organization_names`, or null."),
				"subscription_id":   newComputedString("The subscription, or null if the finding isn't about one."),
				"count":             newComputedNumber("How many failed deliveries or subscriptions the finding is about, or null."),
				"deadline":          newComputedString("When the first event expires, or the time of a sunset. Otherwise null."),
				"from":              newComputedString("For `expired`: the start of the period whose events have expired. For `failed_deliveries`: the first failure. Otherwise null."),
				"until":             newComputedString("For `expired`: the end of that period so far. For `failed_deliveries`: the latest failure. Otherwise null."),
				"detail":            newComputedString("The finding in words."),
			}),
		},
	}
}

func parseHealthTimeout(text string) (time.Duration, error) {
	timeout, err := webhook.ParseDuration(text)
	if err == nil && timeout == 0 {
		err = errors.New("the timeout must be above zero; leave it out for one minute")
	}
	return timeout, err
}

func readHealth(ctx context.Context, s *session, model *healthModel) error {
	scope, err := model.buildScope(s)
	if err != nil {
		return err
	}
	report := health.NewReport([]health.Finding{{
		Kind: health.KindUnchecked, Severity: health.SeverityWarning, Summary: "nothing was checked",
		Detail: "The provider's organization_ids won't be known until apply.",
	}}, 0, 0)
	if scope.OrganizationIDs != nil {
		report, err = health.Check(ctx, health.Sources{API: s.api, ListSubscriptions: s.listSubscriptionsForHealth, ListFailures: s.listFailuresForHealth, GetCatalog: s.catalogChecker.GetEventTypes}, scope)
	}
	model.Healthy, model.SubscriptionCount = types.BoolValue(report.IsHealthy()), types.Int64Value(int64(report.SubscriptionCount))
	model.NextDeadline, model.Report = toTimeOrNull(report.GetNextDeadline()), types.StringValue(report.FormatText())
	model.Findings = make([]healthFindingModel, len(report.Findings))
	for i, finding := range report.Findings {
		model.Findings[i] = healthFindingModel{
			Kind: string(finding.Kind), Severity: string(finding.Severity),
			OrganizationID: toStringOrNull(finding.OrganizationID), OrganizationName: toStringOrNull(finding.OrganizationName), SubscriptionID: toStringOrNull(finding.SubscriptionID),
			Count: toCountOrNull(finding.Count), Deadline: toTimeOrNull(finding.Deadline), From: toTimeOrNull(finding.Period.From), Until: toTimeOrNull(finding.Period.Until), Detail: finding.Detail,
		}
	}
	return err
}

// getMaxListAge returns the maximum age of a cached listing for a health check: 0 after any API write in the current run,
// since a cached listing may predate the write, and listcache.AnyAge otherwise.
func (s *session) getMaxListAge() time.Duration {
	if s.api.GetWriteCount() > 0 {
		return 0
	}
	return listcache.AnyAge
}

func (s *session) listSubscriptionsForHealth(ctx context.Context, organizationID string) ([]*webhooksv1.Subscription, error) {
	return s.listCache.ListCachedSubscriptions(ctx, organizationID, s.getMaxListAge())
}

func (s *session) listFailuresForHealth(ctx context.Context, organizationID string) ([]*webhooksv1.FailedDelivery, error) {
	failures, err := s.listCache.ListFailures(ctx, organizationID, s.getMaxListAge())
	return failures.Deliveries, err
}

// buildScope converts m to a health.Scope. OrganizationIDs is nil if it defaults to the provider's
// organization_ids and that argument is unknown.
func (m *healthModel) buildScope(s *session) (health.Scope, error) {
	scope := health.Scope{
		OrganizationIDs: toStringsOrNil(m.OrganizationIDs), SubscriptionIDs: toStringsOrNil(m.SubscriptionIDs), ShouldReportUnmanaged: m.ReportUnmanaged.ValueBool(),
		OrganizationNames: map[string]string{}, IgnoredEventIDs: s.settings.IgnoredEvents, Timeout: health.DefaultTimeout,
	}
	for id, element := range m.OrganizationNames.Elements() {
		name, _ := element.(types.String)
		scope.OrganizationNames[id] = name.ValueString()
	}
	if !m.Destinations.IsNull() {
		scope.Destinations = new(readDestinations(m.Destinations))
	}
	if !m.Timeout.IsNull() {
		scope.Timeout, _ = parseHealthTimeout(m.Timeout.ValueString()) // m.Timeout has passed validation.
	}
	if scope.ShouldReportUnmanaged && scope.SubscriptionIDs == nil {
		return scope, diagnostic.WithAttribute(diagnostic.WithNextStep(errors.New("report_unmanaged needs subscription_ids, to know which subscriptions are managed"),
			"Set subscription_ids to the IDs of this configuration's subscriptions."), "report_unmanaged")
	}
	var err error
	if scope.OrganizationIDs == nil && !s.areOrganizationIDsUnknown {
		scope.OrganizationIDs, err = s.listDefaultOrganizations()
	}
	return scope, err
}
