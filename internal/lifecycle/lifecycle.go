// Package lifecycle creates, updates and deletes individual subscriptions. Each operation reaches the planned state
// without duplicates or event loss, or returns an error that describes the resulting state.
package lifecycle

import (
	"context"
	"iter"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// API is the part of client.Client that a Manager needs.
type API interface {
	GetSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error)
	ListSubscriptions(ctx context.Context, organizationID string, filter client.SubscriptionFilter) iter.Seq2[*webhooksv1.Subscription, error]
	ListFailedDeliveries(ctx context.Context, organizationID string, filter client.FailureFilter) iter.Seq2[*webhooksv1.FailedDelivery, error]
	GetServerTime() time.Time

	CreateSubscription(ctx context.Context, organizationID string, settings webhook.Settings) (client.VersionedSubscription, error)
	UpdateSubscription(ctx context.Context, currentSubscription client.VersionedSubscription, desiredSettings webhook.Settings) (client.VersionedSubscription, error)
	VerifySubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error)
	DisableSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error)
	ResumeSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error)
	DeleteSubscription(ctx context.Context, ref webhook.Ref) error
}

// Options are the provider's settings that a Manager uses.
type Options struct {
	OrganizationIDs []string
	IgnoredEventIDs webhook.EventIDs
	DrainTime       time.Duration
	// LogWarning, if set, reports a problem while an operation is still retrying.
	LogWarning func(ctx context.Context, message string, fields ...map[string]any)
}

// Manager performs the subscription operations of one Terraform run. It is safe for concurrent use.
type Manager struct {
	api         API
	listCache   *listcache.Reader
	run         *Run
	options     Options
	deletionLog deletionLog
	drainClock  drainClock
	receivers   *receivers
	// deniedOrganizations is the set of Organization IDs for which the API has denied a list request.
	deniedOrganizations sync.Map
}

// New returns a Manager that records its writes in run. It sends no request.
func New(api API, listCache *listcache.Reader, run *Run, options Options) *Manager {
	options.OrganizationIDs = webhook.FilterValidIDs(options.OrganizationIDs)
	return &Manager{
		api:       api,
		listCache: listCache,
		run:       run,
		options:   options,
		receivers: newReceivers(),
	}
}

// Result is the outcome of a create or an update. Its fields are valid even if the operation returns an error.
type Result struct {
	// Subscription is nil if the operation neither created nor read a subscription.
	Subscription *webhooksv1.Subscription
	// HeldSubscription is the subscription as read before the update, if its status was holding events, and otherwise nil.
	HeldSubscription *webhooksv1.Subscription
	Warnings         []diagnostic.Warning
}

// cleanupTimeout bounds requests for rollbacks, error details and warnings.
const cleanupTimeout = 30 * time.Second

// newCleanupContext returns a context for cleanup requests that outlives the cancellation of ctx.
func newCleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}
