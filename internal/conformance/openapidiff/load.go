package openapidiff

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

const supportedFormatsHint = "Give --openapi an OpenAPI 3.0 or 3.1 document, in YAML or JSON."

// loadDocument parses the OpenAPI document at path. It skips validation, so that unrelated errors don't prevent the comparison.
func loadDocument(path string) (*openapi3.T, error) {
	loader := openapi3.NewLoader()
	loader.ReadFromURIFunc = readLocalFile
	document, err := loader.LoadFromFile(path)
	if err != nil {
		nextStep := supportedFormatsHint
		switch {
		case errors.Is(err, openapi3.ErrURINotSupported):
			err, nextStep = errors.New("it is a URL, or has a $ref to one"), "--openapi reads only local files. Download the document and the files that it references."
		case errors.As(err, new(*fs.PathError)):
			nextStep = "Check the path in --openapi, and in each $ref to another file."
		}
		return nil, diagnostic.WithNextStep(fmt.Errorf("the document %s can't be read: %s", path, transport.SanitizeText(err.Error())), nextStep)
	}
	switch {
	case document.Extensions["swagger"] != nil:
		return nil, diagnostic.WithNextStep(fmt.Errorf("the document %s is Swagger 2.0", path), supportedFormatsHint)
	case !strings.HasPrefix(strings.TrimSpace(document.OpenAPI), "3."):
		return nil, diagnostic.WithNextStep(fmt.Errorf(`the document %s has no "openapi" field with a version 3.x`, path), supportedFormatsHint)
	case document.Paths.Len() == 0:
		return nil, diagnostic.WithNextStep(fmt.Errorf(`the document %s has no "paths"`, path), "Check that the file is complete.")
	}
	return document, nil
}

// readLocalFile reads UTF-8, or UTF-16 with a byte order mark. It returns ErrURINotSupported for a URL.
func readLocalFile(loader *openapi3.Loader, location *url.URL) ([]byte, error) {
	content, err := openapi3.ReadFromFile(loader, location)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return content, err
}
