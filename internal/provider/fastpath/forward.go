package fastpath

import (
	"context"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// forwardToFramework passes req to the framework's handleRequest. The framework retains each call's context until the provider stops, and
// a context with loggers uses 13 KB, so handleRequest receives a context that releases ctx's values on return.
func forwardToFramework[Request, Response any](ctx context.Context, s *Server, handleRequest func(context.Context, Request) (Response, error), req Request) (Response, error) {
	valueContext := &detachableContext{Context: context.Background()}
	valueContext.source.Store(&ctx)
	defer func() { valueContext.source.Store(s.configureContext.Load()) }()

	callContext, cancel := context.WithCancel(valueContext)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return handleRequest(callContext, req)
}

// detachableContext delegates Value to a replaceable source context.
type detachableContext struct {
	context.Context
	source atomic.Pointer[context.Context]
}

func (b *detachableContext) Value(key any) any {
	if source := b.source.Load(); source != nil {
		return (*source).Value(key)
	}
	return nil
}

func (s *Server) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	s.configureContext.Store(new(context.WithoutCancel(ctx)))
	return s.frameworkServer.ConfigureProvider(ctx, req)
}

// Terraform calls the following RPCs at least once per resource instance.

func (s *Server) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.ValidateResourceConfig, req)
}

func (s *Server) UpgradeResourceIdentity(ctx context.Context, req *tfprotov6.UpgradeResourceIdentityRequest) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.UpgradeResourceIdentity, req)
}

func (s *Server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.ApplyResourceChange, req)
}

func (s *Server) ImportResourceState(ctx context.Context, req *tfprotov6.ImportResourceStateRequest) (*tfprotov6.ImportResourceStateResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.ImportResourceState, req)
}

func (s *Server) MoveResourceState(ctx context.Context, req *tfprotov6.MoveResourceStateRequest) (*tfprotov6.MoveResourceStateResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.MoveResourceState, req)
}

func (s *Server) ValidateDataResourceConfig(ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.ValidateDataResourceConfig, req)
}

func (s *Server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	return forwardToFramework(ctx, s, s.frameworkServer.ReadDataSource, req)
}
