package cli

import (
	"encoding/json"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// WriteImportedState writes a terraform.tfstate in which each of refs is a newly imported count instance of resourceName. It
// avoids a large apply, which takes minutes.
func (w *Workspace) WriteImportedState(resourceName string, refs []webhook.Ref) error {
	type jsonObject = map[string]any
	instances := make([]jsonObject, len(refs))
	for i, ref := range refs {
		instances[i] = jsonObject{"index_key": i, "attributes": jsonObject{"organization_id": ref.OrganizationID, "id": ref.ID}}
	}
	state, err := json.Marshal(jsonObject{"version": 4, "serial": 1, "lineage": "adopted", "resources": []jsonObject{{
		"mode":      "managed",
		"type":      "moonitoring_webhook_subscription",
		"name":      resourceName,
		"provider":  `provider["moonitoring/moonitoring"]`,
		"instances": instances,
	}}})
	if err != nil {
		return err
	}
	return w.WriteTextFile("terraform.tfstate", string(state))
}
