package broker

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/dop251/goja"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	maxTransformBytes = 20 << 10
	// Pub/Sub's script timeout is 500 ms. The broker's timeout is 2 s, counted in ticks, so that a process suspension of any
	// length consumes only one tick.
	watchdogTickInterval = 100 * time.Millisecond
	watchdogTickCount    = 20
)

var functionNamePattern = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

// transform is a JavaScript function of (message, metadata).
type transform = goja.Callable

// compileTransforms evaluates each function in its own scope. All share one runtime, because a runtime per subscription would dominate
// memory use.
func (b *Broker) compileTransforms(configs []*pubsubpb.MessageTransform) ([]transform, error) {
	var transforms []transform
	for _, config := range configs {
		udf := config.GetJavascriptUdf()
		switch {
		case config.GetDisabled():
			continue
		case !functionNamePattern.MatchString(udf.GetFunctionName()):
			return nil, status.Error(codes.InvalidArgument, "a transform needs a javascript_udf with a function_name")
		case len(udf.GetCode()) > maxTransformBytes:
			return nil, status.Errorf(codes.InvalidArgument, "a transform's code is at most %d bytes", maxTransformBytes)
		}
		var value goja.Value
		err := b.runScript(func() (err error) {
			value, err = b.jsRuntime.RunString("(function () {" + udf.GetCode() + "\n;return " + udf.GetFunctionName() + "})()")
			return err
		})
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "the transform's code fails: %v", err)
		}
		function, ok := goja.AssertFunction(value)
		if !ok {
			return nil, status.Errorf(codes.InvalidArgument, "%s isn't a function", udf.GetFunctionName())
		}
		transforms = append(transforms, function)
	}
	return transforms, nil
}

func (b *Broker) runScript(executeScript func() error) error {
	scriptDone, watchdogDone := make(chan struct{}), make(chan struct{})
	watchdog := time.AfterFunc(watchdogTickInterval, func() {
		defer close(watchdogDone)
		for range watchdogTickCount - 1 {
			select {
			case <-scriptDone:
				return
			case <-time.After(watchdogTickInterval):
			}
		}
		b.jsRuntime.Interrupt("the transform took too long")
	})
	err := executeScript()
	if !watchdog.Stop() {
		close(scriptDone)
		<-watchdogDone
		b.jsRuntime.ClearInterrupt()
	}
	return err
}

// scriptMessage is the exported return value of a transform.
type scriptMessage struct {
	data       string
	attributes map[string]string
}

// applyTransform returns the transformed message, or nil if the transform drops it.
func (b *Broker) applyTransform(t transform, message *pubsubpb.PubsubMessage) (*pubsubpb.PubsubMessage, error) {
	vm := b.jsRuntime
	input, attributes, metadata := vm.NewObject(), vm.NewObject(), vm.NewObject()
	// Object.Set can't fail on a newly created plain object.
	for key, value := range message.GetAttributes() {
		_ = attributes.Set(key, value)
	}
	_ = input.Set("data", string(message.GetData()))
	_ = input.Set("attributes", attributes)
	_ = metadata.Set("message_id", message.GetMessageId())
	_ = metadata.Set("publish_time", message.GetPublishTime().AsTime().Format(time.RFC3339))

	var result goja.Value
	err := b.runScript(func() (err error) {
		result, err = t(goja.Undefined(), input, metadata)
		return err
	})
	if err != nil || goja.IsNull(result) {
		return nil, err
	}
	output, err := exportMessage(vm, result)
	if err != nil {
		return nil, err
	}
	if output.data == string(message.GetData()) && maps.Equal(output.attributes, message.GetAttributes()) {
		return message, nil // Unchanged messages are shared between subscriptions.
	}
	return &pubsubpb.PubsubMessage{
		Data: []byte(output.data), Attributes: output.attributes,
		MessageId: message.GetMessageId(), PublishTime: message.GetPublishTime(),
	}, nil
}

func exportMessage(vm *goja.Runtime, value goja.Value) (scriptMessage, error) {
	var fields map[string]any
	if exception := vm.Try(func() { fields, _ = value.Export().(map[string]any) }); exception != nil {
		return scriptMessage{}, exception
	}
	data, ok := fields["data"].(string)
	if !ok {
		return scriptMessage{}, errors.New("the transform returned neither null nor a message with data")
	}
	message := scriptMessage{data: data, attributes: map[string]string{}}
	attributes, _ := fields["attributes"].(map[string]any)
	for key, value := range attributes {
		if message.attributes[key], ok = value.(string); !ok {
			return scriptMessage{}, fmt.Errorf("the transform's attribute %q isn't a string", key)
		}
	}
	return message, nil
}
