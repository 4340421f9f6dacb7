terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "host" {
  type = string
}

variable "with_data_issues" {
  type    = bool
  default = false
}

variable "enabled" {
  type    = bool
  default = true
}

resource "moonitoring_webhook_subscription" "this" {
  url     = "https://${var.host}/moonitoring"
  enabled = var.enabled
  event_types = setunion(
    ["calving.registered.v1"],
    var.with_data_issues ? ["data_issue.opened.v1"] : [],
  )
}

resource "moonitoring_webhook_subscription" "warehouse" {
  service_account = "reader@my-project.iam.gserviceaccount.com"
  event_types     = ["calving.registered.v1"]
}

resource "moonitoring_webhook_redelivery" "this" {
  subscription_id = moonitoring_webhook_subscription.this.id
  automatic       = true
}

output "status" {
  value = moonitoring_webhook_subscription.this.status
}
