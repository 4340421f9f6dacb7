package check

// Verdict is the outcome of one check.
type Verdict string

// Unknown is the verdict of an inconclusive check. It never counts as Pass.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Unknown Verdict = "unknown"
)

// KeyRotationNote describes the only untested requirement, key rotation. Conforming libraries cache keys for minutes.
const KeyRotationNote = "Not checked: Google rotates its signing keys. The receiver must fetch jwks_uri again when a token has an unknown kid."

// Result is the verdict of one check, with its explanation.
type Result struct {
	Name    string  `json:"name"`
	Title   string  `json:"title"`
	Verdict Verdict `json:"verdict"`
	// Detail describes why the check didn't pass.
	Detail string `json:"detail,omitempty"`
	// Fix is the remediation advice. It is set only if Verdict is Fail.
	Fix string `json:"fix,omitempty"`
	// EventIDs is set if Verdict depends on the number of times that the receiver handled these events.
	EventIDs []string `json:"event_ids,omitempty"`
}

// NeedsHandledFile reports whether Report.EvaluateHandledFile determines the verdict.
func (r Result) NeedsHandledFile() bool { return len(r.EventIDs) > 0 }

// Report holds a result for each check.
type Report struct {
	URL            string   `json:"url"`
	Audience       string   `json:"audience"`
	OrganizationID string   `json:"organization_id"`
	Results        []Result `json:"results"`
	// HasTimedOut is true if the run's timeout expired before all checks completed.
	HasTimedOut bool `json:"timed_out"`
}

// CountResults returns the number of results whose Verdict equals verdict.
func (r *Report) CountResults(verdict Verdict) (resultCount int) {
	for _, result := range r.Results {
		if result.Verdict == verdict {
			resultCount++
		}
	}
	return resultCount
}

func newPassResult() Result { return Result{Verdict: Pass} }

// newFailResult returns a failed result. An empty fix selects the rule's default.
func newFailResult(detail, fix string) Result { return Result{Verdict: Fail, Detail: detail, Fix: fix} }

func newUnknownResult(detail string) Result { return Result{Verdict: Unknown, Detail: detail} }
