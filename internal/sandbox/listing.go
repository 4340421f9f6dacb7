package sandbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

// Listing is the response body of the control API's list operations.
type Listing[T any] struct {
	Items []T `json:"items"`
	// IsTruncated is true if older items, of any Organization, were evicted.
	IsTruncated bool `json:"truncated"`
}

// WriteJSON implements rest.Stream. It encodes one item at a time, because buffering a full inbox would double memory usage.
func (l Listing[T]) WriteJSON(w io.Writer) error {
	buffer := bufio.NewWriterSize(w, 64<<10) // Flush returns the first write error.
	encoder := json.NewEncoder(buffer)
	_, _ = fmt.Fprintf(buffer, `{"truncated":%t,"items":[`, l.IsTruncated)
	for i, item := range l.Items {
		if i > 0 {
			_ = buffer.WriteByte(',')
		}
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	_, _ = buffer.WriteString("]}\n")
	return buffer.Flush()
}
