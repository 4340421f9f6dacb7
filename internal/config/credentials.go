package config

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic"
)

// credentialKinds lists the setting names of each authentication method.
var credentialKinds = [][]string{{"access_token"}, {"access_token_file"}, {"access_token_command"}, {"client_id", "client_secret"}}

func (s *sources) resolveCredentials(endpoint string) credentials.Source {
	switch s.selectCredential() {
	case "":
		return credentials.SourceFunc(reportMissingCredentials)
	case "access_token":
		return credentials.NewStaticSource(s.parseSetting("access_token", credentials.ParseToken, ""))
	case "access_token_file":
		return credentials.NewFileSource(s.parseSetting("access_token_file", expandHomeDirectory, ""))
	case "access_token_command":
		return credentials.NewCommandSource(s.getCommand("access_token_command"))
	}
	tokenURL := s.parseSetting("token_url", client.ParseTokenURL, endpoint+webhooksv1.CreateToken.Path)
	return &credentials.OAuthClient{
		ID:         s.getClientSetting("client_id"),
		Secret:     s.getClientSetting("client_secret"),
		TokenURL:   tokenURL,
		Scopes:     s.getList("scopes"),
		Parameters: s.parseSetting("token_parameters", parseTokenParameters, nil),
	}
}

// reportMissingCredentials is a credentials.SourceFunc that always fails. Deferring the error to the
// first request lets a configuration without resources run without credentials.
func reportMissingCredentials(context.Context) (*oauth2.Token, error) {
	return nil, diagnostic.WithNextStep(errors.New("no credentials are set"),
		"Set MOONITORING_ACCESS_TOKEN, MOONITORING_ACCESS_TOKEN_FILE, MOONITORING_ACCESS_TOKEN_COMMAND, or MOONITORING_CLIENT_ID and MOONITORING_CLIENT_SECRET, "+
			"or the provider arguments of the same names. To try the provider without an account, use `moonitoring-sandbox run -- terraform apply`.")
}

// expandHomeDirectory replaces a leading ~ with the user's home directory.
func expandHomeDirectory(path string) (string, error) {
	if !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	homeDirectory, err := os.UserHomeDir()
	return filepath.Join(homeDirectory, path[1:]), err
}

// getCommand returns the program and arguments of the setting name. The arguments aren't modified.
func (s *sources) getCommand(name string) []string {
	command := slices.Clone(s.arguments[name])
	if !s.isArgument(name) {
		command = s.parseSetting(name, parseCommand, nil)
	}
	if len(command) == 0 || strings.TrimSpace(command[0]) == "" {
		s.recordInvalidSetting(name, errors.New("it names no program"))
		return nil
	}
	program, err := expandHomeDirectory(strings.TrimSpace(command[0]))
	if err != nil {
		s.recordInvalidSetting(name, err)
	}
	command[0] = program
	return command
}

// parseCommand parses a JSON array or space-separated words. It rejects shell syntax, and its errors never include text.
func parseCommand(text string) ([]string, error) {
	const jsonArrayHint = `write it as a JSON array, like ["vault", "read", "-field=token", "secret/moonitoring"]`
	if strings.HasPrefix(text, "[") {
		var command []string
		if json.Unmarshal([]byte(text), &command) != nil {
			return nil, errors.New("it isn't a list of strings; " + jsonArrayHint)
		}
		return command, nil
	}
	if strings.ContainsAny(text, "\"'`$|&;<>") {
		return nil, errors.New("it has quotes or other characters that need a shell, and none is used; " + jsonArrayHint)
	}
	return strings.Fields(text), nil
}

// getClientSetting resolves client_id or client_secret independently, since one may be an HCL
// argument and the other an environment variable.
func (s *sources) getClientSetting(name string) string {
	value := s.getString(name)
	if value == "" {
		s.recordError(fmt.Errorf("client credentials need both client_id and client_secret, and %s is missing", name),
			"Set the argument "+name+" or the variable "+GetVariableName(name)+".")
	}
	return value
}

// selectCredential returns a setting name of the configured authentication method, or "" if none is configured.
func (s *sources) selectCredential() string {
	credentialNames := filterCredentials(s.isArgument)
	conflictDescription := "the arguments " + strings.Join(credentialNames, " and ")
	if len(credentialNames) == 0 {
		credentialNames = filterCredentials(s.isVariable)
		var variables []string
		for _, name := range credentialNames {
			variables = append(variables, GetVariableName(name))
		}
		conflictDescription = "the variables " + strings.Join(variables, " and ")
	}
	if len(credentialNames) > 1 {
		s.recordError(errors.New(conflictDescription+" are set together, but each is a separate way to authenticate"), "Keep only one of them.")
	}
	return cmp.Or(credentialNames...)
}

func filterCredentials(isSet func(name string) bool) []string {
	var names []string
	for _, settings := range credentialKinds {
		if i := slices.IndexFunc(settings, isSet); i >= 0 {
			names = append(names, settings[i])
		}
	}
	return names
}
