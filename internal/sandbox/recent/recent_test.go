package recent

import (
	"slices"
	"testing"
)

func TestAdd_EvictsOldestAtCountOrByteLimit(t *testing.T) {
	list := New[int](3, 100)
	for _, step := range []struct {
		size       int
		expected   []int
		hasEvicted bool
	}{
		{1, []int{1}, false},
		{2, []int{1, 2}, false},
		{3, []int{1, 2, 3}, false},
		{4, []int{2, 3, 4}, true},
		{96, []int{4, 96}, true},
		{101, nil, true},
		{100, []int{100}, true},
	} {
		list.AddItem(step.size, step.size)
		if actual, hasEvicted := list.FilterItems(func(int) bool { return true }); !slices.Equal(actual, step.expected) || hasEvicted != step.hasEvicted {
			t.Errorf("after %d: %v, dropped %t; expected %v, %t", step.size, actual, hasEvicted, step.expected, step.hasEvicted)
		}
	}
}
