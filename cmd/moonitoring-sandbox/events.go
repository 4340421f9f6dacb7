package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

type eventsCommand struct {
	Type string `arg:"" optional:"" help:"The event type to show, like calving.registered.v1."`
	controlFlags
}

func (c *eventsCommand) Run(ctx context.Context) error {
	eventTypes, err := c.newControlClient().ListEventTypes(ctx, c.Type)
	if err != nil {
		return err
	}
	rows := [][]string{{"TYPE", "STATUS", "DESCRIPTION"}}
	for _, eventType := range eventTypes {
		rows = append(rows, []string{eventType.Name, formatTypeStatus(eventType), eventType.Description})
	}
	if c.Type == "" {
		return printTable(rows)
	}
	return printEventType(rows, eventTypes[0])
}

func formatTypeStatus(eventType sandbox.EventType) string {
	status := "deliverable"
	if !eventType.IsDeliverable {
		status = "internal"
	}
	if eventType.Deprecated {
		status += ", deprecated"
	}
	if !eventType.SunsetAt.IsZero() {
		status += ", ends " + eventType.SunsetAt.Format(time.DateOnly)
	}
	return status
}

func printEventType(summaryRows [][]string, eventType sandbox.EventType) error {
	rows := summaryRows
	if len(eventType.Fields) > 0 {
		rows = append(rows, nil, []string{"FIELD", "TYPE", "DESCRIPTION"})
	}
	for _, field := range eventType.Fields {
		fieldType := cmp.Or(field.Type, "any")
		if !field.IsRequired {
			fieldType += ", optional"
		}
		rows = append(rows, []string{"data." + field.Name, fieldType, field.Description})
	}
	err := printTable(rows)
	if eventType.Example == nil {
		fmt.Println("\nThis type has no example. Publish it with --data.")
	} else {
		fmt.Print("\n", formatJSON(eventType.Example))
	}
	return err
}

type publishCommand struct {
	Type  string `arg:"" help:"The event type, like calving.registered.v1."`
	Data  string `placeholder:"JSON" help:"Fields to set in the type's example, as a JSON object."`
	Count int    `default:"1" help:"How many events to publish."`
	Every string `placeholder:"DURATION" help:"Advance the clock by this much after each event."`
	Crash string `placeholder:"WHEN" help:"Simulate a crash of the producer. With before-publish the events arrive a minute late. With after-publish they arrive twice."`
	organizationFlag
	controlFlags
}

func (c *publishCommand) Run(ctx context.Context) error {
	if c.Count < 1 {
		return errors.New("--count must be at least 1")
	}
	if c.Data != "" && !json.Valid([]byte(c.Data)) {
		return errors.New(`--data isn't JSON; quote it like '{"animal_id": "a1"}'`)
	}
	eventIDs, err := c.newControlClient().PublishEvents(ctx, sandbox.PublishRequest{
		OrganizationID: c.Organization, Type: c.Type, Data: json.RawMessage(c.Data), Count: c.Count, Interval: c.Every, CrashPoint: c.Crash,
	})
	if err != nil {
		return err
	}
	fmt.Println(strings.Join(eventIDs, "\n"))
	eventTypes, err := c.newControlClient().ListEventTypes(ctx, c.Type)
	if err == nil && !eventTypes[0].IsDeliverable {
		fmt.Fprintf(os.Stderr, "%s is an internal event type, so no subscription receives it.\n", eventTypes[0].Name)
	}
	return err
}

type resendCommand struct {
	EventID string `arg:"" help:"The ID that publish or deliveries printed."`
	controlFlags
}

func (c *resendCommand) Run(ctx context.Context) error {
	return c.newControlClient().ResendEvent(ctx, c.EventID)
}
