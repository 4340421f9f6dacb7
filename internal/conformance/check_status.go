package conformance

import (
	"net/http"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

func checkVerify(p *probe) string {
	s := p.createActiveSubscription(p.newPushCreateBody())
	p.assertCondition(!s.VerifiedAt.IsZero(), "a verified subscription has no %s", webhooksv1.SubscriptionFieldVerifiedAt)
	return "a passed challenge makes a push subscription active, and sets verified_at"
}

// checkVerifyActive checks that verifying an active subscription advances verified_at.
// Deletion protection uses that field to confirm that the receiver is available.
func checkVerifyActive(p *probe) string {
	originalSubscription := p.createActiveSubscription(p.newPushCreateBody())
	p.waitForNextSecond()
	updatedSubscription := p.assertSubscriptionVerified(p.sendSubscriptionOperation(originalSubscription, webhooksv1.VerifySubscription))
	p.assertCondition(updatedSubscription.Status == webhooksv1.StatusActive, "verifying an active subscription gave it the status %.60q", updatedSubscription.Status)
	p.assertCondition(updatedSubscription.VerifiedAt.After(originalSubscription.VerifiedAt), "verifying an active subscription doesn't return a newer %s, so every delete needs force", webhooksv1.SubscriptionFieldVerifiedAt)
	return describePartialResult("verifying an active subscription returns a newer verified_at", "its challenge, which only the receiver's log shows")
}

// triggerFailedChallenge makes a challenge fail by setting mismatchedAudience. Any other method requires a second receiver URL.
func (p *probe) triggerFailedChallenge() (subscription, response) {
	// Set the audience in a separate PATCH request, because the create request may already send the challenge.
	s := p.createSubscription(p.newPushCreateBody())
	var patch patchBody
	patch.Audience.Set(mismatchedAudience)
	r := p.sendPatchRequest(s, "", patch)
	if r.isSuccess() {
		r = p.sendSubscriptionOperation(s, webhooksv1.VerifySubscription)
	}
	p.requirePrecondition(!r.isSuccess(), preconditionAudienceValidation)
	p.requirePreconditionWithCause(r.getProblemCode() != webhooksv1.ProblemCodeInvalidRequest, preconditionHealthyReceiver, r.formatSummary())
	return s, r
}

func checkVerificationFailed(p *probe) string {
	originalSubscription, r := p.triggerFailedChallenge()
	p.assertProblem(r, http.StatusUnprocessableEntity)
	p.assertCondition(p.readSubscription(originalSubscription).Status == originalSubscription.Status, "a failed challenge changed the subscription's status")
	return "a failed challenge returns a 422 problem, and the status stays"
}

func checkVerificationReason(p *probe) string {
	_, r := p.triggerFailedChallenge()
	p.assertProblemCode(r, webhooksv1.ProblemCodeVerificationFailed, http.StatusUnprocessableEntity)
	p.assertCondition(r.problem.Reason.Valid(), "the problem of a failed challenge has no known reason")
	return describePartialResult("a failed challenge has the reason "+string(r.problem.Reason), "the other reasons")
}

func checkDisableResume(p *probe) string {
	for _, body := range p.newCreateBodyPerKind() {
		s := p.assertSubscription(p.sendSubscriptionOperation(p.createActiveSubscription(body), webhooksv1.DisableSubscription))
		p.assertStatus(s, webhooksv1.StatusDisabled, "after a disable")
		if s = p.assertSubscriptionVerified(p.sendSubscriptionOperation(s, webhooksv1.ResumeSubscription)); s.Status == webhooksv1.StatusPendingVerification {
			s = p.assertSubscriptionVerified(p.sendSubscriptionOperation(s, webhooksv1.VerifySubscription))
		}
		p.assertStatus(s, webhooksv1.StatusActive, "after a resume")
	}
	return describePartialResult("disable and resume change the status", "a paused subscription, and the challenge of a resume")
}

func checkStatusUpdates(p *probe) string {
	s := p.createActiveSubscription(p.newDefaultCreateBody())
	for _, operation := range []webhooksv1.Operation{webhooksv1.DisableSubscription, webhooksv1.ResumeSubscription} {
		p.waitForNextSecond()
		updatedSubscription := p.assertSubscriptionVerified(p.sendSubscriptionOperation(s, operation))
		p.assertCondition(updatedSubscription.UpdatedAt.After(s.UpdatedAt), "%s doesn't advance %s", operation, webhooksv1.SubscriptionFieldUpdatedAt)
		s = updatedSubscription
	}
	return describePartialResult("disable and resume advance updated_at", "a pause")
}

func checkStatusConflict(p *probe) string {
	s := p.createSubscription(p.newDefaultCreateBody())
	p.assertSuccess(p.sendSubscriptionOperation(s, webhooksv1.DisableSubscription))
	p.assertProblemCode(p.sendSubscriptionOperation(s, webhooksv1.VerifySubscription), webhooksv1.ProblemCodeWrongStatus, http.StatusConflict)
	return describePartialResult("verifying a disabled subscription returns 409 wrong-status", "resume and redeliver")
}
