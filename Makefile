# Works with GNU Make 3.81, which macOS ships. `make` lists the targets.

TERRAFORM     = terraform-1.15.5
OPENTOFU      = opentofu-1.11.5
RESTAPI       = terraform-provider-restapi-3.0.0
GOOGLE        = terraform-provider-google-7.33.0
NODEJS        = nodejs-26.10.0
TERRAGRUNT    = terragrunt-1.0.6
SHELLCHECK    = shellcheck-0.11.0
GOLANGCI_LINT = golangci-lint-2.16.0
GORELEASER    = goreleaser-2.11.2
ACTIONLINT    = actionlint-1.7.12

# The CLI of demo, test and testacc: a pinned version, or plain `terraform` or `tofu` for the one on PATH.
CLI = $(shell command -v micromamba >/dev/null || ! command -v terraform >/dev/null && echo $(TERRAFORM) || echo terraform)
RUN = ^TestAcc

# No pre-release suffix: `init` would pass over such a version unless the configuration pinned it.
VERSION = $(or $(patsubst v%,%,$(shell git describe --tags --abbrev=0 --match 'v[0-9]*' --exclude '*-*' 2>/dev/null)),0.1.0)

# Keep these flags in step with .goreleaser.yml.
RELEASE_FLAGS = -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
PROVIDER      = bin/terraform-provider-moonitoring

export CHECKPOINT_DISABLE = 1

# Runs a command without the user's own account and Terraform settings, and with dead addresses in their place.
ISOLATED = env $(addprefix -u ,$(filter MOONITORING_% TF_CLI_ARGS% TF_VAR_% TF_DATA_DIR TF_WORKSPACE TF_REATTACH_PROVIDERS,$(.VARIABLES))) \
	MOONITORING_ENDPOINT=http://127.0.0.1:1 PUBSUB_EMULATOR_HOST=127.0.0.1:1

# Fetches a pinned tool and puts it first on PATH for the command that follows.
with = tool=$$(scripts/tool.sh $(1)) && PATH="$${tool%/*}:$$PATH"
TFPLUGINDOCS = $(call with,$(TERRAFORM)) go tool -modfile=tools/go.mod tfplugindocs

.PHONY: help build demo test testunit testacc lint validate generate install dist release bench conformance
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build the provider, the moonitoring command and the sandbox into bin/
	CGO_ENABLED=0 go build $(RELEASE_FLAGS) -o bin/ . ./cmd/...

demo: build ## Create, change, break and recover a webhook against the sandbox
	CGO_ENABLED=0 go build $(RELEASE_FLAGS) -o bin/ ./examples/receiver
	@cli=$$(scripts/tool.sh $(CLI)) && $(ISOLATED) scripts/demo.sh "$$cli" $(VERSION) $(DEMO_FLAGS)

test: ## Run the unit tests and the acceptance tests [CLI=opentofu-1.11.5]
	@$(MAKE) --no-print-directory testacc RUN=

testunit: ## Run the tests that need no CLI, with the race detector
	$(ISOLATED) go test -race -skip '^TestAcc' ./...

# A higher GOGC reduces garbage collection in the linker and the test binaries.
testacc: build ## Run the acceptance tests [CLI=opentofu-1.11.5] [RUN=regex]
	cli=$$(scripts/tool.sh $(CLI)) && $(ISOLATED) GOGC=400 TF_ACC=1 TF_ACC_TERRAFORM_PATH="$$cli" \
		go test -count=1 -run '$(value RUN)' -p 4 -parallel 4 -timeout 30m ./...

lint: ## Check the code, the workflows, the release set-up, the docs and the examples
	$(call with,$(GOLANGCI_LINT)) golangci-lint run --allow-parallel-runners ./...
	go vet ./...
	$(call with,$(ACTIONLINT)) actionlint
	$(call with,$(GORELEASER)) goreleaser check
	$(TFPLUGINDOCS) validate --provider-name moonitoring
	$(call with,$(TERRAFORM)) terraform fmt -check -diff -recursive examples

# SC2148 asks for a shebang, which the scripts that the docs quote leave out.
validate: build ## Check the shell scripts, the TypeScript receiver, the events' contract, the metrics and alert rules, the Cloud Run scenario and Terragrunt with outside tools
	$(call with,$(SHELLCHECK)) shellcheck --exclude=SC2148 .ci/run $$(git ls-files '*.sh')
	$(call with,$(NODEJS)) $(ISOLATED) scripts/validate-node.sh
	promtool=$$(scripts/tool.sh promtool) && $(ISOLATED) scripts/validate-prometheus.sh "$$promtool"
	terraform=$$(scripts/tool.sh $(TERRAFORM)) && google=$$(scripts/tool.sh $(GOOGLE)) && \
		$(ISOLATED) scripts/validate-cloud-run.sh "$$terraform" "$$google" $(VERSION)
	terraform=$$(scripts/tool.sh $(TERRAFORM)) && terragrunt=$$(scripts/tool.sh $(TERRAGRUNT)) && \
		$(ISOLATED) scripts/validate-terragrunt.sh "$$terraform" "$$terragrunt" $(VERSION)

generate: ## Write the wire types and docs/, and format the examples
	go generate ./...
	$(call with,$(TERRAFORM)) terraform fmt -recursive examples
	$(TFPLUGINDOCS) generate --provider-name moonitoring

install: build ## Install the provider for Terraform and OpenTofu, and the moonitoring command and the sandbox as `go install` does
	CGO_ENABLED=0 go install $(RELEASE_FLAGS) ./cmd/...
	@scripts/install.sh $(PROVIDER) $(VERSION)
	@go list -f 'Installed {{.Target}}' ./cmd/...

dist: ## Build an unsigned release for every platform into dist/
	$(call with,$(GORELEASER)) SNAPSHOT_VERSION=$(VERSION) goreleaser release --snapshot --clean --skip=sign
	cp terraform-registry-manifest.json dist/terraform-provider-moonitoring_$(VERSION)_manifest.json

release: ## Sign the tagged commit's release and upload it as a draft (the release workflow runs this)
	$(call with,$(GORELEASER)) goreleaser release --clean

bench: build ## Time the provider against restapi and a null plugin, and the sandbox [BENCH_FLAGS=...]
	CGO_ENABLED=0 go build $(RELEASE_FLAGS) -o bin/ ./bench/nullplugin
	terraform=$$(scripts/tool.sh $(TERRAFORM)) && tofu=$$(scripts/tool.sh $(OPENTOFU)) && restapi=$$(scripts/tool.sh $(RESTAPI)) && \
		$(ISOLATED) go run ./bench -terraform "$$terraform" -tofu "$$tofu" -restapi "$$restapi" \
		-provider "$$PWD/$(PROVIDER)" -null-plugin "$$PWD/bin/nullplugin" $(BENCH_FLAGS)

conformance: ## Check the API that your MOONITORING_* variables name against the contract [CONFORMANCE_FLAGS=...]
	go run ./cmd/moonitoring conformance $(CONFORMANCE_FLAGS)
