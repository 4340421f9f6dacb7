// Package recent provides a bounded list of the most recently added items.
package recent

import "sync"

// List evicts its oldest items to stay within maxItems and maxBytes.
type List[T any] struct {
	maxItems, maxBytes int

	mu         sync.Mutex
	entries    []entry[T]
	byteCount  int
	hasEvicted bool
}

type entry[T any] struct {
	item      T
	byteCount int
}

// New returns an empty list.
func New[T any](maxItems, maxBytes int) *List[T] {
	return &List[T]{maxItems: maxItems, maxBytes: maxBytes}
}

// AddItem appends item, whose size is byteCount.
func (l *List[T]) AddItem(item T, byteCount int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry[T]{item, byteCount})
	l.byteCount += byteCount
	for len(l.entries) > l.maxItems || l.byteCount > l.maxBytes {
		l.byteCount -= l.entries[0].byteCount
		l.entries[0] = entry[T]{} // Release the item; the backing array is retained.
		l.entries = l.entries[1:]
		l.hasEvicted = true
	}
}

// FilterItems returns the items for which matchesItem is true, oldest first, and whether any item has been evicted.
func (l *List[T]) FilterItems(matchesItem func(T) bool) (items []T, hasEvicted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if matchesItem(e.item) {
			items = append(items, e.item)
		}
	}
	return items, l.hasEvicted
}
