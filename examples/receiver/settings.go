package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

type settings struct {
	listenAddress   string
	token           tokenConfig
	organizationIDs string
	handledLogPath  string
}

// newFlagSet binds the flags to s, with defaults from environment variables. -issuer and -jwks-uri fall back to Google's URLs.
func (s *settings) newFlagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("receiver", flag.ExitOnError)
	flags.StringVar(&s.listenAddress, "listen", "127.0.0.1:9000", "address to listen on")
	flags.StringVar(&s.token.audience, "audience", os.Getenv("AUDIENCE"), "the subscription's audience, or its url if it sets none (required)")
	flags.StringVar(&s.organizationIDs, "organizations", cmp.Or(os.Getenv("ORGANIZATION_IDS"), os.Getenv("MOONITORING_ORGANIZATION_ID")),
		"IDs of the Organizations to serve, separated by commas (required)")
	flags.StringVar(&s.token.serviceAccount, "service-account", os.Getenv("MOONITORING_DELIVERY_SERVICE_ACCOUNT"),
		"Moonitoring's delivery service account (required)")
	flags.StringVar(&s.token.issuer, "issuer", cmp.Or(os.Getenv("MOONITORING_DELIVERY_ISSUER"), "https://accounts.google.com"),
		"issuer of the delivery identity")
	flags.StringVar(&s.token.jwksURI, "jwks-uri", cmp.Or(os.Getenv("MOONITORING_DELIVERY_JWKS_URI"), "https://www.googleapis.com/oauth2/v3/certs"),
		"jwks_uri of the delivery identity")
	flags.StringVar(&s.handledLogPath, "handled", "", "append the ID of each event that is acted on to this file, for moonitoring-sandbox check")
	return flags
}

func parseOrganizations(idList string) (map[string]bool, error) {
	ids := map[string]bool{}
	for id := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(idList), ",", " ")) {
		if !uuidPattern.MatchString(id) {
			return nil, fmt.Errorf("-organizations: %q is not a UUID", id)
		}
		ids[id] = true
	}
	if len(ids) == 0 {
		return nil, errors.New("-organizations is required: any Organization can subscribe your address, so list the Organizations that you serve")
	}
	return ids, nil
}
