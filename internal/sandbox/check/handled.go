package check

import (
	"fmt"
	"slices"
	"strings"
)

// handledLog is the lowercased content of the --handled file, to which a receiver appends the ID of each event that it handles.
type handledLog string

func (l handledLog) countOccurrences(eventID string) int { return strings.Count(string(l), eventID) }

// eventCount returns the number of ids that occur at least minOccurrences times in the log.
func (l handledLog) eventCount(ids []string, minOccurrences int) (eventCount int) {
	for _, id := range ids {
		if l.countOccurrences(id) >= minOccurrences {
			eventCount++
		}
	}
	return eventCount
}

func (r *Report) findEventIDs(name string) []string {
	if i := slices.IndexFunc(r.Results, func(result Result) bool { return result.Name == name }); i >= 0 {
		return r.Results[i].EventIDs
	}
	return nil
}

// AreAllEventsHandled reports whether handledText, the content of the --handled file, contains every acknowledged event ID.
func (r *Report) AreAllEventsHandled(handledText string) bool {
	acknowledgedIDs := r.findEventIDs(handlesAllRule)
	return handledLog(strings.ToLower(handledText)).eventCount(acknowledgedIDs, 1) == len(acknowledgedIDs)
}

// EvaluateHandledFile evaluates the checks that depend on handledText, the content of the --handled file.
func (r *Report) EvaluateHandledFile(handledText string) {
	log, isComplete := handledLog(strings.ToLower(handledText)), r.AreAllEventsHandled(handledText)
	for i, pendingResult := range r.Results {
		index := slices.IndexFunc(rules, func(rule rule) bool { return rule.name == pendingResult.Name })
		if !pendingResult.NeedsHandledFile() || index < 0 {
			continue
		}
		result := r.evaluateHandledRule(pendingResult.Name, pendingResult.EventIDs, log)
		// A Pass is inconclusive if the file is incomplete, because the entry that fails the check may also be missing.
		if result.Verdict == Pass && !isComplete {
			result = newUnknownResult("the --handled file must have every acknowledged event first")
		}
		result.EventIDs = pendingResult.EventIDs
		r.Results[i] = rules[index].annotateResult(result)
	}
}

func (r *Report) evaluateHandledRule(name string, ruleEventIDs []string, log handledLog) Result {
	handledCount, duplicateCount := log.eventCount(ruleEventIDs, 1), log.eventCount(ruleEventIDs, 2)
	switch {
	case name == handlesAllRule && handledCount == 0:
		return newFailResult("the --handled file has none of the acknowledged events",
			"Append the CloudEvent's id to that file whenever the receiver acts. If it doesn't act on this event type, choose another with --type.")
	case name == handlesAllRule && handledCount < len(ruleEventIDs):
		return newFailResult(fmt.Sprintf("the --handled file lacks %d of %d acknowledged events", len(ruleEventIDs)-handledCount, len(ruleEventIDs)), "")
	case name == ignoresRejectedRule && handledCount > 0:
		return newFailResult(fmt.Sprintf("the receiver acted on %d of %d refused events", handledCount, len(ruleEventIDs)), "")
	case name == handlesOnceConcurrentlyRule && log.eventCount(r.findEventIDs(handlesOnceRule), 2) > 0:
		return newUnknownResult("the receiver must act once on a later duplicate first")
	case (name == handlesOnceRule || name == handlesOnceConcurrentlyRule) && duplicateCount > 0:
		i := slices.IndexFunc(ruleEventIDs, func(id string) bool { return log.countOccurrences(id) > 1 })
		return newFailResult(fmt.Sprintf("the --handled file has event %s %d times", ruleEventIDs[i], log.countOccurrences(ruleEventIDs[i])), "")
	}
	return newPassResult()
}
