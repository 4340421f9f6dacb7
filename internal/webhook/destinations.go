package webhook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// Destinations selects subscriptions by destination: a URL prefix for push, or a service account for pull. The zero value
// matches no subscription.
type Destinations struct {
	orderedValues []string
	normalizedSet map[string]bool
}

// ParseDestinations parses a list of URL prefixes and service accounts.
func ParseDestinations(destinationTexts []string) (Destinations, error) {
	destinations := Destinations{normalizedSet: make(map[string]bool, len(destinationTexts))}
	for _, text := range destinationTexts {
		normalizedDestination, err := ParseDestination(text)
		if err != nil {
			return Destinations{}, err
		}
		destinations.orderedValues, destinations.normalizedSet[normalizedDestination] = append(destinations.orderedValues, normalizedDestination), true
	}
	return destinations, nil
}

// ParseDestination returns the normalized form of one URL prefix or service account.
// Its errors never include a path or a query, which may contain secrets.
func ParseDestination(text string) (string, error) {
	switch {
	case strings.Contains(text, "*"):
		return "", errors.New("a destination can't contain *; a prefix such as https://hooks.example.com/moonitoring already matches every URL below it")
	case strings.Contains(text, "://"):
		address, err := ParseAddress(text)
		if strings.Contains(address, "?") {
			return strings.TrimRight(address, "/&="), err
		}
		// In a path, & and = are part of a segment, as in base64 padding.
		return strings.TrimRight(address, "/"), err
	}
	account, err := ParseServiceAccount(text)
	if err != nil {
		return "", errors.New("a destination must be a URL prefix such as https://hooks.example.com/moonitoring, " +
			"or a Google service account such as reader@my-project.iam.gserviceaccount.com")
	}
	return account, nil
}

// Matches reports whether a subscription delivers to one of the destinations.
func (d Destinations) Matches(subscription *webhooksv1.Subscription) bool {
	return slices.ContainsFunc(listMatchingDestinations(subscription), func(destination string) bool { return d.normalizedSet[destination] })
}

// DescribeUnmatchedDestinations lists the destinations that match no element of subscriptions, or returns "" if all match. It identifies
// them by index, because a URL's path may be a secret.
func (d Destinations) DescribeUnmatchedDestinations(subscriptions []*webhooksv1.Subscription) string {
	const maxListedCount = 5
	matchedDestinations := map[string]bool{}
	for _, subscription := range subscriptions {
		for _, destination := range listMatchingDestinations(subscription) {
			matchedDestinations[destination] = true
		}
	}
	var names []string
	for i, destination := range d.orderedValues {
		if !matchedDestinations[destination] {
			names = append(names, fmt.Sprintf("destinations[%d]", i))
		}
	}
	if len(names) > maxListedCount {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListedCount], ", "), len(names)-maxListedCount)
	}
	return strings.Join(names, ", ")
}

// listMatchingDestinations returns every destination that matches a subscription. A prefix
// must end where a host, a path segment or a part of the query ends.
func listMatchingDestinations(subscription *webhooksv1.Subscription) []string {
	if subscription.URL == "" {
		return []string{newLenientNormalizer(ParseServiceAccount)(subscription.ServiceAccount)}
	}
	address := newLenientNormalizer(ParseAddress)(subscription.URL)
	prefixes, separators := []string{address}, "/?"
	for i, char := range address {
		if strings.ContainsRune(separators, char) {
			prefixes = append(prefixes, address[:i])
		}
		if char == '?' {
			separators = "/&="
		}
	}
	return prefixes
}
