package webhook

import webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"

// Ref identifies a subscription by its normalized IDs.
type Ref struct {
	OrganizationID, ID string
}

// String returns the import ID.
func (r Ref) String() string { return r.OrganizationID + "/" + r.ID }

// NewRef returns the Ref of s.
func NewRef(s *webhooksv1.Subscription) Ref {
	return Ref{OrganizationID: NormalizeIdentifier(s.OrganizationID), ID: NormalizeIdentifier(s.ID)}
}

// ListPubSubNames returns the Pub/Sub subscription names of s: SubscriptionName, then DrainingSubscriptionNames.
func ListPubSubNames(s *webhooksv1.Subscription) []string {
	if s.SubscriptionName == "" {
		return s.DrainingSubscriptionNames
	}
	return append([]string{s.SubscriptionName}, s.DrainingSubscriptionNames...)
}
