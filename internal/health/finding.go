package health

import (
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Kind is the type of a finding.
type Kind string

// The kinds of finding.
const (
	KindExpired             Kind = "expired"
	KindPaused              Kind = "paused"
	KindUnverified          Kind = "unverified"
	KindBacklog             Kind = "backlog"
	KindFailedDeliveries    Kind = "failed_deliveries"
	KindUnmanaged           Kind = "unmanaged"
	KindInaccessible        Kind = "inaccessible"
	KindUnchecked           Kind = "unchecked"
	KindDuplicate           Kind = "duplicate"
	KindDeprecatedEventType Kind = "deprecated_event_type"
	KindDeprecatedAPI       Kind = "deprecated_api"
)

// Kinds lists every Kind in descending order of urgency.
var Kinds = []Kind{KindExpired, KindPaused, KindUnverified, KindBacklog, KindFailedDeliveries, KindUnmanaged, KindInaccessible, KindUnchecked, KindDuplicate, KindDeprecatedEventType, KindDeprecatedAPI}

// Severity is the urgency of a finding.
type Severity string

const (
	// SeverityCritical means that events are lost, or will be lost without user action.
	SeverityCritical Severity = "critical"
	// SeverityWarning means that the finding needs investigation.
	SeverityWarning Severity = "warning"
	// SeverityNotice means that no action is required yet.
	SeverityNotice Severity = "notice"
)

var severities = []Severity{SeverityCritical, SeverityWarning, SeverityNotice}

// Category is the key by which Report.Text groups findings into paragraphs.
type Category struct {
	Kind     Kind
	Severity Severity
	// Summary is a phrase. NextStep is complete sentences, or empty.
	Summary, NextStep string
}

func (c Category) newFinding(subscription *webhooksv1.Subscription, detail string) Finding {
	return Finding{Category: c, OrganizationID: subscription.OrganizationID, SubscriptionID: subscription.ID, Detail: detail}
}

// Finding is one detected problem or one incomplete check. Inapplicable or unknown fields are zero.
type Finding struct {
	Category
	OrganizationID, OrganizationName string
	SubscriptionID                   string
	Count                            int
	// Deadline is when the first event expires, or the time of a sunset.
	Deadline time.Time
	// Period is the publication range of the expired events for KindExpired, and the first and latest failure time for
	// KindFailedDeliveries.
	Period webhook.Period
	// EarliestPauseTime is the earliest time at which the platform may pause a failing subscription.
	EarliestPauseTime time.Time
	Detail            string
}

var (
	categoryExpired = Category{KindExpired, SeverityCritical, "held events have expired",
		"Make the subscription active to stop the loss, or delete it if you no longer need it. " +
			"Note the period first, because this finding then goes away. An apply that resumes the subscription records the period in lost_periods."}
	categoryPaused = Category{KindPaused, SeverityCritical, "paused by the platform",
		"Fix the receiver, then apply or run `moonitoring redeliver`. Either verifies the address and resumes deliveries."}
	categoryUnverified = Category{KindUnverified, SeverityCritical, "the address isn't verified",
		"Make the receiver pass the challenge, then apply."}
	categoryDisabledNearExpiry = Category{KindBacklog, SeverityCritical, "disabled, and held events may be about to expire",
		"Set enabled = true and apply before the deadline."}
	categoryDisabledStartUnknown = Category{KindBacklog, SeverityWarning, "disabled, possibly for long enough that held events expire",
		"Set enabled = true and apply within seven days of when it was disabled. A plan of its resource shows the deadline once it is near."}
	categoryDisabled = Category{KindBacklog, SeverityNotice, "disabled by its owner", ""}

	categoryFailedDeliveries = Category{KindFailedDeliveries, SeverityCritical, "deliveries have failed",
		"Fix the receiver, then run `moonitoring redeliver` or apply a moonitoring_webhook_redelivery resource."}
	categoryIgnoredFailures = Category{KindFailedDeliveries, SeverityNotice, "failed deliveries of ignored events", ""}

	categoryUnmanaged = Category{KindUnmanaged, SeverityWarning, "not managed by this configuration",
		"Import the subscription, or delete it."}
	categoryDuplicate = Category{KindDuplicate, SeverityWarning, "events arrive twice",
		"Remove the shared event types from one of the two subscriptions, or delete one."}
	categoryInaccessible = Category{KindInaccessible, SeverityWarning, "the credentials can't read the Organization",
		"If the customer has withdrawn access, remove it from your list of Organizations. Otherwise check the credentials and their permissions."}

	categoryEmptyScope = Category{KindUnchecked, SeverityWarning, "nothing was checked",
		"Check the source of the list, which may be empty by mistake."}
	categoryInvalidOrganizationID = Category{KindUnchecked, SeverityWarning, "one of organization_ids was skipped", ""}
	categoryUnmatchedDestination  = Category{KindUnchecked, SeverityWarning, "a destination matches no subscription",
		"Correct or remove it: an outdated or mistyped destination leaves your subscriptions unchecked. If its subscriptions are yet to be created, apply."}
	categoryNoSubscription = Category{KindUnchecked, SeverityWarning, "the Organization has no subscription to check",
		"If the subscription was deleted or is yet to be created, apply: events published until then are never delivered. " +
			"If it has another address, add that destination. If the Organization needs none, remove it from your list."}
	categorySubscriptionNotFound = Category{KindUnchecked, SeverityWarning, "a subscription in subscription_ids wasn't found",
		"Check that its Organization is in organization_ids. If it was deleted, a plan shows that."}
	categoryUnsupportedSubscription = Category{KindUnchecked, SeverityWarning, "this release doesn't understand the subscription",
		"Upgrade to the latest release, or ask Moonitoring about the subscription."}
	categoryPullBacklog = Category{KindUnchecked, SeverityNotice, "the API doesn't report the backlog of pull subscriptions", ""}

	categoryDeprecatedAPI = Category{KindDeprecatedAPI, SeverityNotice, "this version of Moonitoring's API is deprecated",
		"Upgrade the provider and the moonitoring command to a release that uses the next version."}
)
