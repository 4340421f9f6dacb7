# Every subscription of one receiver, in all the provider's Organizations.
resource "moonitoring_webhook_redelivery" "fleet" {
  destinations      = ["https://inbox.example.com/moonitoring"]
  max_per_second    = 20
  wait_for_delivery = "1h"
  automatic         = true
}

resource "moonitoring_webhook_subscription" "herd" {
  url         = "https://inbox.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}

# One run for one subscription, with only its failed deliveries of the last seven days.
resource "moonitoring_webhook_redelivery" "herd" {
  subscription_id = moonitoring_webhook_subscription.herd.id
  max_age         = "7d"
}
