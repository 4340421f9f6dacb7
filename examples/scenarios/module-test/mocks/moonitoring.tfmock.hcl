# Values for mock_provider "moonitoring": subscriptions with nothing wrong.
#
# - A value marked "# argument" is used only where the configuration leaves it unset.
#   OpenTofu refuses it elsewhere, so for-opentofu.sh leaves out those that your module sets.
# - kind, status and verified_at depend on a subscription's arguments, which a mock can't see.
#   They are null. Use override_resource in a test that needs them.
# - Lists of objects, such as findings, are empty: Terraform takes no elements for them from a mock.

mock_resource "moonitoring_webhook_subscription" {
  defaults = {
    organization_id       = "aaaaaaaa-0000-4000-8000-000000000001" # argument
    enabled               = true                                   # argument
    kind                  = null                                   # argument
    status                = null
    verified_at           = null
    paused_reason         = null
    lost_periods          = []
    failed_delivery_count = 0
    id                    = "5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f"
    subscription_name     = "projects/example/subscriptions/webhook-5f0c2a9e"
    subscription_names    = ["projects/example/subscriptions/webhook-5f0c2a9e"]
    system_version        = "1"
    created_by            = "mock-user"
    created_at            = "2027-01-04T08:00:00Z"
    updated_at            = "2027-01-04T08:00:00Z"
  }
}

mock_resource "moonitoring_webhook_redelivery" {
  defaults = {
    queued_count  = 0
    resumed_count = 0
    lost_periods  = []
  }
}

mock_data "moonitoring_webhook_subscription" {
  defaults = {
    organization_id    = "aaaaaaaa-0000-4000-8000-000000000001" # argument
    kind               = "push"
    enabled            = true
    status             = "active"
    paused_reason      = null
    subscription_name  = "projects/example/subscriptions/webhook-5f0c2a9e"
    subscription_names = ["projects/example/subscriptions/webhook-5f0c2a9e"]
    system_version     = "1"
    created_by         = "mock-user"
    created_at         = "2027-01-04T08:00:00Z"
    updated_at         = "2027-01-04T08:00:00Z"
    verified_at        = "2027-01-04T08:00:00Z"
    url                = "https://hooks.example.com/moonitoring"
    audience           = null
    service_account    = null
    event_types        = ["calving.registered.v1"]
  }
}

mock_data "moonitoring_webhook_subscriptions" {
  defaults = {
    organization_id = "aaaaaaaa-0000-4000-8000-000000000001" # argument
  }
}

mock_data "moonitoring_webhook_event_types" {
  defaults = {
    names = ["calving.registered.v1"]
  }
}

mock_data "moonitoring_webhook_delivery_identity" {
  defaults = {
    issuer          = "https://accounts.google.com"
    jwks_uri        = "https://www.googleapis.com/oauth2/v3/certs"
    service_account = "webhook-delivery@example.iam.gserviceaccount.com"
  }
}

mock_data "moonitoring_webhook_health" {
  defaults = {
    healthy            = true
    subscription_count = 1
    next_deadline      = null
    report             = "Healthy: 1 subscription in 1 Organization."
  }
}

mock_data "moonitoring_webhook_failed_deliveries" {
  defaults = {
    organization_id = "aaaaaaaa-0000-4000-8000-000000000001" # argument
    has_more        = false
  }
}

mock_data "moonitoring_webhook_failure_summary" {
  defaults = {
    organization_id  = "aaaaaaaa-0000-4000-8000-000000000001" # argument
    total            = 0
    by_subscription  = {}
    by_event_type    = {}
    oldest_failed_at = null
    newest_failed_at = null
  }
}

mock_data "moonitoring_webhook_pubsub_audit" {
  defaults = {
    organization_id = "aaaaaaaa-0000-4000-8000-000000000001" # argument
    in_sync         = true
  }
}
