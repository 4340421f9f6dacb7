package client_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// deleteAfterRead reproduces the retry loop of package lifecycle, which reads before each delete attempt.
func deleteAfterRead(ctx context.Context, api *client.Client, ref webhook.Ref) error {
	return transport.RetryWithBackoff(ctx, func() error {
		if _, err := api.GetSubscription(ctx, subscriptionRef); err != nil {
			return err
		}
		return api.DeleteSubscription(ctx, ref)
	})
}

func TestWrite_IsSentOnceAndReportsRetryableError(t *testing.T) {
	writeOperations := map[string]func(context.Context, *client.Client, client.VersionedSubscription) error{
		"patch": func(ctx context.Context, api *client.Client, currentSubscription client.VersionedSubscription) error {
			return discardValue(api.UpdateSubscription(ctx, currentSubscription, webhook.Settings{}))
		},
		"resume": func(ctx context.Context, api *client.Client, _ client.VersionedSubscription) error {
			return discardValue(api.ResumeSubscription(ctx, subscriptionRef))
		},
		"disable": func(ctx context.Context, api *client.Client, _ client.VersionedSubscription) error {
			return discardValue(api.DisableSubscription(ctx, subscriptionRef))
		},
		"delete": func(ctx context.Context, api *client.Client, _ client.VersionedSubscription) error {
			return api.DeleteSubscription(ctx, subscriptionRef)
		},
	}
	for faultName, test := range map[string]struct {
		fault    fault.Fault
		minDelay time.Duration
	}{
		"429":           {fault.RespondWithRetryAfter(http.StatusTooManyRequests, 15*time.Second), 15 * time.Second},
		"503":           {serviceUnavailableFault, 0},
		"no response":   {fault.DropConnection, 0},
		"expired token": {fault.RespondWithProblem(http.StatusUnauthorized, "unauthenticated"), 0},
		"stale 404":     {fault.RespondWithProblem(http.StatusNotFound, "not-found"), 0},
	} {
		for writeName, sendWrite := range writeOperations {
			t.Run(writeName+"/"+faultName, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					faults, tokenCount := fault.NewInjector(http.HandlerFunc(serveOneSubscription)), 0
					api := client.New(client.Config{
						Endpoint: "http://127.0.0.1:1", MaxRetries: transport.UnlimitedRetries, Transport: inProcessTransport{faults},
						Credentials: credentials.SourceFunc(func(context.Context) (*oauth2.Token, error) {
							tokenCount++
							return &oauth2.Token{AccessToken: "token-" + strconv.Itoa(tokenCount)}, nil
						}),
					})
					currentSubscription, err := api.GetSubscription(t.Context(), subscriptionRef)
					if err != nil {
						t.Fatal(err)
					}
					faults.QueueFaults(fault.WriteRequest, test.fault)
					err = sendWrite(t.Context(), api, currentSubscription)
					if retryableErr, ok := errors.AsType[*transport.RetryableError](err); !ok || retryableErr.MinDelay < test.minDelay || faults.CountRequests(fault.WriteRequest) != 1 {
						t.Fatalf("got %#v after %d attempts", err, faults.CountRequests(fault.WriteRequest))
					}
				})
			})
		}
	}
}

func TestWrite_IsNotSentDuringAnotherRequestsRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, faults := newAPI(serveOneSubscription)
		faults.QueueFaults(fault.GetRequest, fault.RespondWithRetryAfter(http.StatusTooManyRequests, 15*time.Second))
		var readGroup sync.WaitGroup
		defer readGroup.Wait()
		readGroup.Go(func() { _, _ = api.GetSubscription(t.Context(), subscriptionRef) })
		time.Sleep(time.Second)
		if err := api.DeleteSubscription(t.Context(), subscriptionRef); !errors.As(err, new(*transport.RetryableError)) || faults.CountRequests(fault.DeleteRequest) != 0 {
			t.Errorf("got %v after %d attempts", err, faults.CountRequests(fault.DeleteRequest))
		}
	})
}

func TestWrite_RespectsMaxRetries(t *testing.T) {
	for _, maxRetries := range []int{0, 3} {
		synctest.Test(t, func(t *testing.T) {
			faults := fault.NewInjector(http.HandlerFunc(serveOneSubscription))
			faults.InjectPersistentFault(fault.DeleteRequest, serviceUnavailableFault)
			api := client.New(client.Config{Endpoint: "http://127.0.0.1:1", Credentials: credentials.NewStaticSource("t"), MaxRetries: maxRetries, Transport: inProcessTransport{faults}})
			if err := deleteAfterRead(t.Context(), api, subscriptionRef); client.GetStatusCode(err) != http.StatusServiceUnavailable || faults.CountRequests(fault.DeleteRequest) != maxRetries+1 {
				t.Errorf("max_retries = %d: got %v after %d attempts", maxRetries, err, faults.CountRequests(fault.DeleteRequest))
			}
		})
	}
}

func TestWrite_CompletesUnderRateLimit(t *testing.T) {
	for _, limit := range fault.ListLimitVariants(5) {
		synctest.Test(t, func(t *testing.T) {
			const deleteCount, requestsPerDelete = 100, 2
			api, faults := newAPI(serveOneSubscription)
			faults.InjectPersistentFault(fault.AnyRequest, limit.EnforceLimit(new(atomic.Int64)))
			failures, elapsed := runWithTenWorkers(deleteCount, func(ctx context.Context, _ int) error {
				return deleteAfterRead(ctx, api, subscriptionRef)
			})
			if minDuration := deleteCount * requestsPerDelete * time.Second / 5; len(failures) > 0 || elapsed > 2*minDuration {
				t.Errorf("%s: %d failed in %s", limit, len(failures), elapsed)
			}
		})
	}
}
