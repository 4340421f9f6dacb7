package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// controlFlags are shared by the commands that call the control API of a running sandbox.
type controlFlags struct {
	Endpoint string `env:"MOONITORING_ENDPOINT" placeholder:"URL" help:"The sandbox's API, by default http://127.0.0.1:8480."`
	Token    string `env:"MOONITORING_ACCESS_TOKEN" help:"The bearer token, by default sandbox-token."`
}

func (f controlFlags) newControlClient() sandbox.Control {
	return sandbox.Control{Endpoint: cmp.Or(f.Endpoint, "http://127.0.0.1:8480"), Token: cmp.Or(f.Token, sandbox.Token)}
}

type organizationFlag struct {
	Organization string `env:"MOONITORING_ORGANIZATION_ID" placeholder:"ID" help:"The Organization's ID. The default is the token's Organization."`
}

type advanceCommand struct {
	Duration string `arg:"" help:"How far, like 90s, 25h or 7d12h."`
	controlFlags
}

func (c *advanceCommand) Run(ctx context.Context) error {
	duration, err := webhook.ParseDuration(c.Duration)
	if err != nil {
		return err
	}
	now, err := c.newControlClient().AdvanceClock(ctx, duration)
	if err != nil {
		return err
	}
	fmt.Println(now.Format(time.RFC3339))
	return nil
}

type inboxCommand struct {
	Status *int   `placeholder:"CODE" help:"Return this HTTP status for challenges and deliveries from now on. 200 restores normal operation."`
	Refuse string `placeholder:"EVENT_ID" help:"Return 500 for this one event from now on."`
	Accept string `placeholder:"EVENT_ID" help:"Stop refusing this event."`
	controlFlags
}

func (c *inboxCommand) Run(ctx context.Context) error {
	if settings := (sandbox.InboxSettings{Status: c.Status, RejectEventID: c.Refuse, AcceptEventID: c.Accept}); settings != (sandbox.InboxSettings{}) {
		return c.newControlClient().SetInbox(ctx, settings)
	}
	listing, err := c.newControlClient().GetInboxListing(ctx)
	if err != nil {
		return err
	}
	printListingNotes(listing, "The inbox is empty.")
	return printJSONLines(listing.Items...)
}

type revokeCommand struct {
	Organization string `arg:"" help:"The Organization's ID."`
	Undo         bool   `help:"Restore the access."`
	controlFlags
}

func (c *revokeCommand) Run(ctx context.Context) error {
	if c.Undo {
		return c.newControlClient().RestoreAccess(ctx, c.Organization)
	}
	return c.newControlClient().RevokeAccess(ctx, c.Organization)
}
