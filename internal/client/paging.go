package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	pageSize = 200
	// maxPages and maxEmptyPages terminate a listing whose cursor never repeats.
	maxPages      = 10_000
	maxEmptyPages = 1_000
	// maxInMemoryItems bounds the lists that callers store in memory. It is twice Pub/Sub's limit on subscriptions per topic.
	maxInMemoryItems = 20_000
)

// All list operations use the same pagination parameters and fields as ListSubscriptions.
const (
	limitParameter  = webhooksv1.ListSubscriptionsParameterLimit
	cursorParameter = webhooksv1.ListSubscriptionsParameterCursor
	itemsField      = webhooksv1.SubscriptionPageFieldItems
	cursorField     = webhooksv1.SubscriptionPageFieldNextCursor
)

// listRequest describes the request of one paginated operation.
type listRequest struct {
	webhooksv1.Request
	// organizationID is empty if the operation isn't scoped to an Organization.
	organizationID string
	query          url.Values
	maxItems       int
}

// iteratePages yields the items of listReq one page at a time, each converted by decodeRow. Pagination ends when the
// cursor is empty, regardless of the item count: a short or empty page may have a next page.
func (c *Client) iteratePages[Row, T any](ctx context.Context, listReq listRequest, decodeRow func(*Row) (T, error)) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		query := url.Values{limitParameter: {strconv.Itoa(pageSize)}}
		maps.Copy(query, listReq.query)
		limits := listLimits{maxItems: listReq.maxItems, seenCursors: map[[sha256.Size]byte]bool{}}
		for {
			page, err := c.fetchPage(ctx, listReq, query)
			var items []T
			if err == nil {
				items, err = decodeItems(page.items, &limits, decodeRow)
				err = annotateWithOperation(err, listReq.Operation)
			}
			if err == nil {
				err = limits.addPage(page.nextCursor, len(items))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(items, nil) || page.nextCursor == "" {
				return
			}
			query.Set(cursorParameter, page.nextCursor)
		}
	}
}

// rawPage is a page whose items aren't decoded yet. items is a JSON array or null.
type rawPage struct {
	items      json.RawMessage
	nextCursor string
}

func (c *Client) fetchPage(ctx context.Context, listReq listRequest, query url.Values) (rawPage, error) {
	var members map[string]json.RawMessage
	err := c.sendAndDecode(ctx, request{Request: listReq.Request, targetRef: webhook.Ref{OrganizationID: listReq.organizationID}, query: query}, &members)
	if listReq.organizationID != "" && isDenial(err) {
		err = c.classifyListDenial(ctx, listReq, err)
	}
	if err != nil {
		return rawPage{}, err
	}
	page, err := parsePage(members, query.Has(cursorParameter))
	return page, annotateWithOperation(err, listReq.Operation)
}

func parsePage(members map[string]json.RawMessage, hasEarlierPage bool) (rawPage, error) {
	page := rawPage{items: members[itemsField]}
	// Some servers encode an empty list as null, but a response without the items member is invalid.
	if !bytes.HasPrefix(page.items, []byte("[")) && string(page.items) != "null" {
		return rawPage{}, &UnreadableError{Field: itemsField}
	}
	if cursor, isPresent := members[cursorField]; isPresent {
		return page, requireField(cursorField, json.Unmarshal(cursor, &page.nextCursor) == nil)
	}
	if hasEarlierPage {
		return page, nil // An earlier page had next_cursor, so its absence marks the last page.
	}
	// An unknown member may be the cursor under another name, and ignoring that member would truncate the list. A
	// numeric member, such as a total, can't be a cursor: Moonitoring doesn't use offset pagination.
	for _, name := range slices.Sorted(maps.Keys(members)) {
		isNumberOrNull := json.Unmarshal(members[name], new(float64)) == nil
		if name != itemsField && !isNumberOrNull && !slices.Contains([]string{"false", `""`}, string(members[name])) {
			return rawPage{}, fmt.Errorf("%w, and it has the unknown member %.*q, so the list may be incomplete",
				&UnreadableError{Field: cursorField}, maxReasonRunes, transport.SanitizeText(name))
		}
	}
	return page, nil
}

// decodeItems decodes one row at a time, so that the item limit applies before a large page is in memory.
func decodeItems[Row, T any](jsonArray json.RawMessage, limits *listLimits, decodeRow func(*Row) (T, error)) ([]T, error) {
	decoder := json.NewDecoder(bytes.NewReader(jsonArray))
	_, _ = decoder.Token() // parsePage has verified that the first token is "[" or null.
	var items []T
	for decoder.More() {
		if err := limits.addItem(); err != nil {
			return nil, err
		}
		var row Row
		if err := decoder.Decode(&row); err != nil {
			return nil, &UnreadableError{Field: itemsField}
		}
		item, err := decodeRow(&row)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// filterItems yields the items for which isMatch returns true. The request contains the same filter, but its query
// parameters are assumed. If the server ignored one, a redelivery would include unselected events.
func filterItems[T any](pages iter.Seq2[[]T, error], isMatch func(*T) bool) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for items, err := range pages {
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range items {
				if isMatch(&items[i]) && !yield(&items[i], nil) {
					return
				}
			}
		}
	}
}

// CollectFirst collects at most limit items from the iterator, and reports whether more items remain.
func CollectFirst[T any](items iter.Seq2[T, error], limit int) (firstItems []T, hasMore bool, err error) {
	for item, err := range items {
		if err != nil {
			return nil, false, err
		}
		if len(firstItems) == limit {
			return firstItems, true, nil
		}
		firstItems = append(firstItems, item)
	}
	return firstItems, false, nil
}

// CollectAll collects the iterator's items into a slice, or returns the first error.
func CollectAll[T any](items iter.Seq2[T, error]) ([]T, error) {
	allItems, _, err := CollectFirst(items, math.MaxInt)
	return allItems, err
}

// listLimits counts the items and pages of one listing.
type listLimits struct {
	maxItems, itemCount, emptyPageCount int
	seenCursors                         map[[sha256.Size]byte]bool
}

func (l *listLimits) addItem() error {
	if l.itemCount++; l.itemCount > l.maxItems {
		return fmt.Errorf("%w: it exceeds the limit of %d items", ErrUnboundedList, l.maxItems)
	}
	return nil
}

func (l *listLimits) addPage(nextCursor string, itemCount int) error {
	if nextCursor == "" {
		return nil
	}
	l.emptyPageCount++
	if itemCount > 0 {
		l.emptyPageCount = 0
	}
	digest := sha256.Sum256([]byte(nextCursor))
	switch {
	case l.seenCursors[digest]:
		return fmt.Errorf("%w: the API gave the same cursor twice", ErrUnboundedList)
	case l.emptyPageCount >= maxEmptyPages:
		return fmt.Errorf("%w: the cursor continues after %d consecutive empty pages", ErrUnboundedList, maxEmptyPages)
	case len(l.seenCursors)+1 >= maxPages:
		return fmt.Errorf("%w: it exceeds the limit of %d pages", ErrUnboundedList, maxPages)
	}
	l.seenCursors[digest] = true
	return nil
}

// buildQuery converts parameters to url.Values, omitting empty values.
func buildQuery(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}
