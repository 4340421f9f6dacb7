package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

var (
	namePattern = regexp.MustCompile(`^projects/[^/\s]+/subscriptions/[^/\s,"]+$`)
	uuidPattern = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

	errNotFound = errors.New("the subscription wasn't found in this Organization, with these credentials")
)

// parseArguments parses args into a webhook subscription ID, Pub/Sub subscription names, or both.
func parseArguments(args []string) (id string, names []string, err error) {
	for argument := range strings.FieldsSeq(strings.Join(args, " ")) {
		switch {
		case namePattern.MatchString(argument):
			names = append(names, argument)
		case !uuidPattern.MatchString(argument):
			return "", nil, fmt.Errorf("%q is neither a subscription's id nor of the form projects/PROJECT/subscriptions/NAME", argument)
		case id != "":
			return "", nil, errors.New("give one subscription's id, and start a consumer for each")
		default:
			id = strings.ToLower(argument)
		}
	}
	if id == "" && len(names) == 0 {
		return "", nil, errors.New("give the subscription's id as the argument")
	}
	return id, names, nil
}

// nameResolver fetches the names of a subscription's Pub/Sub subscriptions from Moonitoring's API.
type nameResolver struct {
	client *http.Client
	url    string
	// returnedNames holds the system_version names that getNames has already returned.
	// system_version retains a name after its Pub/Sub subscription is deleted.
	returnedNames map[string]bool
}

// newNameResolver reads the provider's MOONITORING_* environment variables. The credentials require only read permission.
func newNameResolver(id string) (nameResolver, error) {
	getVariable := func(name string) string { return strings.TrimSpace(os.Getenv("MOONITORING_" + name)) }
	endpoint := strings.TrimRight(cmp.Or(getVariable("ENDPOINT"), "https://access.moonitoring.com"), "/")
	organizationID := strings.ToLower(getVariable("ORGANIZATION_ID"))
	if !uuidPattern.MatchString(organizationID) {
		return nameResolver{}, errors.New("set MOONITORING_ORGANIZATION_ID to the ID of the subscription's Organization")
	}
	// Don't follow redirects, which would send the credentials to another host.
	baseClient := http.Client{Timeout: 30 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var tokenSource oauth2.TokenSource
	switch {
	case getVariable("ACCESS_TOKEN") != "":
		tokenSource = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: getVariable("ACCESS_TOKEN")})
	case getVariable("CLIENT_ID") != "":
		config := clientcredentials.Config{
			ClientID: getVariable("CLIENT_ID"), ClientSecret: getVariable("CLIENT_SECRET"),
			TokenURL: cmp.Or(getVariable("TOKEN_URL"), endpoint+"/oauth/v1/token"),
		}
		tokenSource = config.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &baseClient))
	default:
		return nameResolver{}, errors.New("set MOONITORING_ACCESS_TOKEN, or MOONITORING_CLIENT_ID and MOONITORING_CLIENT_SECRET")
	}
	client := baseClient
	client.Transport = &oauth2.Transport{Source: tokenSource}
	return nameResolver{&client, endpoint + "/webhooks/v1/organizations/" + organizationID + "/subscriptions/" + id, map[string]bool{}}, nil
}

func (r nameResolver) getNames(ctx context.Context) ([]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, errNotFound
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("reading the subscription: the API returned %s", response.Status)
	}
	var subscription struct {
		CurrentName   string   `json:"subscription_name"`
		DrainingNames []string `json:"draining_subscription_names"`
		SystemVersion any      `json:"system_version"`
	}
	if err := json.NewDecoder(response.Body).Decode(&subscription); err != nil {
		return nil, fmt.Errorf("reading the subscription: %w", err)
	}
	if !namePattern.MatchString(subscription.CurrentName) {
		return nil, errors.New("the subscription has no subscription_name")
	}
	names := append([]string{subscription.CurrentName}, subscription.DrainingNames...)
	if subscription.DrainingNames == nil {
		for _, name := range findNames(subscription.SystemVersion) {
			if !r.returnedNames[name] {
				r.returnedNames[name], names = true, append(names, name)
			}
		}
	}
	return names, nil
}

// findNames recursively collects the Pub/Sub subscription names in the decoded JSON value.
// Moonitoring stores replaced names in system_version, but doesn't publish that field's schema.
func findNames(value any) (names []string) {
	switch value := value.(type) {
	case string:
		if namePattern.MatchString(value) {
			return []string{value}
		}
	case []any:
		for _, element := range value {
			names = append(names, findNames(element)...)
		}
	case map[string]any:
		for _, member := range value {
			names = append(names, findNames(member)...)
		}
	}
	return names
}
