package config

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// variables is a fake environment, keyed by argument name instead of variable name.
type variables map[string]string

func (v variables) getenv(name string) string {
	return v[strings.ToLower(strings.TrimPrefix(name, "MOONITORING_"))]
}

// echoTokenRequest responds with a token that contains the request's client credentials and URL.
func echoTokenRequest(w http.ResponseWriter, r *http.Request) {
	id, secret, _ := r.BasicAuth()
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token": "%s:%s at %s://%s%s"}`, id, secret, scheme, r.Host, r.URL)
}

func TestResolve(t *testing.T) {
	const organizationID = "aaaaaaaa-0000-4000-8000-00000000000a"
	tokenPath := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(tokenPath, []byte("from-file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	type resolvedSettings struct {
		endpoint, organizationID, token string
		maxRetries                      int
	}
	newDefaultSettings := func(token string) resolvedSettings {
		return resolvedSettings{client.DefaultEndpoint, "", token, transport.UnlimitedRetries}
	}
	const defaultTokenURLSuffix = " at https://access.moonitoring.com/oauth/v1/token"

	for name, test := range map[string]struct {
		arguments Arguments
		variables variables
		expected  resolvedSettings
	}{
		"defaults": {variables: variables{"access_token": "t"}, expected: newDefaultSettings("t")},
		"arguments override variables": {
			Arguments{"endpoint": {"https://a.example.com"}, "organization_id": {organizationID}, "access_token": {"argument"}, "max_retries": {"0"}},
			variables{"endpoint": "bad", "organization_id": "bad", "access_token": "variable", "max_retries": "9"},
			resolvedSettings{"https://a.example.com", organizationID, "argument", 0},
		},
		"an argument overrides other kinds of credential": {
			Arguments{"access_token_file": {tokenPath}}, variables{"access_token": "t", "client_id": "id", "client_secret": "s"}, newDefaultSettings("from-file"),
		},
		"the ID as an argument and the secret in a variable": {
			Arguments{"client_id": {"id"}}, variables{"client_secret": "s", "access_token": "t"}, newDefaultSettings("id:s" + defaultTokenURLSuffix),
		},
		"the secret as an argument and the ID in a variable": {
			Arguments{"client_secret": {"s"}}, variables{"client_id": "id", "client_secret": "old"}, newDefaultSettings("id:s" + defaultTokenURLSuffix),
		},
		"the token URL follows the endpoint": {
			variables: variables{"endpoint": "https://a.example.com/", "client_id": "id", "client_secret": "s"},
			expected:  resolvedSettings{"https://a.example.com", "", "id:s at https://a.example.com/oauth/v1/token", transport.UnlimitedRetries},
		},
		"unnormalized client credentials": {
			variables: variables{"client_id": " id\n", "client_secret": "s\r\n", "token_url": " HTTPS://Login.Example.com/t "},
			expected:  newDefaultSettings("id:s at https://login.example.com/t"),
		},
		"unnormalized variables": {
			variables: variables{
				"endpoint": " HTTPS://A.Example.com/webhooks/v1/\n", "organization_id": strings.ToUpper(organizationID) + "\r\n",
				"access_token": "Bearer t\n", "max_retries": " 7 ",
			},
			expected: resolvedSettings{"https://a.example.com", organizationID, "t", 7},
		},
		"a blank variable is unset": {variables: variables{"access_token": " ", "access_token_file": tokenPath + "\n", "endpoint": "\n"}, expected: newDefaultSettings("from-file")},
	} {
		t.Run(name, func(t *testing.T) {
			settings, err := ResolveSettings(test.arguments, test.variables.getenv)
			if err != nil {
				t.Fatal(err)
			}
			token, err := settings.Client.Credentials.GetToken(context.WithValue(t.Context(), oauth2.HTTPClient, httptest.NewTestServer(t, http.HandlerFunc(echoTokenRequest)).Client()))
			if err != nil {
				t.Fatal(err)
			}
			if actual := (resolvedSettings{settings.Client.Endpoint, settings.OrganizationID, token.AccessToken, settings.Client.MaxRetries}); actual != test.expected {
				t.Errorf("got %+v, expected %+v", actual, test.expected)
			}
		})
	}
}

func newOAuthVariables(tokenParameters string) variables {
	return variables{"client_id": "id", "client_secret": "s", "token_parameters": tokenParameters}
}

func TestParseTokenParameters_AcceptsCommonFormats(t *testing.T) {
	const expected = "audience=https%3A%2F%2FA.example.com%2F%3Fv%3D1&resource=r"
	for _, text := range []string{
		"audience=https://A.example.com/?v=1,resource=r", " audience = https://A.example.com/?v=1,\r\n resource=r,\n", "audience=https://A.example.com/?v=1\nresource=r",
		"audience=https://A.example.com/?v=1 resource=r", `audience="https://A.example.com/?v=1",resource='r'`,
		`{"audience": "https://A.example.com/?v=1", "resource": "r\n", "unset": null}`,
	} {
		if actual, err := parseTokenParameters(text); err != nil || actual.Encode() != expected {
			t.Errorf("%q: got %s, %v", text, actual.Encode(), err)
		}
	}
}

func TestResolve_RejectsInvalidSettings(t *testing.T) {
	const secret = "s3cr3t"
	for name, test := range map[string]struct {
		arguments Arguments
		variables variables
		expected  string
	}{
		"two variables": {
			variables: variables{"access_token": secret, "client_secret": secret},
			expected:  "variables MOONITORING_ACCESS_TOKEN and MOONITORING_CLIENT_SECRET are set together",
		},
		"two arguments": {
			arguments: Arguments{"access_token": {secret}, "access_token_file": {secret}},
			expected:  "arguments access_token and access_token_file are set together",
		},
		"no secret":                     {variables: variables{"client_id": "id"}, expected: "or the variable MOONITORING_CLIENT_SECRET"},
		"no ID":                         {Arguments{"client_secret": {secret}}, variables{"access_token": secret}, "client_id is missing"},
		"an empty argument":             {Arguments{"access_token": {""}}, variables{"access_token": secret}, "argument access_token is empty"},
		"a blank client_secret":         {Arguments{"client_id": {"id"}, "client_secret": {" "}}, variables{"client_secret": secret}, "argument client_secret is empty"},
		"a token on two lines":          {variables: variables{"access_token": secret + "\n" + secret}, expected: "MOONITORING_ACCESS_TOKEN is invalid"},
		"a password in endpoint":        {variables: variables{"access_token": "t", "endpoint": "https://me:" + secret + "@a.example.com"}, expected: "MOONITORING_ENDPOINT is invalid"},
		"a token URL without TLS":       {variables: variables{"client_id": "id", "client_secret": secret, "token_url": "http://a.example.com/?k=" + secret}, expected: "MOONITORING_TOKEN_URL is invalid"},
		"a command with shell syntax":   {variables: variables{"access_token_command": "echo '" + secret + "' | cat"}, expected: "write it as a JSON array"},
		"malformed JSON":                {variables: variables{"access_token_command": "[" + secret}, expected: "isn't a list of strings"},
		"a parameter with no value":     {variables: newOAuthVariables("audience"), expected: "MOONITORING_TOKEN_PARAMETERS is invalid"},
		"an empty parameter":            {variables: newOAuthVariables(`{"audience": " "}`), expected: `"audience" is empty`},
		"a repeated parameter":          {variables: newOAuthVariables("resource=a,resource=b"), expected: "more than once"},
		"parameters as a query":         {variables: newOAuthVariables("audience=a&key=" + secret), expected: "JSON object"},
		"parameters that aren't text":   {variables: newOAuthVariables(`{"key": ["` + secret + `"]}`), expected: "JSON object"},
		"a secret among the parameters": {variables: newOAuthVariables("Client_Secret=" + secret), expected: "argument client_secret"},
		"a scope among the parameters":  {variables: newOAuthVariables("scope=a"), expected: "argument scopes"},
		"an empty command":              {arguments: Arguments{"access_token_command": {}}, expected: "names no program"},
		"force that isn't a boolean":    {variables: variables{"force_destroy": "yes"}, expected: "isn't true or false"},
		"too many retries":              {Arguments{"max_retries": {"101"}}, variables{"access_token": secret}, "argument max_retries is invalid"},
		"an invalid organization_id":    {variables: variables{"access_token": secret, "organization_id": "farm"}, expected: "MOONITORING_ORGANIZATION_ID is invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ResolveSettings(test.arguments, test.variables.getenv)
			if err == nil {
				t.Fatal("expected an error, got nil")
			}
			if message := diagnostic.Explain(err)[0].Detail; !strings.Contains(message, test.expected) || strings.Contains(message, secret) {
				t.Errorf("got %q, expected %q in it and no secret", message, test.expected)
			}
		})
	}
}

func TestResolve_MissingCredentialsFailAtFirstUse(t *testing.T) {
	settings, err := ResolveSettings(nil, variables{}.getenv)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := settings.Client.Credentials.GetToken(t.Context()); !strings.Contains(diagnostic.GetNextStep(err), "Set MOONITORING_ACCESS_TOKEN,") {
		t.Fatalf("got %v", err)
	}
}

func TestResolve_ExpandsHomeDirectory(t *testing.T) {
	homeDirectory := t.TempDir()
	t.Setenv("HOME", homeDirectory)
	if err := os.WriteFile(filepath.Join(homeDirectory, "token"), []byte("#!/bin/sh\necho from-command"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(homeDirectory, "file"), []byte("from-file"), 0o600); err != nil {
		t.Fatal(err)
	}
	for expected, environment := range map[string]variables{"from-file": {"access_token_file": "~/file"}, "from-command": {"access_token_command": "~/token"}} {
		settings, _ := ResolveSettings(nil, environment.getenv)
		if token, err := settings.Client.Credentials.GetToken(t.Context()); err != nil || token.AccessToken != expected {
			t.Errorf("%v: got %v, %v", environment, token, err)
		}
	}
}

func TestResolve_AcceptsCommonListFormats(t *testing.T) {
	for _, text := range []string{"a,b", " a, b,\r\n", "a\nb", "a b", `["a", "b"]`} {
		settings, err := ResolveSettings(nil, variables{"organization_ids": text, "force_destroy": " TRUE\n"}.getenv)
		if err != nil || !slices.Equal(settings.OrganizationIDs, []string{"a", "b"}) || !settings.Force.ResolveForce("", nil).IsEnabled {
			t.Errorf("%q: got %+v, %v", text, settings, err)
		}
	}
	if settings, _ := ResolveSettings(Arguments{"organization_ids": {}}, variables{"organization_ids": "a"}.getenv); settings.OrganizationIDs == nil || len(settings.OrganizationIDs) > 0 {
		t.Errorf("an empty argument: got %#v", settings.OrganizationIDs)
	}
	for text, expected := range map[string][]string{"vault  read x": {"vault", "read", "x"}, `["my tool", "a b"]`: {"my tool", "a b"}} {
		if actual, err := parseCommand(text); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("%q: got %q, %v", text, actual, err)
		}
	}
}
