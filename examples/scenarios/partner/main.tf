terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "customers" {
  description = "The customers, by the ID of their Organization."
  type = map(object({
    name    = string
    domain  = optional(string)
    enabled = optional(bool, true)
  }))

  validation {
    condition     = length(var.customers) > 0
    error_message = "The map is empty, which would destroy every subscription. To remove all customers, run terraform destroy."
  }
}

variable "domain" {
  description = "Where events go, unless a customer has a domain of its own."
  type        = string
  default     = "hooks.example.com"
}

locals {
  # The addresses of our receiver. Customers may have other subscriptions, which we leave alone.
  destinations = distinct([for customer in var.customers : "https://${coalesce(customer.domain, var.domain)}/moonitoring"])
}

provider "moonitoring" {
  organization_ids = keys(var.customers)
}

resource "moonitoring_webhook_subscription" "customer" {
  for_each = var.customers

  organization_id = each.key
  url             = "https://${coalesce(each.value.domain, var.domain)}/moonitoring/${each.key}"
  event_types     = ["calving.registered.v1"]
  enabled         = each.value.enabled

  # One audience for all customers and domains, so the receiver's token check never changes.
  audience = "https://example.com/moonitoring"
}

resource "moonitoring_webhook_redelivery" "fleet" {
  destinations      = local.destinations
  wait_for_delivery = "1h"
  automatic         = true
}

data "moonitoring_webhook_health" "fleet" {
  destinations       = local.destinations
  organization_names = { for id, customer in var.customers : id => customer.name }
}

check "health" {
  assert {
    condition     = data.moonitoring_webhook_health.fleet.healthy
    error_message = data.moonitoring_webhook_health.fleet.report
  }
}
