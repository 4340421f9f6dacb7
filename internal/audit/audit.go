// Package audit compares webhook subscriptions with their underlying Pub/Sub subscriptions.
package audit

import (
	"context"
	"errors"
	"reflect"

	"cloud.google.com/go/pubsub/v2"
	"golang.org/x/sync/errgroup"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	maxConcurrentSubscriptions = 32
	// anyProject is a placeholder for the project ID that pubsub.NewClient requires. Every request uses a full resource name.
	anyProject = "-"
)

// Subject identifies one field of one Pub/Sub subscription.
type Subject struct {
	SubscriptionID, SubscriptionName, Field string
}

// Finding is a Pub/Sub field whose actual value differs from the expected value.
type Finding struct {
	Subject
	Expected, Actual string
}

// Unchecked is a field that the audit couldn't check.
type Unchecked struct {
	Subject
	Reason string
}

// Report holds the audit's results, in the order of the input subscriptions.
type Report struct {
	Findings  []Finding
	Unchecked []Unchecked
}

// IsInSync reports whether r has no findings and no unchecked fields.
func (r Report) IsInSync() bool { return len(r.Findings) == 0 && len(r.Unchecked) == 0 }

// CheckSubscriptions audits subscriptions. It uses Google's application default credentials,
// or the emulator that PUBSUB_EMULATOR_HOST names.
func CheckSubscriptions(ctx context.Context, api *client.Client, subscriptions []*webhooksv1.Subscription) (Report, error) {
	if len(subscriptions) == 0 {
		return Report{}, nil
	}
	signingAccount, err := fetchSigningAccount(ctx, api)
	if err != nil {
		return Report{}, err
	}
	pubSubClient, err := pubsub.NewClient(ctx, anyProject)
	if err != nil {
		return Report{}, newCredentialsError(err)
	}
	defer pubSubClient.Close()

	a := auditor{api: api, reader: reader{adminClient: pubSubClient.SubscriptionAdminClient, retrier: sharedRetrier}, signingAccount: signingAccount}
	a.deadLetters = &deadLetterChecker{reader: a.reader}
	reports := make([]Report, len(subscriptions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentSubscriptions)
	for i, subscription := range subscriptions {
		group.Go(func() (err error) {
			reports[i], err = a.auditSubscription(ctx, subscription)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	var mergedReport Report
	for _, report := range reports {
		mergedReport.Findings = append(mergedReport.Findings, report.Findings...)
		mergedReport.Unchecked = append(mergedReport.Unchecked, report.Unchecked...)
	}
	return mergedReport, nil
}

// fetchSigningAccount returns the delivery service account, or "" if the API doesn't implement the
// optional delivery identity operation.
func fetchSigningAccount(ctx context.Context, api *client.Client) (string, error) {
	identity, err := api.GetDeliveryIdentity(ctx)
	if client.IsUnsupportedOperation(err) {
		return "", nil
	}
	return webhook.NormalizeIdentifier(identity.ServiceAccount), err
}

type auditor struct {
	api            *client.Client
	reader         reader
	deadLetters    *deadLetterChecker
	signingAccount string
}

// auditSubscription compares row with Pub/Sub. If there are findings, it rereads row and compares again, since a
// pause, a completed drain or an edit may have occurred between the API read and the Pub/Sub read.
func (a auditor) auditSubscription(ctx context.Context, row *webhooksv1.Subscription) (Report, error) {
	report, err := a.compareSubscription(ctx, row)
	if err != nil || len(report.Findings) == 0 {
		return report, err
	}
	currentSubscription, err := a.api.GetSubscription(ctx, webhook.NewRef(row))
	switch {
	case errors.Is(err, client.ErrSubscriptionDeleted):
		return Report{}, nil
	case errors.As(err, new(*client.UnreadableError)):
		return report, nil
	case err != nil || reflect.DeepEqual(currentSubscription.Subscription, row):
		return report, err
	}
	return a.compareSubscription(ctx, currentSubscription.Subscription)
}

func (a auditor) compareSubscription(ctx context.Context, row *webhooksv1.Subscription) (Report, error) {
	var report Report
	// An unknown kind affects only the destination fields, which the comparison reports as unchecked.
	if unreadableErr, ok := errors.AsType[*client.UnreadableError](client.GetUnreadableError(row)); ok && unreadableErr.UnknownValue == "" {
		comparison{report: &report, row: row, name: row.SubscriptionName}.reportUncheckedField("exists", unreadableErr.Error())
		return report, nil
	}
	names := webhook.ListPubSubNames(row)
	requiredCount := len(names)
	if row.DrainingSubscriptionNames == nil {
		// The API doesn't report which replaced Pub/Sub subscriptions are draining, so compare every
		// replaced subscription that exists.
		names = append(names, webhook.ParseReplacedNames(row)...)
	}
	for i, name := range names {
		actual, err := a.reader.readState(ctx, name)
		if err != nil {
			return Report{}, err
		}
		if actual.isMissing && i >= requiredCount {
			continue
		}
		c := comparison{report: &report, row: row, name: name, isDraining: i > 0, signingAccount: a.signingAccount}
		if c.deadLetterUncheckedReason, err = a.deadLetters.checkPublisher(ctx, actual.subscription.GetDeadLetterPolicy().GetDeadLetterTopic()); err != nil {
			return Report{}, err
		}
		c.compareAllFields(actual)
	}
	return report, nil
}
