package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/provider"
)

// Terraform normally starts one provider process per plan or apply. If a test file has a provider block, `terraform test`
// configures one instance for all of the file's runs, and doesn't signal the end of a run. With one session, each create would
// be reported as a duplicate of its earlier plan, and caches would persist across runs.

var _ provider.ProviderWithValidateConfig = (*moonitoringProvider)(nil)

func (p *moonitoringProvider) ValidateConfig(context.Context, provider.ValidateConfigRequest, *provider.ValidateConfigResponse) {
	p.isValidated = true
}

// isTestFileInstance reports whether `terraform test` shares p across runs: plan and apply call ValidateConfig before Configure,
// and a test file doesn't. Stacks, which set DeferralAllowed, may validate on another instance.
func (p *moonitoringProvider) isTestFileInstance(req provider.ConfigureRequest) bool {
	return !p.isValidated && !req.ClientCapabilities.DeferralAllowed
}

// getCallSession returns the session for one RPC. If isSharedAcrossRuns is true, it returns a copy with a new run, which
// disables the cross-resource plan rules but not the checks against the API.
func (s *session) getCallSession() *session {
	if !s.isSharedAcrossRuns {
		return s
	}
	callSession := *s
	callSession.startRun()
	return &callSession
}
