package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/iam/apiv1/iampb"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

var (
	// privilegedRoles can consume messages, redirect the subscription, or grant a role with those permissions.
	privilegedRoles = []string{"roles/owner", "roles/editor", "roles/pubsub.admin", "roles/pubsub.editor", "roles/iam.securityAdmin"}
	// unprivilegedRoles can't consume messages, redirect the subscription or grant roles.
	unprivilegedRoles = []string{"roles/viewer", "roles/pubsub.viewer", "roles/pubsub.publisher", "roles/iam.securityReviewer"}

	serviceAgentPattern = regexp.MustCompile(`^serviceAccount:service-\d+@gcp-sa-pubsub\.iam\.gserviceaccount\.com$`)
)

func (c comparison) comparePolicy(policy *iampb.Policy) {
	var subscribers, privilegedGrants, unknownGrants []string
	for _, binding := range policy.GetBindings() {
		for _, member := range listMembers(binding) {
			switch role := binding.GetRole(); {
			case role == webhook.SubscriberRole:
				subscribers = append(subscribers, member)
			case slices.Contains(privilegedRoles, role):
				privilegedGrants = append(privilegedGrants, member+" as "+role)
			case !slices.Contains(unprivilegedRoles, role):
				unknownGrants = append(unknownGrants, member+" as "+role)
			}
		}
	}
	c.compareSubscribers(subscribers)
	c.compareField("other_grants", "", joinSortedNames(privilegedGrants))
	if len(unknownGrants) > 0 {
		c.reportUncheckedField("other_grants", fmt.Sprintf("the provider doesn't know what these roles allow: %s", joinSortedNames(unknownGrants)))
	}
}

func listMembers(binding *iampb.Binding) []string {
	var members []string
	for _, member := range binding.GetMembers() {
		if kind, account, hasTypePrefix := strings.Cut(member, ":"); hasTypePrefix {
			member = kind + ":" + webhook.NormalizeIdentifier(account)
		}
		if binding.GetCondition() != nil {
			member += " (on a condition)"
		}
		members = append(members, member)
	}
	return members
}

func (c comparison) compareSubscribers(actual []string) {
	if reason := c.describeUnknownDestination(); reason != "" {
		c.reportUncheckedField("subscribers", reason)
		return
	}
	expected := ""
	if c.row.Kind == webhooksv1.KindPull && c.row.Status == webhooksv1.StatusActive {
		expected = "serviceAccount:" + webhook.ExtractSettings(c.row).ServiceAccount
	}
	// The project's Pub/Sub service agent needs the subscriber role to forward dead letters. The project number is
	// unknown, so a single agent is accepted. With two or more agents, at least one belongs to another project.
	actual = slices.Compact(slices.Sorted(slices.Values(actual)))
	nonAgentMembers := slices.DeleteFunc(slices.Clone(actual), serviceAgentPattern.MatchString)
	if len(actual)-len(nonAgentMembers) == 1 {
		actual = nonAgentMembers
	}
	c.compareField("subscribers", expected, joinSortedNames(actual))
}
