terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring" }
  }
}

# It was paused for nine days, so it has a lost period.
resource "moonitoring_webhook_subscription" "push" {
  url         = "https://inbox.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}

# Its types were changed on the minimal API, so private state holds the old name.
# The sandbox's clock was far ahead, so that neither that name's seven days nor the hold below ever end.
resource "moonitoring_webhook_subscription" "pull" {
  service_account = "reader@my-project.iam.gserviceaccount.com"
  event_types     = ["animal.registered.v1", "data_issue.opened.v1"]
}

# Private state holds when it was disabled.
resource "moonitoring_webhook_subscription" "disabled" {
  url         = "https://inbox.example.com/later"
  event_types = ["animal.registered.v1"]
  enabled     = false
}

resource "moonitoring_webhook_redelivery" "fleet" {
  destinations      = ["https://inbox.example.com/moonitoring"]
  organization_ids  = ["aaaaaaaa-0000-4000-8000-000000000001"]
  max_per_second    = 12.5
  wait_for_delivery = "2s"
  triggers          = { incident = "first-outage" }
}
