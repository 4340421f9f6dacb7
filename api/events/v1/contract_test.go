package eventsv1_test

import (
	"testing"

	"go.yaml.in/yaml/v4"

	eventsv1 "github.com/moonitoring/terraform-provider-moonitoring/api/events/v1"
)

func TestContract_MessagesDeclareProducerAndConsumers(t *testing.T) {
	var document struct {
		Components struct {
			Messages map[string]struct {
				Producer  string   `yaml:"x-moonitoring-producer"`
				Consumers []string `yaml:"x-moonitoring-consumers"`
			}
		}
	}
	if err := yaml.Unmarshal(eventsv1.Contract, &document); err != nil || len(document.Components.Messages) == 0 {
		t.Fatalf("found no messages: %v", err)
	}
	for name, message := range document.Components.Messages {
		if message.Producer == "" || len(message.Consumers) == 0 {
			t.Errorf("%s has the producer %q and the consumers %q", name, message.Producer, message.Consumers)
		}
	}
}
