package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const (
	// partnerScenarioPath is the configuration that the partner guide recommends. The path is from the repository's root.
	partnerScenarioPath = "examples/scenarios/partner/main.tf"
	// failuresPerCustomer is how many failed deliveries pauseFleet leaves.
	failuresPerCustomer = 4
)

var waitArgumentPattern = regexp.MustCompile(`wait_for_delivery *=.*`)

// newPartnerPlanCase compares the whole scenario, with its health check and redelivery, with the null plugin.
func newPartnerPlanCase(f fleet) benchmarkCase {
	return benchmarkCase{
		name: fmt.Sprint("Plan of the partner scenario for ", f),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			w, config, err := r.applyPartnerScenario(ctx, f)
			if err != nil {
				return nil, err
			}
			providerUnderTest := subject{workspace: w, args: emptyPlanArgs}
			nullSubject, err := r.newNullPluginSubject(ctx, providerUnderTest, config)
			if err != nil {
				return nil, err
			}
			return []subject{providerUnderTest, nullSubject}, writePartnerVariables(nullSubject.workspace, f)
		},
		formatNote: func(subjectMeasurements []measurements) string {
			return formatRatio(subjectMeasurements[0], subjectMeasurements[1]) + " times the null plugin"
		},
	}
}

// newRecoveryCase times the plan and apply that follow an outage. With hasPartialOutage, every
// tenth customer's receiver fails until the others have all their events, which ends the measured time.
func newRecoveryCase(f fleet, hasPartialOutage bool) benchmarkCase {
	name, healthyReceiverCount := fmt.Sprintf("Recovery of %s, paused, with four failed deliveries each", f), f.subscriptionCount
	if hasPartialOutage {
		name, healthyReceiverCount = name+", a tenth still down", f.subscriptionCount-(f.subscriptionCount+9)/10
	}
	// The challenge of a resume counts as one event.
	minimumDuration := ratelimit.DefaultRate.EstimateDuration(f.subscriptionCount * (failuresPerCustomer + 1))
	var healthyDeliveryDuration, firstChallengeDelay time.Duration
	return benchmarkCase{
		name: name,
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			w, config, err := r.applyPartnerScenario(ctx, f)
			if err != nil {
				return nil, err
			}
			var startTime time.Time
			resetState := func(ctx context.Context) error {
				err := r.pauseFleet(ctx, f)
				startTime = time.Now()
				if hasPartialOutage {
					r.receiver.failPathsUntilCount(func(path string) bool { return strings.HasSuffix(path, "0") },
						healthyReceiverCount*failuresPerCustomer, func() { healthyDeliveryDuration = time.Since(startTime) })
				}
				return err
			}
			checkResult := func(ctx context.Context) error {
				firstChallengeDelay = r.receiver.getFirstRequestTime().Sub(startTime)
				return r.checkDeliveryCount(ctx, f.subscriptionCount*failuresPerCustomer)
			}
			return []subject{{workspace: w, args: applyArgs, resetState: resetState, checkResult: checkResult, ignoresExitCode: hasPartialOutage}}, w.WriteTextFile("main.tf", waitArgumentPattern.ReplaceAllString(config, ""))
		},
		formatNote: func(subjectMeasurements []measurements) string {
			if hasPartialOutage {
				return fmt.Sprintf("the others had their events after %.2f s, %.2f times what the rate limit requires", healthyDeliveryDuration.Seconds(), healthyDeliveryDuration.Seconds()/minimumDuration.Seconds())
			}
			return fmt.Sprintf("%.2f times what the rate limit requires; the first challenge came after %.2f s",
				computeMedian(subjectMeasurements[0].roundSeconds)/minimumDuration.Seconds(), firstChallengeDelay.Seconds())
		},
	}
}

func (r *fixture) applyPartnerScenario(ctx context.Context, f fleet) (w *cli.Workspace, config string, err error) {
	source, err := os.ReadFile(partnerScenarioPath)
	if err != nil {
		return nil, "", err
	}
	if w, err = r.newWorkspace(ctx, r.mirror, string(source)); err != nil {
		return nil, "", err
	}
	return w, string(source), cmp.Or(writePartnerVariables(w, f), runCLI(ctx, w, applyArgs...))
}

func writePartnerVariables(w *cli.Workspace, f fleet) error {
	customers := map[string]any{}
	for i := range f.subscriptionCount {
		customers[f.getOrganizationID(i)] = map[string]any{"name": fmt.Sprint("Farm ", i)}
	}
	variables, err := json.Marshal(map[string]any{"customers": customers, "domain": receiverHost})
	return cmp.Or(err, w.WriteTextFile("terraform.tfvars.json", string(variables)))
}

// pauseFleet spreads each customer's failures over the 24 hours that cause a pause.
func (r *fixture) pauseFleet(ctx context.Context, f fleet) error {
	r.receiver.resetWithCapacity(0)
	defer r.receiver.resetWithCapacity(rate.Inf)
	for range failuresPerCustomer {
		for i := range f.subscriptionCount {
			if _, err := r.control.PublishEvents(ctx, sandbox.PublishRequest{OrganizationID: f.getOrganizationID(i), Type: eventType}); err != nil {
				return err
			}
		}
		if _, err := r.control.AdvanceClock(ctx, 24*time.Hour/(failuresPerCustomer-1)); err != nil {
			return err
		}
	}
	return nil
}

// checkDeliveryCount waits for the pushes in flight, since an apply without wait_for_delivery doesn't.
func (r *fixture) checkDeliveryCount(ctx context.Context, expectedCount int) error {
	_, err := r.control.AdvanceClock(ctx, time.Second)
	return cmp.Or(err, r.receiver.checkAcceptedCount(expectedCount))
}
