package broker

import (
	"regexp"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxFilterBytes = 256

var filterPattern = regexp.MustCompile(`^\s*attributes\.(\w+)\s*=\s*"([^"\\]*)"\s*$`)

// filter matches messages whose attribute equals value. The zero value matches every message.
type filter struct{ attribute, value string }

func parseFilter(text string) (filter, error) {
	if text == "" {
		return filter{}, nil
	}
	if len(text) > maxFilterBytes {
		return filter{}, status.Errorf(codes.InvalidArgument, "a filter is at most %d bytes", maxFilterBytes)
	}
	match := filterPattern.FindStringSubmatch(text)
	if match == nil {
		return filter{}, status.Error(codes.Unimplemented, `the sandbox takes only filters like attributes.KEY = "VALUE"`)
	}
	return filter{match[1], match[2]}, nil
}
