package client

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// DefaultEndpoint is the base URL of the production API.
const DefaultEndpoint = "https://access.moonitoring.com"

// apiPath is the prefix of every operation's path, such as /webhooks/v1. Moonitoring's API rules
// define the prefix as the domain name and its major version.
var apiPath = regexp.MustCompile(`^/[^/]*/[^/]*`).FindString(webhooksv1.ListSubscriptions.Path)

// ParseEndpoint validates text and returns the API's base URL, without a trailing slash or apiPath.
func ParseEndpoint(text string) (string, error) {
	address, err := parseSecureURL(text)
	if err != nil {
		return "", err
	}
	if address.RawQuery != "" || address.ForceQuery {
		return "", errors.New("the address must not have a query; write it like " + DefaultEndpoint)
	}
	endpoint := strings.TrimRight(address.String(), "/")
	if strings.HasSuffix(strings.TrimRight(address.EscapedPath(), "/"), apiPath) {
		endpoint = strings.TrimRight(strings.TrimSuffix(endpoint, apiPath), "/")
	}
	return endpoint, nil
}

// ParseTokenURL validates text and returns the normalized URL of an OAuth token endpoint.
func ParseTokenURL(text string) (string, error) {
	address, err := parseSecureURL(text)
	if err != nil {
		return "", err
	}
	return address.String(), nil
}

// parseSecureURL accepts only https URLs and loopback http URLs, because requests to them contain secrets.
func parseSecureURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("the address isn't a whole URL; write it like " + DefaultEndpoint)
	}
	address.Host = strings.ToLower(address.Host)
	switch {
	case address.User != nil || address.Fragment != "":
		return nil, errors.New("the address must not hold a user name, a password or a #fragment")
	case address.Scheme != "https" && (address.Scheme != "http" || !isLoopback(address.Hostname())):
		return nil, errors.New("the address must use https://, or secrets would be sent unencrypted; http:// works only on loopback, for the sandbox")
	}
	return address, nil
}

// IsSameDeployment reports whether endpoint and otherEndpoint identify the same deployment. All loopback
// endpoints are treated as equal, since the sandbox listens on a new port in each run.
func IsSameDeployment(endpoint, otherEndpoint string) bool {
	isLoopbackEndpoint := func(endpoint string) bool {
		address, err := url.Parse(endpoint)
		return err == nil && isLoopback(address.Hostname())
	}
	return endpoint == otherEndpoint || (isLoopbackEndpoint(endpoint) && isLoopbackEndpoint(otherEndpoint))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && ip.IsLoopback())
}
