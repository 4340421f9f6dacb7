// Package diagnostic converts an error to a user-facing message with the cause, the related attribute, the resulting
// state and the next step.
package diagnostic

import (
	"cmp"
	"errors"
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// annotatedError wraps an error with context from its caller. Each annotation is optional.
type annotatedError struct {
	error
	attribute, outcome, nextStep string
}

func (e *annotatedError) Unwrap() error { return e.error }

// WithNextStep overrides the error's default next step.
func WithNextStep(err error, nextStep string) error {
	return &annotatedError{error: err, nextStep: nextStep}
}

// WithAttribute associates an error with an attribute.
func WithAttribute(err error, attribute string) error {
	return &annotatedError{error: err, attribute: attribute}
}

// WithOutcome annotates an error with the resulting state of the failed operation.
func WithOutcome(err error, outcome string) error {
	return &annotatedError{error: err, outcome: outcome}
}

// Message is the user-facing form of an error.
type Message struct {
	// Attribute is empty if the error isn't specific to one attribute.
	Attribute string
	Detail    string
}

// Warning is a user-facing message about an operation that succeeded.
type Warning struct {
	Summary, Detail string
}

// Explain converts err to one Message, or to one Message for each field that the API rejected.
func Explain(err error) []Message {
	annotations := collectAnnotations(err)
	formatDetail := func(cause string) string {
		return JoinParagraphs(FormatSentence(cause), annotations.outcome, GetNextStep(err))
	}

	apiErr, ok := errors.AsType[*client.APIError](err)
	if !ok || len(apiErr.Fields) == 0 {
		return []Message{{Attribute: annotations.attribute, Detail: formatDetail(FormatCause(err))}}
	}
	var messages []Message
	for _, field := range apiErr.Fields {
		attribute := annotations.attribute
		if attribute == "" && slices.Contains(webhook.ListSettingNames(), field.Name) {
			attribute = field.Name
		}
		cause := "the API refused " + cmp.Or(field.Name, "the request") + ": " + field.Detail
		messages = append(messages, Message{Attribute: attribute, Detail: formatDetail(cause)})
	}
	return messages
}

// collectAnnotations merges the annotations of an error chain. The outermost attribute and next step take precedence,
// and outcomes are in chronological order.
func collectAnnotations(err error) annotatedError {
	var mergedAnnotations annotatedError
	for currentErr := err; currentErr != nil; currentErr = errors.Unwrap(currentErr) {
		if annotatedErr, ok := currentErr.(*annotatedError); ok { //nolint:errorlint // This loop does the unwrapping.
			mergedAnnotations.attribute = cmp.Or(mergedAnnotations.attribute, annotatedErr.attribute)
			mergedAnnotations.nextStep = cmp.Or(mergedAnnotations.nextStep, annotatedErr.nextStep)
			mergedAnnotations.outcome = JoinParagraphs(annotatedErr.outcome, mergedAnnotations.outcome)
		}
	}
	return mergedAnnotations
}
