terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "customers" {
  description = "Each customer's name, by Organization ID. The ID is the key because it never changes."
  type        = map(string)
  default     = { "aaaaaaaa-0000-4000-8000-000000000001" = "Alder Farm" }
}

locals {
  receiver = "https://inbox.example.com/moonitoring"
}

provider "moonitoring" {
  organization_ids = keys(var.customers)
}

resource "moonitoring_webhook_subscription" "herd" {
  for_each = var.customers

  organization_id = each.key
  url             = local.receiver
  event_types     = ["calving.registered.v1"]
}

# It doesn't refer to the subscriptions, so a customer that is still down doesn't block the others.
resource "moonitoring_webhook_redelivery" "fleet" {
  destinations      = [local.receiver]
  wait_for_delivery = "1h"
  automatic         = true
}

data "moonitoring_webhook_health" "fleet" {
  destinations       = [local.receiver]
  organization_names = var.customers
}

check "health" {
  assert {
    condition     = data.moonitoring_webhook_health.fleet.healthy
    error_message = data.moonitoring_webhook_health.fleet.report
  }
}

output "redelivered" {
  value = moonitoring_webhook_redelivery.fleet.queued_count
}

output "catch_up" {
  description = "By Organization ID, the periods whose events expired. Read those changes from Moonitoring's API."
  value = {
    for id, s in moonitoring_webhook_subscription.herd : id => { customer = var.customers[id], periods = s.lost_periods }
    if length(s.lost_periods) > 0
  }
}
