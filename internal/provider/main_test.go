package provider_test

import (
	"testing"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/kit"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// Short names keep the configurations in the tests readable.
const (
	herd              = kit.Herd
	toHooks           = kit.ToHooks
	toNewHooks        = kit.ToNewHooks
	toAccount         = kit.ToAccount
	toNumberedHooks   = kit.ToNumberedHooks
	toNumberedAccount = kit.ToNumberedAccount
	forced            = kit.Forced
	calvings          = kit.Calvings
	bothTypes         = kit.BothTypes
	disabled          = kit.Disabled
	briefly           = kit.Briefly
	absentID          = kit.AbsentID
	ofHerd            = kit.OfHerd
)

var (
	block               = kit.Block
	subscription        = kit.Subscription
	data                = kit.Data
	output              = kit.Output
	set                 = kit.Set
	later               = kit.Later
	redelivery          = kit.Redelivery
	listBlock           = kit.ListBlock
	customerID          = kit.CustomerID
	servedOrganizations = kit.ServedOrganizations
	numberedPull        = kit.NumberedPull
	herdHas             = kit.HerdHas
	plans               = kit.Plans
	then                = kit.Then
	applied             = kit.Applied
	column              = kit.Column
	sorted              = kit.Sorted
	idsOnServer         = kit.IDsOnServer
	serverError         = kit.ServerError
	unavailable         = kit.Unavailable
	revoke              = kit.Revoke
	withdraw            = kit.Withdraw
	signalGroupAt       = kit.SignalGroupAt
)

type object = kit.Object

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	kit.Equal(t, what, got, want)
}
