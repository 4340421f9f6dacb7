package rest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const (
	defaultLimit = 50
	maxLimit     = 200
)

// query parses the query parameters of a list request, and stores the first error in err.
type query struct {
	listName string
	values   url.Values
	err      error
}

func newQuery(r *Request, listName string) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = problem.NewInvalidRequest(http.StatusBadRequest, "the query can't be read: %v", err)
	}
	return &query{listName: listName, values: values, err: err}
}

// parseParameter returns the zero value for a parameter that is absent.
func (q *query) parseParameter[T any](name string, parseValue func(string) (T, error)) (value T) {
	if !q.values.Has(name) || q.err != nil {
		return value
	}
	value, err := parseValue(strings.TrimSpace(q.values.Get(name)))
	if err != nil {
		q.err = problem.NewInvalidRequest(http.StatusBadRequest, "query parameter %s: %v", name, err)
	}
	return value
}

// buildPageResponse returns the page from listPage as a response, or q.err if a query parameter is invalid.
func (q *query) buildPageResponse[T any](listPage func(access.PageRequest) access.Page[T]) (Response, error) {
	request := access.PageRequest{AfterPosition: q.parseParameter(webhooksv1.ListSubscriptionsParameterCursor, q.parseCursor), Limit: q.parseParameter(webhooksv1.ListSubscriptionsParameterLimit, parseLimit)}
	if q.err != nil {
		return Response{}, q.err
	}
	if request.Limit == 0 {
		request.Limit = defaultLimit
	}
	page := listPage(request)
	body := map[string]any{webhooksv1.SubscriptionPageFieldItems: page.Items}
	if page.NextPosition != 0 {
		body[webhooksv1.SubscriptionPageFieldNextCursor] = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s:%d", q.listName, page.NextPosition))
	}
	return NewOKResponse(body)
}

func (q *query) parseCursor(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	decodedCursor, err := base64.RawURLEncoding.DecodeString(text)
	digits, hasListPrefix := strings.CutPrefix(string(decodedCursor), q.listName+":")
	position, parseErr := strconv.ParseUint(digits, 10, 62)
	if err != nil || !hasListPrefix || parseErr != nil {
		return 0, errors.New("it isn't a next_cursor of this list")
	}
	return int64(position), nil
}

func parseLimit(text string) (int, error) {
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, fmt.Errorf("it must be a number from 1 to %d", maxLimit)
	}
	return limit, nil
}

func parseEnum[T interface {
	~string
	Valid() bool
}](text string) (T, error) {
	value := T(webhook.NormalizeIdentifier(text))
	if !value.Valid() {
		return "", fmt.Errorf("%.100q isn't an allowed value", text)
	}
	return value, nil
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return t, errors.New("write it like 2027-01-02T15:04:05Z, and the + of an offset as %2B")
	}
	return t, nil
}

func parseBool(text string) (*bool, error) {
	value, err := strconv.ParseBool(webhook.NormalizeIdentifier(text))
	if err != nil {
		return nil, errors.New("it must be true or false")
	}
	return &value, nil
}
