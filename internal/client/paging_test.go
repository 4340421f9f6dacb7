package client_test

import (
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
)

// The test measures allocated bytes instead of CPU time, which varies with machine load.
func TestPaging_DecodesNestedMembersInLinearTime(t *testing.T) {
	measureListAllocation := func(t *testing.T, depth int) (allocatedBytes uint64, err error) {
		nestedJSON := strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
		api := newClientWithHandler(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"next_cursor": null, "unused": `+nestedJSON+`, "items": [{"id": `+nestedJSON+`, "created_by": `+nestedJSON+`, "unused": `+nestedJSON+`}]}`)
		})
		var statsBefore, statsAfter runtime.MemStats
		runtime.ReadMemStats(&statsBefore)
		_, err = client.CollectAll(api.ListSubscriptions(t.Context(), subscriptionRef.OrganizationID, client.SubscriptionFilter{}))
		runtime.ReadMemStats(&statsAfter)
		return statsAfter.TotalAlloc - statsBefore.TotalAlloc, err
	}
	synctest.Test(t, func(t *testing.T) {
		shallowBytes, shallowErr := measureListAllocation(t, 500)
		deepBytes, deepErr := measureListAllocation(t, 4000)
		if err := errors.Join(shallowErr, deepErr); err != nil || deepBytes > 16*shallowBytes {
			t.Errorf("depth 4000 allocated %d bytes and depth 500 allocated %d: %v", deepBytes, shallowBytes, err)
		}
		if _, err := measureListAllocation(t, 100_000); !errors.Is(err, client.ErrInvalidResponse) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPaging_RejectsMalformedPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			changes       jsonObject
			expectedField string
		}{
			{jsonObject{"items": omittedField{}, "data": []any{pushRow}}, "items"},
			{jsonObject{"items": ""}, "items"},
			{jsonObject{"items": jsonObject{}}, "items"},
			{jsonObject{"items": []any{7}}, "items"},
			{jsonObject{"next_cursor": 7}, "next_cursor"},
			{jsonObject{"nextCursor": "c"}, "next_cursor"},
			{jsonObject{"cursor": "c"}, "next_cursor"},
			{jsonObject{"has_more": true}, "next_cursor"},
			{jsonObject{"page": jsonObject{"next": "c"}}, "next_cursor"},
			{jsonObject{"continuation": "c"}, "next_cursor"},
			{jsonObject{"has_more": false, "continuation": nil, "total": 1}, ""},
			{jsonObject{"next_cursor": nil, "has_more": false, "cursor": nil, "total": 1, "page": jsonObject{"next": "", "limit": 200}}, ""},
		} {
			c := newClientWithResponse(http.StatusOK, withChanges(newPage(pushRow), test.changes))
			subscriptions, err := client.CollectAll(c.ListSubscriptions(t.Context(), subscriptionRef.OrganizationID, client.SubscriptionFilter{}))
			unreadableErr, isUnreadable := errors.AsType[*client.UnreadableError](err)
			if test.expectedField == "" && len(subscriptions) != 1 || test.expectedField != "" && (!isUnreadable || unreadableErr.Field != test.expectedField) {
				t.Errorf("%v: got %d items and %v, expected the field %q", test.changes, len(subscriptions), err, test.expectedField)
			}
		}
	})
}
