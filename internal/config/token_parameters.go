package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// reservedParameters maps each parameter that the provider sets itself to advice for the user.
var reservedParameters = map[string]string{
	"client_id":     "use the argument client_id",
	"client_secret": "use the argument client_secret",
	"scope":         "use the argument scopes",
	"grant_type":    "it is always client_credentials, so use access_token_command for another grant",
}

var (
	errParameterSyntax  = errors.New(`write it as a JSON object of strings, like {"audience": "https://access.moonitoring.com"}, or as name=value pairs separated by commas`)
	spacedEqualsPattern = regexp.MustCompile(`[ \t]+=[ \t]*`)
)

// parseTokenParameters parses a JSON object, in which null omits a parameter, or name=value pairs.
// Its errors never include a value, which may be a secret.
func parseTokenParameters(text string) (url.Values, error) {
	var rawParameters map[string]*string
	if !strings.HasPrefix(text, "{") {
		var err error
		if rawParameters, err = parsePairs(text); err != nil {
			return nil, err
		}
	} else if json.Unmarshal([]byte(text), &rawParameters) != nil {
		return nil, errParameterSyntax
	}
	parameters := url.Values{}
	for _, key := range slices.Sorted(maps.Keys(rawParameters)) {
		name := strings.TrimSpace(key)
		switch advice, isReserved := reservedParameters[strings.ToLower(name)]; {
		case rawParameters[key] == nil:
		case isReserved:
			return nil, fmt.Errorf("it can't set %s: %s", name, advice)
		case name == "" || strings.TrimSpace(*rawParameters[key]) == "":
			return nil, fmt.Errorf("the parameter %.40q is empty; give it a name and a value, or leave it out", name)
		default:
			parameters.Set(name, strings.TrimSpace(*rawParameters[key]))
		}
	}
	return parameters, nil
}

func parsePairs(text string) (map[string]*string, error) {
	pairs := map[string]*string{}
	for pair := range strings.FieldsFuncSeq(spacedEqualsPattern.ReplaceAllString(text, "="), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		name, value, hasSeparator := strings.Cut(pair, "=")
		// Reject "&" and ";" as ambiguous: either could be part of value or a pair separator.
		if !hasSeparator || strings.ContainsAny(value, "&;") || strings.ContainsAny(name, `"'[]`) {
			return nil, errParameterSyntax
		}
		if pairs[name] != nil {
			return nil, fmt.Errorf("it sets %.40q more than once", name)
		}
		pairs[name] = new(strings.Trim(value, `"'`))
	}
	return pairs, nil
}
