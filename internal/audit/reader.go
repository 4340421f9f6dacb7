package audit

import (
	"context"

	"cloud.google.com/go/iam/apiv1/iampb"
	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// policyVersionWithConditions is the IAM policy version that shows a binding's condition.
const policyVersionWithConditions = 3

// pubSubState holds the settings and IAM policy of one Pub/Sub subscription. If subscription or policy
// couldn't be read, that field is nil and subscriptionError or policyError holds the reason.
type pubSubState struct {
	isMissing         bool
	subscription      *pubsubpb.Subscription
	subscriptionError string
	policy            *iampb.Policy
	policyError       string
}

type reader struct {
	adminClient *pubsub.SubscriptionAdminClient
	retrier     *retrier
}

func (r reader) readState(ctx context.Context, name string) (pubSubState, error) {
	if name == "" {
		const reason = "the API names no Pub/Sub subscription"
		return pubSubState{subscriptionError: reason, policyError: reason}, nil
	}
	var state pubSubState
	var err error
	state.subscription, err = callWithRetry(ctx, r.retrier, r.adminClient.GetSubscription, &pubsubpb.GetSubscriptionRequest{Subscription: name})
	if err != nil {
		state.subscriptionError = describeCallError(err, "pubsub.subscriptions.get")
	}
	// GetIamPolicy requires a separate permission, so call it even if GetSubscription returned PermissionDenied.
	if err != nil && (status.Code(err) != codes.PermissionDenied || toFatalError(err) != nil) {
		state.policyError = state.subscriptionError
		return state.classifyError(err)
	}
	state.policy, err = r.readPolicy(ctx, name)
	if err != nil {
		state.policyError = describeCallError(err, "pubsub.subscriptions.getIamPolicy")
		return state.classifyError(err)
	}
	return state, nil
}

// readPolicy reads the IAM policy of a subscription or a topic.
func (r reader) readPolicy(ctx context.Context, resource string) (*iampb.Policy, error) {
	options := &iampb.GetPolicyOptions{RequestedPolicyVersion: policyVersionWithConditions}
	return callWithRetry(ctx, r.retrier, r.adminClient.GetIamPolicy, &iampb.GetIamPolicyRequest{Resource: resource, Options: options})
}

// classifyError classifies err as a missing subscription, a partial result, or a fatal error.
func (state pubSubState) classifyError(err error) (pubSubState, error) {
	state.isMissing = status.Code(err) == codes.NotFound
	return state, toFatalError(err)
}
