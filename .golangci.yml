version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    presets: [comments, std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        # Interface methods read better with their parameters named.
        - name: unused-parameter
          disabled: true
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB,*testing.B" }]
    # Imports point one way:
    #   main → provider → lifecycle, redelivery, health, listcache, audit, config → diagnostic, ratelimit → client → webhook, api
    #   client → client/credentials → client/transport
    #   cmd/moonitoring → the packages below provider
    #   cmd/moonitoring-sandbox → sandbox → webhook, api, and inside the sandbox rest → access
    # Each rule denies this whole module and allows what lies below the package.
    # Tests, internal/acctest and bench join the two sides.
    depguard:
      rules:
        main:
          files: ["${base-path}/*.go", "!$test"]
          list-mode: lax
          deny: &upwards
            - pkg: github.com/moonitoring/terraform-provider-moonitoring
              desc: imports point one way, see the layers in .golangci.yml
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/internal/provider
        provider:
          files: ["${base-path}/internal/provider/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic
            - github.com/moonitoring/terraform-provider-moonitoring/internal/audit
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/config
            - github.com/moonitoring/terraform-provider-moonitoring/internal/failures
            - github.com/moonitoring/terraform-provider-moonitoring/internal/services
            - github.com/moonitoring/terraform-provider-moonitoring/internal/health
            - github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle
            - github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit
            - github.com/moonitoring/terraform-provider-moonitoring/internal/planrules
            - github.com/moonitoring/terraform-provider-moonitoring/internal/provider
            - github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery
            - github.com/moonitoring/terraform-provider-moonitoring/internal/listcache
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        command:
          files: ["${base-path}/cmd/moonitoring/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/audit
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/config
            - github.com/moonitoring/terraform-provider-moonitoring/internal/conformance
            - github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic
            - github.com/moonitoring/terraform-provider-moonitoring/internal/failures
            - github.com/moonitoring/terraform-provider-moonitoring/internal/services
            - github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit
            - github.com/moonitoring/terraform-provider-moonitoring/internal/health
            - github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle
            - github.com/moonitoring/terraform-provider-moonitoring/internal/listcache
            - github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        services:
          files: ["${base-path}/internal/services/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/config
            - github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle
            - github.com/moonitoring/terraform-provider-moonitoring/internal/listcache
            - github.com/moonitoring/terraform-provider-moonitoring/internal/redelivery
        fastpath:
          files: ["${base-path}/internal/provider/fastpath/**", "!$test"]
          deny: *upwards
        redelivery:
          files: ["${base-path}/internal/redelivery/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/lifecycle
            - github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit
            - github.com/moonitoring/terraform-provider-moonitoring/internal/listcache
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        below-provider:
          files: ["${base-path}/internal/{audit,config,failures,health,lifecycle,listcache}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/planrules
            - github.com/moonitoring/terraform-provider-moonitoring/internal/ratelimit
            - github.com/moonitoring/terraform-provider-moonitoring/internal/listcache
            - github.com/moonitoring/terraform-provider-moonitoring/internal/memo
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        conformance:
          files: ["${base-path}/internal/conformance/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/config
            - github.com/moonitoring/terraform-provider-moonitoring/internal/conformance
            - github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        planrules:
          files: ["${base-path}/internal/planrules/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/internal/diagnostic
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        diagnostic:
          files: ["${base-path}/internal/{diagnostic,ratelimit}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        client:
          files: ["${base-path}/internal/client/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport
            - github.com/moonitoring/terraform-provider-moonitoring/internal/memo
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        credentials:
          files: ["${base-path}/internal/client/credentials/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport
        memo:
          files: ["${base-path}/internal/memo/**", "!$test"]
          deny: *upwards
        transport:
          files: ["${base-path}/internal/client/transport/**", "!$test"]
          deny: *upwards
        shared:
          files: ["${base-path}/api/**", "${base-path}/internal/webhook/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
        sandbox:
          files: ["${base-path}/cmd/moonitoring-sandbox/**", "${base-path}/internal/sandbox/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/moonitoring/terraform-provider-moonitoring/api
            - github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox
            - github.com/moonitoring/terraform-provider-moonitoring/internal/webhook
        access:
          files: ["${base-path}/internal/sandbox/{access,outbox,rest}/**", "!$test"]
          deny:
            - pkg: github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/broker
              desc: access reaches Pub/Sub only through the official client, as the real service does
        below-rest:
          files: ["${base-path}/internal/sandbox/{access,broker,catalog,check,issuer,outbox}/**", "!$test"]
          deny:
            - pkg: github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/rest
              desc: rest calls access, never the reverse
        below-access:
          files: ["${base-path}/internal/sandbox/{broker,issuer}/**", "!$test"]
          deny:
            - pkg: github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access
              desc: the broker and the issuer stand in for Google, which knows nothing of access
        terraform:
          files:
            - "${base-path}/{api,cmd,examples}/**"
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{acctest,provider}/**"
            - "!$test"
          deny:
            - pkg: github.com/hashicorp/terraform
              desc: only internal/provider knows Terraform
        google:
          files: ["${base-path}/*.go", "${base-path}/internal/{diagnostic,client,config,failures,health,services,lifecycle,planrules,ratelimit,provider,redelivery,listcache,webhook}/**", "!$test"]
          deny:
            - pkg: cloud.google.com
              desc: &audit-only in the provider, only internal/audit may look for Google credentials
            - pkg: google.golang.org/api
              desc: *audit-only
            - pkg: golang.org/x/oauth2/google
              desc: *audit-only
        examples:
          files: ["${base-path}/examples/**"]
          deny:
            - pkg: github.com/moonitoring/terraform-provider-moonitoring
              desc: an example must still build when it is copied out of this repository

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
