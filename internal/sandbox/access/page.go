package access

// maxScannedRows limits the rows scanned for one page, so a filtered page may have fewer than Limit items.
const maxScannedRows = 10_000

// PageRequest selects up to Limit items after AfterPosition. Positions are positive and stable, so pagination is unaffected by
// inserts and deletes.
type PageRequest struct {
	AfterPosition int64
	Limit         int
}

// Page is one page of a paginated list.
type Page[T any] struct {
	Items []T
	// NextPosition is the PageRequest.AfterPosition of the next page, or zero on the last page.
	NextPosition int64

	limit, scannedCount int
	lastPosition        int64
}

func newPage[T any](request PageRequest) Page[T] {
	return Page[T]{Items: []T{}, limit: request.Limit}
}

// visitRow appends getItem() to p.Items if isMatch is true, and returns whether to continue the scan.
func (p *Page[T]) visitRow(position int64, isMatch bool, getItem func() T) bool {
	if (isMatch && len(p.Items) == p.limit) || p.scannedCount == maxScannedRows {
		p.NextPosition = p.lastPosition
		return false
	}
	p.scannedCount++
	p.lastPosition = position
	if isMatch {
		p.Items = append(p.Items, getItem())
	}
	return true
}
