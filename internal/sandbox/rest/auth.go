package rest

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// Capability is the permission that an operation requires.
type Capability string

// The capabilities that the OpenAPI contract defines.
const (
	ReadCapability   Capability = "access.webhooks.read"
	ManageCapability Capability = "access.webhooks.manage"
)

const tokenLifetime = time.Hour

// Caller is the principal that a token authenticates.
type Caller struct {
	User string
	// OrganizationID is empty for a partner, which is a member of every Organization.
	OrganizationID string
	IsReadOnly     bool
	// IsRevoked reports whether organizationID has revoked the partner's access. It is nil unless the caller is a partner.
	IsRevoked func(organizationID string) bool
}

// CanAccess reports whether the caller has access to organizationID.
func (c Caller) CanAccess(organizationID string) bool {
	if c.OrganizationID == "" {
		return !c.IsRevoked(organizationID)
	}
	return c.OrganizationID == organizationID
}

// Client is an OAuth client that exchanges Secret for tokens that authenticate as Caller.
type Client struct {
	Secret string
	Caller Caller
}

func (s *Server) findCaller(token string) (Caller, bool) {
	if issuedCaller, ok := s.issuedTokens.Load(token); ok {
		return issuedCaller.(Caller), true
	}
	caller, ok := s.config.Tokens[token]
	return caller, ok
}

func (s *Server) authorizeRequest(r *http.Request, capability Capability) (*Request, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, problem.NewUnauthenticated("send a token in the header Authorization: Bearer TOKEN")
	}
	token = strings.TrimSpace(token)
	caller, ok := s.findCaller(token)
	if !ok {
		return nil, problem.NewUnauthenticated("the token is unknown or has expired")
	}
	if text := r.PathValue("organization_id"); text != "" {
		if id, err := webhook.ParseID(text); err != nil || !caller.CanAccess(id) {
			return nil, problem.NewNotFound("Organization", text)
		}
	}
	if capability == ManageCapability && caller.IsReadOnly {
		return nil, problem.NewForbidden(string(capability))
	}
	return &Request{Request: r, Caller: caller, token: token}, nil
}

// createToken implements the client credentials grant of RFC 6749, section 4.4.
func (s *Server) createToken(r *http.Request) Response {
	header := http.Header{"Cache-Control": {"no-store"}, "Pragma": {"no-cache"}}
	newTokenError := func(status int, code, description string) Response {
		return Response{Status: status, Header: header, Body: webhooksv1.TokenError{Error: code, ErrorDescription: description}}
	}
	if err := r.ParseForm(); err != nil || r.PostForm.Get("grant_type") == "" {
		return newTokenError(http.StatusBadRequest, "invalid_request", "send a form with grant_type=client_credentials")
	}
	id, secret := parseClientCredentials(r)
	client, ok := s.config.Clients[id]
	if !ok || client.Secret != secret {
		header.Set("WWW-Authenticate", `Basic realm="access"`)
		return newTokenError(http.StatusUnauthorized, "invalid_client", "the client ID or secret is wrong")
	}
	if r.PostForm.Get("grant_type") != "client_credentials" {
		return newTokenError(http.StatusBadRequest, "unsupported_grant_type", "only client_credentials is supported")
	}
	token := "sandbox-" + rand.Text()
	s.issuedTokens.Store(token, client.Caller)
	s.config.Clock.AfterFunc(tokenLifetime, func() { s.issuedTokens.Delete(token) })
	return Response{Status: http.StatusOK, Header: header, Body: webhooksv1.Token{
		AccessToken: token, TokenType: "Bearer", ExpiresIn: int(tokenLifetime.Seconds()),
	}}
}

// parseClientCredentials reads the credentials from HTTP Basic authentication or the form body (RFC 6749, section 2.3.1).
func parseClientCredentials(r *http.Request) (id, secret string) {
	id, secret, ok := r.BasicAuth()
	if !ok {
		return r.PostForm.Get("client_id"), r.PostForm.Get("client_secret")
	}
	// QueryUnescape returns "" for an invalid escape sequence, and "" matches no client.
	id, _ = url.QueryUnescape(id)
	secret, _ = url.QueryUnescape(secret)
	return id, secret
}
