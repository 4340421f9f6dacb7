// Package verification sends a challenge to an address, and evaluates the response.
package verification

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net/http"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/envelope"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

// SendChallenge posts challenge to address and returns the attempt. Attempt.Err is a problem error if verification failed.
func SendChallenge(ctx context.Context, transport http.RoundTripper, address, token string, challenge envelope.Challenge) push.Attempt {
	request := push.Request{URL: address, ContentType: envelope.ContentType, Token: token, Body: challenge.Body}
	attempt := request.SendAttempt(ctx, transport, push.Timeout)
	attempt.Err = evaluateAttempt(attempt, challenge)
	return attempt
}

// evaluateAttempt returns the problem for a failed challenge. It omits the response body, which is untrusted.
func evaluateAttempt(attempt push.Attempt, challenge envelope.Challenge) error {
	switch {
	case attempt.Status != 0 && attempt.Status != http.StatusOK:
		return problem.NewChallengeRejected(attempt.Status)
	case attempt.Err != nil:
		return newTransportProblem(attempt.Err)
	case challenge.IsEchoedBy(attempt.ResponseBody):
		return nil
	case len(bytes.TrimSpace(attempt.ResponseBody)) == 0:
		return problem.NewVerificationFailed(webhooksv1.VerificationReasonWrongChallenge, "the receiver returned an empty body instead of the challenge")
	}
	return problem.NewVerificationFailed(webhooksv1.VerificationReasonWrongChallenge, "the receiver returned something other than the challenge")
}

func newTransportProblem(err error) error {
	if routeProblem, ok := errors.AsType[*problem.Error](err); ok {
		return routeProblem
	}
	if errors.Is(err, push.ErrNoResponse) {
		return problem.NewVerificationFailed(webhooksv1.VerificationReasonTimeout, "the receiver didn't respond within %s", push.Timeout)
	}
	if certificateErr, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return problem.NewVerificationFailed(webhooksv1.VerificationReasonCertificate, "the receiver's certificate isn't valid: %v", certificateErr.Err)
	}
	return problem.NewVerificationFailed(webhooksv1.VerificationReasonUnreachable, "the receiver couldn't be reached: %v", err)
}
