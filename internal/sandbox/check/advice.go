package check

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

const (
	challengeFormatAdvice = "A challenge has the content type " + envelope.ContentType + ", which most frameworks don't parse by default. " +
		"Parse that type as JSON, and respond with 200 and data.challenge as the body."
	eventFormatAdvice = "An event arrives as application/json in Pub/Sub's wrapper, which a CloudEvents SDK can't read. " +
		"Decode message.data from base64 to get the CloudEvent."
	tokenConfigAdvice = "Configure the receiver with the audience and the Organization that are named above, " +
		"and with the issuer, keys and service account in the sandbox's MOONITORING_DELIVERY_* variables."
	readLogAdvice = "Look in the receiver's log for the error."
)

var (
	htmlMarkupPattern = regexp.MustCompile(`(?is)<head.*</head>|<[^>]*>`)
	// tokenErrorPattern detects token errors from receivers, such as Google's samples, that return a status other than 401.
	tokenErrorPattern = regexp.MustCompile(`(?i)\b(invalid|bad|missing|expired) (id |bearer )?token|\b(jwt|jwks|audience|issuer)\b`)
	pemErrorPattern   = regexp.MustCompile(`(?i)\bpem\b`)
)

// describeResponse returns the response's status and body excerpt, or the reason that no response was received.
func (x exchange) describeResponse() string {
	switch {
	case x.hasTimedOut() && x.Status == 0:
		return fmt.Sprintf("there was no response within %s", push.Timeout)
	case x.hasTimedOut():
		return fmt.Sprintf("the response (HTTP %d) didn't end within %s", x.Status, push.Timeout)
	case x.Status == 0:
		return fmt.Sprintf("there was no response (%v)", x.Err)
	}
	if excerpt := x.formatResponseExcerpt(); excerpt != "" {
		return fmt.Sprintf("the response was HTTP %d with %q", x.Status, excerpt)
	}
	return fmt.Sprintf("the response was HTTP %d with an empty body", x.Status)
}

// minSecretLength excludes query values such as 1 or true, which occur in ordinary text.
const minSecretLength = 6

// formatResponseExcerpt returns the first 160 characters of the response body on one line. It redacts the URL's path and query,
// which may contain secrets.
func (x exchange) formatResponseExcerpt() string {
	text := strings.TrimSpace(string(x.ResponseBody))
	if strings.HasPrefix(text, "<") {
		text = html.UnescapeString(htmlMarkupPattern.ReplaceAllString(text, " "))
	}
	if address, err := url.Parse(x.URL); err == nil {
		for _, secret := range []string{address.EscapedPath(), address.Path} {
			if len(secret) > len("/") {
				text = strings.ReplaceAll(text, secret, "/[path]")
			}
		}
		for parameter := range strings.FieldsFuncSeq(address.RawQuery, func(r rune) bool { return r == '&' }) {
			text = strings.ReplaceAll(text, parameter, "[query]")
			_, encodedValue, _ := strings.Cut(parameter, "=")
			decodedValue, _ := url.QueryUnescape(encodedValue) // Only encodedValue is redacted if it is malformed.
			for _, secret := range []string{encodedValue, decodedValue} {
				if len(secret) >= minSecretLength {
					text = strings.ReplaceAll(text, secret, "[query]")
				}
			}
		}
	}
	return fmt.Sprintf("%.160s", strings.Join(strings.Fields(text), " "))
}

// getOverloadAdvice returns advice for a timeout or a load-related status, and otherwise "".
func getOverloadAdvice(x exchange) string {
	switch {
	case x.hasTimedOut(), x.Status == http.StatusRequestTimeout, x.Status == http.StatusGatewayTimeout:
		return "Send the whole response within ten seconds. Store an event first, and do slow work afterwards."
	case x.Status == http.StatusTooManyRequests, x.Status == http.StatusServiceUnavailable:
		return "Make sure that the receiver is ready, and turn off any rate limit during the check, which sends about 100 requests."
	}
	return ""
}

// getValidRequestAdvice returns advice for a failure of the first valid challenge or event.
func getValidRequestAdvice(x exchange) string {
	if advice := getOverloadAdvice(x); advice != "" {
		return advice
	}
	switch {
	case x.Status == 0:
		return "The receiver closed the connection, and may have crashed. " + readLogAdvice
	case x.Status/100 == 3:
		return "Redirects aren't followed. Use the final URL, and check for a trailing slash or a redirect to HTTPS."
	case x.Status == http.StatusNotFound, x.Status == http.StatusMethodNotAllowed:
		return "Handle POST requests at the URL's path. The sandbox's --route keeps that path."
	case x.Status/100 == 2:
		return getInvalid2xxAdvice(x)
	case pemErrorPattern.MatchString(x.formatResponseExcerpt()):
		return "The token library needs the keys as PEM certificates. Point it to MOONITORING_DELIVERY_CERTS_URI."
	case x.Status == http.StatusUnauthorized, x.Status == http.StatusForbidden, tokenErrorPattern.MatchString(x.formatResponseExcerpt()):
		return tokenConfigAdvice
	}
	formatAdvice := eventFormatAdvice
	if x.kind == challengeKind {
		formatAdvice = challengeFormatAdvice
	}
	if x.Status/100 == 5 {
		return readLogAdvice + " " + formatAdvice
	}
	return formatAdvice
}

func getInvalid2xxAdvice(x exchange) string {
	switch {
	case x.kind == eventKind && push.IsAckStatus(x.Status):
		return "The response was cut off. " + readLogAdvice
	case x.kind == eventKind:
		return "Respond with 200, 201, 202 or 204. Pub/Sub treats every other status as a failure."
	case !bytes.Contains(x.ResponseBody, []byte(x.challengeText)):
		return challengeFormatAdvice
	case x.Status != http.StatusOK:
		return "Respond to a challenge with status 200 exactly."
	}
	return `Send only the challenge, as plain text without quotes or as {"challenge": "..."}.`
}

// getUnexpectedStatusAdvice returns advice for an invalid request that was neither accepted nor rejected with a client error.
func getUnexpectedStatusAdvice(x exchange) string {
	const rejectionAdvice = "Respond with 401 to an invalid token, and with 403 to another Organization."
	if x.Status == 0 || x.Status/100 == 5 {
		return "If a check throws an error, catch it. " + rejectionAdvice
	}
	return rejectionAdvice
}

// getLaterFailureAdvice returns advice for a valid request that failed after an earlier valid request succeeded.
func getLaterFailureAdvice(x exchange) string {
	return cmp.Or(getOverloadAdvice(x), "An earlier request may have crashed the receiver, or made it block the sender. "+readLogAdvice)
}
