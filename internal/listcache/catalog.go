package listcache

import (
	"context"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/memo"
)

const catalogTimeout = 30 * time.Second

type eventTypesByName = map[string]webhooksv1.EventType

// Catalog caches the live event types for a run. It also caches an error, so a catalog outage costs one timeout.
type Catalog struct {
	readEventTypes func(context.Context) (eventTypesByName, error)
	cache          memo.Cache[eventTypesByName]
}

// NewCatalog returns a Catalog that calls readEventTypes at most once. It sends no request.
func NewCatalog(readEventTypes func(context.Context) (map[string]webhooksv1.EventType, error)) *Catalog {
	return &Catalog{readEventTypes: readEventTypes}
}

// PrefetchEventTypes starts loading the event types in the background, concurrently with other requests.
func (c *Catalog) PrefetchEventTypes(ctx context.Context) { c.startLoad(ctx) }

// GetEventTypes returns the event types by name. The caller must not modify them.
func (c *Catalog) GetEventTypes(ctx context.Context) (map[string]webhooksv1.EventType, error) {
	return c.startLoad(ctx).WaitForResult(ctx)
}

func (c *Catalog) startLoad(ctx context.Context) *memo.Future[eventTypesByName] {
	return c.cache.GetOrStartLoad(ctx, func(memo.Result[eventTypesByName]) bool { return true }, func(ctx context.Context, publishEventTypes func(eventTypesByName)) error {
		ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
		defer cancel()
		eventTypes, err := c.readEventTypes(ctx)
		publishEventTypes(eventTypes)
		return err
	})
}
