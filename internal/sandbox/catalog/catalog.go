// Package catalog stores the sandbox's event types, and parses them from an AsyncAPI document or a list of event types.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	eventsv1 "github.com/moonitoring/terraform-provider-moonitoring/api/events/v1"
	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Type is a versioned event type.
type Type struct {
	webhooksv1.EventType
	// IsDeliverable is true if subscriptions can select the type.
	IsDeliverable bool    `json:"deliverable"`
	Fields        []Field `json:"fields,omitempty"`

	example       map[string]any // Example event data, or nil.
	schemas       schemaSet      // The data must satisfy every schema.
	definitionURL url.URL
}

// Catalog is a list of event types, sorted by Name.
type Catalog []Type

// LoadDefault returns the event types of the embedded contract, eventsv1.Contract.
var LoadDefault = sync.OnceValues(func() (Catalog, error) {
	const location = "file:///asyncapi.yaml"
	document, err := parseDocument(eventsv1.Contract)
	if err != nil {
		return nil, err
	}
	return readCatalog(documents{location: document}, location)
})

// ReadFiles merges AsyncAPI 3 documents and lists of event types, in YAML or JSON. An event type
// may be defined only once, though several documents may refer to that definition.
func ReadFiles(paths ...string) (Catalog, error) {
	files, typesByName := documents{}, map[string]Type{}
	for _, path := range paths {
		eventTypes, err := readFile(files, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, t := range eventTypes {
			if earlierType, isDefined := typesByName[t.Name]; isDefined && earlierType.definitionURL.String() != t.definitionURL.String() {
				return nil, fmt.Errorf("%s: %s is also defined in %s; keep one definition, and refer to it with $ref", path, t.Name, toFilePath(earlierType.definitionURL))
			}
			typesByName[t.Name] = t
		}
	}
	eventTypes := Catalog(slices.SortedFunc(maps.Values(typesByName), compareByName))
	if len(eventTypes.FilterDeliverableTypes()) == 0 {
		return nil, fmt.Errorf("%s: no event type is deliverable; add \"%s: true\" to each message that subscriptions may receive", strings.Join(paths, ", "), deliverableExtension)
	}
	return eventTypes, nil
}

func compareByName(a, b Type) int { return strings.Compare(a.Name, b.Name) }

func readFile(files documents, path string) (Catalog, error) {
	location, err := toFileURL(path)
	if err != nil {
		return nil, err
	}
	return readCatalog(files, location)
}

func readCatalog(files documents, location string) (Catalog, error) {
	root, err := (&walker{files: files}).openReference(url.URL{}, location)
	if err != nil {
		return nil, err
	}
	var eventTypes Catalog
	switch document := root.value.(type) {
	case nil:
	case []any:
		eventTypes, err = readList(document, root.location)
	case map[string]any:
		eventTypes, err = readAsyncAPI(files, root)
	default:
		err = errUnknownFormat
	}
	if err != nil {
		return nil, err
	}
	if len(eventTypes) == 0 {
		return nil, errors.New("it lists no event types")
	}
	slices.SortFunc(eventTypes, compareByName)
	return eventTypes, nil
}

var errUnknownFormat = errors.New(`it is neither an AsyncAPI document, which has "asyncapi: 3.0.0", nor a list like [{"name": "calving.registered.v1"}]`)

// FindType returns the event type whose name equals text, ignoring case.
func (c Catalog) FindType(text string) (Type, error) {
	name, err := webhook.ParseEventType(text)
	if err != nil {
		return Type{}, err
	}
	i, isFound := slices.BinarySearchFunc(c, name, func(t Type, name string) int { return strings.Compare(t.Name, name) })
	if !isFound {
		return Type{}, fmt.Errorf("%s isn't in the catalog; `moonitoring-sandbox events` lists the event types", name)
	}
	return c[i], nil
}

// FilterDeliverableTypes returns the types whose IsDeliverable field is true.
func (c Catalog) FilterDeliverableTypes() Catalog {
	return slices.DeleteFunc(slices.Clone(c), func(t Type) bool { return !t.IsDeliverable })
}
