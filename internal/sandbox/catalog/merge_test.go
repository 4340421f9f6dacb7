package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/catalog"
)

func TestReadFiles_MergesCatalogs(t *testing.T) {
	t.Chdir(t.TempDir())
	const header = "asyncapi: 3.0.0\ncomponents:\n  messages:\n"
	for name, content := range map[string]string{
		"farm":     header + "    herd.sold.v1: {x-moonitoring-deliverable: true}",
		"internal": header + "    sync.ended.v1: {}",
		"consumer": header + "    sold: {$ref: 'farm#/components/messages/herd.sold.v1'}",
		"list":     "- name: barn.built.v1",
		"clash":    "- name: Herd.Sold.V1",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for files, expected := range map[string]string{
		"farm list":       "barn.built.v1 herd.sold.v1",
		"internal farm":   "herd.sold.v1 sync.ended.v1",
		"consumer farm":   "herd.sold.v1",
		"list ./list":     "barn.built.v1",
		"internal":        `internal: no event type is deliverable; add "x-moonitoring-deliverable: true" to each message that subscriptions may receive`,
		"farm list clash": "clash: herd.sold.v1 is also defined in " + mustSucceed(filepath.Abs("farm")) + "; keep one definition, and refer to it with $ref",
	} {
		eventTypes, err := catalog.ReadFiles(strings.Fields(files)...)
		var actual []string
		for _, eventType := range eventTypes {
			actual = append(actual, eventType.Name)
		}
		if err != nil {
			actual = []string{err.Error()}
		}
		if strings.Join(actual, " ") != expected {
			t.Errorf("ReadFiles(%s) = %q, expected %q", files, actual, expected)
		}
	}
}
