package provider_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

type auditResult struct {
	InSync              bool `json:"in_sync"`
	Findings, Unchecked []map[string]string
}

// formatLines formats each finding as "field: actual", followed by each unchecked field as "field? reason".
func (r auditResult) formatLines() []string {
	var lines []string
	for _, finding := range r.Findings {
		lines = append(lines, finding["field"]+": "+finding["actual"])
	}
	for _, uncheckedField := range r.Unchecked {
		lines = append(lines, uncheckedField["field"]+"? "+uncheckedField["reason"])
	}
	return lines
}

// newAuditWorkspace returns a workspace that audits one healthy subscription through an interceptor.
func newAuditWorkspace(env *acctest.Env, interceptor grpc.UnaryServerInterceptor) *acctest.Workspace {
	env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))
	w := env.NewWorkspace(formatDataSource("pubsub_audit", "all"))
	w.Setenv("PUBSUB_EMULATOR_HOST", env.StartPubSubProxy(interceptor))
	return w
}

func addAnimalEventType(s *webhook.Settings) {
	s.EventTypes = append(s.EventTypes, acctest.AnimalEventType)
}

func TestAccAudit_InSyncInEveryStatus(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	pausedSubscription := env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	env.SimulateOutage()
	pushSettings, pullSettings := acctest.NewPushSettings(acctest.SecondReceiverURL, acctest.CalvingEventType), acctest.NewPullSettings(acctest.CalvingEventType)
	env.CreatePendingSubscription(pushSettings)
	env.DisableSubscription(env.CreateSubscription(pushSettings))
	env.DisableSubscription(env.CreateSubscription(pullSettings))
	pushSettings.Audience = "herd"
	for _, drainingSubscription := range []*webhooksv1.Subscription{pausedSubscription, env.CreateSubscription(pushSettings), env.CreateSubscription(pullSettings)} {
		env.EditSubscription(drainingSubscription, addAnimalEventType)
	}
	statuses := map[webhooksv1.Status]bool{}
	for _, s := range env.ListSubscriptions() {
		statuses[s.Status] = true
	}
	assertEqual(t, "statuses", len(statuses), 4)

	// A subscription that is modified during the audit must produce no finding.
	concurrentlyEditedSubscription := env.CreateSubscription(pushSettings)
	env.Faults.QueueFaults(fault.ListRequest, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		fault.RewriteResponse(func(fault.JSONObject) { env.DisableSubscription(concurrentlyEditedSubscription) })(w, r, api)
	})
	w := newAppliedWorkspace(env, formatDataSource("pubsub_audit", "all"))
	assertEqual(t, "audit", acctest.ReadOutput[auditResult](w, "all"), auditResult{InSync: true, Findings: []map[string]string{}, Unchecked: []map[string]string{}})
}

func TestAccAudit_ReportsEachChangedField(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	ctx, pubSubClient := t.Context(), env.NewPubSubClient()
	adminClient := pubSubClient.SubscriptionAdminClient
	type pubSubSubscription = pubsubpb.Subscription
	getSubscription := func(name string) *pubSubSubscription {
		return acctest.Must(adminClient.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: name}))(t)
	}
	newFieldUpdater := func(fieldPath string, modifySubscription func(*pubSubSubscription)) func(string) {
		return func(name string) {
			s := getSubscription(name)
			modifySubscription(s)
			acctest.Must(adminClient.UpdateSubscription(ctx, &pubsubpb.UpdateSubscriptionRequest{Subscription: s, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{fieldPath}}}))(t)
		}
	}
	deleteSubscription := func(name string) {
		acctest.RequireNoError(t, adminClient.DeleteSubscription(ctx, &pubsubpb.DeleteSubscriptionRequest{Subscription: name}))
	}
	newSubscriptionRecreator := func(modifySubscription func(*pubSubSubscription)) func(string) {
		return func(name string) {
			s := getSubscription(name)
			deleteSubscription(name)
			modifySubscription(s)
			acctest.Must(adminClient.CreateSubscription(ctx, s))(t)
		}
	}
	newSubscriberPolicySetter := func(members ...string) func(string) {
		return func(name string) {
			policy := &iampb.Policy{Bindings: []*iampb.Binding{{Role: webhook.SubscriberRole, Members: members}}}
			acctest.Must(adminClient.SetIamPolicy(ctx, &iampb.SetIamPolicyRequest{Resource: name, Policy: policy}))(t)
		}
	}
	newTransformRewriter := func(oldText, replacement string) func(string) {
		return newFieldUpdater("message_transforms", func(s *pubSubSubscription) {
			transformFunction := s.GetMessageTransforms()[0].GetJavascriptUdf()
			transformFunction.Code = strings.Replace(transformFunction.GetCode(), oldText, replacement, 1)
		})
	}
	pushSettings, pullSettings := acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType), acctest.NewPullSettings(acctest.CalvingEventType)
	otherTopic := path.Dir(path.Dir(env.CreateSubscription(pushSettings).SubscriptionName)) + "/topics/other"
	acctest.Must(pubSubClient.TopicAdminClient.CreateTopic(ctx, &pubsubpb.Topic{Name: otherTopic}))(t)
	disabledSettings := pushSettings
	disabledSettings.Enabled = false
	const serviceAgent = "serviceAccount:service-123@gcp-sa-pubsub.iam.gserviceaccount.com"

	expected := map[string]string{}
	for _, testCase := range []struct {
		settings       webhook.Settings
		introduceDrift func(name string)
		expected       string
	}{
		{pushSettings, deleteSubscription, "exists: false"},
		{pushSettings, newSubscriptionRecreator(func(s *pubSubSubscription) { s.Topic = otherTopic }), "topic: " + otherTopic},
		{pushSettings, newSubscriptionRecreator(func(s *pubSubSubscription) { s.Filter = "" }), "filter: none"},
		{pushSettings, newSubscriptionRecreator(func(s *pubSubSubscription) { s.Filter = webhook.FormatOrganizationFilter(sandbox.OtherOrganizationID) }), "filter: " + webhook.FormatOrganizationFilter(sandbox.OtherOrganizationID)},
		{pushSettings, newFieldUpdater("message_transforms", func(s *pubSubSubscription) { s.MessageTransforms = nil }), "transform: 0 enabled"},
		{pushSettings, newFieldUpdater("message_transforms", func(s *pubSubSubscription) { s.MessageTransforms[0].Disabled = true }), "transform: 0 enabled"},
		{pushSettings, newTransformRewriter(acctest.CalvingEventType, acctest.AnimalEventType), "event_types: " + acctest.AnimalEventType},
		{pushSettings, newTransformRewriter("? message : null", "? null : message"), "unchecked event_types"},
		{pushSettings, newFieldUpdater("push_config", func(s *pubSubSubscription) { s.PushConfig = &pubsubpb.PushConfig{} }), "push_endpoint: none"},
		{disabledSettings, newFieldUpdater("push_config", func(s *pubSubSubscription) { s.PushConfig = &pubsubpb.PushConfig{PushEndpoint: acctest.ReceiverURL} }), "push_endpoint: https://hooks.example.com/[hidden]"},
		{pushSettings, newFieldUpdater("push_config", func(s *pubSubSubscription) { s.PushConfig.GetOidcToken().Audience = "theirs" }), "audience: theirs"},
		{pushSettings, newFieldUpdater("push_config", func(s *pubSubSubscription) { s.PushConfig.GetOidcToken().ServiceAccountEmail = acctest.ServiceAccount }), "signing_account: " + acctest.ServiceAccount},
		{pushSettings, newFieldUpdater("dead_letter_policy", func(s *pubSubSubscription) { s.DeadLetterPolicy = nil }), "dead_letter_topic: none"},
		{pushSettings, newFieldUpdater("message_retention_duration", func(s *pubSubSubscription) { s.MessageRetentionDuration = durationpb.New(time.Hour) }), "retention: 1h0m0s"},
		{pushSettings, newFieldUpdater("expiration_policy", func(s *pubSubSubscription) { s.ExpirationPolicy.Ttl = durationpb.New(744 * time.Hour) }), "expiry: 744h0m0s"},
		{pushSettings, newSubscriberPolicySetter("user:eve@example.com"), "subscribers: user:eve@example.com"},
		{pullSettings, newSubscriberPolicySetter(serviceAgent), "subscribers: none"},
		{pullSettings, newSubscriberPolicySetter(serviceAgent, "serviceAccount:"+acctest.ServiceAccount), ""},
	} {
		s := env.CreateSubscription(testCase.settings)
		if testCase.introduceDrift(s.SubscriptionName); testCase.expected != "" {
			expected[s.ID+" "+s.SubscriptionName] = testCase.expected
		}
	}
	drainingSubscription := env.CreateSubscription(pullSettings)
	env.EditSubscription(drainingSubscription, addAnimalEventType)
	newSubscriberPolicySetter(serviceAgent)(drainingSubscription.SubscriptionName)
	expected[drainingSubscription.ID+" "+drainingSubscription.SubscriptionName] = "subscribers: none"

	w := newAppliedWorkspace(env, formatDataSource("pubsub_audit", "all")+formatDataSource("pubsub_audit", "healthy", formatStringArgument("subscription_id", env.ListSubscriptions()[0].ID))+
		formatDataSource("pubsub_audit", "unrecognised", formatStringArgument("subscription_id", env.ListSubscriptions()[8].ID)))
	fullAudit, actual := acctest.ReadOutput[auditResult](w, "all"), map[string]string{}
	for _, finding := range fullAudit.Findings {
		actual[finding["subscription_id"]+" "+finding["subscription_name"]] += finding["field"] + ": " + finding["actual"]
	}
	for _, uncheckedField := range fullAudit.Unchecked {
		actual[uncheckedField["subscription_id"]+" "+uncheckedField["subscription_name"]] += "unchecked " + uncheckedField["field"]
	}
	assertEqual(t, "report", actual, expected)
	assertEqual(t, "in_sync", []bool{fullAudit.InSync, acctest.ReadOutput[auditResult](w, "healthy").InSync, acctest.ReadOutput[auditResult](w, "unrecognised").InSync}, []bool{false, true, false})
}

func TestAccAudit_ReportsExportsAndGrantsAfterTransientErrors(t *testing.T) {
	var callCount atomic.Int32
	w := newAuditWorkspace(acctest.StartEnv(t), func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, callBroker grpc.UnaryHandler) (any, error) {
		switch callCount.Add(1) {
		case 1:
			return nil, status.Error(codes.ResourceExhausted, "Quota exceeded")
		case 3:
			return nil, status.Error(codes.Unavailable, "Try again")
		}
		response, err := callBroker(ctx, request)
		switch typedResponse := response.(type) {
		case *pubsubpb.Subscription:
			typedResponse.State = pubsubpb.Subscription_RESOURCE_ERROR
			typedResponse.BigqueryConfig = &pubsubpb.BigQueryConfig{Table: "p.d.t"}
			typedResponse.CloudStorageConfig = &pubsubpb.CloudStorageConfig{Bucket: "copies"}
			typedResponse.BigtableConfig = &pubsubpb.BigtableConfig{Table: "projects/p/instances/i/tables/t"}
		case *iampb.Policy:
			typedResponse.Bindings = append(typedResponse.Bindings,
				&iampb.Binding{Role: "roles/pubsub.editor", Members: []string{"allAuthenticatedUsers"}},
				&iampb.Binding{Role: "projects/p/roles/helper", Members: []string{"user:eve@example.com"}})
		}
		return response, err
	})
	w.RunApply()
	result := acctest.ReadOutput[auditResult](w, "all")
	assertEqual(t, "in_sync", result.InSync, false)
	assertEqual(t, "report", result.formatLines(), []string{
		"state: RESOURCE_ERROR",
		"bigquery_table: p.d.t",
		"cloud_storage_bucket: copies",
		"bigtable_table: projects/p/instances/i/tables/t",
		"other_grants: allAuthenticatedUsers as roles/pubsub.editor",
		"other_grants? the provider doesn't know what these roles allow: user:eve@example.com as projects/p/roles/helper",
	})
}

func TestAccAudit_ReportsMisconfiguredDeadLetterPolicy(t *testing.T) {
	env := acctest.StartEnv(t)
	adminClient := env.NewPubSubClient().SubscriptionAdminClient
	s := acctest.Must(adminClient.GetSubscription(t.Context(), &pubsubpb.GetSubscriptionRequest{Subscription: env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType)).SubscriptionName}))(t)
	s.DeadLetterPolicy.MaxDeliveryAttempts = 100
	acctest.Must(adminClient.UpdateSubscription(t.Context(), &pubsubpb.UpdateSubscriptionRequest{Subscription: s, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"dead_letter_policy"}}}))(t)
	acctest.Must(adminClient.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{Resource: s.GetDeadLetterPolicy().GetDeadLetterTopic(), Policy: &iampb.Policy{}}))(t)
	assertEqual(t, "report", acctest.ReadOutput[auditResult](newAppliedWorkspace(env, formatDataSource("pubsub_audit", "all")), "all").formatLines(), []string{
		"max_delivery_attempts: 100",
		"dead_letter_publisher? the dead-letter topic's policy doesn't let a Pub/Sub service agent publish. Unless the project grants that, no event becomes a failed delivery",
	})
}

func TestAccAudit_ReportsSignerUncheckedWithoutDeliveryIdentity(t *testing.T) {
	env := acctest.StartEnv(t)
	env.CreateSubscription(acctest.NewPushSettings(acctest.ReceiverURL, acctest.CalvingEventType))
	pullSubscription := env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType))
	env.Faults.InjectPersistentFault(`^GET .*/delivery-identity$`, fault.RespondWithGatewayPage(http.StatusNotFound))
	w := newAppliedWorkspace(env, formatDataSource("pubsub_audit", "all")+formatDataSource("pubsub_audit", "pull", formatStringArgument("subscription_id", pullSubscription.ID)))
	fullAudit := acctest.ReadOutput[auditResult](w, "all")
	signingAccount := acctest.Must(env.DirectClient.GetDeliveryIdentity(t.Context()))(t).ServiceAccount
	assertEqual(t, "report", fullAudit.formatLines(), []string{"signing_account? the API doesn't report its delivery identity, so there is nothing to compare with " + signingAccount})
	assertEqual(t, "in_sync", []bool{fullAudit.InSync, acctest.ReadOutput[auditResult](w, "pull").InSync}, []bool{false, true})
}

// The minimal API lists replaced Pub/Sub subscriptions only in system_version, which retains their names after deletion.
func TestAccAudit_ComparesReplacedSubscriptionsOnMinimalAPI(t *testing.T) {
	env := acctest.StartEnv(t)
	env.EditSubscription(env.CreateSubscription(acctest.NewPullSettings(acctest.CalvingEventType)), addAnimalEventType)
	env.AdvanceClock(time.Hour) // The first Pub/Sub subscription is empty, so it is deleted.
	drainingSubscription := env.GetOnlySubscription()
	env.PublishEvents(acctest.CalvingEventType, 1)
	env.EditSubscription(drainingSubscription, func(s *webhook.Settings) { s.EventTypes = []string{acctest.AnimalEventType} })
	w := newAppliedWorkspace(env, formatDataSource("pubsub_audit", "all"))
	assertEqual(t, "in_sync", acctest.ReadOutput[auditResult](w, "all").InSync, true)

	policy := &iampb.Policy{Bindings: []*iampb.Binding{{Role: webhook.SubscriberRole, Members: []string{"user:eve@example.com"}}}}
	acctest.Must(env.NewPubSubClient().SubscriptionAdminClient.SetIamPolicy(t.Context(), &iampb.SetIamPolicyRequest{Resource: drainingSubscription.SubscriptionName, Policy: policy}))(t)
	w.RunApply()
	assertEqual(t, "report", acctest.ReadOutput[auditResult](w, "all").formatLines(), []string{"subscribers: user:eve@example.com"})
}

func TestAccAudit_ReportsDisabledPubSubAPI(t *testing.T) {
	deniedStatus := acctest.Must(status.New(codes.PermissionDenied, "Cloud Pub/Sub API is disabled in project 123.").
		WithDetails(&errdetails.ErrorInfo{Reason: "SERVICE_DISABLED"}))(t)
	w := newAuditWorkspace(acctest.StartEnv(t), func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
		return nil, deniedStatus.Err()
	})
	w.AssertPlanFails().AssertOutputContains("Cloud Pub/Sub API is disabled in project 123", "Enable pubsub.googleapis.com").AssertOutputOmits("credentials")
}

func TestAccGoogleCredentials_RequiredOnlyByAudit(t *testing.T) {
	env := acctest.StartFullAPIEnv(t)
	var callCount atomic.Int32
	metadataServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { callCount.Add(1) }))
	defer metadataServer.Close()
	pubSubAddress := env.StartPubSubProxy(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
		callCount.Add(1)
		return nil, status.Error(codes.Unauthenticated, "no credentials")
	})

	w := env.NewWorkspace("")
	w.Setenv("GCE_METADATA_HOST", metadataServer.Listener.Addr().String())
	w.Setenv("PUBSUB_EMULATOR_HOST", pubSubAddress)
	configWithoutAudit := formatSubscription(accountArgument, calvingTypeArgument) + formatRedelivery(subscriptionIDArgument) + formatDataSource("subscription", "a", "id = "+resourceAddress+".id") + formatDataSource("subscriptions", "b") +
		formatDataSource("failed_deliveries", "c") + formatDataSource("failure_summary", "d") + formatDataSource("event_types", "e") + formatDataSource("delivery_identity", "f")
	w.WriteConfig(configWithoutAudit)
	w.RunApply()
	assertEqual(t, "Google call count without pubsub_audit", callCount.Load(), 0)

	w.WriteConfig(configWithoutAudit + formatDataSource("pubsub_audit", "g"))
	w.AssertPlanFails().AssertOutputContains("Pub/Sub can't be read", "application default credentials")
	assertEqual(t, "Google call count with pubsub_audit", callCount.Load(), 1)
}
