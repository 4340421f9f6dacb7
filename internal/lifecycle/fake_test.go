package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"uuid"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	organizationID    = "o"
	failedEventID     = "eeeeeeee-0000-4000-8000-000000000001"
	latency           = 50 * time.Millisecond
	receiverURL       = "https://hooks.example.com/secret-path"
	secondReceiverURL = "https://new.example.com/secret-path"
)

func newPushSettings(address string) webhook.Settings {
	return webhook.Settings{URL: address, EventTypes: []string{"a.b.v1"}, Enabled: true}
}

func newPullSettings() webhook.Settings {
	return webhook.Settings{ServiceAccount: "a@b.gserviceaccount.com", EventTypes: []string{"a.b.v1"}, Enabled: true}
}

// newProblemError returns the client's error for a problem response.
func newProblemError(status int, jsonMembers string) error {
	api := client.New(client.Config{Endpoint: "http://127.0.0.1:1", Credentials: credentials.NewStaticSource("token"), Transport: stubTransport{status, jsonMembers}})
	_, err := api.GetDeliveryIdentity(context.Background())
	return err
}

type stubTransport struct {
	status      int
	jsonMembers string
}

func (c stubTransport) RoundTrip(*http.Request) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/problem+json"}}
	return &http.Response{StatusCode: c.status, Header: header, Body: io.NopCloser(strings.NewReader("{" + c.jsonMembers + "}"))}, nil
}

func newChallengeError(reason string, receiverStatus int) error {
	return newProblemError(http.StatusUnprocessableEntity,
		fmt.Sprintf(`"type": "verification-failed", "reason": %q, "receiver_status": %d, "detail": "POST to hooks.example.com failed"`, reason, receiverStatus))
}

// fakeAPI is an in-memory API that uses the synctest clock.
type fakeAPI struct {
	mu   sync.Mutex
	rows []*webhooksv1.Subscription
	// callNames records the name of each API call, in order.
	callNames []string
	// errorsByCall maps a call name to a function that returns the error to inject.
	errorsByCall map[string]func() error
	// getChallengeError returns the verification error for address, or nil if verification succeeds.
	getChallengeError func(address string) error
	getFailureCount   func() int
	// defersVerification makes a patch store a new address immediately, with the status pending_verification.
	defersVerification bool
}

// runWithFakeAPI runs a test against a new fakeAPI.
func runWithFakeAPI(t *testing.T, runTest func(t *testing.T, f *fakeAPI, m *Manager)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fakeAPI{
			errorsByCall:      map[string]func() error{},
			getChallengeError: func(string) error { return nil },
			getFailureCount:   func() int { return 0 },
		}
		defer time.Sleep(time.Hour) // A listing may outlive its caller.
		runTest(t, f, New(f, listcache.New(f, nil), &Run{}, Options{}))
	})
}

func (f *fakeAPI) ListSubscriptionPages(ctx context.Context, id string) iter.Seq2[[]webhooksv1.Subscription, error] {
	return toSinglePage(f.ListSubscriptions(ctx, id, client.SubscriptionFilter{}))
}

func (f *fakeAPI) ListFailurePages(ctx context.Context, id string) iter.Seq2[[]webhooksv1.FailedDelivery, error] {
	return toSinglePage(f.ListFailedDeliveries(ctx, id, client.FailureFilter{}))
}

func toSinglePage[Row any](rows iter.Seq2[*Row, error]) iter.Seq2[[]Row, error] {
	return func(yield func([]Row, error) bool) {
		allRows, err := client.CollectAll(rows)
		page := make([]Row, len(allRows))
		for i, row := range allRows {
			page[i] = *row
		}
		yield(page, err)
	}
}

func (*fakeAPI) GetWriteCount() uint64          { return 0 }
func (*fakeAPI) IsThrottled() bool              { return false }
func (*fakeAPI) RunConcurrently(int, func(int)) {}

func newOperationContext(t *testing.T) context.Context {
	ctx, cancel := transport.WithTimeout(t.Context(), transport.DefaultTimeout)
	t.Cleanup(cancel)
	return ctx
}

func newPersistentFault(err error) func() error { return func() error { return err } }

func newTransientFault(d time.Duration, err error) func() error {
	endTime := time.Now().Add(d)
	return func() error {
		if time.Now().Before(endTime) {
			return err
		}
		return nil
	}
}

// assertError requires the user-facing message of err to contain expectedTexts, and to omit the secret in receiverURL.
func assertError(t *testing.T, err error, expectedTexts ...string) {
	t.Helper()
	if (err == nil) != (len(expectedTexts) == 0) {
		t.Fatalf("got the error %v, expected an error that contains %q", err, expectedTexts)
	}
	for _, expectedText := range expectedTexts {
		if detail := diagnostic.Explain(err)[0].Detail; !strings.Contains(detail, expectedText) || strings.Contains(detail, "secret-path") {
			t.Fatalf("expected %q and no URL path in:\n%s", expectedText, detail)
		}
	}
}

func (f *fakeAPI) seedSubscription(settings webhook.Settings, status webhooksv1.Status) webhook.Ref {
	f.mu.Lock()
	defer f.mu.Unlock()
	row := &webhooksv1.Subscription{ID: uuid.New().String(), OrganizationID: organizationID, Kind: settings.GetKind(), Status: status, UpdatedAt: time.Now()}
	setSettings(row, settings)
	f.rows = append(f.rows, row)
	return webhook.NewRef(row)
}

func setSettings(row *webhooksv1.Subscription, s webhook.Settings) {
	row.URL, row.Audience, row.ServiceAccount, row.EventTypes = s.URL, s.Audience, s.ServiceAccount, s.EventTypes
}

func (f *fakeAPI) listWrites() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	isRead := func(callName string) bool { return slices.Contains([]string{"get", "list", "failures"}, callName) }
	return strings.Join(slices.DeleteFunc(slices.Clone(f.callNames), isRead), " ")
}

func (f *fakeAPI) beginCall(ctx context.Context, callName string) error {
	if err := transport.Sleep(ctx, latency); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.callNames = append(f.callNames, callName)
	if getError := f.errorsByCall[callName]; getError != nil {
		return getError()
	}
	return nil
}

func (f *fakeAPI) updateRow(ctx context.Context, callName string, ref webhook.Ref, mutateRow func(*webhooksv1.Subscription) error) (client.VersionedSubscription, error) {
	if err := f.beginCall(ctx, callName); err != nil {
		return client.VersionedSubscription{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.rows, func(row *webhooksv1.Subscription) bool { return row.ID == ref.ID })
	if i < 0 {
		return client.VersionedSubscription{}, client.ErrSubscriptionDeleted
	}
	row := f.rows[i]
	if err := mutateRow(row); err != nil {
		return client.VersionedSubscription{}, err
	}
	return client.VersionedSubscription{Subscription: new(*row)}, nil
}

func (f *fakeAPI) GetSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error) {
	return f.updateRow(ctx, "get", ref, func(*webhooksv1.Subscription) error { return nil })
}

func (f *fakeAPI) ListSubscriptions(ctx context.Context, _ string, _ client.SubscriptionFilter) iter.Seq2[*webhooksv1.Subscription, error] {
	return func(yield func(*webhooksv1.Subscription, error) bool) {
		if err := f.beginCall(ctx, "list"); err != nil {
			yield(nil, err)
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, row := range f.rows {
			yield(new(*row), nil)
		}
	}
}

func (f *fakeAPI) ListFailedDeliveries(ctx context.Context, _ string, _ client.FailureFilter) iter.Seq2[*webhooksv1.FailedDelivery, error] {
	return func(yield func(*webhooksv1.FailedDelivery, error) bool) {
		if err := f.beginCall(ctx, "failures"); err != nil {
			yield(nil, err)
			return
		}
		f.mu.Lock()
		rows := slices.Clone(f.rows)
		f.mu.Unlock()
		for i := range f.getFailureCount() {
			for _, row := range rows {
				if !yield(&webhooksv1.FailedDelivery{ID: fmt.Sprint(row.ID, i), SubscriptionID: row.ID, EventID: failedEventID}, nil) {
					return
				}
			}
		}
	}
}

func (*fakeAPI) GetServerTime() time.Time { return time.Now() }

func (f *fakeAPI) CreateSubscription(ctx context.Context, _ string, settings webhook.Settings) (client.VersionedSubscription, error) {
	status := settings.GetDesiredStatus()
	if settings.Enabled && settings.GetKind() == webhooksv1.KindPush {
		status = webhooksv1.StatusPendingVerification
	}
	if err := f.beginCall(ctx, "create"); err != nil {
		return client.VersionedSubscription{}, err
	}
	ref := f.seedSubscription(settings, status)
	createdSubscription, _ := f.GetSubscription(context.WithoutCancel(ctx), ref)
	switch err := f.beginCall(context.WithoutCancel(ctx), "response"); {
	case errors.Is(err, client.ErrInvalidResponse):
		return createdSubscription, err
	case err != nil:
		return client.VersionedSubscription{}, &client.UnknownOutcomeError{Cause: err}
	}
	return createdSubscription, nil
}

func (f *fakeAPI) UpdateSubscription(ctx context.Context, currentSubscription client.VersionedSubscription, desiredSettings webhook.Settings) (client.VersionedSubscription, error) {
	return f.updateRow(ctx, "patch", webhook.NewRef(currentSubscription.Subscription), func(row *webhooksv1.Subscription) error {
		switch {
		case row.URL == desiredSettings.URL || row.Status != webhooksv1.StatusActive && !f.defersVerification:
		case f.defersVerification:
			row.Status = webhooksv1.StatusPendingVerification
		case f.getChallengeError(desiredSettings.URL) != nil:
			return f.getChallengeError(desiredSettings.URL)
		}
		setSettings(row, desiredSettings)
		return nil
	})
}

func (f *fakeAPI) activateRow(row *webhooksv1.Subscription) error {
	err := f.getChallengeError(row.URL)
	if err == nil {
		row.Status, row.VerifiedAt = webhooksv1.StatusActive, time.Now()
	}
	return err
}

func (f *fakeAPI) VerifySubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error) {
	return f.updateRow(ctx, "verify", ref, func(row *webhooksv1.Subscription) error {
		if row.Status == webhooksv1.StatusPaused || row.Status == webhooksv1.StatusDisabled {
			return newProblemError(http.StatusConflict, `"type": "wrong-status"`)
		}
		return f.activateRow(row)
	})
}

func (f *fakeAPI) ResumeSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error) {
	return f.updateRow(ctx, "resume", ref, f.activateRow)
}

func (f *fakeAPI) DisableSubscription(ctx context.Context, ref webhook.Ref) (client.VersionedSubscription, error) {
	return f.updateRow(ctx, "disable", ref, func(row *webhooksv1.Subscription) error {
		row.Status = webhooksv1.StatusDisabled
		return nil
	})
}

func (f *fakeAPI) DeleteSubscription(ctx context.Context, ref webhook.Ref) error {
	_, err := f.updateRow(ctx, "delete", ref, func(row *webhooksv1.Subscription) error {
		f.rows = slices.DeleteFunc(f.rows, func(otherRow *webhooksv1.Subscription) bool { return otherRow == row })
		return nil
	})
	return err
}
