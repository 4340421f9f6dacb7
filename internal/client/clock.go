package client

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// MaxClockError is the maximum difference between GetServerTime and the API's clock. The Date header has one-second resolution.
const MaxClockError = 2 * time.Second

// apiClock tracks the server's time from the Date header, so that local clock skew affects no age or deadline.
type apiClock struct {
	// offset is the server's time minus the local time. It is nil until the first API response.
	offset atomic.Pointer[time.Duration]
}

func (c *apiClock) recordDateHeader(header http.Header) {
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		c.offset.CompareAndSwap(nil, new(time.Duration))
		return
	}
	offset := time.Until(date.Add(time.Second / 2))
	// If the offset is within the Date header's resolution, the local clock is more precise.
	if offset.Abs() < MaxClockError/2 {
		offset = 0
	}
	c.offset.Store(&offset)
}

// GetServerTime returns the current server time, estimated from the latest Date header.
func (c *Client) GetServerTime() time.Time {
	if offset := c.clock.offset.Load(); offset != nil {
		return time.Now().Add(*offset).UTC()
	}
	return time.Now().UTC()
}

// SyncClock ensures that the server's clock offset is known. If no response has been received yet, it
// sends one request for organizationID.
func (c *Client) SyncClock(ctx context.Context, organizationID string) error {
	if c.clock.offset.Load() != nil {
		return nil
	}
	return c.checkOrganizationAccess(ctx, organizationID)
}
