package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// addressVariablePattern matches the environment variables that contain a listen address, which differs between sandbox instances.
var addressVariablePattern = regexp.MustCompile(`^(MOONITORING_(ENDPOINT|DELIVERY_ISSUER|DELIVERY_JWKS_URI|DELIVERY_CERTS_URI)|PUBSUB_EMULATOR_HOST)=`)

// writeEnvFile writes variables to path, and returns an error if the existing file contains non-sandbox variables.
// Docker's --env-file flag names an input file, so a user may accidentally pass a .env file with production credentials.
func writeEnvFile(path, variables string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		existingContent, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sandboxVariables := strings.Fields(variables)
		for variable := range strings.FieldsSeq(string(existingContent)) {
			if !slices.Contains(sandboxVariables, variable) && !addressVariablePattern.MatchString(variable) {
				return fmt.Errorf("%s contains other variables, which would be lost; name another file, or delete this one", path)
			}
		}
	}
	return os.WriteFile(path, []byte(variables), 0o600)
}
