#!/bin/sh
# Usage: validate-terragrunt.sh TERRAFORM TERRAGRUNT VERSION
# `make validate` runs this once it has built bin/. It checks what the installation guide says of Terragrunt, against a sandbox.
set -eu
unset CDPATH TF_PLUGIN_CACHE_DIR TF_CLI_CONFIG_FILE XDG_DATA_HOME
cd "$(dirname "$0")/.."
sandbox=$PWD/bin/moonitoring-sandbox

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The dead proxy keeps init away from any registry. The sandbox, on loopback, doesn't use it.
export HOME="$work" HTTPS_PROXY=http://127.0.0.1:1 TG_TF_PATH="$1" TG_NON_INTERACTIVE=true TG_NO_COLOR=true
scripts/install.sh bin/terraform-provider-moonitoring "$3" >/dev/null

cd "$work"
mkdir customer webhook
: >customer/terragrunt.hcl
echo 'output "organization_id" { value = "aaaaaaaa-0000-4000-8000-000000000001" }' >customer/main.tf
cat >webhook/terragrunt.hcl <<'END'
dependency "customer" {
  config_path  = "../customer"
  mock_outputs = { organization_id = get_env("MOCK_ID", "00000000-0000-4000-8000-000000000000") }
}
inputs = dependency.customer.outputs
END
cat >webhook/main.tf <<'END'
terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring" }
  }
}
variable "organization_id" { type = string }
resource "moonitoring_webhook_subscription" "herd" {
  organization_id = var.organization_id
  url             = "https://inbox.example.com/moonitoring"
  event_types     = ["calving.registered.v1"]
}
END

# Usage: expect TEXT COMMAND...
expect() {
	text=$1
	shift
	"$sandbox" run -- "$@" >log 2>&1 || true
	grep -F "$text" log || {
		cat log
		exit 1
	}
}
expect 'a UUID' env MOCK_ID=mock-id "$2" run --all plan
expect '1 to add' "$2" run --all plan
expect '1 added' "$2" run --all apply
