package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
)

// tokenConfig holds the expected issuer, keys and claims of a delivery token.
type tokenConfig struct {
	issuer         string
	jwksURI        string
	serviceAccount string
	audience       string
}

// newAuthenticator returns a function that verifies a request's bearer token.
func (s tokenConfig) newAuthenticator() (func(*http.Request) error, error) {
	audience, serviceAccount := strings.TrimSpace(s.audience), strings.TrimSpace(s.serviceAccount)
	if audience == "" || serviceAccount == "" {
		return nil, errors.New("-audience and -service-account are required")
	}
	keysCtx := oidc.ClientContext(context.Background(), &http.Client{Timeout: pushTimeout})
	keySet := oidc.NewRemoteKeySet(keysCtx, strings.TrimSpace(s.jwksURI))
	verifier := oidc.NewVerifier(strings.TrimSpace(s.issuer), keySet, &oidc.Config{ClientID: audience})

	return func(r *http.Request) error {
		scheme, bearerToken, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return errors.New("no bearer token")
		}
		// Verify checks the signature, the issuer, the audience and the expiry.
		token, err := verifier.Verify(r.Context(), bearerToken)
		if err != nil {
			return err
		}
		// Any Google account can get a token for any audience. Only the email claim identifies Moonitoring as the sender.
		var claims struct {
			Email         string `json:"email"`
			EmailVerified bool   `json:"email_verified"`
		}
		if err := token.Claims(&claims); err != nil {
			return err
		}
		if !claims.EmailVerified || !strings.EqualFold(claims.Email, serviceAccount) {
			return fmt.Errorf("the token is for %q (verified: %t), not for %q", claims.Email, claims.EmailVerified, serviceAccount)
		}
		return nil
	}, nil
}
