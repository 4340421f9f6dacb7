package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
)

// ByteOrderMark is ignored at the start of a request body.
const ByteOrderMark = "\uFEFF"

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// DecodeBody decodes the request body, a JSON object, into the struct target. It rejects unknown members, and null or "" members that
// aren't in nullableFields.
func (r *Request) DecodeBody(target any, nullableFields ...string) error {
	var members map[string]json.RawMessage
	err := json.Unmarshal(bytes.TrimPrefix(r.body, []byte(ByteOrderMark)), &members)
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return problem.NewInvalidRequest(http.StatusBadRequest, "the body must be one JSON object: %v, at byte %d", syntaxErr, syntaxErr.Offset)
	}
	if err != nil || members == nil {
		return problem.NewInvalidRequest(http.StatusBadRequest, "the body must be one JSON object")
	}
	var fieldErrors problem.FieldErrors
	// Decode each member separately, because json.Decoder doesn't report the location of an unknown field.
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pointer, value := "/"+pointerEscaper.Replace(name), members[name]
		quotedName, _ := json.Marshal(name)
		decoder := json.NewDecoder(bytes.NewReader(slices.Concat([]byte("{"), quotedName, []byte(":"), value, []byte("}"))))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(target)
		typeErr, isTypeError := errors.AsType[*json.UnmarshalTypeError](err)
		switch {
		case isTypeError:
			fieldErrors.AddError(pointer, "this can't be a JSON %s", typeErr.Value)
		case err != nil:
			fieldErrors.AddError(pointer, "this request has no such member")
		case (string(value) == "null" || string(value) == `""`) && !slices.ContainsFunc(nullableFields, func(field string) bool { return strings.EqualFold(field, name) }):
			fieldErrors.AddError(pointer, "this can't be %s; give a value or leave it out", value)
		}
	}
	return fieldErrors.Err()
}
