package credentials

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// OAuthClient is a Source that uses the client credentials grant (RFC 6749, section 4.4).
type OAuthClient struct {
	ID, Secret, TokenURL string
	Scopes               []string
	// Parameters are added to the token request's form.
	Parameters url.Values

	// rejectionErr caches a 400 or 401 from the token endpoint. Resending a rejected secret for each
	// resource could lock out the client.
	rejectionErr error
}

// GetToken requests a new access token from c.TokenURL.
func (c *OAuthClient) GetToken(ctx context.Context) (*oauth2.Token, error) {
	if c.rejectionErr != nil {
		return nil, c.rejectionErr
	}
	config := clientcredentials.Config{ClientID: c.ID, ClientSecret: c.Secret, TokenURL: c.TokenURL, Scopes: c.Scopes, EndpointParams: c.Parameters, AuthStyle: oauth2.AuthStyleInHeader}
	token, err := config.Token(ctx)
	if retrieveErr, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Build a new message, because RetrieveError.Error includes the whole response body.
		reason := transport.SanitizeText(strings.Trim(retrieveErr.ErrorCode+", "+retrieveErr.ErrorDescription, ", "), c.listSecrets()...)
		status := retrieveErr.Response.StatusCode
		err = errors.New(strings.TrimSuffix("the token endpoint returned "+transport.FormatStatus(status)+": "+reason, ": "))
		if status == http.StatusBadRequest || status == http.StatusUnauthorized {
			c.rejectionErr = err
		}
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the token endpoint gave no token: %w", transport.StripURL(err))
	}
	return token, nil
}

// secretParameterPattern matches the names of parameters whose values are redacted from errors. Other
// values, such as an incorrect audience, are shown for diagnosis.
var secretParameterPattern = regexp.MustCompile(`(?i)secret|assertion|pass|token|key|credential`)

// listSecrets returns each encoding of the client's secrets that the token endpoint might echo.
func (c *OAuthClient) listSecrets() []string {
	basicAuthValue := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(c.ID) + ":" + url.QueryEscape(c.Secret)))
	secrets := []string{basicAuthValue, c.Secret, url.QueryEscape(c.Secret)}
	for name := range c.Parameters {
		if value := c.Parameters.Get(name); secretParameterPattern.MatchString(name) {
			secrets = append(secrets, value, url.QueryEscape(value))
		}
	}
	return secrets
}

// newOAuthHTTPClient returns an http.Client for package oauth2 that applies the retries and limits of sender.
func newOAuthHTTPClient(sender *transport.Transport) *http.Client {
	return &http.Client{Transport: roundTripper{sender}, CheckRedirect: transport.RejectRedirect}
}

type roundTripper struct{ sender *transport.Transport }

func (r roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	defer req.Body.Close()
	form, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	response, err := r.sender.SendRequest(req.Context(), transport.Request{Method: req.Method, URL: req.URL.String(), Header: req.Header, Body: form, Operation: "token"})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: response.Status, Header: response.Header, Body: io.NopCloser(bytes.NewReader(response.Body)), Request: req}, nil
}
