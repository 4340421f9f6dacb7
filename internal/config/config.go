// Package config resolves the provider's arguments and the MOONITORING_* environment variables into client settings.
package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// MaxRetriesLimit bounds the argument max_retries.
const MaxRetriesLimit = 100

// DefaultDrainTime covers five delivery attempts with Pub/Sub's default backoff and timeouts, plus the outbox's relay latency.
const DefaultDrainTime = 12 * time.Minute

// Arguments maps the name of each provider argument that is set to its values as strings. A list argument has one
// string per element, and any other argument has one string. A map is encoded as a JSON object.
type Arguments map[string][]string

// Settings holds the values resolved from the arguments and variables.
type Settings struct {
	Client client.Config
	// OrganizationID is the ID of the default Organization, or "" if unset.
	OrganizationID string
	// OrganizationIDs is nil unless set. It is only a hint, so it may contain invalid IDs.
	OrganizationIDs []string
	// DrainTime is the maximum time for Pub/Sub to deliver or dead-letter an event.
	DrainTime     time.Duration
	Force         ForceSettings
	IgnoredEvents webhook.EventIDs
}

// ResolveSettings returns the Settings. The precedence for each setting is argument, environment variable, default.
func ResolveSettings(arguments Arguments, getenv func(string) string) (Settings, error) {
	source := &sources{arguments: arguments, getenv: getenv}
	var settings Settings
	settings.Client.Endpoint = source.parseSetting("endpoint", client.ParseEndpoint, client.DefaultEndpoint)
	settings.Client.MaxRetries = source.parseSetting("max_retries", parseRetries, transport.UnlimitedRetries)
	settings.Client.Credentials = source.resolveCredentials(settings.Client.Endpoint)
	settings.OrganizationID = source.parseSetting("organization_id", webhook.ParseID, "")
	settings.OrganizationIDs = source.getList("organization_ids")
	settings.DrainTime = source.parseSetting("drain_time", webhook.ParseDuration, DefaultDrainTime)
	settings.Force = source.resolveForce()
	settings.IgnoredEvents = webhook.NewEventIDs(source.getList("ignored_event_ids")...)
	return settings, source.err
}

// GetVariableName returns the name of the environment variable that is the fallback for argument.
func GetVariableName(argument string) string { return "MOONITORING_" + strings.ToUpper(argument) }

func parseRetries(text string) (int, error) {
	retryCount, err := strconv.Atoi(text)
	if err != nil || retryCount < 0 || retryCount > MaxRetriesLimit {
		return 0, fmt.Errorf("%.20q isn't a whole number from 0 to %d", text, MaxRetriesLimit)
	}
	return retryCount, nil
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(webhook.NormalizeIdentifier(text))
	if err != nil {
		return false, fmt.Errorf("%.20q isn't true or false", text)
	}
	return value, nil
}
