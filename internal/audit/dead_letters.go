package audit

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
)

// The default drain_time covers Pub/Sub's default retry settings.
const (
	defaultMaxAttempts = 5
	defaultMinBackoff  = 10 * time.Second
)

// compareRetries reports the retry and dead-letter settings that delay or prevent the recording of a failed delivery.
func (c comparison) compareRetries(s *pubsubpb.Subscription) {
	if s.GetRetryPolicy() == nil {
		c.compareField("retry_policy", "growing delays", "")
	}
	if backoff := s.GetRetryPolicy().GetMinimumBackoff().AsDuration(); backoff > defaultMinBackoff {
		c.compareField("minimum_backoff", "at most "+defaultMinBackoff.String(), backoff.String())
	}
	if policy := s.GetDeadLetterPolicy(); policy != nil {
		maxAttempts := cmp.Or(int(policy.GetMaxDeliveryAttempts()), defaultMaxAttempts)
		c.compareField("max_delivery_attempts", strconv.Itoa(defaultMaxAttempts), strconv.Itoa(maxAttempts))
	}
	if c.deadLetterUncheckedReason != "" {
		c.reportUncheckedField("dead_letter_publisher", c.deadLetterUncheckedReason)
	}
}

// deadLetterChecker reads the IAM policy of each dead-letter topic once.
type deadLetterChecker struct {
	reader reader
	// resultsByTopic maps a topic's name to the memoized result of readPublisherGrant.
	resultsByTopic sync.Map
}

// checkPublisher returns "" if Pub/Sub's service agent may publish to topic, and otherwise the
// reason why that permission is unverified.
func (d *deadLetterChecker) checkPublisher(ctx context.Context, topic string) (uncheckedReason string, err error) {
	if topic == "" {
		return "", nil
	}
	getMemoizedResult, _ := d.resultsByTopic.LoadOrStore(topic, sync.OnceValues(func() (string, error) { return d.readPublisherGrant(ctx, topic) }))
	return getMemoizedResult.(func() (string, error))()
}

func (d *deadLetterChecker) readPublisherGrant(ctx context.Context, topic string) (uncheckedReason string, err error) {
	policy, err := d.reader.readPolicy(ctx, topic)
	if err != nil {
		return describeCallError(err, "pubsub.topics.getIamPolicy"), toFatalError(err)
	}
	for _, binding := range policy.GetBindings() {
		if allowsPublishing(binding) && slices.ContainsFunc(listMembers(binding), serviceAgentPattern.MatchString) {
			return "", nil
		}
	}
	// The role may be granted at project level, so its absence from the topic's policy isn't a Finding.
	return "the dead-letter topic's policy doesn't let a Pub/Sub service agent publish. Unless the project grants that, no event becomes a failed delivery", nil
}

func allowsPublishing(binding *iampb.Binding) bool {
	return slices.Contains([]string{"roles/pubsub.publisher", "roles/pubsub.editor", "roles/pubsub.admin"}, binding.GetRole())
}
