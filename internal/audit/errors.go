package audit

import (
	"errors"
	"fmt"
	"os"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

const (
	emulatorVariable = "PUBSUB_EMULATOR_HOST"

	authenticateAdvice = "The audit needs Google's application default credentials: run `gcloud auth application-default login`, " +
		"or set GOOGLE_APPLICATION_CREDENTIALS. For the sandbox, set " + emulatorVariable + " to the address that it prints."
	quotaProjectAdvice = "Check the quota project of the Google credentials. GOOGLE_CLOUD_QUOTA_PROJECT sets another."
)

// nextStepByReason maps Google's error reasons to next steps, for denials that no IAM grant on a subscription resolves.
var nextStepByReason = map[string]string{
	"SERVICE_DISABLED":                "Enable pubsub.googleapis.com in the project that Google names, or set GOOGLE_CLOUD_QUOTA_PROJECT to one that has it.",
	"BILLING_DISABLED":                "Enable billing for the project that Google names.",
	"CONSUMER_INVALID":                quotaProjectAdvice,
	"CONSUMER_SUSPENDED":              quotaProjectAdvice,
	"USER_PROJECT_DENIED":             "Grant the Google credentials roles/serviceusage.serviceUsageConsumer on their quota project, or set GOOGLE_CLOUD_QUOTA_PROJECT to another.",
	"ACCESS_TOKEN_SCOPE_INSUFFICIENT": "Give the Google credentials the pubsub or cloud-platform scope.",
	"SECURITY_POLICY_VIOLATED":        "Run the audit from inside the project's VPC Service Controls perimeter.",
}

// PubSubError is an error that would affect every subscription, and so ends the audit.
type PubSubError struct {
	Cause    error
	nextStep string
}

func (e *PubSubError) Error() string { return "Pub/Sub can't be read: " + e.Cause.Error() }
func (e *PubSubError) Unwrap() error { return e.Cause }

// GetNextStep returns the recommended user action. It is empty for an interrupt or the caller's timeout.
func (e *PubSubError) GetNextStep() string { return e.nextStep }

func newCredentialsError(err error) error {
	return &PubSubError{Cause: errors.New(transport.SanitizeText(err.Error())), nextStep: authenticateAdvice}
}

// toFatalError returns a *PubSubError if err affects every subscription, or nil if err affects only the requested subscription.
func toFatalError(err error) error {
	if _, isInterrupted := errors.AsType[*PubSubError](err); isInterrupted {
		return err
	}
	nextStep := nextStepByReason[getErrorReason(err)]
	switch status.Code(err) {
	case codes.Unauthenticated:
		nextStep = authenticateAdvice
	case codes.ResourceExhausted:
		nextStep = "Run it again when the project's quota of Pub/Sub administrator operations is less busy, or ask Google to raise the quota."
	case codes.Unavailable, codes.DeadlineExceeded:
		nextStep = "Check that this machine can reach pubsub.googleapis.com, then try again."
		if os.Getenv(emulatorVariable) != "" {
			nextStep = "Check that a sandbox or an emulator is running at " + emulatorVariable + ", or unset that to reach Google."
		}
	}
	if nextStep == "" {
		return nil
	}
	return &PubSubError{Cause: errors.New(formatStatus(err)), nextStep: nextStep}
}

// describeCallError formats err as the reason for an unchecked field. For PermissionDenied, the reason names permission.
func describeCallError(err error, permission string) string {
	if status.Code(err) == codes.PermissionDenied {
		return "Pub/Sub denied a call that needs " + permission + ": " + formatStatus(err)
	}
	return "Pub/Sub returned an error: " + formatStatus(err)
}

// formatStatus returns the sanitized gRPC status message of err, with its code.
func formatStatus(err error) string {
	grpcStatus := status.Convert(err)
	code := grpcStatus.Code().String()
	if reason := getErrorReason(err); reason != "" {
		code += ", " + transport.SanitizeText(reason)
	}
	if message := transport.SanitizeText(grpcStatus.Message()); message != "" {
		return fmt.Sprintf("%s (%s)", message, code)
	}
	return code
}

func getErrorReason(err error) string {
	if apiErr, ok := apierror.FromError(err); ok {
		return apiErr.Reason()
	}
	return ""
}
