terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "customers" {
  description = "Each customer's Organization, by name."
  type        = map(string)
  default = {
    alder = "aaaaaaaa-0000-4000-8000-000000000001"
    birch = "bbbbbbbb-0000-4000-8000-000000000002"
  }
}

moved {
  from = restapi_object.customer
  to   = moonitoring_webhook_subscription.customer
}

resource "moonitoring_webhook_subscription" "customer" {
  for_each = var.customers

  organization_id = each.value
  url             = "https://inbox.example.com/moonitoring/${each.key}"
  event_types     = ["calving.registered.v1"]
}
