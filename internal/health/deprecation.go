package health

import (
	"fmt"
	"slices"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// sunsetWarningPeriod is the interval before a sunset in which its finding has SeverityWarning.
const sunsetWarningPeriod = 14 * 24 * time.Hour

func isSunsetNear(sunsetTime, now time.Time) bool {
	return !sunsetTime.IsZero() && sunsetTime.Sub(now) <= sunsetWarningPeriod
}

// checkAPIDeprecation returns a finding if any API response had a Deprecation or Sunset header.
func (c *checker) checkAPIDeprecation() []Finding {
	deprecation, isAnnounced := c.API.GetDeprecation()
	if !isAnnounced {
		return nil
	}
	finding := Finding{Category: categoryDeprecatedAPI, Deadline: deprecation.SunsetTime, Detail: "Moonitoring has announced no shutdown date yet."}
	if !deprecation.SunsetTime.IsZero() {
		finding.Detail = "Version 1 of the Webhooks API is due to be shut down at " + webhook.FormatTime(deprecation.SunsetTime) + "."
	}
	if isSunsetNear(deprecation.SunsetTime, c.API.GetServerTime()) {
		finding.Severity = SeverityWarning
	}
	return []Finding{finding}
}

// checkEventTypes returns findings for deprecated event types. It returns nil if the API has no catalog endpoint, because
// the user can't fix that condition.
func (c *checker) checkEventTypes(subscriptions []*webhooksv1.Subscription, getCatalog func() (map[string]webhooksv1.EventType, error)) []Finding {
	if len(subscriptions) == 0 {
		return nil
	}
	catalog, err := getCatalog()
	switch {
	case client.IsUnsupportedOperation(err):
		return nil
	case err != nil:
		return []Finding{c.reportReadError("", "the catalog couldn't be read, so no event type was checked", err)}
	}
	var findings []Finding
	now := c.API.GetServerTime()
	for _, subscription := range subscriptions {
		findings = append(findings, findDeprecatedTypes(subscription, catalog, now)...)
	}
	return findings
}

func findDeprecatedTypes(subscription *webhooksv1.Subscription, catalog map[string]webhooksv1.EventType, now time.Time) []Finding {
	var findings []Finding
	names := webhook.NormalizeEventTypes(subscription.EventTypes)
	for _, name := range names {
		detail := webhook.DescribeRetirement(name, catalog, now)
		if detail == "" {
			continue
		}
		eventType, isListed := catalog[name]
		isRetired := !isListed || webhook.IsPastSunset(eventType, now)
		category := Category{KindDeprecatedEventType, SeverityNotice, fmt.Sprintf("%.100q is deprecated", name), "Remove it from event_types when you no longer need it."}
		if isRetired {
			category.Summary = fmt.Sprintf("%.100q is no longer published", name)
		}
		newerVersion := webhook.FindNewerVersion(name, catalog, now)
		if newerVersion != "" {
			detail += fmt.Sprintf(" Its newer version is %.100q.", newerVersion)
		}
		isMigrated := slices.ContainsFunc(names, func(otherName string) bool {
			otherType, isListed := catalog[otherName]
			return isListed && webhook.IsLaterVersion(otherName, name) && !webhook.IsPastSunset(otherType, now)
		})
		if newerVersion != "" && !isMigrated {
			category.NextStep = fmt.Sprintf("Make the receiver handle %.100q, and add that to event_types.", newerVersion)
		}
		switch {
		case isMigrated:
		case isRetired && newerVersion != "":
			// The events are still published as newerVersion, which the subscription's event_types doesn't include.
			category.Severity = SeverityCritical
		case isRetired, isSunsetNear(eventType.SunsetAt, now):
			category.Severity = SeverityWarning
		}
		finding := category.newFinding(subscription, detail)
		if !isRetired {
			finding.Deadline = eventType.SunsetAt
		}
		findings = append(findings, finding)
	}
	return findings
}
