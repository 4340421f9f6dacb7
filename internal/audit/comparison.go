package audit

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const absentValue = "none"

// comparison compares one Pub/Sub subscription with row, the API's webhook subscription.
type comparison struct {
	report     *Report
	row        *webhooksv1.Subscription
	name       string
	isDraining bool
	// signingAccount is the delivery service account, or "" if the API doesn't report its delivery identity.
	signingAccount string
	// deadLetterUncheckedReason is empty if Pub/Sub's permission to publish to the dead-letter topic is verified.
	deadLetterUncheckedReason string
}

func (c comparison) compareAllFields(actual pubSubState) {
	if actual.isMissing {
		c.compareField("exists", "true", "false")
		return
	}
	if s := actual.subscription; s == nil {
		c.reportUncheckedField("exists", actual.subscriptionError)
	} else {
		c.compareRouting(s)
		c.compareRetries(s)
		c.compareRetention(s)
		c.compareExports(s)
		c.compareTransform(s.GetMessageTransforms())
		c.comparePush(s.GetPushConfig())
	}
	if actual.policy == nil {
		c.reportUncheckedField("subscribers", actual.policyError)
		c.reportUncheckedField("other_grants", actual.policyError)
		return
	}
	c.comparePolicy(actual.policy)
}

// describeUnknownDestination returns the reason why c.row doesn't determine the expected destination, or "" if it does.
func (c comparison) describeUnknownDestination() string {
	switch {
	case !c.row.Status.Valid():
		return fmt.Sprintf("the status %q is unknown to this release of the provider", transport.SanitizeText(string(c.row.Status)))
	case !c.row.Kind.Valid():
		return fmt.Sprintf("the kind %q is unknown to this release of the provider", transport.SanitizeText(string(c.row.Kind)))
	}
	return ""
}

func (c comparison) compareRouting(s *pubsubpb.Subscription) {
	topicPrefix := path.Dir(path.Dir(c.name)) + "/topics/"
	c.compareField("topic", topicPrefix+webhook.EventsTopicID, s.GetTopic())
	c.compareField("detached", "false", strconv.FormatBool(s.GetDetached()))
	c.compareField("filter", webhook.FormatOrganizationFilter(webhook.NewRef(c.row).OrganizationID), normalizeFilter(s.GetFilter()))
	c.compareField("dead_letter_topic", topicPrefix+webhook.DeadLetterTopicID, s.GetDeadLetterPolicy().GetDeadLetterTopic())
	if state := s.GetState(); state == pubsubpb.Subscription_STATE_UNSPECIFIED {
		c.reportUncheckedField("state", "Pub/Sub didn't report the state")
	} else {
		c.compareField("state", pubsubpb.Subscription_ACTIVE.String(), state.String())
	}
}

func (c comparison) compareRetention(s *pubsubpb.Subscription) {
	// Pub/Sub's defaults for unset fields are 7 days of retention, and expiry after 31 days of inactivity.
	retention, expiry := "168h0m0s", "744h0m0s"
	if duration := s.GetMessageRetentionDuration(); duration != nil {
		retention = duration.AsDuration().String()
	}
	if policy := s.GetExpirationPolicy(); policy.GetTtl() != nil {
		expiry = policy.GetTtl().AsDuration().String()
	} else if policy != nil {
		expiry = "never"
	}
	c.compareField("retention", webhook.Retention.String(), retention)
	c.compareField("expiry", "never", expiry)

	// With retain_acked_messages or topic retention, a subscriber can seek back to events that another
	// subscriber has acknowledged.
	c.compareField("retain_acked_messages", "false", strconv.FormatBool(s.GetRetainAckedMessages()))
	if duration := s.GetTopicMessageRetentionDuration().AsDuration(); duration != 0 {
		c.compareField("topic_retention", "", duration.String())
	}
}

func (c comparison) compareExports(s *pubsubpb.Subscription) {
	c.compareField("bigquery_table", "", s.GetBigqueryConfig().GetTable())
	c.compareField("cloud_storage_bucket", "", s.GetCloudStorageConfig().GetBucket())
	c.compareField("bigtable_table", "", s.GetBigtableConfig().GetTable())
	listing := s.GetAnalyticsHubSubscriptionInfo()
	c.compareField("analytics_hub_listing", "", cmp.Or(listing.GetListing(), listing.GetSubscription()))
	// An export type that Google adds later is decoded as an unknown protobuf field.
	if len(s.ProtoReflect().GetUnknown()) > 0 || len(s.GetPushConfig().ProtoReflect().GetUnknown()) > 0 {
		c.reportUncheckedField("other_settings", "Pub/Sub shows a setting that is unknown to this release of the provider")
	}
}

var equalsSignPattern = regexp.MustCompile(`^([\w.]+)\s*=\s*`)

func normalizeFilter(filter string) string {
	return equalsSignPattern.ReplaceAllString(strings.TrimSpace(filter), "$1 = ")
}

func (c comparison) compareTransform(transforms []*pubsubpb.MessageTransform) {
	enabledTransforms := slices.DeleteFunc(slices.Clone(transforms), (*pubsubpb.MessageTransform).GetDisabled)
	var modelEndpoints []string
	for _, transform := range enabledTransforms {
		if inference := transform.GetAiInference(); inference != nil {
			modelEndpoints = append(modelEndpoints, inference.GetEndpoint())
		}
	}
	c.compareField("ai_inference_endpoint", "", joinSortedNames(modelEndpoints))
	if len(enabledTransforms) != 1 {
		c.compareField("transform", "1 enabled", fmt.Sprintf("%d enabled", len(enabledTransforms)))
		return
	}
	function := enabledTransforms[0].GetJavascriptUdf()
	if function == nil {
		c.compareField("transform", "JavaScript", "another kind")
		return
	}
	transform, isRecognized := webhook.ParseTransform(function.GetCode())
	if !isRecognized || function.GetFunctionName() != webhook.TransformFunctionName {
		c.reportUncheckedField("event_types", "the transform's text isn't one that the provider recognises")
		return
	}
	describeTransform := func(target string, hasCutoff bool) string {
		return fmt.Sprintf("redeliveries for %s, cutoff %t", target, hasCutoff)
	}
	c.compareField("transform", describeTransform(path.Base(c.name), c.isDraining), describeTransform(transform.SubscriptionID, !transform.Cutoff.IsZero()))
	// A draining subscription retains its previous event types, which c.row no longer contains.
	if !c.isDraining {
		c.compareField("event_types", joinSortedNames(webhook.NormalizeEventTypes(c.row.EventTypes)), joinSortedNames(transform.EventTypes))
	}
}

func (c comparison) comparePush(pushConfig *pubsubpb.PushConfig) {
	if reason := c.describeUnknownDestination(); reason != "" {
		c.reportUncheckedField("push_endpoint", reason)
		return
	}
	endpoint, token := pushConfig.GetPushEndpoint(), pushConfig.GetOidcToken()
	actual := webhook.Settings{URL: endpoint}.NormalizeFields()
	if c.row.Kind != webhooksv1.KindPush || c.row.Status != webhooksv1.StatusActive {
		c.compareURL("push_endpoint", "", actual.URL)
		return
	}
	c.compareURL("push_endpoint", webhook.ExtractSettings(c.row).URL, actual.URL)
	if endpoint == "" {
		return
	}
	switch {
	case pushConfig.GetNoWrapper() != nil:
		c.compareField("push_format", "wrapped", "unwrapped")
	case pushConfig.GetAttributes()["x-goog-version"] == "v1beta1":
		c.compareField("push_format", "wrapped", "wrapped as in v1beta1")
	}
	if token == nil {
		c.compareField("signing_account", cmp.Or(c.signingAccount, "the delivery service account"), "")
		return
	}
	if c.signingAccount == "" {
		c.reportUncheckedField("signing_account", "the API doesn't report its delivery identity, so there is nothing to compare with "+transport.SanitizeText(token.GetServiceAccountEmail()))
	} else {
		c.compareField("signing_account", c.signingAccount, webhook.NormalizeIdentifier(token.GetServiceAccountEmail()))
	}
	c.compareURL("audience", cmp.Or(c.row.Audience, c.row.URL), cmp.Or(token.GetAudience(), endpoint))
}

func joinSortedNames(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func (c comparison) compareField(field, expected, actual string) {
	if expected != actual {
		c.report.Findings = append(c.report.Findings, Finding{Subject: c.newSubject(field), Expected: cmp.Or(expected, absentValue), Actual: cmp.Or(actual, absentValue)})
	}
}

// compareURL compares whole URLs but reports only their hosts, since a path or a query may hold a secret.
func (c comparison) compareURL(field, expected, actual string) {
	if expected == actual {
		return
	}
	expected, actual = transport.StripPaths(expected), transport.StripPaths(actual)
	if expected == actual {
		actual += " (another path or query)"
	}
	c.compareField(field, expected, actual)
}

func (c comparison) reportUncheckedField(field, reason string) {
	c.report.Unchecked = append(c.report.Unchecked, Unchecked{Subject: c.newSubject(field), Reason: reason})
}

func (c comparison) newSubject(field string) Subject {
	return Subject{SubscriptionID: webhook.NewRef(c.row).ID, SubscriptionName: c.name, Field: field}
}
