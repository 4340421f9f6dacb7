package lifecycle

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
)

func newCustomerIDs(idCount int) []string {
	var ids []string
	for i := range idCount {
		ids = append(ids, fmt.Sprintf("cccccccc-0000-4000-8000-%012d", i))
	}
	return ids
}

func newAccessDeniedError(id string) error {
	return &client.OrganizationError{OrganizationID: id, Status: 404}
}

// accessAPI lists only the Organizations in readableIDs.
type accessAPI struct {
	listcache.API
	readableIDs  []string
	requestCount atomic.Int64
}

func (a *accessAPI) ListSubscriptionPages(_ context.Context, id string) iter.Seq2[[]webhooksv1.Subscription, error] {
	return func(yield func([]webhooksv1.Subscription, error) bool) {
		a.requestCount.Add(1)
		if time.Sleep(latency); !slices.Contains(a.readableIDs, id) {
			yield(nil, newAccessDeniedError(id))
		}
	}
}

// newManagerWithAccess returns a Manager whose credentials can read only readableIDs, and its request count.
func newManagerWithAccess(organizationIDs, readableIDs []string) (*Manager, *atomic.Int64) {
	api := &accessAPI{readableIDs: readableIDs}
	return New(nil, listcache.New(api, nil), &Run{}, Options{OrganizationIDs: organizationIDs}), &api.requestCount
}

func TestConfirmAccessRevoked_RequiresAnotherReadableOrganization(t *testing.T) {
	ids := newCustomerIDs(100)
	for name, test := range map[string]struct {
		providerIDs, blockIDs, readableIDs []string
		expectedTexts                      []string
	}{
		"one of the provider's is readable": {ids, nil, ids[99:], nil},
		"one of the block's is readable":    {nil, ids, ids[99:], nil},
		"upper-case ID and an invalid ID":   {[]string{"acme", strings.ToUpper(ids[1])}, nil, ids[1:], nil},
		"none is readable":                  {ids[:5], nil, ids[5:], []string{"credentials may be wrong", "404", "add an Organization that you can read"}},
		"no organization_ids":               {nil, nil, ids[1:], []string{"set the provider's organization_ids"}},
		"the block has only the denied ID":  {nil, ids[:1], ids[1:], []string{"set the provider's organization_ids"}},
		"the second list succeeds":          {ids, nil, ids, []string{"404"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, _ := newManagerWithAccess(test.providerIDs, test.readableIDs)
				assertError(t, m.ConfirmAccessRevoked(t.Context(), ids[0], newAccessDeniedError(ids[0]), test.blockIDs...), test.expectedTexts...)
				time.Sleep(time.Minute) // The synctest bubble must outlive the list requests of cancelled probes.
			})
		})
	}
}

func TestConfirmAccessRevoked_RequestsGrowLinearlyWithUnauthorizedToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const customerCount = 1000
		ids := newCustomerIDs(customerCount)
		m, requestCount := newManagerWithAccess(ids, nil)
		startTime := time.Now()
		errorCount := runWithTenWorkers(customerCount, func(i int) error { return m.ConfirmAccessRevoked(t.Context(), ids[i], newAccessDeniedError(ids[i])) })
		if elapsed := time.Since(startTime); errorCount != customerCount || requestCount.Load() > 3*customerCount || elapsed > 15*time.Second {
			t.Fatalf("%d errors, after %d requests and %s", errorCount, requestCount.Load(), elapsed)
		}
	})
}
