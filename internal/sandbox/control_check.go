package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// defaultCheckEventType is the only deliverable event type that Moonitoring's specification names.
const defaultCheckEventType = "calving.registered.v1"

// CheckRequest holds the parameters of a receiver check.
type CheckRequest struct {
	URL string `json:"url"`
	// Audience defaults to URL. OrganizationID defaults to the token's Organization.
	Audience       string `json:"audience,omitempty"`
	OrganizationID string `json:"organization_id,omitempty"`
	// EventType is an event type that the receiver handles.
	EventType string `json:"type,omitempty"`
	// Timeout is the total timeout of all checks, as a duration string such as "90s".
	Timeout string `json:"timeout,omitempty"`
}

// CheckReceiver runs the response-based checks against request.URL. It calls onProgress after each result is appended to report.
func (c Control) CheckReceiver(ctx context.Context, request CheckRequest, onProgress func(check.Report)) (report check.Report, err error) {
	err = c.sendRequest(ctx, http.MethodPost, checksPath, request, func(body io.Reader) (err error) {
		report, err = check.ReadReport(body, onProgress)
		return err
	})
	return report, err
}

// reportStream is a rest.Stream that runs the checks while it writes the response body.
type reportStream func(io.Writer) error

func (stream reportStream) WriteJSON(w io.Writer) error { return stream(w) }

func (s *Sandbox) checkReceiver(r *rest.Request) (rest.Response, error) {
	var request CheckRequest
	if err := r.DecodeBody(&request); err != nil {
		return rest.Response{}, err
	}
	target, err := s.parseCheckTarget(r.Caller, request)
	if err != nil {
		return rest.Response{}, err
	}
	timeout, err := parseCheckTimeout(request.Timeout)
	if err != nil {
		return rest.Response{}, err
	}
	checkRun, err := s.checker.StartRun(r.Context(), target, timeout)
	if err != nil {
		return rest.Response{}, err
	}
	return rest.NewOKResponse(reportStream(func(w io.Writer) error { return checkRun.WriteReport(r.Context(), w) }))
}

func parseCheckTimeout(text string) (time.Duration, error) {
	timeout, err := webhook.ParseDuration(cmp.Or(text, check.DefaultTimeout.String()))
	switch {
	case err != nil:
		return 0, problem.NewFieldError("/timeout", "%v", err)
	case timeout == 0:
		return 0, problem.NewFieldError("/timeout", "the timeout must be above zero, like 90s")
	}
	return timeout, nil
}

func (s *Sandbox) parseCheckTarget(caller rest.Caller, request CheckRequest) (target check.Target, err error) {
	if target.OrganizationID, err = resolveOrganization(caller, request.OrganizationID); err != nil {
		return target, err
	}
	if target.URL, err = webhook.ParseAddress(request.URL); err != nil {
		return target, problem.NewFieldError("/url", "%v. Give the receiver's production address, and start the sandbox with --route HOST=http://127.0.0.1:PORT", err)
	}
	if target.Audience, err = webhook.ParseAudience(cmp.Or(request.Audience, target.URL)); err != nil {
		return target, problem.NewFieldError("/audience", "%v", err)
	}
	eventType, err := s.catalog.FindType(cmp.Or(request.EventType, defaultCheckEventType))
	if err != nil {
		return target, problem.NewFieldError("/type", "%v. Use --type to name an event type that the receiver acts on", err)
	}
	target.EventType = eventType.Name
	data, err := eventType.BuildData(nil)
	if err != nil {
		return target, problem.NewFieldError("/type", "the catalog has no usable example of %s. Add an example, or name another type with --type", target.EventType)
	}
	return target, json.Unmarshal(data, &target.Data)
}
