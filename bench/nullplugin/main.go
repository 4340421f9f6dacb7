// Command nullplugin is the benchmark's baseline: a no-op plugin with this provider's schema. It echoes each request,
// so a plan measures only the overhead of the CLI and the plugin protocol.
package main

import (
	"context"
	"log"
	"os"
	"runtime"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/provider/fastpath"
)

// server takes its schemas from the real provider, and replaces the calls of a plan and an apply.
// It keeps UpgradeResourceState, because the CLI would take longer to read the JSON than that takes to convert it.
type server struct {
	*fastpath.Server
	getSchemas func() map[string]*tfprotov6.Schema
}

func main() {
	// Use the same heap ballast and log settings as the real provider, or the baseline would be overstated.
	ballast := make([]byte, 32<<20)
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_PROVIDER_MOONITORING"} {
		_ = os.Setenv(name, "off")
	}
	realServer := provider.NewServer("null")
	getSchemas := sync.OnceValue(func() map[string]*tfprotov6.Schema {
		response, _ := realServer.GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{}) // Errors come as diagnostics.
		return response.ResourceSchemas
	})
	newServer := func() tfprotov6.ProviderServer { return server{realServer, getSchemas} }
	if err := tf6server.Serve("registry.terraform.io/moonitoring/moonitoring", newServer); err != nil {
		log.Fatal(err)
	}
	runtime.KeepAlive(ballast)
}

func (server) ValidateProviderConfig(_ context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	return &tfprotov6.ValidateProviderConfigResponse{PreparedConfig: req.Config}, nil
}

func (server) ConfigureProvider(context.Context, *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	return &tfprotov6.ConfigureProviderResponse{}, nil
}

func (server) ValidateResourceConfig(context.Context, *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{}, nil
}

func (server) UpgradeResourceIdentity(_ context.Context, req *tfprotov6.UpgradeResourceIdentityRequest) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	identity := &tfprotov6.ResourceIdentityData{IdentityData: &tfprotov6.DynamicValue{JSON: req.RawIdentity.JSON}}
	return &tfprotov6.UpgradeResourceIdentityResponse{UpgradedIdentity: identity}, nil
}

func (server) ReadResource(_ context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, NewIdentity: req.CurrentIdentity, Private: req.Private}, nil
}

func (s server) PlanResourceChange(_ context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	if isCreate, _ := req.PriorState.IsNull(); isCreate {
		return s.planCreate(req)
	}
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.ProposedNewState, PlannedIdentity: req.PriorIdentity, PlannedPrivate: req.PriorPrivate}, nil
}
