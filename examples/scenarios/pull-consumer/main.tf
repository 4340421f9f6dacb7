terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "event_types" {
  type    = set(string)
  default = ["calving.registered.v1"]
}

resource "moonitoring_webhook_subscription" "herd" {
  service_account = "reader@my-project.iam.gserviceaccount.com"
  event_types     = var.event_types
}

# The consumer takes this, and looks up the names by itself.
output "id" {
  value = moonitoring_webhook_subscription.herd.id
}

output "subscription_names" {
  value = join(" ", moonitoring_webhook_subscription.herd.subscription_names)
}
