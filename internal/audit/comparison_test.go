package audit

import (
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	name               = "projects/p/subscriptions/s"
	consumerAccount    = "reader@p.iam.gserviceaccount.com"
	deliveryAccount    = "delivery@p.iam.gserviceaccount.com"
	pushURL            = "https://hooks.example.com/herd"
	serviceAgentMember = "serviceAccount:service-1@gcp-sa-pubsub.iam.gserviceaccount.com"
)

func newPullFixture() (*webhooksv1.Subscription, pubSubState) {
	eventTypes := []string{"calving.registered.v1"}
	code := webhook.Transform{SubscriptionID: "s", EventTypes: eventTypes}.RenderJavaScript()
	row := &webhooksv1.Subscription{OrganizationID: "o", Kind: "pull", Status: "active", ServiceAccount: consumerAccount, EventTypes: eventTypes}
	return row, pubSubState{
		subscription: &pubsubpb.Subscription{
			Topic:            "projects/p/topics/" + webhook.EventsTopicID,
			Filter:           `attributes.organization_id="o"`,
			DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: "projects/p/topics/" + webhook.DeadLetterTopicID},
			State:            pubsubpb.Subscription_ACTIVE,
			RetryPolicy:      &pubsubpb.RetryPolicy{},
			ExpirationPolicy: &pubsubpb.ExpirationPolicy{},
			MessageTransforms: []*pubsubpb.MessageTransform{{Transform: &pubsubpb.MessageTransform_JavascriptUdf{
				JavascriptUdf: &pubsubpb.JavaScriptUDF{FunctionName: webhook.TransformFunctionName, Code: code},
			}}},
		},
		policy: &iampb.Policy{Bindings: []*iampb.Binding{{Role: webhook.SubscriberRole, Members: []string{"serviceAccount:" + consumerAccount}}}},
	}
}

func newPushFixture() (*webhooksv1.Subscription, pubSubState) {
	row, actual := newPullFixture()
	row.Kind, row.ServiceAccount, row.URL = "push", "", pushURL
	actual.policy = &iampb.Policy{}
	actual.subscription.PushConfig = &pubsubpb.PushConfig{
		PushEndpoint:         pushURL,
		Attributes:           map[string]string{"x-goog-version": "v1"},
		AuthenticationMethod: &pubsubpb.PushConfig_OidcToken_{OidcToken: &pubsubpb.PushConfig_OidcToken{ServiceAccountEmail: deliveryAccount}},
	}
	return row, actual
}

func assertReport(t *testing.T, row *webhooksv1.Subscription, actual pubSubState, signingAccount string, expected ...string) {
	t.Helper()
	var report Report
	comparison{report: &report, row: row, name: name, signingAccount: signingAccount}.compareAllFields(actual)
	var actualLines []string
	for _, finding := range report.Findings {
		actualLines = append(actualLines, finding.Field+": "+finding.Actual)
	}
	for _, uncheckedField := range report.Unchecked {
		actualLines = append(actualLines, "unchecked "+uncheckedField.Field)
	}
	if !slices.Equal(actualLines, expected) || report.IsInSync() != (len(expected) == 0) {
		t.Errorf("got %q, in sync: %t; expected %q", actualLines, report.IsInSync(), expected)
	}
}

// This test covers the Pub/Sub settings that the sandbox's broker doesn't implement. Acceptance tests cover the other settings.
func TestCompare_ReportsSettings(t *testing.T) {
	type pubSubSubscription = pubsubpb.Subscription
	unknownField := protowire.AppendString(protowire.AppendTag(nil, 999, protowire.BytesType), "elsewhere")
	newInferenceTransform := func(isDisabled bool) *pubsubpb.MessageTransform {
		return &pubsubpb.MessageTransform{Disabled: isDisabled, Transform: &pubsubpb.MessageTransform_AiInference{AiInference: &pubsubpb.AIInference{Endpoint: "model"}}}
	}
	for caseName, testCase := range map[string]struct {
		modifySubscription func(*pubSubSubscription)
		expected           []string
	}{
		"healthy":                 {func(*pubSubSubscription) {}, nil},
		"detached":                {func(s *pubSubSubscription) { s.Detached = true }, []string{"detached: true"}},
		"default expiry":          {func(s *pubSubSubscription) { s.ExpirationPolicy = nil }, []string{"expiry: 744h0m0s"}},
		"immediate retries":       {func(s *pubSubSubscription) { s.RetryPolicy = nil }, []string{"retry_policy: none"}},
		"100 attempts":            {func(s *pubSubSubscription) { s.DeadLetterPolicy.MaxDeliveryAttempts = 100 }, []string{"max_delivery_attempts: 100"}},
		"slow retries":            {func(s *pubSubSubscription) { s.RetryPolicy.MinimumBackoff = durationpb.New(10 * time.Minute) }, []string{"minimum_backoff: 10m0s"}},
		"resource error":          {func(s *pubSubSubscription) { s.State = pubsubpb.Subscription_RESOURCE_ERROR }, []string{"state: RESOURCE_ERROR"}},
		"new state":               {func(s *pubSubSubscription) { s.State = 9 }, []string{"state: 9"}},
		"no state":                {func(s *pubSubSubscription) { s.State = 0 }, []string{"unchecked state"}},
		"BigQuery":                {func(s *pubSubSubscription) { s.BigqueryConfig = &pubsubpb.BigQueryConfig{Table: "t"} }, []string{"bigquery_table: t"}},
		"cleared export":          {func(s *pubSubSubscription) { s.BigqueryConfig = &pubsubpb.BigQueryConfig{} }, nil},
		"Cloud Storage":           {func(s *pubSubSubscription) { s.CloudStorageConfig = &pubsubpb.CloudStorageConfig{Bucket: "b"} }, []string{"cloud_storage_bucket: b"}},
		"Bigtable":                {func(s *pubSubSubscription) { s.BigtableConfig = &pubsubpb.BigtableConfig{Table: "t"} }, []string{"bigtable_table: t"}},
		"retained acked messages": {func(s *pubSubSubscription) { s.RetainAckedMessages = true }, []string{"retain_acked_messages: true"}},
		"topic retention":         {func(s *pubSubSubscription) { s.TopicMessageRetentionDuration = durationpb.New(time.Hour) }, []string{"topic_retention: 1h0m0s"}},
		"new setting":             {func(s *pubSubSubscription) { s.ProtoReflect().SetUnknown(unknownField) }, []string{"unchecked other_settings"}},
		"new push setting":        {func(s *pubSubSubscription) { s.PushConfig.ProtoReflect().SetUnknown(unknownField) }, []string{"unchecked other_settings"}},
		"unsigned":                {func(s *pubSubSubscription) { s.PushConfig.AuthenticationMethod = nil }, []string{"signing_account: none"}},
		"another path": {func(s *pubSubSubscription) { s.PushConfig.PushEndpoint = pushURL + "?key=secret" }, []string{
			"push_endpoint: https://hooks.example.com/[hidden] (another path or query)", "audience: https://hooks.example.com/[hidden] (another path or query)",
		}},
		"unwrapped": {func(s *pubSubSubscription) {
			s.PushConfig.Wrapper = &pubsubpb.PushConfig_NoWrapper_{NoWrapper: &pubsubpb.PushConfig_NoWrapper{}}
		}, []string{"push_format: unwrapped"}},
		"old wrapper": {func(s *pubSubSubscription) { s.PushConfig.Attributes["x-goog-version"] = "v1beta1" }, []string{"push_format: wrapped as in v1beta1"}},
		"Analytics Hub": {func(s *pubSubSubscription) {
			s.AnalyticsHubSubscriptionInfo = &pubsubpb.Subscription_AnalyticsHubSubscriptionInfo{Listing: "l"}
		}, []string{"analytics_hub_listing: l"}},
		"additional AI transform": {func(s *pubSubSubscription) {
			s.MessageTransforms = append(s.MessageTransforms, newInferenceTransform(false))
		}, []string{"ai_inference_endpoint: model", "transform: 2 enabled"}},
		"only an AI transform": {func(s *pubSubSubscription) {
			s.MessageTransforms[0] = newInferenceTransform(false)
		}, []string{"ai_inference_endpoint: model", "transform: another kind"}},
		"disabled AI transform": {func(s *pubSubSubscription) {
			s.MessageTransforms = append(s.MessageTransforms, newInferenceTransform(true))
		}, nil},
	} {
		t.Run(caseName, func(t *testing.T) {
			row, actual := newPushFixture()
			testCase.modifySubscription(actual.subscription)
			assertReport(t, row, actual, deliveryAccount, testCase.expected...)
		})
	}
}

// This test fails if a Pub/Sub library upgrade adds a field. The audit reports unknown protobuf
// fields, but would ignore a newly known field.
func TestCompare_CoversEverySetting(t *testing.T) {
	comparedFields := []string{
		"topic", "push_config", "bigquery_config", "cloud_storage_config", "bigtable_config", "retain_acked_messages",
		"message_retention_duration", "expiration_policy", "filter", "dead_letter_policy", "retry_policy", "detached",
		"topic_message_retention_duration", "state", "analytics_hub_subscription_info", "message_transforms",
		"push_endpoint", "attributes", "oidc_token", "pubsub_wrapper", "no_wrapper",
	}
	ignoredFields := []string{"name", "ack_deadline_seconds", "labels", "enable_message_ordering", "enable_exactly_once_delivery", "tags"}
	for _, message := range []proto.Message{&pubsubpb.Subscription{}, &pubsubpb.PushConfig{}} {
		fields := message.ProtoReflect().Descriptor().Fields()
		for i := range fields.Len() {
			if field := fields.Get(i); !slices.Contains(slices.Concat(comparedFields, ignoredFields), string(field.Name())) {
				t.Errorf("field %s is neither compared nor ignored; determine whether it can export events", field.FullName())
			}
		}
	}
}

func TestCompare_ReportsGrants(t *testing.T) {
	const userMember, consumerMember = "user:eve@example.com", "serviceAccount:" + consumerAccount
	const otherServiceAgentMember = "serviceAccount:service-2@gcp-sa-pubsub.iam.gserviceaccount.com"
	for _, testCase := range []struct {
		role     string
		members  []string
		expected []string
	}{
		{"roles/pubsub.editor", []string{"allAuthenticatedUsers"}, []string{"other_grants: allAuthenticatedUsers as roles/pubsub.editor"}},
		{"roles/pubsub.admin", []string{consumerMember}, []string{"other_grants: " + consumerMember + " as roles/pubsub.admin"}},
		{"roles/owner", []string{"user:Eve@Example.com"}, []string{"other_grants: " + userMember + " as roles/owner"}},
		{"roles/editor", []string{serviceAgentMember}, []string{"other_grants: " + serviceAgentMember + " as roles/editor"}},
		{"roles/iam.securityAdmin", []string{userMember}, []string{"other_grants: " + userMember + " as roles/iam.securityAdmin"}},
		{"projects/p/roles/viewer", []string{userMember}, []string{"unchecked other_grants"}},
		{"roles/composer.worker", []string{userMember}, []string{"unchecked other_grants"}},
		{"roles/pubsub.viewer", []string{userMember}, nil},
		{webhook.SubscriberRole, []string{"allUsers"}, []string{"subscribers: allUsers, " + consumerMember}},
		{webhook.SubscriberRole, []string{serviceAgentMember, serviceAgentMember, consumerMember}, nil},
		{webhook.SubscriberRole, []string{serviceAgentMember, otherServiceAgentMember}, []string{"subscribers: " + consumerMember + ", " + serviceAgentMember + ", " + otherServiceAgentMember}},
	} {
		t.Run(testCase.role, func(t *testing.T) {
			row, actual := newPullFixture()
			actual.policy.Bindings = append(actual.policy.Bindings, &iampb.Binding{Role: testCase.role, Members: testCase.members})
			assertReport(t, row, actual, deliveryAccount, testCase.expected...)
		})
	}
}

func TestCompare_ReportsConditionalGrant(t *testing.T) {
	row, actual := newPullFixture()
	actual.policy.Bindings[0].Condition = &expr.Expr{Expression: "false"}
	assertReport(t, row, actual, deliveryAccount, "subscribers: serviceAccount:"+consumerAccount+" (on a condition)")
}

func TestCompare_UncheckedFieldPreservesOtherFindings(t *testing.T) {
	const ownerFinding = "other_grants: allUsers as roles/owner"
	for caseName, testCase := range map[string]struct {
		makeUnreadable func(*webhooksv1.Subscription, *pubSubState)
		expected       []string
	}{
		"status": {func(row *webhooksv1.Subscription, _ *pubSubState) {
			row.Status = "quarantined"
		}, []string{"detached: true", ownerFinding, "unchecked push_endpoint", "unchecked subscribers"}},
		"kind": {func(row *webhooksv1.Subscription, _ *pubSubState) {
			row.Kind = ""
		}, []string{"detached: true", ownerFinding, "unchecked push_endpoint", "unchecked subscribers"}},
		"settings": {func(_ *webhooksv1.Subscription, state *pubSubState) { state.subscription = nil }, []string{ownerFinding, "unchecked exists"}},
		"policy": {func(_ *webhooksv1.Subscription, state *pubSubState) {
			state.policy = nil
		}, []string{"detached: true", "unchecked subscribers", "unchecked other_grants"}},
	} {
		t.Run(caseName, func(t *testing.T) {
			row, actual := newPushFixture()
			actual.subscription.Detached = true
			actual.policy.Bindings = []*iampb.Binding{{Role: "roles/owner", Members: []string{"allUsers"}}}
			testCase.makeUnreadable(row, &actual)
			assertReport(t, row, actual, deliveryAccount, testCase.expected...)
		})
	}
}

func TestCompare_ReportsUnsignedPushWithoutDeliveryIdentity(t *testing.T) {
	row, actual := newPushFixture()
	assertReport(t, row, actual, "", "unchecked signing_account")
	actual.subscription.PushConfig.AuthenticationMethod = nil
	assertReport(t, row, actual, "", "signing_account: none")
}
