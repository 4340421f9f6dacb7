package catalog

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Moonitoring's specification describes these AsyncAPI extension fields but doesn't define their names.
const (
	deliverableExtension = "x-moonitoring-deliverable"
	sunsetExtension      = "x-moonitoring-sunset-at"
)

// maxSkipReasons is the maximum number of skipped messages that an error message lists.
const maxSkipReasons = 5

type asyncAPIReader struct {
	schemaReader
	fieldCount *int // Number of fields read so far, limited by maxFields.
}

func readAsyncAPI(files documents, root node) (Catalog, error) {
	r := asyncAPIReader{schemaReader{walker: &walker{files: files}, schemasByAddress: map[uintptr]*schema{}}, new(int)}
	version := r.getMember(root, "asyncapi").value
	if version == nil {
		return nil, cmp.Or(r.err, errUnknownFormat)
	}
	if !strings.HasPrefix(strings.TrimSpace(fmt.Sprint(version)), "3") {
		return nil, fmt.Errorf("it is AsyncAPI %v; convert it to version 3", version)
	}

	var eventTypes Catalog
	var skipReasons []string
	locationsByName := map[string]url.URL{}
	for _, message := range r.listMessages(root) {
		if r.err != nil {
			break
		}
		name, err := r.getEventTypeName(message)
		if err != nil && len(skipReasons) < maxSkipReasons && !slices.Contains(skipReasons, err.Error()) {
			skipReasons = append(skipReasons, err.Error())
		}
		earlierLocation, isDefined := locationsByName[name]
		if isDefined && earlierLocation.String() != message.location.String() {
			r.recordError(message, "%s is also defined at #%s; keep one", name, earlierLocation.Fragment)
		}
		if name != "" && !isDefined {
			locationsByName[name] = message.location
			eventTypes = append(eventTypes, r.readEventType(name, message))
		}
	}
	if len(eventTypes) == 0 && len(skipReasons) > 0 && r.err == nil {
		return nil, fmt.Errorf("every message was skipped, so it has no event types: %s", strings.Join(skipReasons, "; "))
	}
	return eventTypes, r.err
}

func (r asyncAPIReader) listMessages(root node) []node {
	components := r.getMember(root, "components")
	messages := r.getMembers(r.getMember(components, "messages"))
	for _, channel := range slices.Concat(r.getMembers(r.getMember(root, "channels")), r.getMembers(r.getMember(components, "channels"))) {
		messages = append(messages, r.getMembers(r.getMember(channel, "messages"))...)
	}
	return messages
}

// getMessageMember returns the member key of message, or else of the last trait that defines key.
func (r asyncAPIReader) getMessageMember(message node, key string) node {
	memberNode := r.getMember(message, key)
	for _, trait := range slices.Backward(r.getItems(r.getMember(message, "traits"))) {
		if memberNode.value == nil {
			memberNode = r.getMember(trait, key)
		}
	}
	return memberNode
}

func (r asyncAPIReader) getString(message node, key string) string {
	return strings.TrimSpace(r.assertType[string](r.getMessageMember(message, key), "text"))
}

func (r asyncAPIReader) getBool(message node, key string) bool {
	return r.assertType[bool](r.getMessageMember(message, key), "true or false, without quotes")
}

// getEventTypeName returns the event type of message, or an error if the type isn't subscribable, such as the challenge or its
// response.
func (r asyncAPIReader) getEventTypeName(message node) (string, error) {
	name, err := webhook.ParseEventType(cmp.Or(r.getString(message, "name"), path.Base(message.location.Fragment)))
	if err != nil && r.getBool(message, deliverableExtension) {
		r.recordError(message, "the name %w", err)
	}
	if name == envelope.ChallengeType {
		return "", fmt.Errorf("%s is the challenge, which no subscription can choose", name)
	}
	return name, err
}

func (r asyncAPIReader) readEventType(name string, message node) Type {
	t := Type{IsDeliverable: r.getBool(message, deliverableExtension), definitionURL: message.location,
		Name:        name,
		Description: cmp.Or(r.getString(message, "summary"), r.getString(message, "description"), r.getString(message, "title")),
		Deprecated:  r.getBool(message, "deprecated")}
	var err error
	if t.SunsetAt, err = ParseDate(r.getString(message, sunsetExtension)); err != nil {
		r.recordError(message, "the sunset %w", err)
	}

	var example node
	if examples := r.getItems(r.getMessageMember(message, "examples")); len(examples) > 0 {
		example = r.getMember(examples[0], "payload")
	}
	t.schemas = r.listPayloadSchemas(r.getMember(message, "payload"))
	// The payload schema describes either the complete CloudEvent or only its data member.
	if t.schemas.isEnvelope() || r.getMember(example, "specversion").value != nil {
		t.schemas, example = t.schemas.getProperty("data"), r.getMember(example, "data")
	}
	t.example = r.assertType[map[string]any](example, "an object")
	t.Fields = t.schemas.describeFields(func(schemaCount int) bool {
		if *r.fieldCount += schemaCount; *r.fieldCount > maxFields {
			r.recordError(message, "the event types have more than the limit of %d fields in total; leave out the types that you don't need", maxFields)
		}
		return r.err == nil
	})
	return t
}

func (r asyncAPIReader) listPayloadSchemas(payload node) schemaSet {
	if innerSchema := r.getMember(payload, "schema"); innerSchema.value != nil {
		format := r.assertType[string](r.getMember(payload, "schemaFormat"), "text")
		if format != "" && !strings.Contains(format, "asyncapi") && !strings.HasPrefix(format, "application/schema+") {
			r.recordError(payload, "the sandbox reads JSON Schema, not %s", format)
		}
		payload = innerSchema
	}
	return flattenSchemas(r.readSchema(payload))
}
