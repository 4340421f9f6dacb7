package check

import (
	"cmp"
	"context"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
)

// rule is one requirement on a receiver, with its test.
type rule struct {
	name, title string
	// fix is the default remediation advice, used if a failed Result has an empty Fix.
	fix     string
	runTest ruleTestFunc
}

type ruleTestFunc func(*Run, context.Context) Result

// annotateResult sets the rule's name, title and default fix on result.
func (r rule) annotateResult(result Result) Result {
	result.Name, result.Title = r.name, r.title
	if result.Verdict == Fail {
		result.Fix = cmp.Or(result.Fix, r.fix)
	}
	return result
}

// Names of the rules that require the --handled file.
const (
	handlesAllRule              = "acts-on-all"
	ignoresRejectedRule         = "ignores-refused"
	handlesOnceRule             = "acts-once"
	handlesOnceConcurrentlyRule = "acts-once-parallel"
)

// rules lists the receiver requirements in execution order.
var rules = []rule{
	{"challenge", "echoes the challenge", "", (*Run).testChallenge},
	{"event", "acknowledges an event", "", (*Run).testEvent},

	{"token-missing", "refuses a missing token",
		"Respond with 401 unless the request has a bearer token.", newTokenRejectionTest(issuer.MissingToken)},
	{"token-malformed", "refuses a malformed token",
		"Respond with 401 if the token can't be parsed.", newTokenRejectionTest(issuer.MalformedToken)},
	{"token-unsigned", "refuses an unsigned token",
		`Verify the signature, and never allow the algorithm "none".`, newTokenRejectionTest(issuer.UnsignedToken)},
	{"token-key", "refuses a token with a forged signature",
		"Verify the signature with the keys at jwks_uri.", newTokenRejectionTest(issuer.ForgedSignature)},
	{"token-key-id", "refuses a token signed by an unknown key",
		"Respond with 401 if no key at jwks_uri has the token's kid.", newTokenRejectionTest(issuer.UnknownKeyID)},
	{"token-algorithm", "refuses a token of another algorithm",
		"Allow only RS256, whatever the token's header says.", newTokenRejectionTest(issuer.UnexpectedAlgorithm)},
	{"token-expired", "refuses an expired token",
		"Require exp to be in the future.", newTokenRejectionTest(issuer.ExpiredToken)},
	{"token-issuer", "refuses another issuer",
		"Require iss to equal the delivery identity's issuer.", newTokenRejectionTest(issuer.IncorrectIssuer)},
	{"token-audience", "refuses another audience",
		"Require aud to equal the subscription's audience, or its url if it has no audience. Compare the whole value.",
		newTokenRejectionTest(issuer.AudienceWithSuffix, issuer.AudienceWithPrefix, issuer.TruncatedAudience)},
	{"token-email", "refuses another account",
		"Require email to equal the delivery identity's service_account, and compare the whole address. Any Google account can get a token for your audience.",
		newTokenRejectionTest(issuer.EmailInOtherProject, issuer.EmailInSameProject)},
	{"token-email-missing", "refuses a token without an e-mail",
		"Respond with 401 if the token has no email. Google issues such tokens on request.", newTokenRejectionTest(issuer.MissingEmail)},
	{"token-email-verified", "refuses an unverified e-mail",
		"Require email_verified to be true.", newTokenRejectionTest(issuer.UnverifiedEmail)},

	{"other-organization-challenge", "refuses another Organization's challenge",
		"Check the source of a challenge before you echo it, and respond with 403 unless you serve that Organization. Any Organization can subscribe your URL.",
		newOrganizationRejectionTest(challengeKind)},
	{"other-organization", "refuses another Organization's event",
		"Respond with 403 unless the event's source names an Organization that you serve. Any Organization can subscribe your URL.",
		newOrganizationRejectionTest(eventKind)},

	{"unknown-type", "acknowledges an unknown event type",
		"Respond with 204 to a type that you don't use. A type that you removed may still arrive for a while.", newAcknowledgementTest((*Run).newUnknownTypeEvent)},
	{"added-fields", "acknowledges an event with added fields",
		"Ignore the fields that you don't know. Events gain fields within a version.", newAcknowledgementTest((*Run).newAddedFieldsEvent)},
	{"old-event", "acknowledges an old event",
		"Don't refuse an event because of its time. Events arrive in any order, and can be redelivered weeks later.", newAcknowledgementTest((*Run).newOldEvent)},
	{"repeat", "acknowledges a duplicate",
		"Respond with 204 to an event ID that you have seen. Otherwise it is retried, and becomes a failed delivery.", (*Run).testDuplicate},
	{"parallel", "acknowledges one of several simultaneous copies",
		"Let one copy of the event succeed. Acknowledge the other copies, or refuse them until the first is stored.", (*Run).testConcurrentCopies},
	{"steady", "keeps accepting valid requests", "", (*Run).testAvailability},

	{handlesAllRule, "acts on every event that it acknowledges",
		"Store every event that you acknowledge, even if it is old or has added fields. If the receiver works from a slow queue, raise --wait.",
		newHandledFileTest(func(r *Run) []string { return r.acknowledgedIDs })},
	{ignoresRejectedRule, "doesn't act on an event that it refuses",
		"Check the token and the Organization before you act, and stop when a check fails.",
		newHandledFileTest(func(r *Run) []string { return r.rejectedIDs })},
	{handlesOnceRule, "acts once on a duplicate",
		"Store the CloudEvent's id, not messageId, and don't act on an id that you have seen.",
		newHandledFileTest(func(r *Run) []string { return r.duplicateIDs })},
	{handlesOnceConcurrentlyRule, "acts once on simultaneous copies",
		"Look up and store the event's id in one atomic step, such as an INSERT into a table with a unique key.",
		newHandledFileTest(func(r *Run) []string { return r.concurrentIDs })},
}
