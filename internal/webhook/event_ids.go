package webhook

// EventIDs is a set of event IDs. The zero value is empty.
type EventIDs struct {
	members map[string]bool
}

// NewEventIDs returns the set of ids, ignoring letter case, surrounding white space and blank entries.
func NewEventIDs(ids ...string) EventIDs {
	idSet := EventIDs{members: make(map[string]bool, len(ids))}
	for _, id := range ids {
		if id = NormalizeIdentifier(id); id != "" {
			idSet.members[id] = true
		}
	}
	return idSet
}

// Contains reports whether the normalized id is in the set.
func (s EventIDs) Contains(id string) bool { return s.members[NormalizeIdentifier(id)] }
