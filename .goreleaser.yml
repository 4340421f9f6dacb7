# The registries find a release's files by name: PROJECT_VERSION_ and then
# OS_ARCH.zip, manifest.json, SHA256SUMS or SHA256SUMS.sig.
version: 2
project_name: terraform-provider-moonitoring

builds:
  - &build
    id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    # Keep these flags in step with RELEASE_FLAGS in the Makefile.
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
  - <<: *build
    id: command
    main: ./cmd/moonitoring
    binary: moonitoring
  - <<: *build
    id: sandbox
    main: ./cmd/moonitoring-sandbox
    binary: moonitoring-sandbox

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  # Other names and never a zip, so that no registry takes these for a provider.
  - id: command
    ids: [command]
    formats: [tar.gz]
    name_template: "moonitoring_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
  - id: sandbox
    ids: [sandbox]
    formats: [tar.gz]
    name_template: "moonitoring-sandbox_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  ids: [provider]
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - id: checksums
    artifacts: checksum
    args: &gpg [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]
  # SHA256SUMS may list only the provider, so each other archive has its own signature.
  - id: programs
    artifacts: archive
    ids: [command, sandbox]
    args: *gpg

snapshot:
  version_template: '{{ envOrDefault "SNAPSHOT_VERSION" .Version }}'

release:
  github:
    owner: moonitoring
    name: terraform-provider-moonitoring
  # A registry takes a release as soon as it is public, and a version can't be changed after that.
  draft: true
  prerelease: auto
  extra_files: *manifest

changelog:
  disable: true
