package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// parseValidator validates a string with a parse function. An unknown value is validated once it is known.
type parseValidator func(string) error

func newParseValidator[T any](parseValue func(string) (T, error)) []validator.String {
	return []validator.String{parseValidator(func(text string) error {
		_, err := parseValue(text)
		return err
	})}
}

func (parseValidator) Description(context.Context) string { return "must be well formed" }

func (v parseValidator) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (v parseValidator) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if !isKnown(req.ConfigValue) {
		return
	}
	err := v(req.ConfigValue.ValueString())
	if isBlank(req.ConfigValue) && len(req.Path.Steps()) == 1 {
		// The usual cause of a blank argument is a module variable whose default is "".
		err = errors.New("the value is empty; set a value, or use null to leave the argument out")
	}
	if err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+req.Path.Steps()[0].String(), diagnostic.FormatSentence(err.Error()))
	}
}

var (
	parseKind   = newEnumParser(webhooksv1.KindPush, webhooksv1.KindPull)
	parseStatus = newEnumParser(webhooksv1.StatusPendingVerification, webhooksv1.StatusActive, webhooksv1.StatusPaused, webhooksv1.StatusDisabled)
)

func newEnumParser[T ~string](allowedValues ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if normalizedValue := T(webhook.NormalizeIdentifier(text)); slices.Contains(allowedValues, normalizedValue) {
			return normalizedValue, nil
		}
		return "", fmt.Errorf("%.100q isn't allowed here; use one of %q", text, allowedValues)
	}
}
