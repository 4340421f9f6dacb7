package webhook

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// MaxAddressLength bounds a push address and an audience, in bytes.
const MaxAddressLength = 2048

const platformDomain = "moonitoring.com"

// platformCloudRunPattern matches the deterministic Cloud Run host names of Moonitoring's Google project. Moonitoring's
// rules specify the project number.
var platformCloudRunPattern = regexp.MustCompile(`-274716978006\.[a-z0-9-]+\.run\.app$`)

// localSuffixes are the domains that only a private network resolves.
var localSuffixes = []string{
	"localhost", "localdomain", "local", "internal", "intranet", "private",
	"corp", "home", "lan", "svc", "arpa", "test", "invalid", "onion",
}

// reservedRanges are the special-purpose ranges that netip's predicates don't cover.
var reservedRanges = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.0.2.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("198.51.100.0/24"),
	netip.MustParsePrefix("203.0.113.0/24"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001::/23"),
	netip.MustParsePrefix("2001:db8::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("3fff::/20"),
}

var (
	globalIPv6Range = netip.MustParsePrefix("2000::/3")
	// Resolvers parse a host that ends in a number as an IPv4 address: 127.1, 0x7f000001, 0177.0.0.1.
	numericHostPattern = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
	idnaProfile        = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true), idna.CheckHyphens(false))
)

// ParseAddress returns the normalized form of a public HTTPS address: scheme and
// host in lower case, with no default port and no root slash. It makes no DNS query.
// Its errors never include the user info or the query, which may contain secrets.
func ParseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	if len(text) > MaxAddressLength {
		return "", errAddressTooLong
	}
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return "", errors.New("the address has white space inside it; remove it, or write a space as %20")
	}
	address, err := url.Parse(text)
	switch {
	case err != nil:
		return "", errors.New("the address isn't a valid URL; write it like https://hooks.example.com/moonitoring")
	case address.Scheme != "https" || address.Host == "":
		return "", errors.New("the address must start with https:// and a host name")
	case address.User != nil:
		return "", errors.New("the address must not hold a user name or password; deliveries carry a signed token instead")
	case strings.Contains(text, "#"):
		return "", errors.New("the address must not have a #fragment, which is never sent; remove it, or write # as %23")
	}
	if address.Host, err = parsePublicAuthority(address); err != nil {
		return "", err
	}
	address.ForceQuery = false
	address.RawPath = unescapedPathPattern.ReplaceAllStringFunc(address.RawPath, url.PathEscape)
	if path := address.EscapedPath(); path == "" || path == "/" {
		address.Path = ""
		if address.RawQuery != "" {
			address.Path = "/"
		}
	}
	normalizedAddress := address.String()
	if len(normalizedAddress) > MaxAddressLength {
		return "", errAddressTooLong
	}
	return normalizedAddress, nil
}

// unescapedPathPattern matches the characters that RFC 3986 doesn't allow in a path. If RawPath contains one, net/url
// re-encodes the decoded path, which converts %2F to a slash.
var unescapedPathPattern = regexp.MustCompile(`[^\w\-.~!$&'()*+,;=:@/%\[\]]+`)

// GetHost returns the normalized host of address, which is the only part that a message may show.
// The API may store an address that isn't normalized.
func GetHost(address string) string {
	parsedURL, err := url.Parse(newLenientNormalizer(ParseAddress)(address))
	if err != nil {
		return "an unreadable address"
	}
	return parsedURL.Host
}

var errAddressTooLong = fmt.Errorf("the address is longer than %d bytes; shorten it", MaxAddressLength)

func parsePublicAuthority(address *url.URL) (string, error) {
	host, err := parsePublicHost(address.Hostname())
	if err != nil || address.Port() == "" {
		return host, err
	}
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	switch {
	case err != nil || port == 0:
		return "", fmt.Errorf("port %s isn't between 1 and 65535", address.Port())
	case port == 443:
		return host, nil
	}
	return fmt.Sprintf("%s:%d", host, port), nil
}

func parsePublicHost(host string) (string, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return formatPublicIP(ip)
	}
	name, err := idnaProfile.ToASCII(strings.TrimSuffix(host, "."))
	if err != nil || !utf8.ValidString(host) || strings.HasSuffix(name, ".") {
		return "", fmt.Errorf("%q isn't a valid host name; use letters, digits, hyphens and dots", host)
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return formatPublicIP(ip)
	}
	isInDomain := func(domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }
	switch {
	case numericHostPattern.MatchString(name):
		return "", fmt.Errorf("%q is an IP address in a spelling that can hide a private one; use a public host name", host)
	case !strings.Contains(name, ".") || slices.ContainsFunc(localSuffixes, isInDomain):
		return "", fmt.Errorf("%q is a local name that Moonitoring can't reach; use a public host name", host)
	case isInDomain(platformDomain):
		return "", fmt.Errorf("%q is in Moonitoring's own domain; use your receiver's address", host)
	case platformCloudRunPattern.MatchString(name):
		return "", fmt.Errorf("%q is one of Moonitoring's own services; use your receiver's address", host)
	}
	return name, nil
}

func formatPublicIP(ip netip.Addr) (string, error) {
	ip = ip.Unmap()
	isReserved := slices.ContainsFunc(reservedRanges, func(r netip.Prefix) bool { return r.Contains(ip) })
	if isReserved || !ip.IsGlobalUnicast() || ip.IsPrivate() || (ip.Is6() && !globalIPv6Range.Contains(ip)) {
		return "", fmt.Errorf("%s is a private, loopback or reserved address that Moonitoring can't reach; use a public host name", ip)
	}
	if ip.Is6() {
		return "[" + ip.String() + "]", nil
	}
	return ip.String(), nil
}

// ParseAudience returns text with leading and trailing white space removed. It applies no other normalization, because
// receivers compare audiences byte for byte.
func ParseAudience(text string) (string, error) {
	audience := strings.TrimSpace(text)
	switch {
	case audience == "":
		return "", errors.New("the audience is empty; leave it out to use the address")
	case len(audience) > MaxAddressLength:
		return "", fmt.Errorf("the audience is longer than %d bytes; shorten it", MaxAddressLength)
	case strings.ContainsFunc(audience, unicode.IsControl):
		return "", errors.New("the audience has a line break or another control character inside it; remove it")
	}
	return audience, nil
}
