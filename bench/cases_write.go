package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const addedEventType = "animal.registered.v1"

// fleetEdit is a change to every subscription of a fleet.
type fleetEdit struct {
	name string
	// oldText is replaced by newText in each configuration.
	oldText, newText string
	// getPatch returns the body of restapi's PATCH, as an HCL object.
	getPatch func(fleet) string
}

var (
	addEventTypeEdit = fleetEdit{
		name:     "New event type",
		oldText:  strconv.Quote(eventType),
		newText:  fmt.Sprintf("%q, %q", eventType, addedEventType),
		getPatch: func(fleet) string { return fmt.Sprintf("{ event_types = [%q] }", eventType) },
	}
	changeURLEdit = fleetEdit{
		name:    "New URL",
		oldText: receiverHost + "/",
		newText: receiverHost + "/v2/",
		getPatch: func(f fleet) string {
			_, destination := f.formatExpressions("count.index")
			return "{ " + destination + " }"
		},
	}
)

// newWriteCases returns the applies that create or edit a whole fleet. Each runs one round.
func newWriteCases(pullFleet fleet) []benchmarkCase {
	pushFleet := pullFleet
	pushFleet.isPush = true
	cases := []benchmarkCase{
		newCreateCase(pullFleet), newCreateCase(pushFleet),
		newEditCase(pullFleet, addEventTypeEdit), newEditCase(pushFleet, addEventTypeEdit), newEditCase(pushFleet, changeURLEdit),
	}
	for i := range cases {
		cases[i].maxRounds = 1
	}
	return cases
}

// newCreateCase favours restapi for push: it sends no challenge, so its subscriptions stay unverified.
func newCreateCase(f fleet) benchmarkCase {
	return benchmarkCase{name: fmt.Sprintf("Create of %s, %s", f, f.buildSettings(0).GetKind()), prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
		subjects, err := r.newCreateSubjects(ctx, f, f.formatMoonitoringConfig(), f.formatRestapiConfig(r.proxy.URL))
		if err != nil {
			return nil, err
		}
		nullWorkspace, err := r.newWorkspace(ctx, r.nullMirror, f.formatMoonitoringConfig())
		return append(subjects, subject{workspace: nullWorkspace, args: applyArgs}), err
	}}
}

// newEditCase has both providers edit the same subscriptions, which are restored in between.
func newEditCase(f fleet, e fleetEdit) benchmarkCase {
	return benchmarkCase{name: fmt.Sprintf("%s for %s, %s", e.name, f, f.buildSettings(0).GetKind()), prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
		restapiConfig := strings.Replace(f.formatRestapiConfig(r.proxy.URL), "ignore_server_additions",
			fmt.Sprintf("update_method = \"PATCH\"\nupdate_data = jsonencode(%s)\nignore_server_additions", e.getPatch(f)), 1)
		subjects, err := r.newSubjects(ctx, applyArgs, f.formatMoonitoringConfig(), restapiConfig)
		if err != nil {
			return nil, err
		}
		providerUnderTest, restapiWorkspace := subjects[0].workspace, subjects[1].workspace
		if err := cmp.Or(runCLI(ctx, restapiWorkspace, applyArgs...), r.verifyFleet(ctx, f), r.importFleet(ctx, providerUnderTest, f)); err != nil {
			return nil, err
		}
		originalSettings := map[webhook.Ref]webhook.Settings{}
		err = r.forEachSubscription(ctx, f, func(s *webhooksv1.Subscription) error {
			originalSettings[webhook.NewRef(s)] = webhook.ExtractSettings(s)
			return nil
		})
		subjects[1].resetState = func(ctx context.Context) error { return r.restoreSettings(ctx, originalSettings) }
		for i := range subjects {
			subjects[i].checkResult = func(ctx context.Context) error { return r.checkSubscriptionsEdited(ctx, f, originalSettings) }
		}
		applyEdit := strings.NewReplacer(e.oldText, e.newText).Replace
		nullSubject, nullErr := r.newNullPluginSubject(ctx, subjects[0], applyEdit(f.formatMoonitoringConfig()))
		return append(subjects, nullSubject), cmp.Or(err, nullErr, providerUnderTest.WriteTextFile("main.tf", applyEdit(f.formatMoonitoringConfig())), restapiWorkspace.WriteTextFile("main.tf", applyEdit(restapiConfig)))
	}}
}

func (r *fixture) restoreSettings(ctx context.Context, originalSettings map[webhook.Ref]webhook.Settings) error {
	for ref, settings := range originalSettings {
		currentSubscription, err := r.api.GetSubscription(ctx, ref)
		if err == nil {
			_, err = r.api.UpdateSubscription(ctx, currentSubscription, settings)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *fixture) checkSubscriptionsEdited(ctx context.Context, f fleet, originalSettings map[webhook.Ref]webhook.Settings) error {
	return r.forEachSubscription(ctx, f, func(s *webhooksv1.Subscription) error {
		if !originalSettings[webhook.NewRef(s)].NeedsPatch(s) {
			return fmt.Errorf("the apply didn't edit subscription %s", s.ID)
		}
		return nil
	})
}
