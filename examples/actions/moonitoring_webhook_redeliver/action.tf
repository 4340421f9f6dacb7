resource "moonitoring_webhook_subscription" "herd" {
  url         = "https://inbox.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}

action "moonitoring_webhook_redeliver" "herd" {
  config {
    destinations      = ["https://inbox.example.com/moonitoring"]
    max_age           = "24h"
    wait_for_delivery = "15m"
  }
}
