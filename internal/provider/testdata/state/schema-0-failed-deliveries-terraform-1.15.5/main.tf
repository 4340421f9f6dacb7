terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring" }
  }
}

# It has two failed deliveries, so private state holds when they failed.
resource "moonitoring_webhook_subscription" "failing" {
  url         = "https://hooks.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}

resource "moonitoring_webhook_subscription" "push" {
  url         = "https://hooks.example.com/animals"
  event_types = ["animal.registered.v1"]
}

resource "moonitoring_webhook_subscription" "pull" {
  service_account = "reader@my-project.iam.gserviceaccount.com"
  event_types     = ["animal.registered.v1"]
}

# Its filter selects neither of the failed deliveries.
resource "moonitoring_webhook_redelivery" "automatic" {
  destinations = ["https://hooks.example.com/moonitoring"]
  event_ids    = ["10000000-0000-4000-8000-000000000001"]
  automatic    = true
}
