terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "subscriptions" {
  type = map(object({
    organization_id = string
    import_id       = optional(string)
    url             = optional(string)
    audience        = optional(string)
    service_account = optional(string)
    event_types     = set(string)
    enabled         = optional(bool, true)
  }))
}

import {
  for_each = { for name, s in var.subscriptions : name => "${s.organization_id}/${s.import_id}" if s.import_id != null }

  to = moonitoring_webhook_subscription.all[each.key]
  id = each.value
}

resource "moonitoring_webhook_subscription" "all" {
  for_each = var.subscriptions

  organization_id = each.value.organization_id
  url             = each.value.url
  audience        = each.value.audience
  service_account = each.value.service_account
  event_types     = each.value.event_types
  enabled         = each.value.enabled
}
