package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
)

// event is a CloudEvent. Its data holds only IDs: read the details through Moonitoring's API.
type event struct {
	ID     string          `json:"id"`
	Type   string          `json:"type"`
	Source string          `json:"source"`
	Data   json.RawMessage `json:"data"`
}

// getOrganizationID returns the ID of the Organization that the event belongs to, or "".
func (e event) getOrganizationID() string {
	_, id, _ := strings.Cut(strings.ToLower(e.Source), "/organizations/")
	return id
}

// readEvent reads a CloudEvent, with or without Pub/Sub's push envelope. In structured mode the
// body is the whole event. In binary mode the body is only the event's data.
func readEvent(header http.Header, r io.Reader) (event, error) {
	body, err := io.ReadAll(r)
	if err != nil {
		return event{}, err
	}
	var pushEnvelope struct {
		Message *struct {
			Attributes map[string]string `json:"attributes"`
			Data       []byte            `json:"data"`
		} `json:"message"`
	}
	getAttribute := header.Get
	if !isBinaryMode(getAttribute) && json.Unmarshal(body, &pushEnvelope) == nil && pushEnvelope.Message != nil {
		body = pushEnvelope.Message.Data
		getAttribute = func(name string) string { return pushEnvelope.Message.Attributes[name] }
	}

	var e event
	if isBinaryMode(getAttribute) {
		e = event{ID: getAttribute("ce-id"), Type: getAttribute("ce-type"), Source: getAttribute("ce-source"), Data: body}
	} else if err := json.Unmarshal(body, &e); err != nil {
		return event{}, err
	}
	if e.ID == "" || e.Type == "" {
		return event{}, errors.New("the request isn't a CloudEvent: it has no id or no type")
	}
	return e, nil
}

func isBinaryMode(getAttribute func(name string) string) bool {
	isStructured := strings.HasPrefix(strings.ToLower(getAttribute("content-type")), "application/cloudevents")
	return !isStructured && getAttribute("ce-specversion") != ""
}
