package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

type deliveriesCommand struct {
	Failed bool   `help:"Only the attempts that failed."`
	Event  string `placeholder:"ID" help:"Only this event's attempts, each with its request."`
	JSON   bool   `name:"json" help:"Print every detail of each attempt, as one JSON object per line."`
	controlFlags
}

func (c *deliveriesCommand) Run(ctx context.Context) error {
	listing, err := c.newControlClient().ListDeliveries(ctx, sandbox.DeliveryFilter{FailedOnly: c.Failed, EventID: c.Event})
	if err != nil {
		return err
	}
	printListingNotes(listing, "No delivery attempts match.")
	switch {
	case c.JSON, len(listing.Items) == 0:
		return printJSONLines(listing.Items...)
	case c.Event != "":
		for _, delivery := range listing.Items {
			printDelivery(delivery)
		}
		return nil
	}
	rows := [][]string{{"TIME", "EVENT", "TYPE", "HOST", "ATTEMPT", "TOOK", "RESULT"}}
	for _, delivery := range listing.Items {
		rows = append(rows, []string{
			delivery.Time.Format(time.RFC3339), delivery.EventID, delivery.EventType, push.GetHost(delivery.Request.URL),
			strconv.Itoa(int(max(delivery.Attempt, 1))), formatDuration(delivery), formatResult(delivery, 60),
		})
	}
	return printTable(rows)
}

func printDelivery(delivery sandbox.Delivery) {
	fmt.Printf("%s, attempt %d: POST %s\n", delivery.Time.Format(time.RFC3339), max(delivery.Attempt, 1), delivery.Request.URL)
	fmt.Printf("Content-Type: %s\nToken: %sBody: %s", delivery.Request.ContentType, formatJSON(delivery.Request.Claims), formatJSON(delivery.Request.Body))
	if delivery.Request.ContentType == push.ContentType {
		fmt.Print("Event: ", formatJSON(delivery.Request.Event))
	}
	fmt.Printf("After %s: %s\n\n", formatDuration(delivery), formatResult(delivery, len(delivery.Response)))
}

func formatDuration(delivery sandbox.Delivery) string {
	return fmt.Sprintf("%.1f ms", delivery.DurationMilliseconds)
}

// formatResult formats the status or error of delivery. It quotes and truncates delivery.Response, which is untrusted text.
func formatResult(delivery sandbox.Delivery, maxResponseLength int) string {
	text := fmt.Sprintf("HTTP %d", delivery.Status)
	if delivery.Error != "" {
		text = "failed: " + delivery.Error
	}
	if response := strings.TrimSpace(delivery.Response); response != "" {
		text += fmt.Sprintf(" %.*q", maxResponseLength, response)
	}
	return text
}
