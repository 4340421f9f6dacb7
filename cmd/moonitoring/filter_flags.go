package main

import (
	"errors"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// filterFlags select failed deliveries, to list or to redeliver.
type filterFlags struct {
	SubscriptionID idFlag         `placeholder:"ID" help:"Only this subscription."`
	EventIDs       []opaqueIDFlag `name:"event-id" sep:"none" placeholder:"ID" help:"Only this event; repeatable."`
	EventType      eventTypeFlag  `placeholder:"TYPE" help:"Only this event type."`
	Since          timeFlag       `xor:"start" placeholder:"TIME" help:"Only deliveries that failed at or after this RFC 3339 time."`
	Until          timeFlag       `placeholder:"TIME" help:"Only deliveries that failed before this RFC 3339 time."`
	MaxAge         durationFlag   `xor:"start" placeholder:"DURATION" help:"Only deliveries that failed within this duration, such as 24h or 7d."`
}

// These flag types use the provider's parsers. Each rejects an empty value, which is usually an unset shell variable.
type (
	idFlag        struct{ value string }
	opaqueIDFlag  struct{ value string }
	eventTypeFlag struct{ value string }
	timeFlag      struct{ value time.Time }
	durationFlag  struct{ value time.Duration }
)

func (f *idFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, webhook.ParseID)
}

func (f *opaqueIDFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, parseOpaqueID)
}

func (f *eventTypeFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, webhook.ParseEventType)
}

func (f *timeFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, webhook.ParseTime)
}

func (f *durationFlag) Decode(ctx *kong.DecodeContext) error {
	return decodeFlag(ctx, &f.value, webhook.ParsePositiveDuration)
}

func decodeFlag[T any](ctx *kong.DecodeContext, target *T, parseValue func(string) (T, error)) error {
	var text string
	err := ctx.Scan.PopValueInto("value", &text)
	if err == nil {
		*target, err = parseValue(text)
	}
	return err
}

// parseOpaqueID accepts any non-empty text, because Moonitoring specifies no ID format for events and failed deliveries.
func parseOpaqueID(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("the ID is empty")
	}
	return text, nil
}

// unwrapIDs returns the value of each element of flags, or nil if flags is empty.
func unwrapIDs(flags []opaqueIDFlag) []string {
	var ids []string
	for _, flag := range flags {
		ids = append(ids, flag.value)
	}
	return ids
}
