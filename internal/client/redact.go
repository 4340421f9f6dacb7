package client

import (
	"sync"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// newRedactor returns a Redactor for token, addresses, and any text that matches part of another URL.
// organizationID isn't redacted, because messages need it and a partner's URL often ends in it.
func newRedactor(organizationID, token string, addresses ...string) transport.Redactor {
	return transport.Redactor{Secrets: []string{token}, RedactUnknownURLs: transport.StripPartialURLs}.WithURLs(organizationID, addresses...)
}

// newResponseRedactor returns the Redactor for the response to req.
func (c *Client) newResponseRedactor(req request, token string) transport.Redactor {
	return newRedactor(req.targetRef.OrganizationID, token, req.sentURL, c.urls.getURL(req.targetRef))
}

// knownURLs stores the last read URL of each subscription, so that the URL can be redacted from later error responses.
type knownURLs struct {
	mu    sync.Mutex
	byRef map[webhook.Ref]string
}

func (k *knownURLs) getURL(ref webhook.Ref) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byRef[ref]
}

// swapURL stores address as the URL of ref unless address is empty, and returns the previous URL.
func (k *knownURLs) swapURL(ref webhook.Ref, address string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	previousURL := k.byRef[ref]
	if address != "" {
		k.byRef[ref] = address
	}
	return previousURL
}

// redactSubscription redacts s.PausedReason, and stores s.URL for the redaction of later errors.
func (c *Client) redactSubscription(s *webhooksv1.Subscription) {
	ref := webhook.NewRef(s)
	previousURL := c.urls.swapURL(ref, s.URL)
	if s.PausedReason != "" {
		s.PausedReason = newRedactor(ref.OrganizationID, "", s.URL, previousURL).RedactText(s.PausedReason)
	}
}
