package lifecycle

import (
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// DrainingName is a replaced Pub/Sub subscription, which may retain unread events until ExpiresAt.
type DrainingName struct {
	Name      string    `json:"name"`
	ExpiresAt time.Time `json:"until"`
}

// TrackDrainingNames tracks a pull subscription's replaced names if the API doesn't report which are draining. It derives
// them from the prior name in state and from system_version.
func TrackDrainingNames(knownNames []DrainingName, previousName string, currentSubscription *webhooksv1.Subscription, now time.Time) []DrainingName {
	if currentSubscription.Kind != webhooksv1.KindPull || currentSubscription.DrainingSubscriptionNames != nil {
		return nil
	}
	// A replacement is an update, so it happened no later than the last update.
	maxReplacementTime := currentSubscription.UpdatedAt
	if maxReplacementTime.IsZero() {
		maxReplacementTime = now
	}
	historyNames := webhook.ParseReplacedNames(currentSubscription)
	isInHistory, isTracked := map[string]bool{}, map[string]bool{"": true, currentSubscription.SubscriptionName: true}
	for _, name := range historyNames {
		isInHistory[name] = true
	}
	var trackedNames []DrainingName
	trackName := func(drainingName DrainingName) {
		// An expired name remains tracked while system_version contains it. Otherwise the next update would add the name
		// again.
		if !isTracked[drainingName.Name] && (isInHistory[drainingName.Name] || !now.After(drainingName.ExpiresAt)) {
			trackedNames = append(trackedNames, drainingName)
		}
		isTracked[drainingName.Name] = true
	}
	for _, drainingName := range knownNames {
		trackName(drainingName)
	}
	for _, name := range append(historyNames, previousName) {
		trackName(DrainingName{Name: name, ExpiresAt: maxReplacementTime.Add(webhook.Retention)})
	}
	return trackedNames
}

// WithDrainingNames returns subscription with the unexpired trackedNames appended to DrainingSubscriptionNames. It doesn't modify
// its argument.
func WithDrainingNames(subscription *webhooksv1.Subscription, trackedNames []DrainingName, now time.Time) *webhooksv1.Subscription {
	if len(trackedNames) == 0 {
		return subscription
	}
	subscriptionCopy := *subscription
	subscriptionCopy.DrainingSubscriptionNames = slices.Clone(subscription.DrainingSubscriptionNames)
	for _, drainingName := range trackedNames {
		if !now.After(drainingName.ExpiresAt) {
			subscriptionCopy.DrainingSubscriptionNames = append(subscriptionCopy.DrainingSubscriptionNames, drainingName.Name)
		}
	}
	return &subscriptionCopy
}
