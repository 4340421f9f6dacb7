package webhook

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// IsPastSunset reports whether Moonitoring has stopped publishing an event type.
func IsPastSunset(eventType webhooksv1.EventType, now time.Time) bool {
	return !eventType.SunsetAt.IsZero() && !now.Before(eventType.SunsetAt)
}

// DescribeRetirement returns a message if the event type name is deprecated, past its sunset or missing from catalog. It
// returns "" for any other type.
func DescribeRetirement(name string, catalog map[string]webhooksv1.EventType, now time.Time) string {
	eventType, isListed := catalog[name]
	switch sunsetTime := eventType.SunsetAt; {
	case !isListed:
		return fmt.Sprintf("%.100q is no longer in Moonitoring's catalog, so no more of its events will come.", name)
	case IsPastSunset(eventType, now):
		return fmt.Sprintf("%.100q is past its sunset: its events stopped on %s.", name, sunsetTime.UTC().Format(time.DateOnly))
	case !sunsetTime.IsZero():
		return fmt.Sprintf("%.100q is deprecated, and its events stop on %s.", name, sunsetTime.UTC().Format(time.DateOnly))
	case eventType.Deprecated:
		return fmt.Sprintf("%.100q is deprecated. No date is set for its events to stop.", name)
	}
	return ""
}

// FindNewerVersion returns the newest later version of an event type that is still published, or "" if there is none.
func FindNewerVersion(name string, catalog map[string]webhooksv1.EventType, now time.Time) string {
	newestName := name
	for candidateName, eventType := range catalog {
		if IsLaterVersion(candidateName, newestName) && !IsPastSunset(eventType, now) {
			newestName = candidateName
		}
	}
	if newestName == name {
		return ""
	}
	return newestName
}

// IsLaterVersion reports whether name and otherName denote the same event, and name has the higher version.
func IsLaterVersion(name, otherName string) bool {
	event, version := splitVersion(name)
	otherEvent, otherVersion := splitVersion(otherName)
	return event == otherEvent && version > otherVersion
}

func splitVersion(name string) (event string, version int) {
	event, digits, _ := strings.CutLast(name, ".v")
	version, _ = strconv.Atoi(digits)
	return event, version
}
