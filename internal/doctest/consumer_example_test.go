package doctest

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func (f *exampleFixture) createPullSubscription() client.VersionedSubscription {
	return acctest.Must(f.apiClient.CreateSubscription(f.t.Context(), sandbox.OrganizationID, acctest.NewPullSettings(acctest.CalvingEventType)))(f.t)
}

func (f *exampleFixture) updatePullSubscription(subscription client.VersionedSubscription, settings webhook.Settings) client.VersionedSubscription {
	return acctest.Must(f.apiClient.UpdateSubscription(f.t.Context(), subscription, settings))(f.t)
}

func scrapeMetrics(t *testing.T, address string) string {
	request := acctest.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil))(t)
	response, err := http.DefaultClient.Do(request)
	acctest.RequireNoError(t, err)
	defer response.Body.Close()
	return string(acctest.Must(io.ReadAll(response.Body))(t))
}

func TestGoConsumer(t *testing.T) {
	t.Parallel()
	executablePath := buildExampleCopy(t, "consumer")
	const pollIntervalFlag = "-poll-interval=20ms"

	for name, config := range map[string]sandbox.Config{"minimal API": {IsMinimal: true}, "full API": {}} {
		t.Run("drains a replaced subscription on the "+name, func(t *testing.T) {
			f := newExampleFixture(t, config)
			subscription := f.createPullSubscription()
			publishedIDs := f.publishEvents(acctest.CalvingEventType, 10)
			f.updatePullSubscription(subscription, acctest.NewPullSettings(acctest.CalvingEventType, acctest.DataIssueEventType))
			publishedIDs = slices.Concat(publishedIDs, f.publishEvents(acctest.CalvingEventType, 5), f.publishEvents(acctest.DataIssueEventType, 5))

			f.startProcess(executablePath, pollIntervalFlag, subscription.ID)
			f.assertEventsHandledOnce(publishedIDs)
			f.waitForLog("deleted once it has drained", 1, 5*time.Minute)
			f.assertEventsHandledOnce(append(publishedIDs, f.publishEvents(acctest.DataIssueEventType, 5)...))
		})
	}

	t.Run("follows event type changes, and exits after a delete", func(t *testing.T) {
		f := newExampleFixture(t, sandbox.Config{IsMinimal: true})
		f.environment = append(f.environment, "MOONITORING_ACCESS_TOKEN=", "MOONITORING_CLIENT_ID="+sandbox.ClientID, "MOONITORING_CLIENT_SECRET="+sandbox.ClientSecret)
		subscription := f.createPullSubscription()
		consumer := f.startProcess(executablePath, pollIntervalFlag, " "+strings.ToUpper(subscription.ID)+"\r\n")
		var publishedIDs []string
		for _, eventType := range []string{acctest.CalvingEventType, acctest.DataIssueEventType, acctest.CalvingEventType} {
			subscription = f.updatePullSubscription(subscription, acctest.NewPullSettings(eventType))
			publishedIDs = append(publishedIDs, f.publishEvents(eventType, 2)...)
			f.assertEventsHandledOnce(publishedIDs)
		}
		acctest.RequireNoError(t, f.apiClient.DeleteSubscription(t.Context(), webhook.NewRef(subscription.Subscription)))
		f.waitForLog("consumer: none of the Pub/Sub subscriptions exists", 1, 0)
		if err := consumer.Wait(); consumer.ProcessState.ExitCode() != 1 {
			t.Errorf("the consumer ended with %v, expected status 1", err)
		}
	})

	t.Run("retries denied access, and exports the alerts' metrics", func(t *testing.T) {
		f := newExampleFixture(t, sandbox.Config{IsMinimal: true})
		subscription := f.createPullSubscription()
		acctest.Must(f.apiClient.DisableSubscription(t.Context(), webhook.NewRef(subscription.Subscription)))(t)
		publishedIDs := f.publishEvents(acctest.CalvingEventType, 3)
		f.startProcess(executablePath, pollIntervalFlag, "-metrics=127.0.0.1:0", subscription.SubscriptionName)
		address := f.waitForLog(`serving metrics address=(\S+)\n`, 1, 0)[0]
		lastResponsePattern := regexp.MustCompile(`last_response_timestamp_seconds\{subscription="` + subscription.SubscriptionName + `"\} .*`)

		denialCount := len(f.waitForLog("waiting for access", 1, 0))
		initialSample := lastResponsePattern.FindString(scrapeMetrics(t, address))
		f.waitForLog("waiting for access", denialCount+2, 0)
		if currentSample := lastResponsePattern.FindString(scrapeMetrics(t, address)); currentSample == "" || currentSample != initialSample {
			t.Errorf("while access was denied, %q became %q; expected a constant timestamp", initialSample, currentSample)
		}

		acctest.Must(f.apiClient.ResumeSubscription(t.Context(), webhook.NewRef(subscription.Subscription)))(t)
		f.assertEventsHandledOnce(publishedIDs)
		metrics := scrapeMetrics(t, address)
		if lastResponsePattern.FindString(metrics) == initialSample || strings.Contains(metrics, `{result="acked"} 0`) {
			t.Errorf("the metrics don't show the handled events:\n%s", metrics)
		}
		for _, series := range regexp.MustCompile(`moonitoring_consumer_\w+(\{.*?\})?`).FindAllString(readFile(t, "consumer/alerts.yml"), -1) {
			if !strings.Contains(metrics, "\n"+series) {
				t.Errorf("alerts.yml uses %s, which the consumer doesn't export", series)
			}
		}
	})
}
