package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/time/rate"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const stateFile = "terraform.tfstate"

// createFleet creates subscriptions in reverse order, so that the lowest indexes are on the last page of a listing.
func (r *fixture) createFleet(ctx context.Context, f fleet) error {
	for i := f.subscriptionCount - 1; i >= 0; i-- {
		if _, err := r.api.CreateSubscription(ctx, f.getOrganizationID(i), f.buildSettings(i)); err != nil {
			return err
		}
	}
	return r.verifyFleet(ctx, f)
}

func (r *fixture) verifyFleet(ctx context.Context, f fleet) error {
	return r.forEachSubscription(ctx, f, func(s *webhooksv1.Subscription) (err error) {
		if s.Status == webhooksv1.StatusPendingVerification {
			_, err = r.api.VerifySubscription(ctx, webhook.NewRef(s))
		}
		return err
	})
}

func (r *fixture) forEachSubscription(ctx context.Context, f fleet, visitSubscription func(*webhooksv1.Subscription) error) error {
	for i := 0; i == 0 || (f.hasSeparateOrganizations && i < f.subscriptionCount); i++ {
		for s, err := range r.api.ListSubscriptions(ctx, f.getOrganizationID(i), client.SubscriptionFilter{}) {
			if err == nil {
				err = visitSubscription(s)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// importFleet writes the complete state of an existing fleet to the workspace.
func (r *fixture) importFleet(ctx context.Context, w *cli.Workspace, f fleet) error {
	refsByFingerprint := map[string]webhook.Ref{}
	err := r.forEachSubscription(ctx, f, func(s *webhooksv1.Subscription) error {
		refsByFingerprint[webhook.ExtractSettings(s).ComputeFingerprint()] = webhook.NewRef(s)
		return nil
	})
	var refs []webhook.Ref
	for i := range f.subscriptionCount {
		refs = append(refs, refsByFingerprint[f.buildSettings(i).ComputeFingerprint()])
	}
	if err != nil {
		return err
	}
	return r.writeState(ctx, w, refs)
}

// writeState has the CLI refresh one resource block at a time, which is faster than all at once, and joins the states.
func (r *fixture) writeState(ctx context.Context, w *cli.Workspace, refs []webhook.Ref) error {
	type jsonObject = map[string]any
	temporaryWorkspace, err := r.newWorkspace(ctx, r.mirror, fleet{subscriptionCount: min(len(refs), instancesPerBlock)}.formatMoonitoringConfig())
	if err != nil {
		return err
	}
	var state jsonObject
	var resources []any
	for block := range slices.Chunk(refs, instancesPerBlock) {
		if err := cmp.Or(temporaryWorkspace.WriteImportedState("s0", block), runCLI(ctx, temporaryWorkspace, "apply", "-auto-approve", "-refresh-only")); err != nil {
			return err
		}
		stateJSON, err := os.ReadFile(filepath.Join(temporaryWorkspace.Dir, stateFile))
		if err := cmp.Or(err, json.Unmarshal(stateJSON, &state)); err != nil {
			return err
		}
		resource := state["resources"].([]any)[0].(jsonObject)
		resource["name"] = fmt.Sprint("s", len(resources))
		resources = append(resources, resource)
	}
	state["resources"] = resources
	mergedState, err := json.MarshalIndent(state, "", "  ")
	return cmp.Or(err, w.WriteTextFile(stateFile, string(mergedState)))
}

// newResetFunc returns a function that deletes the state and the fleet's subscriptions.
func (r *fixture) newResetFunc(w *cli.Workspace, f fleet) func(context.Context) error {
	return func(ctx context.Context) error {
		return cmp.Or(deleteState(w), r.forEachSubscription(ctx, f, func(s *webhooksv1.Subscription) error { return r.api.DeleteSubscription(ctx, webhook.NewRef(s)) }))
	}
}

func deleteState(w *cli.Workspace) error {
	return os.RemoveAll(filepath.Join(w.Dir, stateFile))
}

func copyState(source, destination *cli.Workspace) error {
	state, err := os.ReadFile(filepath.Join(source.Dir, stateFile))
	return cmp.Or(err, destination.WriteTextFile(stateFile, string(state)))
}

// failDeliveries takes the receiver down until each of a fleet's Organizations has some failed deliveries.
func (r *fixture) failDeliveries(ctx context.Context, f fleet, countPerOrganization int) error {
	r.receiver.resetWithCapacity(0)
	defer r.receiver.resetWithCapacity(rate.Inf)
	for i := range f.subscriptionCount {
		if _, err := r.control.PublishEvents(ctx, sandbox.PublishRequest{OrganizationID: f.getOrganizationID(i), Type: eventType, Count: countPerOrganization}); err != nil {
			return err
		}
	}
	_, err := r.control.AdvanceClock(ctx, time.Hour)
	return err
}
