// Package services wires the packages that the provider and the moonitoring command both use.
package services

import (
	"context"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/listcache"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery"
)

// Services holds the state of one plan, apply or command.
type Services struct {
	Run          *lifecycle.Run
	Cache        *listcache.Reader
	Lifecycle    *lifecycle.Manager
	Redeliveries *redelivery.Service
}

// New sends no request. logWarning is lifecycle.Options.LogWarning, and may be nil.
func New(api *client.Client, settings config.Settings, logWarning func(context.Context, string, ...map[string]any)) Services {
	s := Services{Run: &lifecycle.Run{}, Cache: listcache.New(api, settings.OrganizationIDs)}
	s.Lifecycle = lifecycle.New(api, s.Cache, s.Run, lifecycle.Options{
		OrganizationIDs: settings.OrganizationIDs,
		IgnoredEventIDs: settings.IgnoredEvents,
		DrainTime:       settings.DrainTime,
		LogWarning:      logWarning,
	})
	s.Redeliveries = redelivery.New(api, s.Cache, s.Lifecycle, redelivery.Options{IgnoredEventIDs: settings.IgnoredEvents, DrainTime: settings.DrainTime})
	return s
}
