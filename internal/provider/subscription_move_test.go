package provider

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseMovedState_FindsSubscription(t *testing.T) {
	const organizationID, otherOrganizationID, id = "aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002", "5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f"
	const collectionPath = "/webhooks/v1/organizations/" + organizationID + "/subscriptions"
	state := func(id, path, apiData string) string {
		return fmt.Sprintf(`{"id": %q, "path": %q, "api_data": %s}`, id, path, apiData)
	}
	formatStateWithReadPath := func(readPath string) string {
		return fmt.Sprintf(`{"id": %q, "path": "/webhooks/v1", "create_path": %q, "read_path": %q}`, id, collectionPath, readPath)
	}
	for name, testCase := range map[string]struct{ sourceType, state, expected string }{
		"the full path":                   {restapiTypeName, state(id, collectionPath, "null"), organizationID + "/" + id},
		"uppercase and trailing slash":    {restapiTypeName, state(strings.ToUpper(id), "organizations/"+strings.ToUpper(organizationID)+"/subscriptions/", "{}"), organizationID + "/" + id},
		"a query":                         {restapiTypeName, state(id, collectionPath+"?a=b", "{}"), organizationID + "/" + id},
		"the Organization is in uri":      {restapiTypeName, state(id, "/subscriptions", `{"organization_id": "`+otherOrganizationID+`"}`), otherOrganizationID + "/" + id},
		"the collection is in uri":        {restapiTypeName, state(id, "", `{"organization_id": "`+otherOrganizationID+`"}`), otherOrganizationID + "/" + id},
		"read_path with {id}":             {restapiTypeName, formatStateWithReadPath(collectionPath + "/{id}"), organizationID + "/" + id},
		"read_path with the ID":           {restapiTypeName, formatStateWithReadPath(collectionPath + "/" + id), organizationID + "/" + id},
		"read_path of another collection": {restapiTypeName, formatStateWithReadPath("/animals/{id}"), "doesn't name the collection"},
		"another type":                    {"terraform_data", `{"id": "x"}`, "this resource is a terraform_data"},
		"another collection":              {restapiTypeName, state(id, "/organizations/"+organizationID+"/animals", "{}"), "doesn't name the collection"},
		"a call on a subscription":        {restapiTypeName, state(id, collectionPath+"/"+id+"/verify", `{"organization_id": "`+otherOrganizationID+`"}`), "doesn't name the collection"},
		"another API's subscriptions":     {restapiTypeName, state(id, "/v1/subscriptions", `{"plan": "gold"}`), "has an Organization's ID"},
		"an ID from another attribute":    {restapiTypeName, state("push", collectionPath, "{}"), "isn't a UUID"},
		"no JSON":                         {restapiTypeName, "", "can't be read"},
	} {
		ref, err := parseMovedState(testCase.sourceType, []byte(testCase.state))
		actual := ref.String()
		if err != nil {
			actual = err.Error()
		}
		if !strings.Contains(actual, testCase.expected) {
			t.Errorf("%s: actual %q, expected %q", name, actual, testCase.expected)
		}
	}
}
