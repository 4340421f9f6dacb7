package diagnostic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
)

type nextStepError struct{ error }

func (nextStepError) GetNextStep() string { return "Its own step." }

const configurationAdvice = "Correct the configuration and run again. If the reason isn't about a value in it, `moonitoring conformance` shows whether the API differs from the provider's contract."

func TestExplain(t *testing.T) {
	cause := errors.New("it broke")
	for name, testCase := range map[string]struct {
		err      error
		expected []Message
	}{
		"an unannotated error": {cause, []Message{{"", "It broke.\n\n" + networkAdvice}}},
		"the outer step and attribute take precedence, and outcomes are ordered": {
			WithAttribute(WithNextStep(WithOutcome(WithAttribute(WithNextStep(WithOutcome(cause, "First."), "Inner."), "inner"), "Second."), "Outer."), "outer"),
			[]Message{{"outer", "It broke.\n\nFirst.\n\nSecond.\n\nOuter."}},
		},
		"an interrupt":              {fmt.Errorf("%w at noon", context.Canceled), []Message{{"", "The run was interrupted at noon.\n\nRun the command again to finish."}}},
		"an error with a next step": {fmt.Errorf("so %w", nextStepError{cause}), []Message{{"", "So it broke.\n\nIts own step."}}},
		"rejected fields": {
			&client.APIError{Status: http.StatusUnprocessableEntity, IsFromAPI: true, Fields: []client.FieldError{{Name: "url", Detail: "no"}, {Name: "theirs", Detail: "no"}}},
			[]Message{
				{"url", "The API refused url: no.\n\n" + configurationAdvice},
				{"", "The API refused theirs: no.\n\n" + configurationAdvice},
			},
		},
	} {
		if actual := Explain(testCase.err); !slices.Equal(actual, testCase.expected) {
			t.Errorf("%s:\n got %q\nexpected %q", name, actual, testCase.expected)
		}
	}
}
