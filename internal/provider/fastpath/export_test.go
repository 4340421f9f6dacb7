package fastpath

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Spy records the plan, read and upgrade calls that a Server forwards to the framework.
type Spy struct {
	frameworkServer
	Calls []string
}

func (s *Server) InstallFrameworkSpy() *Spy {
	spy := &Spy{frameworkServer: s.frameworkServer}
	s.frameworkServer = spy
	return spy
}

// GetFrameworkServer returns the wrapped framework server. Direct calls to that server aren't recorded.
func (s *Spy) GetFrameworkServer() tfprotov6.ProviderServer { return s.frameworkServer }

func (s *Spy) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	s.Calls = append(s.Calls, "plan")
	return s.frameworkServer.PlanResourceChange(ctx, req)
}

func (s *Spy) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	s.Calls = append(s.Calls, "read")
	return s.frameworkServer.ReadResource(ctx, req)
}

func (s *Spy) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	s.Calls = append(s.Calls, fmt.Sprint("upgrade from version ", req.Version))
	return s.frameworkServer.UpgradeResourceState(ctx, req)
}

// FormatDynamicValue formats dynamicValue, an encoded state or identity, as a string.
func (s *Server) FormatDynamicValue(dynamicValue *tfprotov6.DynamicValue) string {
	if dynamicValue == nil {
		return "nothing"
	}
	value, err := dynamicValue.Unmarshal(s.stateType)
	if err != nil {
		value, _ = dynamicValue.Unmarshal(s.identityType)
	}
	return value.String()
}
