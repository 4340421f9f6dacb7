package broker

import (
	"context"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

func TestPushBackoff_StaysWithinRetryPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		policy      *pubsubpb.RetryPolicy
		first, last time.Duration
	}{
		"no policy":  {nil, 100 * time.Millisecond, time.Minute},
		"1 s to 4 s": {&pubsubpb.RetryPolicy{MinimumBackoff: durationpb.New(time.Second), MaximumBackoff: durationpb.New(4 * time.Second)}, time.Second, 4 * time.Second},
		"zero":       {&pubsubpb.RetryPolicy{}, 100 * time.Millisecond, 100 * time.Millisecond},
	} {
		s := &subscription{config: &pubsubpb.Subscription{RetryPolicy: test.policy, PushConfig: &pubsubpb.PushConfig{PushEndpoint: "https://hooks.example.com"}}}
		if first, last := s.getBackoff(1), s.getBackoff(100); first != test.first || last != test.last {
			t.Errorf("%s: backoff from %s to %s, expected %s to %s", name, first, last, test.first, test.last)
		}
	}
}

func TestPush_ReportsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, _ := net.Pipe()
		b := New(Config{Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) { return unread, nil },
		}})
		config := &pubsubpb.Subscription{AckDeadlineSeconds: 10, PushConfig: &pubsubpb.PushConfig{PushEndpoint: "http://hooks.example.com"}}
		if err := b.sendPush(config, push.Body{}).Err; err == nil || err.Error() != "no response within 10s" {
			t.Errorf("sendPush error = %v, expected a 10s timeout", err)
		}
	})
}
