// Package webhook is the domain model of a subscription, shared by the provider and the sandbox.
// Each Parse function takes user input and returns its normalized form,
// or an error that names the cause and the fix.
package webhook

import (
	"fmt"
	"regexp"
	"strings"
)

// maxNameLength is the maximum length of an e-mail address, and also bounds the length of an event type.
const maxNameLength = 254

var (
	uuidPattern           = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	eventTypePattern      = regexp.MustCompile(`^[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)+\.v[0-9]+$`)
	serviceAccountPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._+-]*@([a-z0-9-]+\.)+gserviceaccount\.com$`)
)

// NormalizeIdentifier trims surrounding white space and lowercases text. Neither is significant in an ID, a service account or an event
// type.
func NormalizeIdentifier(text string) string {
	return strings.ToLower(strings.TrimSpace(text))
}

// FilterValidIDs returns the normalized form of each of texts that ParseID accepts, in the same order.
func FilterValidIDs(texts []string) []string {
	var ids []string
	for _, text := range texts {
		if id, err := ParseID(text); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// ParseID returns the normalized form of a UUID.
func ParseID(text string) (string, error) {
	return validateName(NormalizeIdentifier(text), uuidPattern, "a UUID", "aaaaaaaa-0000-4000-8000-000000000001")
}

// ParseEventType returns the normalized form of an event type's name. It checks only the syntax, not whether the catalog
// contains the type.
func ParseEventType(text string) (string, error) {
	return validateName(NormalizeIdentifier(text), eventTypePattern, "an event type with its version", "calving.registered.v1")
}

// ParseServiceAccount returns the normalized form of a Google service account's
// e-mail address, without IAM's "serviceAccount:" prefix.
func ParseServiceAccount(text string) (string, error) {
	account := strings.TrimSpace(strings.TrimPrefix(NormalizeIdentifier(text), "serviceaccount:"))
	return validateName(account, serviceAccountPattern, "a Google service account", "reader@my-project.iam.gserviceaccount.com")
}

func validateName(name string, pattern *regexp.Regexp, description, example string) (string, error) {
	if len(name) > maxNameLength || !pattern.MatchString(name) {
		return "", fmt.Errorf("%.100q isn't %s; write it like %s", name, description, example)
	}
	return name, nil
}
