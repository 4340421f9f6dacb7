package access

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// row is a stored subscription.
type row struct {
	position int64
	record   record
	// The start and end of the current period of failed deliveries. Both times are zero if no period is active.
	firstFailureTime, lastFailureTime time.Time
}

// record is one version of a subscription. Its slices are immutable.
type record struct {
	webhooksv1.Subscription
	version int
	// generation is the number of Pub/Sub subscriptions created for this subscription.
	generation         int
	drainingTransforms []webhook.Transform
}

// Subscription is a subscription with the ETag of its version.
type Subscription struct {
	webhooksv1.Subscription
	ETag string
}

func (r *record) formatETag() string { return strconv.Quote(strconv.Itoa(r.version)) }

func (r *record) toSubscription() Subscription { return Subscription{r.Subscription, r.formatETag()} }

// incrementVersion increments the version, sets UpdatedAt to now, and recomputes the derived fields.
func (r *record) incrementVersion(now time.Time) {
	r.version++
	r.UpdatedAt = now
	r.SubscriptionName = formatSubscriptionName(r.formatPubSubID(r.generation))
	r.DrainingSubscriptionNames = []string{}
	for _, oldTransform := range r.drainingTransforms {
		r.DrainingSubscriptionNames = append(r.DrainingSubscriptionNames, formatSubscriptionName(oldTransform.SubscriptionID))
	}
	previousNames := []string{}
	for generation := 1; generation < r.generation; generation++ {
		previousNames = append(previousNames, formatSubscriptionName(r.formatPubSubID(generation)))
	}
	// A number and strings always encode.
	r.SystemVersion, _ = json.Marshal(map[string]any{"number": r.version, "previous_subscription_names": previousNames})
}

func (r *record) formatPubSubID(generation int) string {
	return fmt.Sprintf("webhook-%s-%d", r.ID, generation)
}

func (r *record) buildTransform() webhook.Transform {
	return webhook.Transform{SubscriptionID: r.formatPubSubID(r.generation), EventTypes: r.EventTypes}
}

// listPubSubNames lists the Pub/Sub subscriptions that exist for the record.
func (r *record) listPubSubNames() []string {
	return append([]string{r.SubscriptionName}, r.DrainingSubscriptionNames...)
}

// destination is a push URL with its audience, or a pull service account.
type destination struct{ url, audience, account string }

func (r *record) destination() destination {
	return destination{r.URL, cmp.Or(r.Audience, r.URL), r.ServiceAccount}
}

// getActiveDestination returns r.destination() if the status is active, and otherwise the zero value.
func (r *record) getActiveDestination() destination {
	if r.Status != webhooksv1.StatusActive {
		return destination{}
	}
	return r.destination()
}
