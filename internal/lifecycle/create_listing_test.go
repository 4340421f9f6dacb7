package lifecycle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"uuid"

	"golang.org/x/sync/errgroup"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// slowListAPI simulates an Organization with 3,000 pull subscriptions, in 60 pages with a total latency of 12 seconds.
type slowListAPI struct{ listRequestCount atomic.Int64 }

func (a *slowListAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	const pageCount, pageSize = 60, 50
	time.Sleep(200 * time.Millisecond)
	newRow := func() webhooksv1.Subscription {
		return webhooksv1.Subscription{ID: uuid.New().String(), Kind: "pull", Status: "active", ServiceAccount: "other@b.gserviceaccount.com", SubscriptionName: "n", EventTypes: []string{"a.b.v1"}}
	}
	response := httptest.NewRecorder()
	if req.Method == http.MethodPost {
		createdSubscription := newRow()
		if err := json.NewDecoder(req.Body).Decode(&createdSubscription); err != nil {
			return nil, err
		}
		err := json.NewEncoder(response).Encode(createdSubscription)
		return response.Result(), err
	}
	a.listRequestCount.Add(1)
	var page webhooksv1.SubscriptionPage
	for range pageSize {
		page.Items = append(page.Items, newRow())
	}
	if pageIndex, _ := strconv.Atoi(req.URL.Query().Get("cursor")); pageIndex+1 < pageCount {
		page.NextCursor = strconv.Itoa(pageIndex + 1)
	}
	err := json.NewEncoder(response).Encode(page)
	return response.Result(), err
}

func TestCreate_SharesOneSlowListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowListAPI{}
		api := client.New(client.Config{Endpoint: "http://127.0.0.1:1", Credentials: credentials.NewStaticSource("token"), Transport: server})
		manager := New(api, listcache.New(api, nil), &Run{}, Options{})
		var workers errgroup.Group
		workers.SetLimit(10)
		for i := range 40 {
			workers.Go(func() error {
				desiredSettings := webhook.Settings{ServiceAccount: fmt.Sprintf("reader-%d@b.gserviceaccount.com", i), EventTypes: []string{"a.b.v1"}, Enabled: true}
				_, err := manager.CreateSubscription(t.Context(), Creation{OrganizationID: "o", DesiredSettings: desiredSettings})
				return err
			})
		}
		if err := workers.Wait(); err != nil || server.listRequestCount.Load() != 60 {
			t.Errorf("got %v after %d list requests, expected 60", err, server.listRequestCount.Load())
		}
	})
}
