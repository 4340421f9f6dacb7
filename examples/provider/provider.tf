terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

# Credentials come from the MOONITORING_* variables.
provider "moonitoring" {
  organization_id = "aaaaaaaa-0000-4000-8000-000000000001"
}

resource "moonitoring_webhook_subscription" "herd" {
  url         = "https://inbox.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}
