package client

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Deprecation holds the times from the Deprecation and Sunset response headers. A time is zero if its header is absent.
type Deprecation struct {
	DeprecationTime, SunsetTime time.Time
}

type deprecationNotice struct {
	firstNotice atomic.Pointer[Deprecation]
	isReported  atomic.Bool
}

func (n *deprecationNotice) recordHeaders(header http.Header) {
	deprecationHeader, sunsetHeader := header.Get("Deprecation"), header.Get("Sunset")
	if deprecationHeader == "" && sunsetHeader == "" {
		return
	}
	var notice Deprecation
	if seconds, err := strconv.ParseInt(strings.TrimPrefix(deprecationHeader, "@"), 10, 64); err == nil {
		notice.DeprecationTime = time.Unix(seconds, 0).UTC()
	}
	// The Sunset example in RFC 9745 ends in "UTC", but http.ParseTime requires "GMT".
	notice.SunsetTime, _ = http.ParseTime(strings.Replace(sunsetHeader, "UTC", "GMT", 1))
	n.firstNotice.CompareAndSwap(nil, &notice)
}

// GetDeprecation returns the first deprecation notice received in a response, or false if there was none.
func (c *Client) GetDeprecation() (Deprecation, bool) {
	notice := c.deprecation.firstNotice.Load()
	if notice == nil {
		return Deprecation{}, false
	}
	return *notice, true
}

// ConsumeDeprecation is like Deprecation, but returns true at most once per Client.
func (c *Client) ConsumeDeprecation() (Deprecation, bool) {
	notice, isAnnounced := c.GetDeprecation()
	return notice, isAnnounced && !c.deprecation.isReported.Swap(true)
}
