terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

resource "moonitoring_webhook_subscription" "herd" {
  url         = "https://inbox.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}
