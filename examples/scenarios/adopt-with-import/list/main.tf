terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "customers" {
  description = "Each Organization to search, by name."
  type        = map(string)
  default = {
    alder = "aaaaaaaa-0000-4000-8000-000000000001"
    birch = "bbbbbbbb-0000-4000-8000-000000000002"
  }
}

data "moonitoring_webhook_subscriptions" "existing" {
  for_each = var.customers

  organization_id = each.value
}

output "tfvars" {
  value = {
    subscriptions = merge([
      for name, found in data.moonitoring_webhook_subscriptions.existing : {
        for s in found.subscriptions : (length(found.subscriptions) == 1 ? name : "${name}-${s.id}") => {
          organization_id = s.organization_id
          import_id       = s.id
          url             = s.url
          audience        = s.audience
          service_account = s.service_account
          event_types     = s.event_types
          enabled         = s.enabled
        }
      }
    ]...)
  }
}
