package access

import (
	"slices"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

func TestParseEventTypes_AllowsRemovedTypeIfAlreadySelected(t *testing.T) {
	s := &Service{config: Config{Catalog: catalog.Catalog{{Name: "calving.registered.v1"}}}}
	var fieldErrors problem.FieldErrors
	s.parseEventTypes([]string{"Animal.Moved.v1", "calving.registered.v1", "animal.sold.v1"}, []string{"animal.moved.v1"}, &fieldErrors)
	if len(fieldErrors) != 1 || fieldErrors[0].Pointer != "/event_types/2" {
		t.Errorf("field errors = %v, expected one for animal.sold.v1", fieldErrors)
	}
}

func TestPage_SparseFilterReturnsPartialPages(t *testing.T) {
	var items []int64
	pageCount := 0
	for afterPosition := int64(0); pageCount == 0 || afterPosition != 0; pageCount++ {
		page := newPage[int64](PageRequest{Limit: 50})
		for position := afterPosition + 1; position <= 3*maxScannedRows; position++ {
			if !page.visitRow(position, position == 1 || position == 2*maxScannedRows+1, func() int64 { return position }) {
				break
			}
		}
		items, afterPosition = append(items, page.Items...), page.NextPosition
	}
	if pageCount != 3 || !slices.Equal(items, []int64{1, 2*maxScannedRows + 1}) {
		t.Errorf("got %v in %d pages, expected both matches in 3", items, pageCount)
	}
}
