package broker

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"

	"cloud.google.com/go/iam/apiv1/iampb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func newPolicy(bindings []*iampb.Binding) *iampb.Policy {
	bindings = slices.DeleteFunc(bindings, func(b *iampb.Binding) bool { return len(b.GetMembers()) == 0 })
	return &iampb.Policy{Version: 1, Bindings: bindings, Etag: []byte(rand.Text())}
}

// GetIamPolicy implements iampb.IAMPolicyServer.
func (b *Broker) GetIamPolicy(_ context.Context, request *iampb.GetIamPolicyRequest) (*iampb.Policy, error) {
	return b.updatePolicy(request.GetResource(), func(currentPolicy *iampb.Policy) (*iampb.Policy, error) { return currentPolicy, nil })
}

// SetIamPolicy implements iampb.IAMPolicyServer. A topic's policy is stored but not enforced.
func (b *Broker) SetIamPolicy(_ context.Context, request *iampb.SetIamPolicyRequest) (*iampb.Policy, error) {
	return b.updatePolicy(request.GetResource(), func(currentPolicy *iampb.Policy) (*iampb.Policy, error) {
		if etag := request.GetPolicy().GetEtag(); len(etag) > 0 && !bytes.Equal(etag, currentPolicy.GetEtag()) {
			return currentPolicy, status.Error(codes.Aborted, "the policy has changed since it was read")
		}
		return newPolicy(request.GetPolicy().GetBindings()), nil
	})
}

// updatePolicy replaces the IAM policy of resource, a topic or subscription, with the result of applyUpdate, and returns the new
// policy.
func (b *Broker) updatePolicy(resource string, applyUpdate func(*iampb.Policy) (*iampb.Policy, error)) (*iampb.Policy, error) {
	if checkName(resource, "topics") != nil {
		return b.runWithSubscription(resource, func(s *subscription) (_ *iampb.Policy, err error) {
			s.policy, err = applyUpdate(s.policy)
			s.notifyConsumers()
			return s.policy, err
		})
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	t, err := b.findTopic(resource)
	if err != nil {
		return nil, err
	}
	t.policy, err = applyUpdate(t.policy)
	return t.policy, err
}

// checkPullAccess approximates authorization. Emulator clients are anonymous, so a pull is allowed if any member has the
// subscriber role.
func (s *subscription) checkPullAccess() error {
	if !slices.ContainsFunc(s.policy.GetBindings(), func(b *iampb.Binding) bool { return b.GetRole() == webhook.SubscriberRole }) {
		return status.Errorf(codes.PermissionDenied, "nobody holds %s on %s", webhook.SubscriberRole, s.config.GetName())
	}
	if s.getPushEndpoint() != "" {
		return status.Errorf(codes.FailedPrecondition, "%s is a push subscription", s.config.GetName())
	}
	return nil
}
