package conformance

// assumption is one assumption about the API. Its id identifies a table row in templates/guides/api-contract.md.
type assumption struct {
	id string
	// optionalFeature names the provider feature that depends on an optional assumption. Otherwise it equals requiredAssumption.
	optionalFeature string
	// runCheck returns the Result.Detail for a passed check. The return value is ignored if the probe already has a status.
	runCheck func(*probe) string
}

const requiredAssumption = ""

// assumptions lists the checks in execution order. A required check must accept every response that client.Client accepts.
var assumptions = []assumption{
	{"paths", requiredAssumption, checkPaths},
	{"subscription-shape", requiredAssumption, checkSubscriptionShape},
	{"url-unmasked", requiredAssumption, checkURLUnmasked},
	{"default-audience", requiredAssumption, checkDefaultAudience},
	{"utc-times", requiredAssumption, checkUTCTimes},
	{"read-lag", requiredAssumption, checkReadLag},
	{"paging", requiredAssumption, checkPaging},
	{"other-organization", requiredAssumption, checkOtherOrganization},
	{"idempotency-key", requiredAssumption, checkIdempotencyKey},
	{"verify", requiredAssumption, checkVerify},
	{"verify-active", requiredAssumption, checkVerifyActive},
	{"verification-failed", requiredAssumption, checkVerificationFailed},
	{"url-update", requiredAssumption, checkURLUpdate},
	{"event-types-update", requiredAssumption, checkEventTypesUpdate},
	{"disable-resume", requiredAssumption, checkDisableResume},
	{"delete", requiredAssumption, checkDelete},
	{"failed-deliveries", requiredAssumption, checkFailedDeliveries},
	{"failure-lag", requiredAssumption, checkFailureLag},
	{"redelivery", requiredAssumption, checkRedelivery},
	{"disabled-holds-events", requiredAssumption, newSkippedCheck("a caller can't publish an event")},
	{"challenge-format", requiredAssumption, newSkippedCheck("only a receiver sees a challenge")},

	{"token-endpoint", "the default token_url", checkTokenEndpoint},
	{"token-scope", "token scopes", checkTokenScope},
	{"many-organizations", "one token for many Organizations", checkMultipleOrganizations},
	{"read-only-rights", "plans with read-only credentials", checkReadOnlyPermissions},
	{"withdrawn-organization", "the status inaccessible", newSkippedCheck("only a customer can withdraw a partner's access")},
	{"catalog", "the catalog of event types", checkCatalog},
	{"delivery-identity", "the delivery identity data source", checkDeliveryIdentity},
	{"date-header", "deadlines by the API's clock", checkDateHeader},
	{"pubsub-name", "full Pub/Sub names", checkPubSubName},
	{"shared-url", "two subscriptions with one URL", checkSharedURL},
	{"list-filters", "server-side filters", checkListFilters},
	{"failure-filters", "server-side filters", checkFailureFilters},
	{"failure-details", "details of failed deliveries", checkFailureDetails},
	{"problem-types", "specific error types", checkProblemTypes},
	{"wrong-status", "specific error types", checkStatusConflict},
	{"verification-reason", "specific error types", checkVerificationReason},
	{"field-errors", "errors that point at an attribute", checkFieldErrors},
	{"server-error-changes-nothing", "retries after a server error", newSkippedCheck("a caller can't make the API fail")},
	{"create-disabled", "creating a disabled subscription in one call", checkCreateDisabled},
	{"etag", "conditional updates", checkETag},
	{"atomic-move", "atomic changes of url", checkAtomicURLUpdate},
	{"status-updates", "exact start times of holds", checkStatusUpdates},
	{"draining-names", "the list of draining Pub/Sub subscriptions", checkDrainingNames},
	{"replaced-names", "replaced Pub/Sub names after an import", checkReplacedNames},

	{"event-format", "the examples", newSkippedCheck("only a receiver sees an event")},
	{"content-type-attribute", "the examples", newSkippedCheck("only a receiver or a consumer sees a message's attributes")},
	{"event-source", "the examples", newSkippedCheck("only a receiver or a consumer sees an event's source")},
	{"backing-subscription", "the Pub/Sub audit", newSkippedCheck(auditOnlyReason)},
	{"no-acked-retention", "the Pub/Sub audit", newSkippedCheck(auditOnlyReason)},
	{"asyncapi-marks", "the real catalog in the sandbox", newSkippedCheck("the API doesn't serve the AsyncAPI documents; the sandbox reads their extensions")},
	{"own-addresses", "rejecting Moonitoring's own URLs at plan", newSkippedCheck("only Moonitoring knows its Google projects")},
}

const auditOnlyReason = "it needs permissions in the platform's Google project, where moonitoring_webhook_pubsub_audit checks it"

// newSkippedCheck returns a check that sets AssumptionUnchecked with reason, for an assumption that no API caller can observe.
func newSkippedCheck(reason string) func(*probe) string {
	return func(p *probe) string {
		p.finishCheck(AssumptionUnchecked, reason)
		return ""
	}
}
