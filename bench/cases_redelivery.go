package main

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/time/rate"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

func newUnlimitedRedeliveryCase(deliveryCount int) benchmarkCase {
	return benchmarkCase{
		name: fmt.Sprintf("Redelivery of %s with no rate limit", formatThousands(deliveryCount)),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			s, err := r.prepareRedelivery(ctx, deliveryCount, rate.Inf, "max_per_second = 100000")
			s.checkResult = func(ctx context.Context) error { return r.checkDeliveryCount(ctx, deliveryCount) }
			return []subject{s}, err
		},
	}
}

// newSlowReceiverCase uses the default rate, which exceeds the receiver's capacity.
func newSlowReceiverCase(deliveryCount, deliveriesPerSecond int) benchmarkCase {
	var requeuedCount int
	return benchmarkCase{
		name: fmt.Sprintf("Redelivery of %s to a receiver that takes %d a second", formatThousands(deliveryCount), deliveriesPerSecond),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			s, err := r.prepareRedelivery(ctx, deliveryCount, rate.Limit(deliveriesPerSecond), `wait_for_delivery = "15m"`)
			s.checkResult = func(ctx context.Context) error {
				records, err := client.CollectAll(r.api.ListFailedDeliveries(ctx, sandbox.OrganizationID, client.FailureFilter{IncludeRedelivered: true}))
				requeuedCount = len(records) - deliveryCount
				return cmp.Or(err, r.receiver.checkAcceptedCount(deliveryCount))
			}
			return []subject{s}, err
		},
		formatNote: func([]measurements) string {
			return fmt.Sprintf("all delivered in one apply; %d were queued again", requeuedCount)
		},
	}
}

// prepareRedelivery returns an apply that redelivers one subscription's failed deliveries to a receiver with the given capacity.
func (r *fixture) prepareRedelivery(ctx context.Context, deliveryCount int, capacity rate.Limit, hclArgument string) (subject, error) {
	singleSubscriptionFleet := fleet{subscriptionCount: 1, isPush: true}
	w, err := r.newWorkspace(ctx, r.mirror, requiredProvidersBlock+fmt.Sprintf(`
resource "moonitoring_webhook_redelivery" "it" {
  destinations = [%q]
  %s
}`, singleSubscriptionFleet.buildSettings(0).URL, hclArgument))
	resetState := func(ctx context.Context) error {
		defer r.receiver.resetWithCapacity(capacity)
		return cmp.Or(deleteState(w), r.failDeliveries(ctx, singleSubscriptionFleet, deliveryCount))
	}
	return subject{workspace: w, args: applyArgs, resetState: resetState}, cmp.Or(err, r.createFleet(ctx, singleSubscriptionFleet))
}
