package audit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/option"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"
)

const getSubscriptionMethod, getPolicyMethod = pubsubpb.Subscriber_GetSubscription_FullMethodName, iampb.IAMPolicy_GetIamPolicy_FullMethodName

// newTestReader connects Google's client to an in-memory gRPC server, which returns the error of
// handleCall or else an empty message.
func newTestReader(t *testing.T, handleCall func(ctx context.Context, method string) error) reader {
	t.Helper()
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		if err := handleCall(stream.Context(), method); err != nil {
			return err
		}
		return stream.SendMsg(&emptypb.Empty{})
	}))
	listener := bufconn.Listen(1 << 20)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	connection, err := grpc.NewClient("passthrough:memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		t.Fatal(err)
	}
	pubSubClient, err := pubsub.NewClient(t.Context(), anyProject, option.WithGRPCConn(connection))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pubSubClient.Close() })
	return reader{adminClient: pubSubClient.SubscriptionAdminClient, retrier: newRetrier()}
}

func runWithFakeClock(t *testing.T, caseName string, runTest func(*testing.T)) {
	t.Run(caseName, func(t *testing.T) { synctest.Test(t, runTest) })
}

func blockUntilCanceled(ctx context.Context, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func newFailingHook(err error) func(context.Context, string) error {
	return func(context.Context, string) error { return err }
}

func newPermissionError(reason, message string) error {
	grpcStatus, _ := status.New(codes.PermissionDenied, message).WithDetails(&errdetails.ErrorInfo{Reason: reason})
	return grpcStatus.Err()
}

// readConcurrently calls r.readState readCount times with the audit's concurrency, and returns an
// error unless every result is complete.
func readConcurrently(ctx context.Context, r reader, readCount int) error {
	var group errgroup.Group
	group.SetLimit(maxConcurrentSubscriptions)
	for range readCount {
		group.Go(func() error {
			state, err := r.readState(ctx, name)
			if err == nil && (state.subscription == nil || state.policy == nil) {
				return fmt.Errorf("a partial result: %+v", state)
			}
			return err
		})
	}
	return group.Wait()
}

func assertPubSubError(t *testing.T, err error, cause, nextStep string) {
	t.Helper()
	pubSubErr, ok := errors.AsType[*PubSubError](err)
	if !ok {
		t.Fatalf("got %v, expected a PubSubError", err)
	}
	if !strings.Contains(pubSubErr.Error(), cause) || !strings.Contains(pubSubErr.GetNextStep(), nextStep) || (nextStep == "") != (pubSubErr.GetNextStep() == "") {
		t.Errorf("got %q and %q, expected %q and %q", pubSubErr, pubSubErr.GetNextStep(), cause, nextStep)
	}
}

func TestRead_RetriesTransientError(t *testing.T) {
	faults := map[string]func(context.Context, string) error{"stall": blockUntilCanceled}
	for _, code := range []codes.Code{codes.Unavailable, codes.ResourceExhausted, codes.Internal, codes.Unknown, codes.Aborted} {
		faults[code.String()] = newFailingHook(status.Error(code, "not now"))
	}
	for caseName, injectFault := range faults {
		for _, failingMethod := range []string{getSubscriptionMethod, getPolicyMethod} {
			runWithFakeClock(t, caseName+failingMethod, func(t *testing.T) {
				var callCount atomic.Int32
				r := newTestReader(t, func(ctx context.Context, method string) error {
					if method != failingMethod || callCount.Add(1) > 1 {
						return nil
					}
					return injectFault(ctx, method)
				})
				if err := readConcurrently(t.Context(), r, 1); err != nil || callCount.Load() != 2 {
					t.Errorf("%d calls, expected 2: %v", callCount.Load(), err)
				}
			})
		}
	}
}

func TestRead_LimitsRateToHalfOfQuota(t *testing.T) {
	for caseName, rejectionInterval := range map[string]int32{"first attempts": 1 << 30, "including retries": 3} {
		runWithFakeClock(t, caseName, func(t *testing.T) {
			var callCount atomic.Int32
			r := newTestReader(t, func(context.Context, string) error {
				if callCount.Add(1)%rejectionInterval == 0 {
					return status.Error(codes.Unavailable, "not now")
				}
				return nil
			})
			startTime := time.Now()
			if err := readConcurrently(t.Context(), r, 500); err != nil {
				t.Fatal(err)
			}
			// The limiter's burst allows one additional second of calls.
			if maxCallCount := 50 * (time.Since(startTime).Seconds() + 1); float64(callCount.Load()) > maxCallCount+1 {
				t.Errorf("%d calls in %s, expected at most %.0f", callCount.Load(), time.Since(startTime), maxCallCount)
			}
		})
	}
}

func TestRead_RetriesUntilQuotaResets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quotaResetTime := time.Now().Add(time.Minute)
		r := newTestReader(t, func(context.Context, string) error {
			if time.Now().Before(quotaResetTime) {
				return status.Error(codes.ResourceExhausted, "Quota exceeded")
			}
			return nil
		})
		if err := readConcurrently(t.Context(), r, 100); err != nil {
			t.Error(err)
		}
	})
}

func TestRead_ErrorNamesCause(t *testing.T) {
	t.Setenv(emulatorVariable, "")
	for caseName, testCase := range map[string]struct {
		handleCall      func(context.Context, string) error
		cause, nextStep string
		maxDuration     time.Duration
	}{
		"disabled":        {newFailingHook(newPermissionError("SERVICE_DISABLED", "The API is disabled.")), "The API is disabled (PermissionDenied, SERVICE_DISABLED)", "Enable pubsub.googleapis.com", 0},
		"scope":           {newFailingHook(newPermissionError("ACCESS_TOKEN_SCOPE_INSUFFICIENT", "Too few scopes")), "Too few scopes", "cloud-platform scope", 0},
		"quota project":   {newFailingHook(newPermissionError("USER_PROJECT_DENIED", "Not that project")), "Not that project", "quota project", 0},
		"unauthenticated": {newFailingHook(status.Error(codes.Unauthenticated, "Token\n\x1bexpired")), "Token expired (Unauthenticated)", "application default credentials", 0},
		"quota":           {newFailingHook(status.Error(codes.ResourceExhausted, "Quota exceeded")), "Quota exceeded", "administrator operations", 135 * time.Second},
		"unreachable":     {newFailingHook(status.Error(codes.Unavailable, "No route")), "No route (Unavailable)", "can reach pubsub.googleapis.com", 30 * time.Second},
		"timing out":      {blockUntilCanceled, "DeadlineExceeded", "can reach pubsub.googleapis.com", 30 * time.Second},
	} {
		runWithFakeClock(t, caseName, func(t *testing.T) {
			startTime := time.Now()
			_, err := newTestReader(t, testCase.handleCall).readState(t.Context(), name)
			assertPubSubError(t, err, testCase.cause, testCase.nextStep)
			if time.Since(startTime) > testCase.maxDuration {
				t.Errorf("elapsed time is %s, expected at most %s", time.Since(startTime), testCase.maxDuration)
			}
		})
	}
	t.Setenv(emulatorVariable, "127.0.0.1:1")
	assertPubSubError(t, toFatalError(status.Error(codes.Unavailable, "refused")), "refused", "running at "+emulatorVariable)
}

func TestRead_ContextErrorHasNoNextStep(t *testing.T) {
	for caseName, handleCall := range map[string]func(context.Context, string) error{"in a call": blockUntilCanceled, "in a backoff": newFailingHook(status.Error(codes.Unavailable, "")), "in the queue": newFailingHook(nil)} {
		for _, expected := range []error{context.Canceled, context.DeadlineExceeded} {
			runWithFakeClock(t, caseName, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
				defer cancel()
				if errors.Is(expected, context.Canceled) {
					ctx, cancel = context.WithCancel(t.Context())
					defer cancel()
					time.AfterFunc(2*time.Second, cancel)
				}
				err := readConcurrently(ctx, newTestReader(t, handleCall), 200)
				assertPubSubError(t, err, expected.Error(), "")
				if !errors.Is(err, expected) {
					t.Errorf("got %v, expected %v", err, expected)
				}
			})
		}
	}
}

func TestRead_OpenCircuitAllowsOneAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var remainingFaultCount atomic.Int32
		r := newTestReader(t, func(context.Context, string) error {
			if remainingFaultCount.Add(-1) >= 0 {
				return status.Error(codes.Unavailable, "down")
			}
			return nil
		})
		for _, step := range []struct {
			faultCount   int32
			expectsError bool
		}{{1000, true}, {1, true}, {0, false}, {10, false}} {
			remainingFaultCount.Store(step.faultCount)
			if err := readConcurrently(t.Context(), r, 1); (err != nil) != step.expectsError {
				t.Fatalf("with %d faults: %v", step.faultCount, err)
			}
		}
	})
}

func TestRead_ErrorForOneSubscriptionIsNotFatal(t *testing.T) {
	const deniedPrefix = "Pub/Sub denied a call that needs pubsub.subscriptions."
	const internalErrorMessage, invalidArgumentMessage = "Pub/Sub returned an error: Broken (Internal)", "Pub/Sub returned an error: InvalidArgument"
	for caseName, testCase := range map[string]struct {
		method                                         string
		err                                            error
		expectedSubscriptionError, expectedPolicyError string
	}{
		"settings denied":           {getSubscriptionMethod, status.Error(codes.PermissionDenied, "Not you."), deniedPrefix + "get: Not you (PermissionDenied)", ""},
		"policy denied":             {getPolicyMethod, newPermissionError("IAM_PERMISSION_DENIED", "Not you"), "", deniedPrefix + "getIamPolicy: Not you (PermissionDenied, IAM_PERMISSION_DENIED)"},
		"invalid":                   {getSubscriptionMethod, status.Error(codes.InvalidArgument, ""), invalidArgumentMessage, invalidArgumentMessage},
		"persistent internal error": {getSubscriptionMethod, status.Error(codes.Internal, "Broken"), internalErrorMessage, internalErrorMessage},
	} {
		runWithFakeClock(t, caseName, func(t *testing.T) {
			state, err := newTestReader(t, func(_ context.Context, method string) error {
				if method == testCase.method {
					return testCase.err
				}
				return nil
			}).readState(t.Context(), name)
			if err != nil || state.isMissing || state.subscriptionError != testCase.expectedSubscriptionError || state.policyError != testCase.expectedPolicyError || (state.policy == nil) != (testCase.expectedPolicyError != "") {
				t.Errorf("got %+v, %v", state, err)
			}
		})
	}
}

func TestFormatStatus_TruncatesLongMessage(t *testing.T) {
	if actual := formatStatus(status.Error(codes.Internal, strings.Repeat("x", 1<<20))); len(actual) > 1000 {
		t.Errorf("the message has %d bytes, expected at most 1000", len(actual))
	}
}

func TestRead_MissingNameIsUnchecked(t *testing.T) {
	actual, err := reader{}.readState(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	row, _ := newPullFixture()
	assertReport(t, row, actual, deliveryAccount, "unchecked exists", "unchecked subscribers", "unchecked other_grants")
}
