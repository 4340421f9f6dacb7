package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// readList parses entries in the format of the API's event type list. Every entry is deliverable.
func readList(entries []any, location url.URL) (Catalog, error) {
	var eventTypes Catalog
	seenNames := map[string]bool{}
	for i, entry := range entries {
		eventType, err := readEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		if seenNames[eventType.Name] {
			return nil, fmt.Errorf("entry %d: %s is listed twice; keep one", i+1, eventType.Name)
		}
		seenNames[eventType.Name] = true
		eventTypes = append(eventTypes, Type{EventType: eventType, IsDeliverable: true, definitionURL: location})
	}
	return eventTypes, nil
}

func readEntry(entry any) (webhooksv1.EventType, error) {
	var fields struct {
		webhooksv1.EventType
		SunsetAt string `json:"sunset_at"`
	}
	encodedEntry, _ := json.Marshal(entry) // entry is decoded JSON, so Marshal can't fail.
	decoder := json.NewDecoder(bytes.NewReader(encodedEntry))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&fields)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%.200[2]s has a %[1]s where another type is needed", typeErr.Value, encodedEntry)
	}
	eventType := fields.EventType
	if err != nil {
		return eventType, fmt.Errorf(`%w; write it like {"name": "animal.moved.v1", "description": "…", "deprecated": true, "sunset_at": "2030-01-01"}`, err)
	}
	if eventType.Name, err = webhook.ParseEventType(eventType.Name); err != nil {
		return eventType, err
	}
	if eventType.SunsetAt, err = ParseDate(fields.SunsetAt); err != nil {
		return eventType, fmt.Errorf("the sunset %w", err)
	}
	return eventType, nil
}

// ParseDate parses a timestamp, or a date as midnight UTC. It returns the zero time if text is empty.
func ParseDate(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", time.DateOnly} {
		if date, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
			return date.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%.100q isn't written like 2030-01-01 or 2030-01-01T00:00:00Z", text)
}
