package check

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// WriteReport runs the checks and writes a Report to w as JSON. It flushes after each result, and returns at the first write
// error.
func (r *Run) WriteReport(ctx context.Context, w io.Writer) error {
	prefix := fmt.Sprintf(`{"url":%s,"audience":%s,"organization_id":%s,"results":[`,
		mustEncode(json.Marshal(r.target.URL)), mustEncode(json.Marshal(r.target.Audience)), mustEncode(json.Marshal(r.target.OrganizationID)))
	for result := range r.RunChecks(ctx) {
		if _, err := fmt.Fprintf(w, "%s\n%s", prefix, mustEncode(json.Marshal(result))); err != nil {
			return err
		}
		if flusher, ok := w.(http.Flusher); ok {
			flusher.Flush()
		}
		prefix = ","
	}
	_, err := fmt.Fprintf(w, "\n],\"timed_out\":%t}\n", r.hasTimedOut)
	return err
}

// ReadReport decodes the output of WriteReport. It calls onProgress after each result is appended to report.
func ReadReport(r io.Reader, onProgress func(Report)) (report Report, err error) {
	decoder := json.NewDecoder(r)
	fields := map[any]any{"url": &report.URL, "audience": &report.Audience, "organization_id": &report.OrganizationID, "timed_out": &report.HasTimedOut}
	readResult := func() error {
		var result Result
		if err := decoder.Decode(&result); err != nil {
			return err
		}
		report.Results = append(report.Results, result)
		onProgress(report)
		return nil
	}
	err = readMembers(decoder, func() error {
		key, err := decoder.Token()
		switch {
		case err != nil:
			return err
		case key == "results":
			return readMembers(decoder, readResult)
		case fields[key] != nil:
			return decoder.Decode(fields[key])
		}
		return decoder.Decode(new(json.RawMessage))
	})
	if err == nil && len(report.Results) == 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return report, fmt.Errorf("the sandbox's report is incomplete; make sure that the sandbox is still running: %w", err)
	}
	return report, nil
}

// readMembers reads a JSON object or array from decoder, and calls readMember for each member.
func readMembers(decoder *json.Decoder, readMember func() error) error {
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		if err := readMember(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
