# Stands in for your own configuration. The monitor needs only its list of customers.
terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

locals {
  customers = { "aaaaaaaa-0000-4000-8000-000000000001" = "Alder Farm" }
}

resource "moonitoring_webhook_subscription" "customer" {
  for_each        = local.customers
  organization_id = each.key
  url             = "https://inbox.example.com/moonitoring"
  event_types     = ["calving.registered.v1"]
}

output "customers" {
  value = local.customers
}
