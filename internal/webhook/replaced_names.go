package webhook

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

const (
	pubSubIDPattern = `[A-Za-z][A-Za-z0-9._~+%-]{2,}`
	// maxPubSubIDLength isn't part of the pattern, because a counted repetition takes a millisecond to compile at each process start.
	maxPubSubIDLength = 255
)

var (
	fullNamePattern  = regexp.MustCompile(`^projects/[A-Za-z0-9.:-]+/subscriptions/` + pubSubIDPattern + `$`)
	shortNamePattern = regexp.MustCompile(`^` + pubSubIDPattern + `$`)
	nameKeyPattern   = regexp.MustCompile(`(?i)subscription_?names?$`)
)

// ParseReplacedNames returns the previous Pub/Sub names in s.SystemVersion, in the format of s.SubscriptionName. The named
// subscriptions may have been deleted. The field's schema isn't published, so a full name is accepted at any JSON path, and
// a short name only directly under a key such as previous_subscription_names.
func ParseReplacedNames(s *webhooksv1.Subscription) []string {
	var systemVersion any
	if s.SubscriptionName == "" || json.Unmarshal(s.SystemVersion, &systemVersion) != nil {
		return nil
	}
	namePrefix, _ := path.Split(s.SubscriptionName)
	var names []string
	seenNames := map[string]bool{s.SubscriptionName: true}
	var visitValue func(key string, value any)
	visitValue = func(key string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visitValue(key, value[key])
			}
		case []any:
			for _, element := range value {
				visitValue(key, element)
			}
		case string:
			name := strings.TrimSpace(value)
			switch isFullName := fullNamePattern.MatchString(name); {
			case len(path.Base(name)) > maxPubSubIDLength:
				return
			case isFullName && namePrefix == "":
				name = path.Base(name)
			case isFullName:
			case nameKeyPattern.MatchString(key) && shortNamePattern.MatchString(name):
				name = namePrefix + name
			default:
				return
			}
			if !seenNames[name] {
				seenNames[name], names = true, append(names, name)
			}
		}
	}
	visitValue("", systemVersion)
	return names
}
